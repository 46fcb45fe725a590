"""CoNLL-U: its layers, declared columns, and the record of what bmmm wrote."""

import re
import subprocess
import sys
import unicodedata
from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmmm import Corpus, InputError, read_corpus
from bmmm.io.corpus_writer import write_conllu, write_tagged_files
from bmmm.io.tag_status import GUESS, TOKEN_LABEL, WORD_ANSWER
from bmmm.text.read_options import ReadOptions

CUSTOM_TAGS = frozendict({"n": "NOUN", "poss cl": "DET", "ADJ": "ADJ"})
VALUES = st.text("ab |=#_\\é\t\n", max_size=6).map(lambda text: f"x{text}y")


@dataclass
class FixedLabeler:
    """A model that gives each word the tag in `tags`, with the answer kind in `answer_kinds`."""

    tags: dict[str, str]
    answer_kinds: dict[str, int] = field(default_factory=dict)
    upos_mapping: dict[str, str] = field(default_factory=dict)
    needs_tokens = True
    is_teachable = False

    @property
    def names(self):
        return sorted(set(self.tags.values()))

    def label_tokens(self, corpus):
        return np.array([self.names.index(self.tags[word]) for word in corpus.words])[corpus.ids]

    def find_answered_tokens(self, corpus):
        return np.array([self.answer_kinds.get(word, GUESS) for word in corpus.words])[corpus.ids]


def render_row(row_id, form, upos="_", xpos="_", misc="_", head="_", deprel="_"):
    return f"{row_id}\t{form}\t_\t{upos}\t{xpos}\t_\t{head}\t{deprel}\t_\t{misc}\n"


def write_tagged_copy(path, labeler, **options):
    output = path.with_name(f"{path.stem}-tagged.conllu")
    write_tagged_files([path], output, labeler, ReadOptions(), **options)
    return output


def get_column(path, column):
    return [line.split("\t")[column] for line in path.read_text().splitlines() if "\t" in line]


def test_glosses_and_translations_are_read(write_file):
    comments = "# text = su koro\n# text_en = I see\n# text[fra] = Je vois\n# text_ipa = su koɾo\n"
    rows = render_row(1, "su", misc="Gloss=1SG|MGloss=x") + render_row(2, "koro", misc="MGloss=see")
    path = write_file("a.conllu", f"{comments}{rows}\n{render_row(1, 'mapi')}\n")
    corpus = read_corpus(path)
    assert corpus.glosses == [["1SG", ""], [""]]
    assert {language: list(text) for language, text in corpus.translations.items()} == {
        "en": [["I", "see"], []],
        "fra": [["Je", "vois"], []],
    }
    assert read_corpus(path, gloss_tier="MGloss").glosses[0] == ["x", "see"]


def test_xpos_is_read_only_if_there_is_no_upos(write_file):
    second_row = render_row(2, "koro", xpos="v")
    path = write_file("a.conllu", render_row(1, "su", xpos="pro") + second_row)
    assert read_corpus(path).tags[0] == ["pro", "v"]
    path = write_file("b.conllu", render_row(1, "su", "PRON", "pro") + second_row)
    assert read_corpus(path).tags[0] == ["PRON", "_"]
    assert read_corpus(path, tag_tier="xpos").tags[0] == ["pro", "v"]


def test_text_has_the_form_of_a_multiword_token(write_file):
    rows = render_row(1, "weg") + render_row("2-3", "vom", misc="SpaceAfter=No")
    rows += render_row(2, "von") + render_row(3, "dem") + render_row(4, "!")
    corpus = read_corpus(write_file("a.conllu", f"{render_row(1, 'ja')}\n{rows}"))
    assert corpus[1] == ["weg", "von", "dem", "!"]
    assert corpus.text(1) == corpus[1:].text(0) == "weg vom!"


