"""Late-bound references through which a lower layer calls a higher one.

Each target is named by a string and imported on first use, so the import graph stays acyclic.
"""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, NamedTuple


class MethodEntry(NamedTuple):
    """The import paths of an induction method.

    Attributes:
        module: The module that defines `METHOD_CONFIG` and `fit_model(text, spec, runtime)`.
        model_class: The class that loads the method's saved models, as "module:name".
    """

    module: str
    model_class: str


METHODS = frozendict(
    bootstrap=MethodEntry("bmmm.induce.bootstrap", "bmmm.models.mixture:MixtureModel"),
    universal=MethodEntry("bmmm.universal.fit", "bmmm.universal.model:UniversalModel"),
    paper=MethodEntry("bmmm.induce.paper", "bmmm.models.mixture:MixtureModel"),
    tokens=MethodEntry("bmmm.induce.tokens", "bmmm.models.token_mixture:TokenModel"),
    mposm=MethodEntry("bmmm.neural.method", "bmmm.neural.model:NeuralModel"),
)
DEFAULT_METHOD = "bootstrap"


def _bind_late(import_path: str) -> Callable[..., Any]:
    """Return a function that imports "module:name" when it is called, and forwards the call."""
    return lambda *arguments, **options: resolve_name(import_path)(*arguments, **options)


# Used by features whose values are induced classes.
fit = _bind_late("bmmm.induce.fit:fit")
# Used by `Model.save`.
save_model = _bind_late("bmmm.models.serialization:save_model")
# Used by `load` and `save_model`, for a model file that may have answers.
load_with_journal = _bind_late("bmmm.universal.storage:load_with_journal")
merge_and_write = _bind_late("bmmm.universal.storage:merge_and_write")
has_unmergeable_answers = _bind_late("bmmm.universal.storage:has_unmergeable_answers")
# Used by `Model.show` and `Model.report`.
show_classes = _bind_late("bmmm.analysis.inspection:show_classes")
show_word = _bind_late("bmmm.analysis.inspection:show_word")
write_report = _bind_late("bmmm.web.report:write_report")
