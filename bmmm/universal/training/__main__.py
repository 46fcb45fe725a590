"""The training command, which docs/universal.md describes."""

import os
import tempfile
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from random import Random

import click
import numpy as np
import torch

from bmmm._util.parallel import resolve_job_count
from bmmm.io.output_files import check_output_path
from bmmm.universal.evidence.related_languages import TreebankLexicons
from bmmm.universal.training.calibration import fit_inverse_temperature
from bmmm.universal.training.examples import (
    TrainingExample,
    load_example,
    read_treebank,
    write_example,
)
from bmmm.universal.training.folds import HELD_OUT_FOLDS
from bmmm.universal.training.loop import train_encoder
from bmmm.universal.weights import EncoderWeights

# Over half of the treebanks belong to this one family, so each is sampled half as often.
INDO_EUROPEAN_WEIGHT = 0.5
INDO_EUROPEAN_LANGUAGES = {
    *("afrikaans", "ancient-greek", "armenian", "belarusian", "bhojpuri", "breton", "czech"),
    *("danish", "dutch", "english", "faroese", "german", "hindi", "icelandic", "irish", "italian"),
    *("kurmanji", "latin", "latvian", "low-saxon", "norwegian", "persian", "portuguese"),
    *("romanian", "russian", "sanskrit", "scottish-gaelic", "serbian", "sindhi", "slovak"),
    *("slovenian", "spanish", "swedish", "upper-sorbian", "western-armenian"),
}


def _generate_examples(
    executor: Executor, treebank_paths: dict[str, Path], n_examples: int, directory: Path
) -> dict[Path, str]:
    """Write `n_examples` examples to `directory`, and return the language of each file."""
    sampling_weights = [
        INDO_EUROPEAN_WEIGHT if language in INDO_EUROPEAN_LANGUAGES else 1
        for language in treebank_paths
    ]
    languages = Random(0).choices(list(treebank_paths), sampling_weights, k=n_examples)
    seeds = range(n_examples)
    source_paths = [treebank_paths[language] for language in languages]
    example_paths = [directory / str(seed) for seed in seeds]
    list(executor.map(write_example, source_paths, seeds, example_paths))
    return dict(zip(example_paths, languages, strict=True))


def _select_training_paths(example_languages: dict[Path, str], network_index: int) -> list[Path]:
    held_out = HELD_OUT_FOLDS[network_index % len(HELD_OUT_FOLDS)]
    return [path for path, language in example_languages.items() if language not in held_out]


def _calibrate_weights(weights: EncoderWeights, treebank_paths: dict[str, Path]) -> EncoderWeights:
    """Return `weights` with the inverse temperature fitted on each network's held-out fold."""
    validation_pairs = []
    for fold_index, languages in enumerate(HELD_OUT_FOLDS):
        networks = weights.networks[fold_index :: len(HELD_OUT_FOLDS)]
        for language in languages:
            if networks and language in treebank_paths:
                example = TrainingExample.from_sentences(read_treebank(treebank_paths[language]))
                validation_pairs.append((replace(weights, networks=networks), example))
    return replace(weights, inverse_temperature=fit_inverse_temperature(validation_pairs))


@click.command()
@click.argument("directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "-o", "--output", "output_path", required=True, help="Where to write the weights, as .npz."
)
@click.option("--examples", "n_examples", default=3_000, show_default=True)
@click.option("--steps", "n_steps", default=12_000, show_default=True, help="For each network.")
@click.option("--networks", "n_networks", default=4, show_default=True)
@click.option("--device", default="auto", show_default=True)
@click.option("--precision", type=click.Choice(["float32", "bfloat16"]), default="float32")
@click.option("--jobs", type=int, help="Number of processes.  [default: all cores]")
def main(
    directory: Path,
    output_path: str,
    n_examples: int,
    n_steps: int,
    n_networks: int,
    device: str,
    precision: str,
    jobs: int | None,
) -> None:
    """Train on a DIRECTORY of UPOS-tagged files, one for each language and named after it."""
    treebank_paths = {path.name.partition(".")[0]: path for path in sorted(directory.iterdir())}
    check_output_path(output_path, treebank_paths.values())
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    # The worker processes inherit these limits.
    os.environ["OMP_NUM_THREADS"] = "1"
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with (
        tempfile.TemporaryDirectory() as example_directory,
        ProcessPoolExecutor(resolve_job_count(jobs), get_context("spawn")) as executor,
    ):
        example_languages = _generate_examples(
            executor, treebank_paths, n_examples, Path(example_directory)
        )
        click.echo(f"generated {n_examples:,} examples", err=True)
        futures = []
        for seed in range(n_networks):
            paths = _select_training_paths(example_languages, seed)
            futures.append(executor.submit(train_encoder, paths, n_steps, seed, device, precision))
        networks = [
            {name: values.astype(np.float32) for name, values in future.result().items()}
            for future in futures
        ]
        graph = load_example(next(iter(example_languages))).graph

    treebanks = [read_treebank(path) for path in treebank_paths.values()]
    weights = EncoderWeights(
        networks=networks,
        inverse_temperature=1.0,
        lexicons=TreebankLexicons.from_treebanks(treebanks),
        input_names=graph.input_names,
        edge_type_names=graph.edge_type_names,
    )
    weights = _calibrate_weights(weights, treebank_paths)
    weights.save(output_path)
    click.echo(f"{output_path}: inverse temperature {weights.inverse_temperature:.2f}", err=True)


if __name__ == "__main__":
    main()
