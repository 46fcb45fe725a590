"""The rows of timings.py. In each lambda, `w` is the `Workload`."""

import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from operator import attrgetter, methodcaller
from pathlib import Path
from urllib.parse import urlsplit

from harness import BMMM_COMMAND, ProcessCost, measure_process
from workload import N_ANSWERS, N_CLASSES, N_CORRECTIONS, N_SENTENCES, Workload
lazy import spacy
lazy from spacy.tokens import Doc

import bmmm
from bmmm.features import Alignment, extract
from bmmm.io.bitext import Bitext
lazy from bmmm.adapters.sklearn import WordClassTransformer

N_EXACT_SWEEPS = 20
SMALL_SIZE = 10_000
FIELD_CORPUS_SIZE = 100_000  # A large corpus of interlinear texts.
MEDIUM_SIZE = 1_000_000
LARGE_SIZE = 10_000_000


@dataclass(frozen=True)
class Task:
    """A feature to time. Preparing its call or its command is not timed.

    Attributes:
        name: The row's name.
        prepare_call: Returns the Python call to time.
        prepare_command: Returns the arguments of `bmmm`, or runs it and returns its cost.
        max_tokens: The largest text to run it on.
        required_package: The package without which the row is omitted.
        n_repetitions: How often the call repeats its work. If over 1, the mean is shown in ms.
    """

    name: str
    prepare_call: Callable[[Workload], Callable[[], object]] | None
    prepare_command: Callable[[Workload], tuple | ProcessCost] | None = None
    max_tokens: float = math.inf
    required_package: str = "bmmm"
    n_repetitions: int = 1


def _build_fit_command(w: Workload, *options: object) -> tuple:
    return "fit", w.text_path, "-o", w.output_path, *options


def _measure_cold_fit(w: Workload) -> ProcessCost:
    with tempfile.TemporaryDirectory() as cache_directory:
        command = *BMMM_COMMAND, *_build_fit_command(w, "-k", N_CLASSES)
        return measure_process("env", f"NUMBA_CACHE_DIR={cache_directory}", *command)


