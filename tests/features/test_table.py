import numpy as np
import pandas as pd
import pytest
from feature_helpers import get_row_counts
from scipy import io, sparse

from bmmm import InputError
from bmmm.features import extract

FEATURE_NAMES = ["context", "morfessor", "orthography", "affixes", "paradigm", "neighbour_classes"]


@pytest.fixture(scope="module")
def toy_table(toy_corpus):
    return extract(toy_corpus, FEATURE_NAMES)


@pytest.fixture(scope="module")
def special_word_table():
    """Return a table of words that CSV readers and spreadsheets tend to misread."""
    return extract([["NaN", '"', "=1+1", "#", "26 000", "NaN"]], ["context", "orthography"])


def test_spans_partition_the_columns(toy_table):
    assert list(toy_table.spans) == FEATURE_NAMES
    columns = [column for span in toy_table.spans.values() for column in toy_table.columns[span]]
    assert columns == toy_table.columns


def test_column_names_are_unique(toy_table):
    assert len(set(toy_table.columns)) == toy_table.matrix.shape[1]


def test_transform_reproduces_the_training_matrix(toy_table, toy_corpus):
    assert (toy_table.transform(toy_corpus).matrix != toy_table.matrix).nnz == 0


def test_transform_keeps_the_columns(toy_table):
    table = toy_table.transform([["near", "the", "zorped"]])
    assert table.columns == toy_table.columns
    assert {"context-1=the", "suffix2=ed"} <= set(get_row_counts(table, "zorped"))


def test_scipy_and_numpy_read_npz(special_word_table, tmp_path):
    path = tmp_path / "table.npz"
    special_word_table.save(path)
    assert (sparse.load_npz(path) != special_word_table.matrix).nnz == 0
    with np.load(path) as arrays:
        assert arrays["words"].tolist() == special_word_table.words
        assert arrays["columns"].tolist() == special_word_table.columns


def test_scipy_reads_matrix_market(special_word_table, tmp_path):
    special_word_table.save(tmp_path / "table.mtx")
    matrix = io.mmread(tmp_path / "table.mtx", spmatrix=False)
    assert np.array_equal(matrix.toarray(), special_word_table.matrix.toarray())
    assert (tmp_path / "table.mtx.words.txt").read_text().splitlines() == special_word_table.words


def test_pandas_reads_tsv(special_word_table, tmp_path):
    special_word_table.save(tmp_path / "table.tsv")
    frame = pd.read_csv(tmp_path / "table.tsv", sep="\t", keep_default_na=False)
    assert set(frame["word"]) == set(special_word_table.words)
    for word, rows in frame.groupby("word"):
        counts = dict(zip(rows["feature"], rows["count"], strict=True))
        assert counts == get_row_counts(special_word_table, word)


def test_csv_escapes_formulas(special_word_table, tmp_path):
    special_word_table.save(tmp_path / "table.csv")
    assert "\n'=1+1," in (tmp_path / "table.csv").read_text()


def test_unknown_suffix_is_rejected(special_word_table, tmp_path):
    with pytest.raises(InputError, match=r"\.npz, \.mtx"):
        special_word_table.save(tmp_path / "table.xlsx")


def test_features_accept_zero_words(toy_table, toy_corpus):
    blocks = toy_table.extractor.transform(toy_corpus, np.arange(0))
    assert {block.matrix.shape[0] for block in blocks} == {0}
