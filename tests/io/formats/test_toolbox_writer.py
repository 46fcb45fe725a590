"""Writing tags back into Toolbox texts."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmmm import InputError, read_corpus
from bmmm.io.corpus_writer import write_tagged_files
from bmmm.io.tag_status import GUESS, TOKEN_LABEL, WORD_ANSWER
from bmmm.text.read_options import ReadOptions

TEXT = r"""\_sh v3.0  400  Text

\ref 1
\tx mi nitokana,    ena
\lt mi nitokana     ena
\mb mi ni- toka -na ena
\ge I  1-  see  -3  him
\ps ** p-  vt   -s  ***
\nt a  note

\ft I see him.

\ref 2
\tx ŋa nalu
sefa .
\ft Water.
"""
TAGGED_TEXT = r"""\_sh v3.0  400  Text

\ref 1
\tx mi   nitokana,    ena
\lt mi   nitokana     ena
\mb mi   ni- toka -na ena
\ge I    1-  see  -3  him
\ps pro? p-  vt   -s  n?
\bmmm mi=pro? ena=n?
\nt a  note

\ft I see him.

\ref 2
\tx ŋa     nalu
\ps poss cl n?
\tx sefa .
\ps n?
\bmmm ŋa=poss_cl! nalu=n? sefa=n?
\ft Water.
"""


class WordLabeler:
    """A model that gives each word the tag and answer kind in `labels`, or else guesses `n`."""

    def __init__(self, **labels):
        self.labels = labels
        self.names = sorted({"n", *(tag for tag, _ in labels.values())})

    def _list_labels(self, corpus):
        return [self.labels.get(word, ("n", GUESS)) for words in corpus for word in words]

    def label_tokens(self, corpus):
        return np.array([self.names.index(tag) for tag, _ in self._list_labels(corpus)])

    def find_answered_tokens(self, corpus):
        return np.array([kind for _, kind in self._list_labels(corpus)])


LABELER = WordLabeler(mi=("pro", GUESS), ŋa=("poss cl", WORD_ANSWER))


def tag_data(directory, data, labeler=LABELER, encoding="utf-8"):
    """Return the path and the content of the tagged copy of `data`."""
    source = directory / "source.txt"
    source.write_bytes(data if isinstance(data, bytes) else data.encode())
    output = directory / "tagged.txt"
    output.unlink(missing_ok=True)
    write_tagged_files([source], output, labeler, ReadOptions(encoding=encoding))
    return output, output.read_bytes()


def list_tags(path):
    """Return each word's tag, followed by ? for a guess and by ! for an exported answer."""
    corpus = read_corpus(path)
    is_guess, is_exported = (
        np.zeros(corpus.n_tokens, bool) if flags is None else flags
        for flags in (corpus.is_guess, corpus.is_exported)
    )
    marks = np.where(is_guess, "?", np.where(is_exported, "!", ""))
    tags = (tag for tags in corpus.tags for tag in tags)
    return [tag + mark for tag, mark in zip(tags, marks, strict=True) if tag != "_"]


def test_tags_are_added_in_aligned_columns(tmp_path):
    path, data = tag_data(tmp_path, TEXT)
    assert data.decode() == TAGGED_TEXT
    assert list_tags(path) == ["pro?", "vt", "n?", "poss cl!", "n?", "n?"]


def test_tagging_the_output_changes_nothing(tmp_path):
    assert tag_data(tmp_path, TAGGED_TEXT)[1].decode() == TAGGED_TEXT


def test_changed_guesses_are_the_users_and_the_others_are_renewed(tmp_path):
    edited = TAGGED_TEXT.replace("\\ps pro?", "\\ps pro ").replace("-s  n?", "-s  dem?")
    path, data = tag_data(tmp_path, edited, WordLabeler(sefa=("v", GUESS), ŋa=("n", GUESS)))
    assert list_tags(path) == ["pro", "vt", "dem", "poss cl!", "n?", "v?"]
    assert data.count(b"\\bmmm") == 2


@pytest.mark.parametrize(
    ("cells", "kind", "expected_cells", "expected_tag"),
    [
        ("vt   -s", WORD_ANSWER, "vt   -s", "vt"),
        ("vt   -s", TOKEN_LABEL, "adj  -s", "adj!"),
        ("vt   -v>n", TOKEN_LABEL, "vt   -v>adj", "adj!"),
        ("vt?  -s", GUESS, "vt?  -s", "vt?"),
        ("***  -s", GUESS, "adj? -s", "adj?"),
    ],
)
def test_users_tags_yield_only_to_corrections(tmp_path, cells, kind, expected_cells, expected_tag):
    text = "\\ref 1\n\\tx tokana\n\\mb toka -na\n\\ps {}\n"
    path, data = tag_data(tmp_path, text.format(cells), WordLabeler(tokana=("adj", kind)))
    assert data.decode().startswith(text.format(expected_cells))
    assert list_tags(path) == [expected_tag]


