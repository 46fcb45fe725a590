"""The report: a self-contained HTML page that describes a model."""

import os
from importlib.resources import files

import jinja2
import numpy as np
from markupsafe import Markup

from bmmm._util.arrays import Array, compute_offsets
from bmmm._util.table_display import sanitize_text
from bmmm.analysis import plot_data
from bmmm.analysis.evaluation import evaluate
from bmmm.analysis.inspection import summarize_classes
from bmmm.io.corpus_reader import CorpusSource
from bmmm.io.input_files import PathLike
from bmmm.io.output_files import check_output_suffix, open_text_output
from bmmm.models.base import Model
from bmmm.text.corpus import Corpus
from bmmm.web.payloads import (
    JsonObject,
    encode_array,
    encode_text,
    format_title,
    get_token_indices,
)

MAX_SEARCHABLE_WORDS = 200_000
MAX_INCLUDED_TOKENS = 1_500_000
N_EXAMPLES_PER_CLASS = 3
MAX_EXAMPLE_FRACTION = 0.05  # Of the sentences, unless each class needs more for one example.
PREFERRED_EXAMPLE_LENGTH = 12
N_WORDS_PER_CLASS = 14
N_WORDS_PER_LEAF = 3

STYLE_FILES = ("common.css", "report.css")
SCRIPT_FILES = (
    "tagged-text.js",
    "dom.js",
    "sentences.js",
    "word-browser.js",
    "plots.js",
    "report.js",
)


def select_example_sentences(corpus: Corpus, labels: Array) -> Array:
    """Return the ascending indices of a few sentences for each class.

    Each illustrates one of the class's most frequent words, and has a medium length.

    Args:
        corpus: The text.
        labels: The class of each of its tokens.
    """
    lengths = np.diff(corpus.offsets)
    penalties = np.repeat(abs(lengths - PREFERRED_EXAMPLE_LENGTH), lengths)
    # Word ids ascend with rarity, so each class's most frequent words come first.
    keys = labels.astype(np.int64) * len(corpus.words) + corpus.ids
    order = np.lexsort((penalties, keys))
    token_indices = order[np.flatnonzero(np.diff(keys[order], prepend=-1))]
    classes = labels[token_indices]
    ranks = np.arange(len(classes)) - np.searchsorted(classes, classes)
    n_examples = max(np.count_nonzero(ranks == 0), int(MAX_EXAMPLE_FRACTION * len(corpus)))
    n_examples = min(n_examples, np.count_nonzero(ranks < N_EXAMPLES_PER_CLASS))
    token_indices = token_indices[np.argsort(ranks, kind="stable")[:n_examples]]
    return np.unique(np.searchsorted(corpus.offsets, token_indices, "right") - 1)


def select_sentences(corpus: Corpus) -> Array:
    """Return the ascending indices of all the sentences of `corpus` that fit in the report.

    Sentences with a word's first occurrence take priority, then those with a second occurrence,
    and so on, up to `MAX_INCLUDED_TOKENS` in total.
    """
    token_order = np.argsort(corpus.ids, kind="stable")
    word_starts = compute_offsets(corpus.frequencies)[corpus.ids[token_order]]
    # For each token, the number of earlier tokens of the same word.
    occurrence_ranks = np.empty(len(token_order), np.int64)
    occurrence_ranks[token_order] = np.arange(len(token_order)) - word_starts

    lengths = np.diff(corpus.offsets)
    nonempty_indices = np.flatnonzero(lengths)
    if not len(nonempty_indices):
        return nonempty_indices
    min_ranks = np.minimum.reduceat(occurrence_ranks, corpus.offsets[nonempty_indices])
    candidates = nonempty_indices[np.argsort(min_ranks, kind="stable")]
    return np.sort(candidates[np.cumsum(lengths[candidates]) <= MAX_INCLUDED_TOKENS])


