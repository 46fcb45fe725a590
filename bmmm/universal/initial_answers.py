"""The answers that a new universal model starts with: `spec`, `init`, `use_tags` and `pinned`."""

from collections.abc import Mapping
from os import PathLike

from bmmm._util.errors import InputError
from bmmm._util.validation import reject_parameter
from bmmm.models.spec import Spec
from bmmm.text.corpus import Corpus
from bmmm.text.upos import UPOS
from bmmm.universal.annotation.log import AnnotationLog
from bmmm.universal.model import UniversalModel
from bmmm.universal.teaching import record_source


def collect_inherited_log(spec: Spec, corpus: Corpus) -> AnnotationLog:
    """Validate the fit of `corpus` with `spec`, and return the log from earlier models."""
    if not isinstance(spec.init, UniversalModel | Mapping | PathLike | None):
        reject_parameter(
            "init", spec.init, "a word list or a universal model, for method='universal'"
        )
    log: AnnotationLog = spec.annotation_log or AnnotationLog()
    class_counts = [None, len(UPOS), len(log.tag_set.names)]
    if isinstance(spec.init, UniversalModel):
        log = log.merge(spec.init.log)
        class_counts += spec.init.n_classes, len(log.tag_set.names)
    if spec.n_classes not in class_counts:
        reject_parameter(
            "n_classes",
            spec.n_classes,
            "omitted, since method='universal' has a class for each tag: for a custom tag set, "
            "teach the model, or pass a taught model as init",
        )
    if spec.options.get("use_tags") and corpus.confirmed_tags is None:
        raise InputError("use_tags is set, but the text has no tags other than guesses")
    return log


def record_initial_answers(
    model: UniversalModel, log: AnnotationLog, spec: Spec, corpus: Corpus
) -> UniversalModel:
    """Return the untaught `model` of `corpus`, adapted to `log` and to the answers in `spec`."""
    if isinstance(spec.init, UniversalModel):
        model.glosses = {**spec.init.glosses, **model.glosses}
    model.inherited_log = log
    if spec.options.get("use_tags"):
        log = record_source(log, corpus, model, adopt_tags=True)
    for source in (spec.init, spec.pinned):
        if isinstance(source, Mapping | PathLike):
            # The guesses in an exported list are those of the model that wrote it.
            guesser = spec.init if isinstance(spec.init, UniversalModel) else model
            log = record_source(log, source, guesser, spec.reading.encoding)
    return model.apply_log(log)
