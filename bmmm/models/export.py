"""A model's output for other programs: tagged files, class tables and data frames."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bmmm._util.errors import import_optional
from bmmm.io.class_tables import DICTIONARY_WRITERS, resolve_export_format, write_class_table
from bmmm.io.corpus_reader import CorpusSource, Paths, to_path_list
from bmmm.io.corpus_writer import write_tagged_files
from bmmm.io.dictionary_entries import DraftEntry
from bmmm.io.input_files import PathLike
from bmmm.text.counts import Counts
from bmmm.text.read_options import ReadOptions
lazy from bmmm.models.base import Model


def tag_files(
    model: Model,
    paths: Paths,
    output: PathLike,
    *,
    output_format: str | None = None,
    overwrite: bool = False,
    placeholder_tree: bool = False,
    jobs: int | None = None,
    **options: Any,
) -> None:
    """Tag files as a stream, and write their tokens with their classes.

    Args:
        model: The model.
        paths: The input files or directories.
        output: The output file.
        output_format: "columns", "conllu", "csv", "xlsx", "flextext", "elan" or "toolbox". By
            default the output's suffix decides, or else the input: column files get one more
            column, CoNLL-U stays CoNLL-U, and text becomes `word<TAB>class` rows.
        overwrite: Whether class names replace the input's own tags. Otherwise only token labels do.
        placeholder_tree: Whether CoNLL-U sentences that have no tree get a flat one.
        jobs: The number of threads, by default one for each core.
        **options: The options of `read_corpus`.
    """
    read_options = ReadOptions.from_keywords(**model.reading.derive_keywords(**options))
    paths = to_path_list(paths)
    model.check_output(output, *paths)
    write_tagged_files(
        paths, output, model, read_options, output_format, jobs, overwrite, placeholder_tree
    )


def _iter_draft_entries(model: Model, text: Counts, names: Sequence[str]) -> Iterator[DraftEntry]:
    """Yield a dictionary entry for each word of `text`. Only a pin counts as an answer."""
    labels = model.label_words(text)
    confidences = model.predict_word_probabilities(text)[np.arange(len(labels)), labels]
    writing_systems = text.writing_systems.fill_missing(model.spec.writing_systems)
    for word, label, is_pinned, confidence, count in zip(
        text.words,
        labels.tolist(),
        (model.get_pins(text) >= 0).tolist(),
        confidences.round(2).tolist(),
        text.frequencies.tolist(),
        strict=True,
    ):
        yield DraftEntry(
            word, (names[label],), is_pinned, confidence, "", count, [], [], "", "", writing_systems
        )


def read_export_text(model: Model, path: PathLike, corpus: CorpusSource | None) -> Counts:
    """Check the output `path`, and return `corpus`, or else the training words of `model`."""
    model.check_output(path)
    if corpus is None:
        return model.counts
    text = model.read(corpus)
    model.check_output(path, *text.sources)
    return text


def export_classes(
    model: Model,
    path: PathLike,
    format: str | None = None,
    names: bool = True,
    corpus: CorpusSource | None = None,
) -> None:
    """Write the class of each word. `Model.export` documents the parameters."""
    format = resolve_export_format(path, format)
    text = read_export_text(model, path, corpus)
    class_names = model.names if names else list(map(str, range(model.n_classes)))
    if format in DICTIONARY_WRITERS:
        DICTIONARY_WRITERS[format](path, _iter_draft_entries(model, text, class_names))
        return
    labels = model.labels if corpus is None else model.label_words(text)
    tree_paths = model.paths if format == "paths" else []
    write_class_table(path, format, text, labels, class_names, tree_paths)


def build_data_frame(model: Model, probabilities: bool = False) -> Any:
    """Return a DataFrame of the words of `model`. `Model.to_frame` documents its columns."""
    pandas = import_optional("pandas", "pandas")
    labels = model.labels
    columns = {
        "word": model.words,
        "class": np.array(model.names, object)[labels],
        "count": model.counts.frequencies.astype(np.int64),
        "number": labels.astype(np.int64),
        "path": np.array(model.paths, object)[labels],
    }
    if probabilities:
        distributions = model.predict_word_probabilities(model.counts)
        columns |= {f"p{label}": column for label, column in enumerate(distributions.T)}
    return pandas.DataFrame(columns)