def _encode_tagged_text(
    model: Model, corpus: Corpus, labels: Array, sentence_indices: Array
) -> JsonObject:
    """Encode the `sentence_indices` of `corpus`, all of whose tokens have the classes `labels`.

    The page's vocabulary is the model's most frequent words, followed by the extra words that
    occur in the selected sentences.
    """
    token_indices = get_token_indices(corpus, sentence_indices)
    included_ids, first_indices = np.unique(corpus.ids[token_indices], return_index=True)
    n_model_words = min(len(model.words), MAX_SEARCHABLE_WORDS)
    training_ids = model.counts.find_ids(corpus.words)
    is_extra = (training_ids[included_ids] < 0) | (training_ids[included_ids] >= n_model_words)
    extra_ids = included_ids[is_extra]
    page_word_ids = training_ids.copy()
    page_word_ids[extra_ids] = n_model_words + np.arange(len(extra_ids))

    extra_words = [corpus.words[word_id] for word_id in extra_ids.tolist()]
    words = [*model.words[:n_model_words], *extra_words]
    extra_training_ids = training_ids[extra_ids]
    extra_frequencies = np.where(
        extra_training_ids < 0, 0, model.counts.frequencies[extra_training_ids]
    )
    training_frequencies = np.append(model.counts.frequencies[:n_model_words], extra_frequencies)
    corpus_frequencies = np.zeros(len(words), np.int64)
    corpus_frequencies[page_word_ids[included_ids]] = corpus.frequencies[included_ids]
    # An extra word takes the class of its first included token.
    extra_labels = labels[token_indices[first_indices[is_extra]]]
    return {
        "text": encode_text(corpus, sentence_indices, words, training_frequencies, page_word_ids),
        "corpusFrequencies": encode_array(corpus_frequencies),
        "tags": {
            "tagNames": model.names,
            "tokenLabels": encode_array(labels[token_indices]),
            "wordLabels": encode_array(np.append(model.labels[:n_model_words], extra_labels)),
        },
    }


def _encode_table(table: plot_data.ContingencyTable) -> JsonObject:
    """Encode the nonzero cells of `table`, by their ascending indices in row-major order."""
    row_indices, column_indices = np.nonzero(table.counts)
    return {
        "rowLabels": table.row_labels,
        "columnLabels": table.column_labels,
        "cellIndices": encode_array(row_indices * len(table.column_labels) + column_indices),
        "counts": encode_array(table.counts[row_indices, column_indices]),
    }


def _encode_plots(model: Model, corpus: Corpus, labels: Array) -> JsonObject:
    """Encode the data for static/plots.js. `labels` has the class of each token of `corpus`."""
    leaves, merges = plot_data.compute_tree_layout(model)
    leaf_words = plot_data.get_most_frequent_words(model, N_WORDS_PER_LEAF)
    step_name, metric_name, stages = plot_data.split_trace(model)
    plots: JsonObject = {
        "tree": {"leaves": leaves, "merges": merges, "words": leaf_words},
        "transitions": _encode_table(plot_data.count_transitions(model)),
        "trace": {"stepName": step_name, "metricName": metric_name, "stages": stages},
    }
    if corpus.confirmed_tags is not None:
        confusion_table = plot_data.build_confusion_table(model, corpus, labels)
        plots["confusion"] = _encode_table(confusion_table)
        plots["sizes"] = plot_data.rank_class_sizes(confusion_table)
    return plots


def _read_resource(name: str) -> str:
    return files("bmmm.web").joinpath(name).read_text("utf-8")


def _concatenate_static_files(names: tuple[str, ...]) -> Markup:
    return Markup("\n".join(_read_resource(f"static/{name}") for name in names))


def _load_template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters["sanitize"] = sanitize_text
    environment.filters["format_integer"] = "{:,}".format
    environment.filters["format_percent"] = "{:.1%}".format
    return environment.from_string(_read_resource("report.html"))


def write_report(
    model: Model, path: PathLike, text: CorpusSource | None = None, whole_text: bool = False
) -> None:
    """Write the HTML report for a model.

    Args:
        model: The model to describe.
        path: The output file.
        text: The source of example sentences and of any gold tags. By default, `model.examples`.
        whole_text: Whether to include every sentence, and not only a few for each class.
    """
    check_output_suffix(path, (".html", ".htm"))
    corpus = Corpus(model.examples) if text is None else model.read(text)
    model.check_output(path, *corpus.sources)
    labels = model.label_tokens(corpus) if corpus.words else np.zeros(0, np.int64)
    default_name = "the model's examples" if text is None else "the given corpus"
    corpus_name = format_title(corpus) or default_name
    if whole_text or text is None:
        sentence_indices = select_sentences(corpus)
    else:
        sentence_indices = select_example_sentences(corpus, labels)
    page_data = _encode_tagged_text(model, corpus, labels, sentence_indices)
    page_data["corpusName"] = corpus_name
    page_data["plots"] = _encode_plots(model, corpus, labels)
    gold_tags = corpus.confirmed_tags
    html = _load_template().render(
        model=model,
        model_name=os.path.basename(model.loaded_from or ""),
        training_name=format_title(model.counts),
        corpus=corpus,
        corpus_name=corpus_name,
        n_sentences=len(page_data["text"]["references"]),
        max_searchable_words=MAX_SEARCHABLE_WORDS,
        classes=summarize_classes(model, n_words=N_WORDS_PER_CLASS),
        scores=None if gold_tags is None else evaluate(labels, gold_tags),
        page_data=page_data,
        style=_concatenate_static_files(STYLE_FILES),
        script=_concatenate_static_files(SCRIPT_FILES),
    )
    with open_text_output(path) as file:
        file.write(html.encode(errors="replace"))