@pytest.mark.parametrize(
    ("columns", "template"),
    [("ID FORM UPOS HEAD", "{0}\t{1}\t{2}\t0"), ("UPOS MISC FORM", "{2}\t_\t{1}")],
)
def test_declared_columns_are_read_and_kept(write_file, columns, template):
    rows = [template.format(1, "su", "PRON"), template.format(2, "koro", "_")]
    path = write_file("a.conllup", "\r\n".join([f"# global.columns = {columns}", *rows, "", ""]))
    assert read_corpus(path).tags[0] == ["PRON", "_"]
    output = write_tagged_copy(path, FixedLabeler({"su": "NOUN", "koro": "VERB"}))
    assert output.read_text().startswith(f"# global.columns = {columns} XPOS")
    corpus = read_corpus(output)
    assert (corpus[0], corpus.tags[0]) == (["su", "koro"], ["PRON", "VERB"])
    assert corpus.is_guess.tolist() == [False, True]


def test_files_with_different_columns_are_not_concatenated(write_file, tmp_path):
    paths = [write_file("a.txt", "su su\n"), write_file("b", "# global.columns = ID FORM\n1\tsu\n")]
    with pytest.raises(InputError, match="b has other columns"):
        write_tagged_files(paths, tmp_path / "out", FixedLabeler({"su": "X"}), ReadOptions())
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("answer_kind", "expected"), [(GUESS, "PRON"), (WORD_ANSWER, "PRON"), (TOKEN_LABEL, "NOUN")]
)
def test_only_a_token_label_corrects_the_own_tag(write_file, answer_kind, expected):
    path = write_file("a.conllu", render_row(1, "su", "PRON"))
    corpus = read_corpus(write_tagged_copy(path, FixedLabeler({"su": "NOUN"}, {"su": answer_kind})))
    assert (corpus.tags[0], corpus.is_guess) == ([expected], None)


@pytest.mark.parametrize(
    ("old_tag", "new_tag", "mapping"), [("NOUN", "ADJ", {}), ("poss cl", "n", CUSTOM_TAGS)]
)
def test_edits_are_told_from_what_was_written(write_file, old_tag, new_tag, mapping):
    words = ["guess", "answer", "edited"]
    labeler = FixedLabeler(dict.fromkeys(words, old_tag), {"answer": WORD_ANSWER}, mapping)
    path = write_tagged_copy(write_file("a.txt", " ".join(words)), labeler)
    written_tag = old_tag.replace(" ", "_")
    path.write_text(re.sub(rf"(\tedited\t.*?\t){written_tag}", rf"\1{new_tag}", path.read_text()))
    corpus = read_corpus(path)
    assert corpus.tags[0] == [written_tag, written_tag, new_tag]
    assert corpus.is_guess.tolist() == [True, False, False]
    assert corpus.is_exported.tolist() == [True, True, False]

    # Another model replaces the guess, and neither the answer nor the edit.
    other_tag = "ADJ" if mapping else "VERB"
    other_labeler = FixedLabeler(dict.fromkeys(words, other_tag) | {"x": old_tag}, {}, mapping)
    corpus = read_corpus(write_tagged_copy(path, other_labeler))
    assert corpus.tags[0] == [other_tag, written_tag, new_tag]
    assert corpus.confirmed_tags[0] == ["_", written_tag, new_tag]


def test_custom_tags_fill_upos_and_xpos(write_file):
    rows = render_row(1, "su") + render_row(2, "su", "PRON") + render_row(3, "su", xpos="n")
    labeler = FixedLabeler({"su": "poss cl"}, upos_mapping=CUSTOM_TAGS)
    output = write_tagged_copy(write_file("a.conllu", rows), labeler)
    assert get_column(output, 3) == ["DET", "PRON", "NOUN"]
    assert get_column(output, 4) == ["poss_cl", "poss_cl", "n"]
    assert read_corpus(output).confirmed_tags[0] == ["_", "_", "n"]
    assert read_corpus(output, tag_column=4).confirmed_tags[0] == ["_", "PRON", "_"]
    assert write_tagged_copy(output, labeler).read_text() == output.read_text()


def test_own_class_attribute_survives_repeated_tagging(write_file):
    path = write_file("a.conllu", render_row(1, "su", misc="Class=7"))
    for name in ("3", "4"):
        path = write_tagged_copy(path, FixedLabeler({"su": name}))
    assert get_column(path, 9) == ["Class=7|Bmmm=Guess|BmmmClass=4"]


