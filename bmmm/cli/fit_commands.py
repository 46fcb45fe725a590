"""The commands whose input is text: demo, fit, features and suggest."""

import os
import threading
from importlib import import_module
from typing import Any

import click

import bmmm
from bmmm._util.errors import MAX_CLASSES
from bmmm._util.validation import check_integer
from bmmm.cli.model_files import save_new_model
from bmmm.cli.options import (
    Options,
    corpus_argument,
    create_output_option,
    drop_unset_options,
    feature_options,
    jobs_option,
    list_feature_files,
    pop_feature_keywords,
    seed_option,
    to_paths,
)
from bmmm.cli.read_options import pop_reader_keywords, reader_options
from bmmm.registry import DEFAULT_METHOD, METHODS
lazy from bmmm.features.table_files import get_output_paths
lazy from bmmm.io.output_files import MODEL_SUFFIX, check_output_path, check_output_suffix
lazy from bmmm.text.demo import load_demo_sentences

_DEMO_SENTENCE = "The new function quickly returns two strange values , and we print them ."


@click.command("demo")
@click.option("-k", "--classes", "n_classes", type=int, help="Induce K unnamed classes instead.")
@seed_option
@click.option("-o", "--output", "output_path", metavar="FILE", help="Also save the model.")
def run_demo(n_classes: int | None, seed: int, output_path: str | None) -> None:
    """Induce the parts of speech in Python's documentation."""
    method = "universal" if n_classes is None else DEFAULT_METHOD
    model = bmmm.fit(load_demo_sentences(), n_classes, method=method, seed=seed)
    click.echo(model.show())
    if n_classes is None:
        words = _DEMO_SENTENCE.split()
        (tags,) = model.tag([words], names=True)
        click.echo("\n" + " ".join(f"{word}/{tag}" for word, tag in zip(words, tags, strict=True)))
        click.echo("\nEnglish is one of the training languages. Accuracy is lower on others.")
    if output_path:
        save_new_model(model, output_path)


def _check_fit_outputs(corpus_paths: tuple[str, ...], output_path: str, options: Options) -> None:
    """Reject a model or checkpoint path that is unwritable, or that would overwrite an input."""
    input_paths = [*corpus_paths, *list_feature_files(options)]
    input_paths += [options[name] for name in ("init", "pinned", "vectors")]
    check_output_path(output_path, input_paths)
    check_output_suffix(output_path, [MODEL_SUFFIX])
    if checkpoint_path := options["checkpoint"]:
        check_output_path(checkpoint_path, input_paths)
        if os.path.realpath(checkpoint_path) == os.path.realpath(output_path):
            raise click.UsageError(f"--checkpoint and --output are the same file: {output_path}")


def _fit_with_background_import(paths: Any, **keywords: Any) -> bmmm.Model:
    """Call `bmmm.fit` while another thread imports Numba.

    The import holds the GIL and token counting mostly releases it, so the two overlap.
    """
    fit = bmmm.fit  # This imports NumPy and SciPy, which two threads must not import concurrently.
    if keywords.get("method", DEFAULT_METHOD) == DEFAULT_METHOD:
        threading.Thread(target=import_module, args=["numba"]).start()
    return fit(paths, **keywords)


@click.command("fit")
@corpus_argument
@click.option("-k", "--classes", "n_classes", type=int, help="Number of classes.  [default: 12]")
@create_output_option("the model")
@click.option("--method", help=f"{', '.join(METHODS)}.  [default: {DEFAULT_METHOD}]")
@feature_options
@seed_option
@jobs_option
@click.option(
    "--sweeps", type=int, help="Gibbs sweeps.  [default: 5 to 24; 2,000 for paper and tokens]"
)
@click.option("--chains", type=int, help="Run this many chains and keep the best.")
@click.option("--min-count", type=int, help="Classify rarer words after sampling.")
@click.option(
    "--init", metavar="START", help="Initialization: random, frequent, a model or a class table."
)
@click.option("--pin", "pinned", metavar="FILE", help="A class table of words with fixed classes.")
@click.option(
    "--use-tags",
    is_flag=True,
    default=None,
    help="Learn the text's own tags, in its own tag set (universal).",
)
@click.option("--checkpoint", metavar="FILE", help="Save checkpoints here, and resume from them.")
@click.option(
    "--scheduler", "client", metavar="ADDRESS", help="Count and run chains on a Dask cluster."
)
@click.option("--config", help="MPoSM: a named configuration.")
@click.option("--epochs", type=int, help="MPoSM: the maximum number of epochs.")
@click.option("--restarts", type=int, help="MPoSM: train this many networks and keep the best.")
@click.option("--vectors", metavar="FILE", help="MPoSM: word2vec or fastText vectors, as text.")
@click.option("--encoder", metavar="NAME", help="MPoSM: a Hugging Face encoder.")
@click.option("--device", help="MPoSM: auto, cpu or cuda.")
@reader_options
def fit_model(corpus_paths: tuple[str, ...], output_path: str, **options: Any) -> None:
    """Induce classes from files, or from standard input (-)."""
    _check_fit_outputs(corpus_paths, output_path, options)
    if options["n_classes"] is not None:
        check_integer("n_classes", options["n_classes"], 1, MAX_CLASSES)
    keywords = pop_reader_keywords(options)
    keywords |= pop_feature_keywords(options)
    keywords |= drop_unset_options(options)
    model = _fit_with_background_import(to_paths(corpus_paths), **keywords)
    model = save_new_model(model, output_path)
    click.echo(f"{output_path}: {model.format_summary()}", err=True)


@click.command("features")
@corpus_argument
@create_output_option("the matrix: .npz, .mtx, .tsv, or .csv for a spreadsheet")
@feature_options
@click.option(
    "--like", "reference_path", metavar="CORPUS", help="Learn the columns from this corpus."
)
@reader_options
def extract_features(
    corpus_paths: tuple[str, ...], output_path: str, reference_path: str | None, **options: Any
) -> None:
    """Write a word-by-feature matrix for other clustering tools."""
    input_paths = [*corpus_paths, reference_path, *list_feature_files(options)]
    for path in get_output_paths(output_path):
        check_output_path(path, input_paths)
    reader_keywords = pop_reader_keywords(options)
    feature_keywords = pop_feature_keywords(options)
    training_paths = to_paths([reference_path] if reference_path else corpus_paths)
    table = bmmm.features.extract(training_paths, **reader_keywords, **feature_keywords)
    if reference_path:
        table = table.transform(to_paths(corpus_paths), **reader_keywords)
    table.save(output_path)


@click.command("suggest")
@corpus_argument
@click.option(
    "--most",
    "max_classes",
    type=int,
    default=40,
    show_default=True,
    help="The maximum number of classes to evaluate.",
)
@seed_option
@reader_options
def suggest_class_count(
    corpus_paths: tuple[str, ...], max_classes: int, seed: int, **options: Any
) -> None:
    """Suggest a number of classes, without gold tags."""
    reader_keywords = pop_reader_keywords(options)
    curve = bmmm.suggest_classes(to_paths(corpus_paths), max_classes, seed=seed, **reader_keywords)
    click.echo(curve)


COMMANDS = (run_demo, fit_model, extract_features, suggest_class_count)
