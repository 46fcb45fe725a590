"""Time reading each format, and tagging interlinear texts, on synthetic texts of two sizes."""

import argparse
import csv
import io
import json
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import print_header, print_row
from interlinear_text import INTERLINEAR_RENDERERS, analyze_sentences

import bmmm

N_TESTAMENT_VERSES = 8_000
N_TEN_BIBLE_VERSES = 310_000
N_INTERLINEAR_VERSES = 1_000  # About 25,000 tokens, a large corpus of field texts.


class Verse(NamedTuple):
    """A verse and its reference."""

    book: str
    chapter: int
    number: int
    text: str


def generate_verses(n_verses: int) -> list[Verse]:
    """Generate `n_verses` of about 23 Zipfian words each, with attached punctuation."""
    rng = np.random.default_rng(0)
    syllables = [consonant + vowel for consonant in "bdfghklmnprstwz" for vowel in "aeioué"]
    words = ["".join(rng.choice(syllables, 1 + rank.bit_length() // 5)) for rank in range(60_000)]
    weights = 1 / np.arange(2, len(words) + 2)
    ends = np.cumsum(rng.integers(8, 39, n_verses))
    tokens = rng.choice(np.array(words, object), ends[-1], p=weights / weights.sum())
    tokens[rng.random(len(tokens)) < 0.08] += ","
    texts = (" ".join(part).rstrip(",").capitalize() + "." for part in np.split(tokens, ends[:-1]))
    return number_verses(texts)


def number_verses(texts: Iterable[str]) -> list[Verse]:
    """Give each of `texts` a reference, with 30 verses in a chapter and 20 chapters in a book."""
    return [
        Verse(f"B{index // 600 % 100:02}", index // 30 % 20 + 1, index % 30 + 1, text)
        for index, text in enumerate(texts)
    ]


def render_lines(template: str, verses: list[Verse]) -> str:
    """Fill `template` with the fields and the `index` of each of `verses`."""
    return "".join(
        template.format(**verse._asdict(), index=index) for index, verse in enumerate(verses)
    )


def _render_scripture(
    verses: list[Verse], book_template: str, chapter_template: str, verse_template: str
) -> str:
    parts = []
    for verse in verses:
        template = verse_template
        if verse.number == 1:
            template = chapter_template + template
            if verse.chapter == 1:
                template = book_template + template
        parts.append(template.format(**verse._asdict()))
    return "".join(parts)


def _render_usfm(verses: list[Verse]) -> str:
    chapter = "\\c {chapter}\n\\s A Heading\n\\p\n"
    verse = "\\v {number} {text}\\f + \\ft a note\\f*\n"
    return _render_scripture(verses, "\\id {book}\n", chapter, verse)


def _render_aligned_usfm(verses: list[Verse]) -> str:
    word = '\\zaln-s |x-strong="G3972" x-occurrence="1"\\*\\w {}|x-occurrence="1"\\w*\\zaln-e\\*'
    return _render_usfm(
        [verse._replace(text="\n".join(map(word.format, verse.text.split()))) for verse in verses]
    )


def _render_usx(verses: list[Verse]) -> str:
    chapter = '<chapter number="{chapter}"/>'
    verse = '<para style="p"><verse number="{number}"/>{text}</para>\n'
    return f"<usx>{_render_scripture(verses, '<book code="{book}"/>', chapter, verse)}</usx>"


def _render_ces(verses: list[Verse]) -> str:
    body = render_lines('<seg id="b.{book}.{chapter}.{number}">{text}</seg>\n', verses)
    return f"<cesDoc>{body}</cesDoc>"


def _render_flextext(verses: list[Verse]) -> str:
    phrases = []
    for verse in verses:
        words = verse.text.replace(",", "").removesuffix(".").split()
        elements = "".join(f'<word><item type="txt">{word}</item></word>' for word in words)
        phrases.append(f"<phrase><words>{elements}</words></phrase>")
    body = "\n".join(phrases)
    return f"<document><interlinear-text><phrases>{body}</phrases></interlinear-text></document>"


def _render_elan(verses: list[Verse]) -> str:
    slots = render_lines('<TIME_SLOT TIME_SLOT_ID="t{index}" TIME_VALUE="{index}"/>\n', verses)
    annotations = render_lines(
        '<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{index}" TIME_SLOT_REF1="t{index}">'
        "<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>\n",
        verses,
    )
    tier = f'<TIER TIER_ID="tx">{annotations}</TIER>'
    return f"<ANNOTATION_DOCUMENT><TIME_ORDER>{slots}</TIME_ORDER>{tier}</ANNOTATION_DOCUMENT>"


def _render_csv(verses: list[Verse]) -> str:
    file = io.StringIO()
    csv.writer(file).writerows([("book", "chapter", "verse", "text"), *verses])
    return file.getvalue()


def _render_json_lines(verses: list[Verse]) -> str:
    return "".join(json.dumps({"text": verse.text}) + "\n" for verse in verses)


def _render_prose(verses: list[Verse]) -> str:
    paragraphs = batched((verse.text for verse in verses), 6, strict=False)
    return "\n\n".join(textwrap.fill(" ".join(paragraph)) for paragraph in paragraphs)


def _render_tokenized_text(verses: list[Verse]) -> str:
    return render_lines("{text}\n", verses).replace(",", " ,").replace(".", " .")


RENDERERS: dict[str, Callable[[list[Verse]], str]] = {
    "tokenised text": _render_tokenized_text,
    "raw text": partial(render_lines, "{text}\n"),
    "prose": _render_prose,
    "numbered lines": partial(render_lines, "MAT {chapter}:{number} {text}\n"),
    "TSV": partial(render_lines, "{index}\teng\t{text}\n"),
    "CSV": _render_csv,
    "JSON Lines": _render_json_lines,
    "USFM": _render_usfm,
    "USFM with word alignments": _render_aligned_usfm,
    "USX": _render_usx,
    "CES": _render_ces,
    "FLEx": _render_flextext,
    "ELAN": _render_elan,
    "Toolbox": partial(render_lines, "\\ref {index}\n\\tx {text}\n\\ft A translation.\n\n"),
}


def print_interlinear_table(texts: list[list[Verse]], clock: Callable[[], float]) -> None:
    """Print the time to read each interlinear format, and to read, tag and write a copy of it."""
    sizes = [f"{len(verses):,} sentences" for verses in texts]
    print_header("seconds", *sizes, "time per token, large / small")
    sentences = [[verse.text for verse in verses] for verses in texts]
    model = bmmm.fit([sentence.split() for sentence in sentences[0]], 12)
    with tempfile.TemporaryDirectory() as directory:
        for name, (suffix, render) in INTERLINEAR_RENDERERS.items():
            path = Path(directory, f"text{suffix}")
            output_suffix = ".conllu" if name == "CLDF" else suffix
            tasks = {
                "read": partial(bmmm.read_corpus, path),
                "tag": partial(bmmm.tag_files, model, path, Path(directory, f"out{output_suffix}")),
            }
            durations: dict[str, list[float]] = {task: [] for task in tasks}
            token_counts = []
            # The first, short text is a warm-up.
            for text in (sentences[0][:20], *sentences):
                path.write_text(render(analyze_sentences(text)), "utf-8")
                corpus = bmmm.read_corpus(path)
                if not (corpus.tags and corpus.glosses and corpus.translations):
                    raise SystemExit(f"{name}: a layer was not read")
                token_counts.append(corpus.n_tokens)
                del corpus
                for task, function in tasks.items():
                    start = clock()
                    function()
                    durations[task].append(clock() - start)
            for task, (_, small, large) in durations.items():
                ratio = large / small * token_counts[1] / token_counts[2]
                print_row(f"{name}: {task}", f"{small:.2f}", f"{large:.2f}", f"{ratio:.1f}")


def print_reading_table(texts: list[list[Verse]], clock: Callable[[], float]) -> None:
    """Print the time to read each format."""
    sizes = (f"{len(verses):,} verses" for verses in texts)
    print_header("seconds", *sizes, "time per token, large / small")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "text")
        for name, render in RENDERERS.items():
            durations = []
            token_durations = []
            for verses in texts:
                path.write_text(render(verses), "utf-8")
                start = clock()
                corpus = bmmm.read_corpus(path, tokenize=name in ("raw text", "prose"))
                durations.append(clock() - start)
                token_durations.append(durations[-1] / corpus.n_tokens)
                if abs(len(corpus) / len(verses) - 1) > 0.05:
                    raise SystemExit(f"{name}: read {len(corpus):,} of {len(verses):,} sentences")
            ratio = token_durations[1] / token_durations[0]
            print_row(name, *(f"{seconds:.2f}" for seconds in durations), f"{ratio:.1f}")


def main() -> None:
    """Print the table that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--interlinear", action="store_true", help="read and write every layer")
    parser.add_argument("--verses", type=int, nargs=2, help="the two sizes")
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, on a busy machine")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu else time.perf_counter
    if arguments.interlinear:
        sizes = arguments.verses or (N_INTERLINEAR_VERSES, 10 * N_INTERLINEAR_VERSES)
        print_interlinear_table(list(map(generate_verses, sizes)), clock)
    else:
        sizes = arguments.verses or (N_TESTAMENT_VERSES, N_TEN_BIBLE_VERSES)
        print_reading_table(list(map(generate_verses, sizes)), clock)


if __name__ == "__main__":
    main()