def _measure_workbench_start(w: Workload) -> ProcessCost:
    """Return the cost of the command, until the server has sent all that the page requests."""
    model_path = shutil.copy(w.universal_model_path, w.get_output_path(".bmmm"))
    command = [*BMMM_COMMAND, "serve", model_path, w.text_path, "--no-browser"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            url = urlsplit(server.stdout.readline().decode().strip())
            if not url.port:
                sys.exit(f"{command} failed")
            connection = HTTPConnection(url.netloc)
            for route in ("", "text", "tags", "state"):
                connection.request("GET", url.path + route)
                response = connection.getresponse()
                if not response.read() or response.status != 200:
                    sys.exit(f"the workbench returned status {response.status} for '{route}'")
            seconds = time.perf_counter() - start
        finally:
            server.terminate()
        _, _, usage = os.wait4(server.pid, 0)
    return ProcessCost(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def _prepare_sentence_tagging(model_name: str, w: Workload) -> Callable[[], object]:
    model = getattr(w, model_name)
    model.tag(w.oov_sentences[:1])  # The first call builds the model's lookup tables.
    return lambda: [model.tag([sentence]) for sentence in w.oov_sentences]


def _prepare_spacy_tagging(w: Workload) -> Callable[[], object]:
    nlp = spacy.blank("xx")
    tagger = nlp.add_pipe("bmmm", config={"overwrite": True}).use(w.default_model)
    docs = [Doc(nlp.vocab, words) for words in w.corpus]
    return lambda: list(tagger.pipe(docs))


def _create_read_task(
    format_name: str, get_path: Callable[[Workload], Path], max_tokens: float = math.inf
) -> Task:
    return Task(
        f"read {format_name}; tag it",
        lambda w: partial(bmmm.read_corpus, get_path(w)),
        lambda w: ("tag", w.default_model_path, get_path(w), "-o", w.output_path),
        max_tokens,
    )


def _iter_read_tasks() -> Iterator[Task]:
    yield _create_read_task("text", attrgetter("text_path"))
    yield _create_read_task("gzip", attrgetter("gzip_path"))
    yield _create_read_task("columns", attrgetter("columns_path"))
    yield _create_read_task("CoNLL-U", attrgetter("conllu_path"))
    for name in ("CSV", "JSON Lines", "USFM", "USX"):
        yield _create_read_task(name, methodcaller("write_verses", name), MEDIUM_SIZE)
    for name in ("FLEx", "ELAN", "Toolbox", "CLDF"):
        write_text = methodcaller("write_interlinear_text", name)
        yield _create_read_task(f"interlinear {name}", write_text, FIELD_CORPUS_SIZE)
    yield Task(
        "read with tokenize; tag it",
        lambda w: partial(bmmm.read_corpus, w.text_path, tokenize=True),
        lambda w: ("tag", w.default_model_path, w.text_path, "--tokenize", "-o", w.output_path),
    )
    yield Task("token lists to a corpus", lambda w: partial(bmmm.Corpus, list(w.corpus)))
    yield Task("count", lambda w: partial(bmmm.count_corpus, w.text_path))
    yield Task(
        "pair verses",
        lambda w: partial(Bitext.from_corpora, *map(bmmm.read_corpus, w.verse_paths)),
        max_tokens=MEDIUM_SIZE,
    )


def _build_features_command(w: Workload, feature: str, *options: object) -> tuple:
    return "features", w.text_path, "--features", feature, "-o", w.get_output_path(".npz"), *options


def _iter_feature_tasks() -> Iterator[Task]:
    for name in ("context", "orthography", "affixes", "paradigm", "morfessor", "neighbour_classes"):
        yield Task(
            f"features: {name}",
            lambda w, name=name: partial(extract, w.corpus, name),
            partial(_build_features_command, feature=name),
            MEDIUM_SIZE if name == "neighbour_classes" else math.inf,  # That feature runs a fit.
        )
    yield Task(
        "features: alignment",
        lambda w: partial(extract, w.corpus, [Alignment(w.translation)]),
        lambda w: _build_features_command(w, "context", "--translation", w.translation_path),
        MEDIUM_SIZE,
    )


def _create_fit_task(
    name: str, max_tokens: float, required_package: str = "bmmm", **options: object
) -> Task:
    flags = [item for key, value in options.items() for item in (f"--{key}", value)]
    return Task(
        f"fit: {name}",
        lambda w: partial(bmmm.fit, w.corpus, N_CLASSES, **options),
        lambda w: _build_fit_command(w, "-k", N_CLASSES, *flags),
        max_tokens,
        required_package,
    )


def _iter_fit_tasks() -> Iterator[Task]:
    yield _create_fit_task("bootstrap", math.inf)
    yield Task("fit: bootstrap, first run on a machine", None, _measure_cold_fit, MEDIUM_SIZE)
    yield Task(
        "fit: bootstrap, from a model, with pins",
        lambda w: partial(bmmm.fit, w.corpus, N_CLASSES, init=w.default_model, pinned=w.pins_path),
        lambda w: _build_fit_command(
            w, "-k", N_CLASSES, "--init", w.default_model_path, "--pin", w.pins_path
        ),
        MEDIUM_SIZE,
    )
    yield Task(
        "fit: universal",
        lambda w: partial(bmmm.fit, w.corpus, method="universal"),
        lambda w: _build_fit_command(w, "--method", "universal"),
    )
    yield Task(
        "fit: universal, with a translation",
        lambda w: partial(bmmm.fit, w.corpus, method="universal", translation=w.translation),
        lambda w: _build_fit_command(
            w, "--method", "universal", "--translation", w.translation_path
        ),
        MEDIUM_SIZE,
    )
    yield Task(
        "fit: universal, with glosses and translations",
        lambda w: partial(bmmm.fit, bmmm.read_corpus(w.flex_path), method="universal"),
        lambda w: ("fit", w.flex_path, "--method", "universal", "-o", w.output_path),
        FIELD_CORPUS_SIZE,
    )
    for method, max_tokens in (("paper", math.inf), ("tokens", MEDIUM_SIZE)):
        name = f"{method}, context, {N_EXACT_SWEEPS} sweeps"
        options = {"method": method, "features": "context", "sweeps": N_EXACT_SWEEPS}
        yield _create_fit_task(name, max_tokens, **options)
    yield _create_fit_task("mposm", SMALL_SIZE, "torch", method="mposm", device="cpu")
    yield Task(
        "suggest K",
        lambda w: partial(bmmm.suggest_classes, w.corpus),
        lambda w: ("suggest", w.text_path),
        MEDIUM_SIZE,
    )


def _create_output_task(format_name: str, suffix: str, max_tokens: float) -> Task:
    return Task(
        f"tag: to {format_name}",
        lambda w: partial(
            bmmm.tag_files, w.universal_model, w.text_path, w.get_output_path(suffix)
        ),
        lambda w: ("tag", w.universal_model_path, w.text_path, "-o", w.get_output_path(suffix)),
        max_tokens,
    )


def _create_copy_task(format_name: str) -> Task:
    def prepare_paths(w: Workload) -> tuple[Path, Path]:
        path = w.write_interlinear_text(format_name)
        return path, w.get_output_path(path.suffix)

    def prepare_command(w: Workload) -> tuple:
        path, output_path = prepare_paths(w)
        return "tag", w.glossed_model_path, path, "-o", output_path

    return Task(
        f"tag: by glosses, into a copy of {format_name}",
        lambda w: partial(bmmm.tag_files, w.glossed_model, *prepare_paths(w)),
        prepare_command,
        FIELD_CORPUS_SIZE,
    )


def _iter_tag_tasks() -> Iterator[Task]:
    yield Task("`model.tag`", lambda w: partial(w.default_model.tag, w.corpus))
    yield Task(
        "tag: universal, with names",
        lambda w: partial(w.universal_model.tag, w.corpus, names=True),
        lambda w: ("tag", w.universal_model_path, w.text_path, "-o", w.output_path),
    )
    yield Task(
        "tag: in context",
        lambda w: partial(w.taught_model.tag, w.corpus),
        lambda w: ("tag", w.taught_model_path, w.text_path, "-o", w.output_path),
    )
    yield _create_output_task("CoNLL-U", ".conllu", math.inf)
    yield _create_output_task("CSV", ".csv", MEDIUM_SIZE)
    yield _create_output_task("xlsx", ".xlsx", FIELD_CORPUS_SIZE)
    yield _create_output_task("a new FLEx text", ".flextext", FIELD_CORPUS_SIZE)
    yield from map(_create_copy_task, ("FLEx", "ELAN", "Toolbox"))
    model_names = {
        "bootstrap": "default_model",
        "universal": "universal_model",
        "in context": "taught_model",
    }
    for name, model_name in model_names.items():
        yield Task(
            f"tag one sentence with new words: {name}",
            partial(_prepare_sentence_tagging, model_name),
            n_repetitions=N_SENTENCES,
        )
    yield Task(
        "probabilities: bootstrap",
        lambda w: partial(w.default_model.probabilities, w.corpus),
        max_tokens=MEDIUM_SIZE,
    )
    yield Task(
        "probabilities: universal",
        lambda w: partial(w.universal_model.probabilities, w.corpus),
        max_tokens=MEDIUM_SIZE,
    )
    yield Task(
        "scikit-learn: `fit_transform`",
        lambda w: partial(WordClassTransformer(N_CLASSES).fit_transform, list(w.corpus)),
        max_tokens=MEDIUM_SIZE,
        required_package="sklearn",
    )
    yield Task("spaCy: tag docs", _prepare_spacy_tagging, None, MEDIUM_SIZE, "spacy")


def _create_teach_task(name: str, path_name: str, max_tokens: float) -> Task:
    get_path = attrgetter(path_name)
    return Task(
        f"teach: {name}",
        lambda w: partial(w.universal_model.teach, get_path(w)),
        lambda w: ("teach", w.universal_model_path, get_path(w), "-o", w.output_path),
        max_tokens,
    )


def _create_dictionary_task(suffix: str, model_name: str = "universal_model") -> Task:
    get_model = attrgetter(model_name)
    get_model_path = attrgetter(f"{model_name}_path")
    return Task(
        f"export: dictionary as {suffix[1:]}",
        lambda w: partial(get_model(w).export, w.get_output_path(suffix), corpus=w.corpus),
        lambda w: ("export", get_model_path(w), w.text_path, "-o", w.get_output_path(suffix)),
        MEDIUM_SIZE,
    )


def _iter_teach_tasks() -> Iterator[Task]:
    yield Task(
        "ten questions, with examples", lambda w: partial(w.universal_model.questions, 10, w.corpus)
    )
    yield Task(
        f"ask: {N_ANSWERS} questions as xlsx",
        lambda w: partial(w.universal_model.ask, w.get_output_path(".xlsx"), N_ANSWERS, w.corpus),
        lambda w: (
            *("ask", w.universal_model_path, w.text_path),
            *("-n", N_ANSWERS, "-o", w.get_output_path(".xlsx")),
        ),
    )
    yield _create_teach_task(f"{N_ANSWERS} answers", "answers_path", math.inf)
    yield _create_teach_task(f"{N_SENTENCES} sentences", "labeled_sentences_path", MEDIUM_SIZE)
    yield _create_teach_task("half the vocabulary as a word list", "dictionary_path", MEDIUM_SIZE)
    yield _create_teach_task("half the vocabulary as LIFT", "lift_path", MEDIUM_SIZE)
    yield _create_teach_task(
        f"{N_CORRECTIONS} corrections in the tagged text as CSV",
        "corrected_sheet_path",
        FIELD_CORPUS_SIZE,
    )
    yield _create_teach_task("the tags of a fifth of a FLEx text", "flex_path", FIELD_CORPUS_SIZE)
    yield _create_dictionary_task(".lift", "dictionary_model")  # LIFT has only answered words.
    yield _create_dictionary_task(".csv")
    yield _create_dictionary_task(".xlsx")
    yield Task("workbench: start", None, _measure_workbench_start, MEDIUM_SIZE)


def _iter_model_tasks() -> Iterator[Task]:
    yield Task(
        "evaluate",
        lambda w: partial(
            bmmm.evaluate, w.default_model.tag(w.tagged_corpus), w.tagged_corpus.tags
        ),
        lambda w: ("evaluate", w.default_model_path, w.columns_path),
    )
    yield Task("save", lambda w: partial(w.default_model.save, w.output_path))
    yield Task("load", lambda w: partial(bmmm.load, w.default_model_path))
    yield Task(
        "cut",
        lambda w: partial(w.default_model.cut, 12),
        lambda w: ("cut", w.default_model_path, "-k", 12, "-o", w.output_path),
    )
    yield Task(
        "name a class",
        None,
        lambda w: ("name", shutil.copy(w.default_model_path, w.get_output_path(".bmmm")), "0=NOUN"),
    )
    yield Task(
        "export: paths",
        lambda w: partial(w.default_model.export, w.output_path, "paths"),
        lambda w: ("export", w.default_model_path, "--format", "paths"),
    )
    yield Task("`to_frame`", lambda w: w.default_model.to_frame, required_package="pandas")
    yield Task("show", lambda w: w.default_model.show, lambda w: ("show", w.default_model_path))
    yield Task(
        "show a word",
        lambda w: partial(w.default_model.show, w.corpus.words[-1]),
        lambda w: ("show", w.default_model_path, w.corpus.words[-1]),
    )
    yield Task(
        "report",
        lambda w: partial(w.default_model.report, w.output_path),
        lambda w: ("report", w.default_model_path, "-o", w.output_path),
    )
    yield Task(
        "report, with its corpus",
        lambda w: partial(w.default_model.report, w.output_path, w.corpus),
        lambda w: ("report", w.default_model_path, w.text_path, "-o", w.output_path),
        MEDIUM_SIZE,
    )


TASKS = [
    *_iter_read_tasks(),
    *_iter_feature_tasks(),
    *_iter_fit_tasks(),
    *_iter_tag_tasks(),
    *_iter_teach_tasks(),
    *_iter_model_tasks(),
]
