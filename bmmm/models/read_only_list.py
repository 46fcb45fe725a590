"""A list that rejects mutation, but compares, prints and serializes as a plain list does."""

from typing import Any, ClassVar, NoReturn


class ReadOnlyList[Item](list[Item]):
    """A list whose mutating methods raise `TypeError` with the class's `error_message`."""

    error_message: ClassVar[str] = "this list is read-only: to modify it, copy it with list()"

    def _reject_mutation(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError(self.error_message)

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _reject_mutation
    append = clear = extend = insert = pop = remove = reverse = sort = _reject_mutation

    def __reduce__(self) -> tuple[Any, ...]:
        # By default, unpickling would call `extend`.
        return type(self), (list(self),)