def test_placeholder_tree_keeps_existing_trees(write_file):
    parsed = render_row(1, "su", head=2, deprel="nsubj") + render_row(2, "su")
    path = write_file("a.conllu", f"{parsed}\n{render_row(1, 'su')}{render_row(2, 'su')}\n")
    output = write_tagged_copy(path, FixedLabeler({"su": "NOUN"}), placeholder_tree=True)
    assert get_column(output, 6) == ["2", "_", "0", "1"]
    assert get_column(output, 7) == ["nsubj", "_", "root", "dep"]


@pytest.mark.parametrize(("name", "mapping"), [("NOUN", {}), ("3", {}), ("poss cl", CUSTOM_TAGS)])
def test_placeholder_tree_passes_level_two_validation(write_file, name, mapping):
    pytest.importorskip("udtools")
    path = write_file("a.csv", 'Primary_Text,Gloss,Translated_Text\n"su, koro.",I\tsee it,I see.\n')
    labeler = FixedLabeler(dict.fromkeys(["su", ",", "koro", "."], name), {}, mapping)
    output = write_tagged_copy(path, labeler, placeholder_tree=True)
    command = [sys.executable, "-m", "udtools.cli", "--lang", "ud", "--level", "2", output]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr.strip()) == (0, "*** PASSED ***")
    assert read_corpus(output).confirmed_tags is None


@given(
    sentences=st.lists(
        st.lists(
            st.tuples(
                st.sampled_from(["su", "ko ro", "#", "_", "e\u0301"]),
                st.sampled_from(["_", "n", "poss cl", "ADJ"]),
                VALUES | st.just(""),
                st.booleans(),
            ),
            min_size=1,
            max_size=4,
        ),
        min_size=1,
        max_size=3,
    ),
    language=st.sampled_from(["en", "", "stan1293", "free translation"]),
)
def test_writing_then_reading_keeps_every_layer(tmp_path, sentences, language):
    words, tags, glosses, no_space = (
        [[token[index] for token in sentence] for sentence in sentences] for index in range(4)
    )
    corpus = Corpus(words)
    corpus.tags = Corpus(tags)
    corpus.glosses = glosses
    corpus.no_space = np.concatenate(no_space)
    corpus.translations = {language: Corpus(["it", "rains", "a" * len(row)] for row in words)}
    labeler = FixedLabeler(dict.fromkeys(corpus.words, "n"), {}, CUSTOM_TAGS)
    write_conllu(tmp_path / "a.conllu", corpus, labeler)

    result = read_corpus(tmp_path / "a.conllu", format="conllu")
    for index, sentence in enumerate(sentences):
        assert result.text(index) == unicodedata.normalize("NFC", corpus.text(index))
        actual_tags = (
            result.confirmed_tags[index] if result.confirmed_tags else ["_"] * len(sentence)
        )
        assert actual_tags == [tag.replace(" ", "_") for tag in tags[index]]
        actual_glosses = result.glosses[index] if result.glosses else [""] * len(sentence)
        assert actual_glosses == [" ".join(gloss.split()) for gloss in glosses[index]]
    assert list(result.translations[language]) == list(corpus.translations[language])


def render_released_rows(tags, names):
    """Return a sentence as the release that recorded no status in MISC wrote it."""
    rows = enumerate(zip(tags, names, strict=True), 1)
    return "".join(
        f"{number}\tsu\t_\t{tag}\t_\t_\t_\t_\t_\tSpaceAfter=No|Class={name}\n"
        for number, (tag, name) in rows
    )


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("n_unchecked_sentences", [0, 200])
def test_released_output_has_only_its_edits_as_own_tags(
    write_file, line_end, n_unchecked_sentences
):
    sentences = [render_released_rows(["VERB", "NOUN"], ["NOUN"] * 2)] * 30
    sentences += [render_released_rows(["NOUN"] * 2, ["NOUN"] * 2)] * n_unchecked_sentences
    corpus = read_corpus(write_file("a.conllu", "\n".join(sentences).replace("\n", line_end)))
    assert list(corpus.confirmed_tags) == [["VERB", "_"]] * 30 + [["_"] * 2] * n_unchecked_sentences


def test_released_output_of_a_tagged_text_keeps_its_tags(write_file):
    sentences = [render_released_rows(["VERB", *["NOUN"] * 4], ["NOUN"] * 5)] * 100
    corpus = read_corpus(write_file("a.conllu", "\n".join(sentences)))
    assert list(corpus.confirmed_tags) == list(corpus.tags)
