"""Migration of model files from earlier format versions to the current schema."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from bmmm.io.archive import compute_content_id
from bmmm.text.upos import UPOS

type State = dict[str, Any]

# These fields were fitted to the training text, so they are not part of a feature's configuration.
_FITTED_FIELDS = (
    "words",
    "labels",
    "endings",
    "stem_keys",
    "stem_endings",
    "segmentations",
    "labelled",
)
_METHOD_OPTIONS = ("sweeps", "chains", "min_count", "config", "vectors", "encoder")
_NOTE_KEYS = ("bmmm", "linked", "cut_from")
_NETWORK_SIZE_KEYS = ("classes", "words", "letters", "features", "vector_dim", "encoder_dim")
# In version 1, the default method fixed the class of every word with at least this frequency.
_MIN_FIXED_FREQUENCY = 50


def migrate_state(version: int, state: State) -> State:
    """Convert the `state` of a model file of format `version` to the current schema."""
    if version < 2:
        state = _migrate_version_1(state)
    if version < 3:
        state = _migrate_version_2(state)
    return state


def _rename_keys(state: State | None, **new_keys: str) -> Any:
    """Return a copy of `state` with each key of `new_keys` replaced by its value, or None."""
    return state and {new_keys.get(key, key): value for key, value in state.items()}


def _migrate_version_2(state: State) -> State:
    extractor = state["extractor"] and [
        _rename_keys(entry, kind="feature") for entry in state["extractor"]
    ]
    parameters = state["parameters"]
    notes = dict(state["notes"])
    match state["spec"]["method"]:
        case "bootstrap" | "paper":
            parameters = _rename_keys(
                parameters | {"fine": _rename_keys(parameters["fine"], alike="similarity")},
                row_words="normalized_words",
                row_of_word="normalized_ids",
                folds="normalization_version",
                held="is_fixed",
                table="count_table",
                fine="fine_classes",
            )
        case "tokens":
            parameters = _rename_keys(parameters, table="count_table", by_word="token_counts")
        case "mposm":
            parameters = _migrate_neural_parameters(parameters)
        case "universal":
            notes.pop("workbench", None)
            logs = _migrate_answers(parameters, state["names"], notes.pop("explanations", {}))
            parameters = _migrate_universal_parameters(parameters) | logs
    spec = state["spec"] | {"derived_options": []}
    return state | {"spec": spec, "extractor": extractor, "notes": notes, "parameters": parameters}


def _migrate_neural_parameters(parameters: State) -> State:
    parameters = dict(parameters)
    parameters["sizes"] = _rename_keys(
        parameters["sizes"],
        classes="n_classes",
        words="n_words",
        letters="n_characters",
        features="n_features",
    )
    if "folding" in parameters:
        parameters["normalizer"] = _rename_keys(
            parameters.pop("folding"), row_of_word="normalized_ids", rules="rules_version"
        )
    return parameters


def _migrate_gaussian_process(state: State | None) -> State | None:
    return _rename_keys(
        state,
        meanings="tag_mapping",
        states="embeddings",
        contexts="context_embeddings",
        linear="weights",
    )


def _migrate_universal_parameters(parameters: State) -> State:
    word_table = _rename_keys(
        parameters["lexicon"],
        rows="normalized_ids",
        judged="encoded_ids",
        scores="log_probabilities",
        states="embeddings",
        purity="majority_tag_fractions",
        imitator="oov_classifier",
    )
    token_classifier = parameters["context"] and {
        "gaussian_process": _migrate_gaussian_process(parameters["context"]["own"]),
        "context_weights": parameters["context"]["around"],
        "residual_process": None,
        "residual_weights": None,
        "label_digest": None,
    }
    return {
        "word_table": word_table | {"gloss_table": None, "gloss_classifier": None},
        "glosses": parameters["glosses"],
        "gaussian_process": _migrate_gaussian_process(parameters["scorer"]),
        "token_classifier": token_classifier,
    }


def _iter_saved_answers(answers: State | None) -> Iterator[tuple[Any, int | None, list[str]]]:
    """Yield (word, None, tags) for each word answer, and (words, position, tags) for each label."""
    if answers:
        for word, tags in answers["words"].items():
            yield word, None, tags
        for words, labels in answers["sentences"]:
            for position, (_, tags) in enumerate(zip(words, labels, strict=True)):
                if tags:
                    yield tuple(words), position, tags


def _build_tag_set_entry(parent: State | None, **fields: Any) -> State:
    entry = {
        "renames": {},
        "deactivated_ids": [],
        "replaces": [parent["id"]] if parent else [],
        "generation": 2 if parent else 1,
        **fields,
    }
    return {"id": compute_content_id(entry), **entry}


def _migrate_answers(parameters: State, names: list[str], descriptions: dict[str, str]) -> State:
    """Return the logs for a model whose classes now have these `names` and `descriptions`.

    The ids depend only on the content, so that copies of one model share their entries.
    """
    rows = []
    inactive_ids = []
    sentence_indices: dict[Any, int] = {}
    for is_active, answers in (
        (True, parameters["answers"]),
        (False, parameters["answers"]["aside"]),
    ):
        for subject, position, tags in _iter_saved_answers(answers):
            entry_id = compute_content_id(subject, position, tags)
            target = subject
            if position is not None:
                target = [sentence_indices.setdefault(subject, len(sentence_indices)), position]
            rows.append([entry_id, target, tags, [], 1, 0])
            if not is_active:
                inactive_ids.append(entry_id)

    new_names = dict(zip(parameters["tags"], names, strict=True))
    tag_set = None
    if tuple(new_names) != tuple(UPOS) or inactive_ids or descriptions:
        tag_set = _build_tag_set_entry(
            None,
            names=list(new_names),
            upos_names=parameters["universal"],
            descriptions={
                old: descriptions[new] for old, new in new_names.items() if new in descriptions
            },
            deactivated_ids=inactive_ids,
        )
    rename_entries = []
    if renames := {old: new for old, new in new_names.items() if old != new}:
        rename_entry = _build_tag_set_entry(
            tag_set,
            names=list(dict.fromkeys(names)),
            upos_names={tag: new_names[name] for tag, name in parameters["universal"].items()},
            descriptions={name: text for name, text in descriptions.items() if name in names},
            renames=renames,
        )
        rename_entries.append(rename_entry)
    log = {
        "entries": rows,
        "sentences": [["", words] for words in sentence_indices],
        "contexts": [["format 2", [tag_set["id"]] if tag_set else []]],
        "tag_sets": [tag_set] if tag_set else [],
    }
    return {"log": log, "later_tag_sets": rename_entries}


def _migrate_version_1(state: State) -> State:
    settings = state["settings"]
    words, frequencies, bigrams, example_stream, spellings = state["counts"]
    extractor = _migrate_extractor(state)
    # The default method appends a feature after the user's, which `settings` does not list.
    features = [
        _strip_fitted_fields(entry["kind"], name)
        for entry, name in zip(extractor or [], settings["features"], strict=False)
    ]
    notes = {key: settings[key] for key in _NOTE_KEYS if key in settings}
    pinned = _infer_pins(state)
    if settings.get("n_pinned", 0) != len(pinned):
        notes["n_pinned"] = settings["n_pinned"]
    init = settings["init"]
    if isinstance(init, bool):  # MPoSM recorded only whether it had initial tags.
        notes["init"] = init
        init = None
    runs = groupby(example_stream.tolist(), lambda word_id: word_id == len(words))
    examples = [[words[word_id] for word_id in run] for is_boundary, run in runs if not is_boundary]
    return {
        "spec": {
            "method": settings["method"],
            "n_classes": len(state["names"]),
            "features": [feature for feature in features if not _is_translation(feature)],
            "translation": [feature for feature in features if _is_translation(feature)],
            "reading": {},
            "init": init,
            "pinned": pinned,
            "seed": settings["seed"],
            "options": {key: settings[key] for key in _METHOD_OPTIONS if key in settings},
        },
        "notes": notes,
        "vocabulary": {
            "words": words,
            "frequencies": frequencies,
            "bigrams": bigrams,
            "spellings": spellings,
        },
        **{key: state[key] for key in ("labels", "names", "tree", "trace")},
        "examples": examples,
        "extractor": extractor,
        "parameters": _migrate_parameters(state),
    }


def _migrate_extractor(state: State) -> list[State] | None:
    extractor = state["rows"]["extractor"] if "rows" in state else state["extractor"]
    if not extractor:
        return None
    return [
        {"kind": _migrate_feature(feature, blocks[0]["name"]), "blocks": blocks}
        for feature, blocks in zip(extractor["kinds"], extractor["layouts"], strict=True)
    ]


def _migrate_feature(feature: State | None, block_name: str) -> State:
    if feature is None:  # Version 1 stored null for a custom feature.
        return {"name": block_name, "weight": 1.0, "fields": None}
    fields = dict(feature["fields"])
    if feature["name"] == "orthography":
        fields["letter_marks"] = ""
    return {"name": feature["name"], "weight": fields["weight"], "fields": fields}


def _strip_fitted_fields(feature: State, name: str) -> State:
    """Return the configuration of a fitted feature. A custom feature gets this `name`."""
    if feature["fields"] is None:
        return {**feature, "name": name}
    fields = {key: value for key, value in feature["fields"].items() if key not in _FITTED_FIELDS}
    fields.pop("letter_marks", None)  # The user did not choose it, so a new fit uses the default.
    return {**feature, "fields": fields}


def _is_translation(feature: State) -> bool:
    return feature["name"] == "alignment" and feature["fields"] is not None


def _infer_pins(state: State) -> dict[str, int]:
    """Return the words that must have been pinned. Version 1 stored only the number of pins."""
    if "rows" not in state or not state["settings"]["n_pinned"] or "cut_from" in state["settings"]:
        return {}
    words, frequencies, *_ = state["counts"]
    row_words = state["rows"]["words"]
    row_indices = state["rows"]["row_of_word"]
    is_pinned = state["held"].copy()
    if state["fine"]:
        # The default method also fixed the first word of each class, and all frequent words.
        row_labels = np.empty(len(row_words), int)
        row_labels[row_indices] = state["labels"]
        fixed_rows = np.flatnonzero(is_pinned)
        _, first_indices = np.unique(row_labels[fixed_rows], return_index=True)
        is_pinned[fixed_rows[first_indices]] = False
        row_frequencies = np.bincount(row_indices, frequencies)[: len(is_pinned)]
        is_pinned &= row_frequencies < _MIN_FIXED_FREQUENCY
    pinned_words = {row_words[row] for row in np.flatnonzero(is_pinned).tolist()}
    return {
        word: label
        for word, label in zip(words, state["labels"].tolist(), strict=True)
        if word in pinned_words
    }


def _migrate_parameters(state: State) -> State:
    if "rows" in state:  # The methods "bootstrap" and "paper".
        rows = state["rows"]
        return {
            "row_words": rows["words"],
            **{key: rows[key] for key in ("row_of_word", "folds", "blocks")},
            **{key: state[key] for key in ("held", "table", "fine")},
        }
    if "by_word" in state:  # The method "tokens".
        return {"table": state["table"], "by_word": state["by_word"]}
    return {
        "sizes": dict(zip(_NETWORK_SIZE_KEYS, state["sizes"], strict=True)),
        **{key: state[key] for key in ("weights", "distributions", "features")},
        # A relative directory was saved as typed, and cannot be told from a name on the Hub.
        "encoder_on_hub": False,
    }
