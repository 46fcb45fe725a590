from feature_helpers import get_row_counts

from bmmm.features import Context, NeighbourClasses, extract


def test_context_counts_frequent_neighbours_and_boundaries():
    table = extract([["a", "b", "a", "c"], ["b", "a"]], [Context(window=2, n_words=2)])
    assert get_row_counts(table, "b") == {
        "context-2=(sentence edge)": 2,
        "context-1=a": 1,
        "context-1=(sentence edge)": 1,
        "context+1=a": 2,
        "context+2=(sentence edge)": 1,
    }


def test_neighbour_classes_skip_words_without_a_class():
    feature = NeighbourClasses.of({"a": 0, "c": 0, "b": 1})
    table = extract([["a", "b", "x"], ["c", "b"]], [feature])
    assert get_row_counts(table, "b") == {
        "neighbour_classes-1=class 0": 2,
        "neighbour_classes+1=(sentence edge)": 1,
    }


def test_induced_neighbour_classes_count_every_neighbour(toy_corpus):
    assert extract(toy_corpus, "neighbour_classes").matrix.sum() == 2 * toy_corpus.n_tokens
