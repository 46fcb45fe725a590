"""`bmmm.fit`, which converts its arguments to a text, a `Spec` and a `Runtime` for the method."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from difflib import get_close_matches
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

from bmmm._util.dask import connect_client
from bmmm._util.errors import InputError, warn_user
from bmmm._util.parallel import resolve_job_count
from bmmm._util.progress import enable_progress
from bmmm._util.validation import reject_parameter
from bmmm.features.alignment import Alignment
from bmmm.features.base import FeatureKind
from bmmm.features.morphs import Morfessor
from bmmm.features.selection import FeatureRequest, Features, Translations
from bmmm.induce.initialization import INIT_STRATEGIES, ClassAssignment
from bmmm.induce.method_config import MethodConfig, Runtime
from bmmm.io.corpus_reader import CorpusSource
from bmmm.io.input_files import PathLike, collect_paths
from bmmm.io.output_files import check_output_path
from bmmm.models.base import Model
from bmmm.models.serialization import is_model_file, load
from bmmm.models.spec import Spec
from bmmm.registry import METHODS
from bmmm.text.corpus import NO_TAG
from bmmm.text.counts import Counts
from bmmm.text.read_options import ReadOptions
lazy from bmmm.io.word_lists import read_classes, read_pins

MIN_KEYWORD_SIMILARITY = 0.85

logger = logging.getLogger("bmmm.io")  # The commands print it with the summaries of their inputs.


def fit(
    corpus: CorpusSource | Counts,
    n_classes: int | None = None,
    *,
    method: str | None = None,
    features: Features | None = None,
    translation: Translations | None = None,
    seed: int | None = None,
    init: Model | ClassAssignment | None = None,
    pinned: ClassAssignment | None = None,
    use_tags: bool | None = None,
    spec: Spec | None = None,
    jobs: int | None = None,
    checkpoint: PathLike | None = None,
    client: Any = None,
    progress: bool = True,
    **options: Any,
) -> Model:
    """Induce word classes. The same corpus, options and seed give the same classes.

    Args:
        corpus: A path, a `Corpus`, `Counts`, or any iterable of token lists. A file of
            `source ||| target` lines also supplies the translation.
        n_classes: The number of classes: by default 12, or that of `init` if it covers the text.
        method: "bootstrap", the default, for numbered classes; "universal" for NOUN, VERB and so
            on; or another method in docs/methods.md.
        features: Feature names and `FeatureKind` instances. Each method has its own default.
        translation: A path, a corpus or an `Alignment`, or a list of them.
        seed: The random seed, by default 0.
        init: "random", "frequent", or the initial classes: a model, a mapping, or the path of
            either. A model also supplies its pins and class names.
        pinned: Words that must be in a specified class: a mapping from words to class numbers or
            names, or its path.
        use_tags: Whether to learn the tags that `corpus` has, in its own tag set. It needs the
            method "universal", which it makes the default.
        spec: A model's `spec`, which supplies the default of every other argument that it records.
        jobs: The number of threads, by default one for each core. It does not affect the result.
        checkpoint: A file in which to save the fit's state, and from which to resume if it exists.
        client: A Dask client or a scheduler's address. The workers count files and run chains.
        progress: Whether to show a progress bar in a terminal or a notebook.
        **options: The keywords below; those of `read_corpus`, if `corpus` is a path; and those of
            `bmmm.neural.fit`, for "mposm".

    Keyword Args:
        sweeps: By default 5 to 24 for "bootstrap", and 2,000 for "paper" and "tokens".
        chains: The number of independent chains. The one with the highest log joint is kept.
        min_count: Words with fewer tokens are not sampled, but classified afterwards.
        window: The window size of the feature "context".
        context_words: The number of context words of the feature "context".
        segmentation: A Morfessor file from which to take suffixes.
        links: A word alignment file that replaces the built-in aligner; one for each translation.
        translation_column: The translation's `text_column`.
        translation_tier: The translation's `tier`.

    Returns:
        The fitted model.
    """
    has_init_classes = init is not None and init not in INIT_STRATEGIES
    init_source = _load_if_model("init", init) if has_init_classes else init
    init_model = init_source if isinstance(init_source, Model) else None
    if method is None and spec is None and init_model and getattr(init_model, "log", None):
        method = init_model.method  # Any other method would discard the answers.
    if use_tags and method is None and spec is None:
        method = "universal"
    if spec is not None and spec.annotation_log is not None:
        spec = replace(spec, n_classes=None)  # The tag set determines it.
    base_spec = replace(
        spec or Spec(), **_drop_unset(method=method, n_classes=n_classes, seed=seed)
    )
    method_module = import_module(METHODS[base_spec.method].module)
    config: MethodConfig = method_module.METHOD_CONFIG

    # Divide the keyword options among the inputs, the runtime and the method.
    previous_spec = spec or (init_model.spec if init_model else None)
    inherited_read_options = previous_spec.reading if previous_spec else None
    request = FeatureRequest.pop_options(options, corpus, inherited_read_options)
    request = replace(request, features=features, translation=translation)
    runtime_options = _drop_unset(
        device=options.pop("device", None),
        on_check=options.pop("on_check", None),
        checkpoint=checkpoint,
        client=client,
    )
    for name in (*runtime_options, *_drop_unset(init=init, pinned=pinned)):
        if name not in config.supported_parameters:
            raise InputError(f"{name} does not apply to the method {base_spec.method}")
    _check_keywords(options, config)
    options = {**base_spec.options, **dict.fromkeys(base_spec.derived_options), **options}
    inherits_use_tags = options.pop("use_tags", False) and use_tags is None
    if use_tags and not config.reads_answers:
        raise InputError(f"use_tags needs method='universal', not {base_spec.method!r}")
    options = config.resolve_options(base_spec.method, options)
    runtime = Runtime(resolve_job_count(jobs), progress, **runtime_options)
    auxiliary_paths = collect_paths(
        init if has_init_classes else None, pinned, options.get("vectors")
    )
    if checkpoint is not None:
        check_output_path(checkpoint, [*collect_paths(corpus), *auxiliary_paths])

    if init is None and base_spec.init != "given":
        init_source = base_spec.init
    pins = base_spec.pinned if pinned is None else _load_if_model("pinned", pinned)
    if isinstance(pins, Model):
        raise InputError("pinned must be a mapping or the path of a class table, not a model")
    if spec is not None:
        request = _apply_spec_defaults(request, spec)

    with enable_progress(progress), connect_client(client) as client:
        text, all_features = request.load_inputs(
            corpus,
            config.get_features(options),
            config.needs_tokens,
            jobs=runtime.jobs,
            client=client,
        )
        # Word lists are read last: the vocabulary identifies their word column and relevant rows.
        encoding = request.read_options.encoding
        if isinstance(init_source, str | os.PathLike) and init_source not in INIT_STRATEGIES:
            if config.reads_answers:
                init_source = Path(init_source)
            else:
                init_source = read_classes(init_source, encoding, text.word_ids)
        if not isinstance(pins, Mapping):
            pins = Path(pins) if config.reads_answers else read_pins(pins, text.word_ids, encoding)
        has_tags = config.reads_answers and getattr(text, "confirmed_tags", None) is not None
        if use_tags or (inherits_use_tags and has_tags):
            options["use_tags"] = True
        elif has_tags and use_tags is None:
            _report_unused_tags(text)
        auxiliary_paths += collect_paths(*(feature.input_paths for feature in all_features))
        if checkpoint is not None:
            check_output_path(checkpoint, [*text.sources, *auxiliary_paths])
        spec = replace(
            _store_features(base_spec, all_features, text),
            reading=text.read_options,
            writing_systems=text.writing_systems,
            init=init_source,
            pinned=pins,
            options=options,
            derived_options=(),
        )
        model = method_module.fit_model(text, spec, replace(runtime, client=client))
    model.counts.sources += auxiliary_paths
    return model


def _drop_unset(**options: Any) -> dict[str, Any]:
    """Return the `options` whose value is not None."""
    return {name: value for name, value in options.items() if value is not None}


def _check_keywords(options: Mapping[str, Any], config: MethodConfig) -> None:
    """Reject a keyword that seems to be a misspelling of one that the method of `config` takes."""
    keywords = [
        *signature(fit).parameters,
        *config.option_names,
        *(field.name for cls in (FeatureRequest, ReadOptions) for field in fields(cls)),
    ]
    for name in options.keys() - keywords:
        if matches := get_close_matches(name, keywords, n=1, cutoff=MIN_KEYWORD_SIMILARITY):
            raise InputError(f"fit has no parameter {name!r}: did you mean {matches[0]!r}?")


def _report_unused_tags(corpus: Any) -> None:
    """Say that the tags of `corpus` are ignored. A fully tagged one is usually for evaluation."""
    tags = corpus.confirmed_tags
    n_untagged = tags.frequencies[tags.word_ids[NO_TAG]] if NO_TAG in tags.word_ids else 0
    report = warn_user if n_untagged else logger.info
    report(
        f"the text has tags on {corpus.n_tokens - n_untagged:,} of its {corpus.n_tokens:,} tokens, "
        "which this fit ignores: to learn them, add --use-tags (use_tags=True in Python)"
    )


def _load_if_model(name: str, value: object) -> Model | ClassAssignment:
    """Validate the parameter `name`, and load its `value` if that is the path of a model."""
    if isinstance(value, str | os.PathLike):
        return load(value) if is_model_file(value) else value
    if not isinstance(value, Model | Mapping):
        reject_parameter(name, value, "a mapping from words to classes, or a path")
    return value


def _apply_spec_defaults(request: FeatureRequest, spec: Spec) -> FeatureRequest:
    """Fill in the features and translations that `request` leaves unset from `spec`."""
    if request.features is None and (spec.all_features or spec.options):
        request = replace(request, features=spec.features)
    if request.translation is None:
        if any(alignment.translation is None for alignment in spec.translation):
            raise InputError(
                "a saved model does not contain its translation: "
                "pass translation= again, or translation=[] to fit without it"
            )
        request = replace(request, translation=spec.translation)
    return request


def _store_features(spec: Spec, all_features: Sequence[FeatureKind], text: Counts) -> Spec:
    """Return `spec` with `all_features` divided between its `features` and `translation`."""
    features: list[FeatureKind] = []
    translations = []
    for feature in all_features:
        if type(feature) is Alignment:
            translations.append(feature)
        elif isinstance(feature, Morfessor) and feature.path:
            # A saved spec has no paths, so it must hold the content of the segmentation file.
            features.append(feature.learn(text))
        else:
            features.append(feature)
    return replace(spec, features=tuple(features), translation=tuple(translations))
