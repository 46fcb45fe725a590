"""Every format with sentence ids yields the same tokens, ids and spacing."""

import gzip

import pytest
from format_samples import FORMAT_SAMPLES, VERSE_TOKENS, VERSES
from hypothesis import given
from hypothesis import strategies as st

from bmmm import InputError, count_corpus, read_corpus
from bmmm.io import input_files

SAMPLE_NAMES = st.sampled_from(sorted(FORMAT_SAMPLES))
WORDS = st.text("abéж&<", min_size=1, max_size=6).filter(str.isalpha) | st.sampled_from(
    ["ng'ombe", "e-mail"]
)
PUNCTUATED_WORDS = st.tuples(
    st.sampled_from(["", "(", '"', "<"]), WORDS, st.sampled_from(["", ",", "!", "&"])
)


def encode_gzip_crlf_bom(text):
    return gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig"))


@pytest.mark.parametrize("sample_name", FORMAT_SAMPLES)
@pytest.mark.parametrize("tokenize", [False, True])
@pytest.mark.parametrize("encode", [str.encode, encode_gzip_crlf_bom])
def test_format_yields_tokens_ids_and_spacing(write_file, sample_name, tokenize, encode):
    sample = FORMAT_SAMPLES[sample_name]
    # Title rows hide the header, so only the suffix identifies that file as CSV.
    file_names = [sample.file_name] + ([] if sample_name == "titled csv" else ["no_suffix"])
    for file_name in file_names:
        path = write_file(file_name, encode(sample.render(VERSES)))
        corpus = read_corpus(path, tokenize=tokenize)
        assert list(corpus) == VERSE_TOKENS
        assert corpus.tags is None
        assert corpus.sentence_ids == [sample.id_template.format(number) for number in (1, 2, 3)]
        assert [corpus.text(index) for index in range(3)] == VERSES
        assert corpus[1:].sentence_ids == corpus.sentence_ids[1:]
        assert corpus[::-1].text(0) == VERSES[2]
        assert (count_corpus(path).bigrams != corpus.bigrams).nnz == 0


@given(
    sentences=st.lists(st.lists(PUNCTUATED_WORDS, min_size=4, max_size=9), min_size=2, max_size=9),
    sample_name=SAMPLE_NAMES,
    chunk_bytes=st.sampled_from([400, input_files.CHUNK_BYTES]),
)
def test_random_sentences_round_trip(write_file, sentences, sample_name, chunk_bytes):
    sample = FORMAT_SAMPLES[sample_name]
    texts = [" ".join(map("".join, sentence)) for sentence in sentences]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(input_files, "CHUNK_BYTES", chunk_bytes)
        corpus = read_corpus(write_file(sample.file_name, sample.render(texts)))
    expected = [[token for word in sentence for token in word if token] for sentence in sentences]
    assert list(corpus) == expected
    assert [corpus.text(index) for index in range(len(corpus))] == texts
    numbers = range(1, len(texts) + 1)
    assert corpus.sentence_ids == [sample.id_template.format(number) for number in numbers]


@given(
    sample_name=SAMPLE_NAMES,
    offset=st.integers(0, 10**4),
    n_deleted=st.integers(0, 20),
    insertion=st.text('\\<>/"\t\n ,;{}1v*|', max_size=4),
)
def test_corrupt_file_is_read_or_raises_input_error(
    write_file, sample_name, offset, n_deleted, insertion
):
    sample = FORMAT_SAMPLES[sample_name]
    text = sample.render(VERSES)
    offset %= len(text)
    path = write_file(sample.file_name, text[:offset] + insertion + text[offset + n_deleted :])
    try:
        corpus = read_corpus(path)
    except InputError:
        return
    assert len(corpus.sentence_ids) == len(corpus)
    assert all(corpus)


@given(
    words=st.lists(
        st.tuples(WORDS, st.text("aŋжʔ\u0301\u0e01'’|~=/*#%@[]{}.:;-_<>&\"", max_size=5), WORDS),
        min_size=4,
        max_size=6,
    ),
    sample_name=SAMPLE_NAMES,
)
@pytest.mark.filterwarnings("ignore::bmmm.Notice")
def test_every_letter_reaches_a_token(write_file, words, sample_name):
    sample = FORMAT_SAMPLES[sample_name]
    texts = [*VERSES, " ".join(map("".join, words)), *VERSES]
    corpus = read_corpus(write_file(sample.file_name, sample.render(texts)), tokenize=True)
    letters = filter(str.isalpha, "".join(map("".join, corpus)))
    assert "".join(letters) == "".join(filter(str.isalpha, "".join(texts)))


def test_declared_text_may_contain_an_elicited_word_list(write_file):
    sample = FORMAT_SAMPLES["flextext"]
    texts = VERSES * 40 + ["koro", "mapi"] * 150
    assert len(read_corpus(write_file(sample.file_name, sample.render(texts)))) == len(texts)
