"""The inputs of timings.py, all derived from one synthetic text."""

import gzip
import shutil
from functools import cached_property
from itertools import islice
from pathlib import Path

from interlinear_text import INTERLINEAR_RENDERERS, analyze_sentences
from read_speed import RENDERERS, number_verses
from synthetic_text import read_class_table, respell_text

import bmmm
from bmmm.text.upos import UPOS

N_CLASSES = 45
N_ANSWERS = 200
N_CORRECTIONS = 20
N_SENTENCES = 200
# A gloss for each tag. Glosses that contradict the text's own evidence would be ignored.
GLOSSES = frozendict(
    NOUN="house", VERB="see", ADJ="big", ADV="often", ADP="with", PRON="she", DET="the", CCONJ="and"
)


class Workload:
    """Builds each corpus, model and file on first use, from `text_path` and into `directory`."""

    def __init__(self, text_path: Path, directory: Path) -> None:
        self.text_path = text_path
        self.directory = directory
        self.output_path = directory / "out"

    def get_output_path(self, suffix: str) -> Path:
        """Return `output_path` with `suffix`."""
        return self.output_path.with_suffix(suffix)

    def delete_outputs(self) -> None:
        """Delete the files at `output_path`, which a writer would read before it replaces them."""
        for path in self.directory.glob("out*"):
            path.unlink()

    def _write_text(self, name: str, content: str) -> Path:
        (self.directory / name).write_text(content, "utf-8")
        return self.directory / name

    def _save_model(self, name: str, model: bmmm.Model) -> Path:
        model.save(self.directory / name)
        return self.directory / name

    def _write_tagged_text(self, name: str) -> Path:
        bmmm.tag_files(self.default_model, self.text_path, self.directory / name)
        return self.directory / name

    @cached_property
    def corpus(self) -> bmmm.Corpus:
        """The text."""
        return bmmm.read_corpus(self.text_path)

    @cached_property
    def translation_path(self) -> Path:
        """A respelt copy of the text, as a translation of equal size."""
        return self._write_text("translation.txt", respell_text(self.text_path.read_text("utf-8")))

    @cached_property
    def translation(self) -> bmmm.Corpus:
        """The content of `translation_path`."""
        return bmmm.read_corpus(self.translation_path)

    @cached_property
    def tagged_corpus(self) -> bmmm.Corpus:
        """The text with the default model's classes as its tags."""
        return bmmm.read_corpus(self.columns_path)

    @cached_property
    def default_model(self) -> bmmm.Model:
        """A model of the default method."""
        return bmmm.fit(self.text_path, N_CLASSES)

    @cached_property
    def universal_model(self) -> bmmm.Model:
        """An untaught universal model."""
        return bmmm.fit(self.text_path, method="universal")

    @cached_property
    def taught_model(self) -> bmmm.Model:
        """A universal model that tags in context."""
        return self.universal_model.teach(self.labeled_sentences_path)

    @cached_property
    def default_model_path(self) -> Path:
        """The file of `default_model`."""
        return self._save_model("default.bmmm", self.default_model)

    @cached_property
    def universal_model_path(self) -> Path:
        """The file of `universal_model`."""
        return self._save_model("universal.bmmm", self.universal_model)

    @cached_property
    def taught_model_path(self) -> Path:
        """The file of `taught_model`."""
        return self._save_model("taught.bmmm", self.taught_model)

    @cached_property
    def gzip_path(self) -> Path:
        """The text, compressed."""
        path = self.directory / "text.txt.gz"
        with open(self.text_path, "rb") as source, gzip.open(path, "wb", 1) as target:
            shutil.copyfileobj(source, target)
        return path

    @cached_property
    def columns_path(self) -> Path:
        """The tagged text, with one token a line."""
        return self._write_tagged_text("text.tsv")

    @cached_property
    def conllu_path(self) -> Path:
        """The tagged text as CoNLL-U."""
        return self._write_tagged_text("text.conllu")

    def write_verses(self, format_name: str) -> Path:
        """Write the text in a format of `RENDERERS`, and return its path."""
        verses = number_verses(self.text_path.read_text("utf-8").splitlines())
        return self._write_text("verses", RENDERERS[format_name](verses))

    def write_interlinear_text(self, format_name: str) -> Path:
        """Write the text in a format of `INTERLINEAR_RENDERERS`, and return its path."""
        model = self.universal_model
        gloss_prefixes = {
            word: f"{gloss}."
            for word, label in model.classes.items()
            if (gloss := GLOSSES.get(model.names[label]))
        }
        lines = self.text_path.read_text("utf-8").splitlines()
        suffix, render = INTERLINEAR_RENDERERS[format_name]
        content = render(analyze_sentences(lines, gloss_prefixes))
        return self._write_text(f"interlinear{suffix}", content)

    @cached_property
    def flex_path(self) -> Path:
        """The text with glosses, translations, and tags on every fifth sentence."""
        return self.write_interlinear_text("FLEx").rename(self.directory / "text.flextext")

    @cached_property
    def glossed_model(self) -> bmmm.Model:
        """A universal model that has learnt all the layers of `flex_path`."""
        return bmmm.fit(self.flex_path, method="universal", use_tags=True)

    @cached_property
    def glossed_model_path(self) -> Path:
        """The file of `glossed_model`."""
        return self._save_model("glossed.bmmm", self.glossed_model)

    @cached_property
    def verse_paths(self) -> tuple[Path, Path]:
        """The text with verse numbers, and a respelt copy without every 50th verse."""
        lines = [
            f"{index // 22_500 + 1:02}{index // 150 % 150 + 1:03}{index % 150 + 1:03}\t{line}\n"
            for index, line in enumerate(self.text_path.read_text("utf-8").splitlines())
        ]
        translated_lines = (line for index, line in enumerate(lines) if index % 50 != 49)
        source_path = self._write_text("source.vrs.tsv", "".join(lines))
        return source_path, self._write_text(
            "target.vrs.tsv", respell_text("".join(translated_lines))
        )

    @cached_property
    def _simulated_tags(self) -> dict[str, str]:
        rows = read_class_table(self.text_path)
        return {word: UPOS[label % len(UPOS)] for word, label, _ in rows}

    def _format_tagged_words(self, words: list[str]) -> str:
        return "".join(f"{word}\t{self._simulated_tags[word]}\n" for word in words)

    @cached_property
    def answers_path(self) -> Path:
        """Simulated answers for the most frequent words, with one tag for each planted class."""
        content = self._format_tagged_words(self.corpus.words[:N_ANSWERS])
        return self._write_text("answers.tsv", content)

    @cached_property
    def dictionary_path(self) -> Path:
        """Simulated answers for every second word."""
        return self._write_text("dictionary.tsv", self._format_tagged_words(self.corpus.words[::2]))

    @cached_property
    def dictionary_model(self) -> bmmm.Model:
        """A universal model that was taught `dictionary_path`."""
        return self.universal_model.teach(self.dictionary_path)

    @cached_property
    def dictionary_model_path(self) -> Path:
        """The file of `dictionary_model`."""
        return self._save_model("dictionary.bmmm", self.dictionary_model)

    @cached_property
    def lift_path(self) -> Path:
        """The answers of `dictionary_model` as LIFT."""
        self.dictionary_model.export(self.directory / "dictionary.lift")
        return self.directory / "dictionary.lift"

    @cached_property
    def corrected_sheet_path(self) -> Path:
        """The text as `universal_model` tags it in CSV, with `N_CORRECTIONS` tags changed."""
        path = self.directory / "corrected.csv"
        bmmm.tag_files(self.universal_model, self.text_path, path)
        content = path.read_bytes()
        path.write_bytes(content.replace(b",NOUN,", b",VERB,", N_CORRECTIONS))
        return path

    @cached_property
    def pins_path(self) -> Path:
        """The most frequent words, each with its class in `default_model`."""
        classes = self.default_model.classes
        rows = (f"{word}\t{classes[word]}\n" for word in self.corpus.words[:N_ANSWERS])
        return self._write_text("pins.tsv", "".join(rows))

    @cached_property
    def labeled_sentences_path(self) -> Path:
        """The first sentences, with simulated tags."""
        blocks = map(self._format_tagged_words, islice(self.corpus, N_SENTENCES))
        return self._write_text("labeled.tsv", "\n".join(blocks))

    @cached_property
    def oov_sentences(self) -> list[list[str]]:
        """Sentences with an initial capital and two out-of-vocabulary words each."""
        return [
            [first.title(), "u" + second, *rest, "u" + first]
            for first, second, *rest in islice(self.corpus, N_SENTENCES)
        ]
