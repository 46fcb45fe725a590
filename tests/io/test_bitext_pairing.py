import pytest

import bmmm
from bmmm import InputError
from bmmm.io.bitext import Bitext


def read_pairs(source_paths, target_paths):
    """Return each sentence pair as two strings of concatenated words."""
    bitext = Bitext.from_corpora(bmmm.read_corpus(source_paths), bmmm.read_corpus(target_paths))
    pairs = []
    for pair_index in range(len(bitext)):
        source_ids, target_ids = bitext.get_word_ids(pair_index)
        source = "".join(bitext.source.words[word_id] for word_id in source_ids)
        target = "".join(bitext.target.words[word_id] for word_id in target_ids)
        pairs.append((source, target))
    return pairs


@pytest.fixture
def verse_paths(write_file):
    """Return a file without verses, and a CES file with verses of Mark and John."""
    verses = {"MAR.1.1": "a", "MAR.1.2": "b", "MAR.1.3": "c", "MAR.1.4": "d", "JOH.1.1": "e"}
    segments = "".join(f'<seg id="b.{name}">{word} {word}</seg>' for name, word in verses.items())
    return [
        write_file("gold.tsv", "x\tX\ny\tY\n"),
        write_file("a.xml", f"<cesDoc>{segments}</cesDoc>"),
    ]


def test_verses_pair_across_formats_and_book_codes(verse_paths, write_file):
    usfm = (
        "\\id JHN\n\\c 1\n\\p\n\\v 1 E E\n\\v 2 F F\n\\id MRK\n\\c 1\n\\p\n\\v 2-3 B C\n\\v 4 D D\n"
    )
    pairs = read_pairs(verse_paths, write_file("b.usfm", usfm))
    assert pairs == [("bbcc", "BC"), ("dd", "DD"), ("ee", "EE")]


def test_disjoint_verses_are_rejected(verse_paths, write_file):
    with pytest.raises(InputError, match="no verse in common"):
        read_pairs(verse_paths, write_file("c.tsv", "GEN 1:1\tA B\nGEN 1:2\tC D\n"))


def test_sentences_pair_by_id(write_file):
    source = write_file("a.tsv", "7\ta a\n9\tb b\n12\tc c\n")
    target = write_file("b.tsv", "12\tC C\n7\tA A\n")
    assert read_pairs(source, target) == [("aa", "AA"), ("cc", "CC")]


def test_merged_line_extends_the_previous_pair(write_file):
    source = write_file("a.txt", "a b\n<range>\nc c\n")
    target = write_file("b.txt", "p q\nr s\nt u\n")
    assert read_pairs(source, target) == [("ab", "pqrs"), ("", ""), ("cc", "tu")]


def test_bitext_line_without_separator_is_rejected(write_file):
    with pytest.raises(InputError, match="line 2: expected source"):
        bmmm.read_bitext(write_file("both.txt", "a ||| b\nc d\n"))
