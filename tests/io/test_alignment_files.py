import pytest
from feature_helpers import A3_LINKS, PHARAOH_LINKS, SOURCE_SENTENCES, TARGET_SENTENCES
from hypothesis import given
from hypothesis import strategies as st

from bmmm import Corpus, InputError
from bmmm.io.alignments import read_links
from bmmm.io.bitext import Bitext

EXPECTED_LINKS = [(0, 0), (1, 1), (3, 4), (4, 3)]
REVERSED_A3_LINKS = (
    "# Sentence pair (3)\nel gato\nNULL ({ }) cat ({ 2 }) the ({ 1 }) big ({ })\n"
    "# Sentence pair (1)\nla casa NULL\nNULL ({ 3 }) the ({ 1 }) house ({ 2 })\n"
)
TRUNCATED_A3_PAIR = "# Sentence pair (3)\ncat the\nNULL ({ }) el ({ 2 }) gato ({ 1 })\n"


@pytest.fixture
def parse_links(write_file):
    """Return a function from a link file's content to its (source token, target token) pairs."""
    bitext = Bitext.from_corpora(Corpus(SOURCE_SENTENCES), Corpus(TARGET_SENTENCES))

    def parse_content(content):
        keys = read_links(write_file("links", content), bitext)
        return [divmod(key, 2**32) for key in keys.tolist()]

    return parse_content


@pytest.mark.parametrize("content", [PHARAOH_LINKS, A3_LINKS, REVERSED_A3_LINKS])
@pytest.mark.parametrize("newline", ["\n", " \r\n"])
def test_pharaoh_and_a3_files_give_the_same_links(parse_links, content, newline):
    assert parse_links("\ufeff" + content.replace("\n", newline)) == EXPECTED_LINKS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0-0\n\n", "line 3 has no counterpart"),
        (PHARAOH_LINKS + "0-0\n", "line 5 has no counterpart"),
        ("0-0\n\n2-0\n\n", "line 3: the link 2-0 is past the end"),
        ("0-0\n0-0\n\n\n", "line 2: the link 0-0 is past the end"),
        ("0:0\n\n\n\n", "line 1: expected links"),
        (A3_LINKS.replace("({ 3 })", "({ 4 })"), "line 6: a link is past the end"),
        (A3_LINKS.replace("(3)", "(9)"), "line 4: there is no pair 9"),
        (A3_LINKS.replace("(3)", "(2)"), "line 4: pair 2 has 2 and 3 tokens"),
        (A3_LINKS[:-8], "line 6: expected NULL"),
    ],
)
def test_invalid_link_file_is_rejected(parse_links, content, message):
    with pytest.raises(InputError, match=message):
        parse_links(content)


@given(
    content=st.sampled_from([PHARAOH_LINKS, A3_LINKS]),
    index=st.integers(0, 200),
    n_deleted=st.integers(0, 9),
    insertion=st.text("0123-({}) \n#N²", max_size=4),
)
def test_corrupt_link_file_is_rejected_or_in_bounds(
    parse_links, content, index, n_deleted, insertion
):
    index %= len(content)
    edited = content[:index] + insertion + content[index + n_deleted :]
    try:
        links = parse_links(edited)
    except InputError:
        assert edited != content
        return
    for source, target in links:
        assert (source < 3 and target < 2) or (3 <= source < 5 and 3 <= target < 6)


def test_a3_pair_may_be_truncated(parse_links):
    assert parse_links(TRUNCATED_A3_PAIR) == EXPECTED_LINKS[2:]


def test_shorter_a3_pair_must_be_a_prefix(parse_links):
    with pytest.raises(InputError, match="pair 3 has 2 and 2 tokens"):
        parse_links(TRUNCATED_A3_PAIR.replace("cat the", "the big"))
