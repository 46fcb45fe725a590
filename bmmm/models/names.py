"""User-assigned class names."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from bmmm._util.errors import InputError
from bmmm._util.validation import reject_parameter
from bmmm.models.read_only_list import ReadOnlyList


def check_class_name(name: object) -> None:
    """Reject `name` unless it is valid in a table column and in CoNLL-U's MISC field."""
    if not isinstance(name, str) or name.split() != [name] or "|" in name:
        reject_parameter("name", name, "a non-empty string without whitespace or '|'")


def parse_class_number(label: object) -> int | None:
    """Return the integer that `label` denotes, or None for a name such as the bit string '01'."""
    if isinstance(label, Integral):
        return int(label)
    if isinstance(label, str) and label.isdecimal() and str(int(label)) == label:
        return int(label)
    return None


class Names(ReadOnlyList[str]):
    """The name of each class. Items can be assigned, but not added, removed or reordered."""

    error_message = (
        "a model has one name for each class: assign to an item, or modify list(model.names)"
    )

    @staticmethod
    def check_name(name: object) -> None:
        """Reject `name` unless a class may have it."""
        check_class_name(name)

    @property
    def custom_names(self) -> dict[int, str]:
        """The names that differ from the default, which is the class number."""
        return {label: name for label, name in enumerate(self) if name != str(label)}

    def find_classes(self, key: object) -> list[int]:
        """Return the class whose number is `key`, or else every class whose name is `key`."""
        number = parse_class_number(key)
        if number is not None and 0 <= number < len(self):
            return [number]
        if matches := [label for label, name in enumerate(self) if name == key]:
            return matches
        choices = ", ".join([f"0 to {len(self) - 1}", *dict.fromkeys(self.custom_names.values())])
        raise InputError(f"there is no class {key!r}: the classes are {choices}")

    def rename_classes(self, names: Sequence[str] | Mapping[Any, str]) -> Names:
        """Return a copy with new names.

        Args:
            names: A name for every class, or a mapping from numbers or current names to new names.
        """
        if isinstance(names, Mapping):
            new_names = list(self)
            for key, name in names.items():
                for label in self.find_classes(key):
                    new_names[label] = name
        else:
            new_names = list(names)
        if len(new_names) != len(self):
            raise InputError(f"there are {len(new_names)} names for {len(self)} classes")
        for name in new_names:
            self.check_name(name)
        return type(self)(new_names)

    def __setitem__(self, key: Any, name: Any) -> None:  # type: ignore[override]
        if isinstance(key, str):
            renamed = self.rename_classes({key: name})
        else:
            new_names = list(self)
            new_names[key] = name
            renamed = self.rename_classes(new_names)
        list.__setitem__(self, slice(None), renamed)


class TagNames(Names):
    """A universal model's class names. Like a linguist's categories, they allow spaces."""

    @staticmethod
    def check_name(name: object) -> None:
        """Reject `name` unless it is one line without '|', and its words are singly spaced."""
        if not isinstance(name, str) or not name or " ".join(name.split()) != name or "|" in name:
            reject_parameter(
                "name", name, "a non-empty string without '|', or whitespace but inner spaces"
            )