def test_tag_of_a_compound_is_only_recorded(tmp_path):
    text = "\\ref 1\n\\tx tokanalu\n\\mb toka nalu\n\\ps v    n\n"
    path, data = tag_data(tmp_path, text, WordLabeler(tokanalu=("adj", TOKEN_LABEL)))
    assert data.decode() == f"{text}\\bmmm tokanalu=adj!\n"
    assert list_tags(path) == ["adj!"]


def test_new_lines_count_columns_as_the_file_does(tmp_path):
    text = "\\ref 1\n\\tx tökä mi\n\\ps v    pro\n\\ref 2\n\\tx nälü mi\n"
    assert "\\tx nälü mi\n\\ps n?   pro?\n" in tag_data(tmp_path, text)[1].decode()


@pytest.mark.parametrize(
    ("codec", "encoding", "start"),
    [("cp1252", "cp1252", ""), ("utf-8", "utf-8-sig", "\ufeff"), ("utf-16-be", "utf-16", "\ufeff")],
)
def test_encoding_and_line_ends_are_kept(tmp_path, codec, encoding, start):
    text = f"{start}\\ref 1\r\n\\nt für\r\n\\tx tökä"
    expected = f"{text}\r\n\\ps n?\r\n\\bmmm tökä=n?".encode(codec)
    assert tag_data(tmp_path, text.encode(codec), encoding=encoding)[1] == expected


def test_undecodable_note_is_kept(tmp_path):
    assert tag_data(tmp_path, b"\\tx toka\n\\nt f\xfcr\n")[1].endswith(b"\n\\nt f\xfcr\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [("\\lx mi\n\\xv toka\n", "is a dictionary"), ("\\tx mi\n", "lacks the character 'ŋ'")],
)
def test_nothing_is_written_if_tags_do_not_fit(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        tag_data(tmp_path, text, WordLabeler(mi=("ŋ", GUESS)), encoding="latin-1")
    assert not (tmp_path / "tagged.txt").exists()


STEMS = st.text("aŋöकि", max_size=4).map("to{}".format)
# A word's template, its stem, whether it has a suffix, and its tag.
WORDS = st.tuples(
    st.sampled_from(["{}", "{}", "{},", "“{}”", "{}=ne", "{}..."]),
    STEMS,
    st.booleans(),
    st.sampled_from(["***", "v", "pron(pers)", "poss cl"]),
)
BUNDLES = st.tuples(st.lists(WORDS, min_size=1, max_size=4), st.sampled_from([1, 2, 3, 4]))


def render_bundle(words, n_lines, measure):
    lines = ["\\tx ", "\\mb ", "\\ge ", "\\ps "]
    for template, stem, has_suffix, tag in words:
        columns = [(stem, f"{stem}s", tag), ("-na", "-3", "-sfx")][: 1 + has_suffix]
        for cells in columns:
            width = max(map(measure, cells)) + 1
            for index, cell in enumerate(cells, 1):
                lines[index] += cell + " " * (width - measure(cell))
        lines[0] += template.format(stem + "na" * has_suffix) + " "
        width = max(map(measure, lines))
        lines = [line + " " * (width - measure(line)) for line in lines]
    lines[0] += "— "
    return "\n".join(lines[:n_lines]) + "\n"


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(BUNDLES, min_size=1, max_size=2), min_size=1, max_size=3),
    st.sampled_from([len, lambda text: len(text.encode())]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_writing_then_reading_loses_nothing(tmp_path_factory, sentences, measure, line_end):
    text = "\\_sh v3.0\n"
    for number, bundles in enumerate(sentences):
        text += f"\\ref {number}\n" + "\n".join(render_bundle(*b, measure) for b in bundles)
        text += "\\nt a  note \n\\ft One  two.\n\n"
    text = text.replace("\n", line_end)
    directory = tmp_path_factory.getbasetemp()
    labeler = WordLabeler(to=("a-long-tag", GUESS), ne=("cl", GUESS))
    path, data = tag_data(directory, text, labeler)

    before = read_corpus(directory / "source.txt")
    after = read_corpus(path)
    assert list(after) == list(before)
    assert after.glosses == before.glosses
    assert list(after.confirmed_tags or []) == list(before.confirmed_tags or [])
    for words, tags in zip(after, after.tags, strict=True):
        assert all(tag != "_" for word, tag in zip(words, tags, strict=True) if word[0] == "t")

    def normalize_text(text):
        text = re.sub(r"\\(ps|bmmm) .*\n", "", text)
        return re.sub(r"\\(tx|mb|ge) .*", lambda match: re.sub(" +", " ", match[0]), text)

    assert normalize_text(data.decode()) == normalize_text(text)
    assert tag_data(directory, data, labeler)[1] == data
