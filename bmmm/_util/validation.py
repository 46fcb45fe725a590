"""Parameter validation. Every message has the form `name=value must be <requirement>`."""

from collections.abc import Collection, Iterable
from itertools import zip_longest
from numbers import Integral
from typing import NoReturn

from bmmm._util.errors import InputError

MAX_REPR_LENGTH = 60


def reject_parameter(name: str, value: object, requirement: str) -> NoReturn:
    """Raise an `InputError` for an invalid parameter.

    Args:
        name: The parameter's name in the public API.
        value: The invalid value. Its `repr` is truncated.
        requirement: The text that follows "must be", such as "a list of strings".
    """
    text = " ".join(repr(value).splitlines())
    if len(text) > MAX_REPR_LENGTH:
        text = text[: MAX_REPR_LENGTH - 3] + "..."
    raise InputError(f"{name}={text} must be {requirement}")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Reject the parameter `name` unless its `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        reject_parameter(name, value, f"one of {', '.join(choices)}")


def check_integer(
    name: str, value: object, minimum: int, maximum: int | None = None, *, reason: str = ""
) -> None:
    """Reject a parameter unless it is an integer within inclusive bounds.

    Args:
        name: The parameter's name in the public API.
        value: The value to check.
        minimum: The lower bound.
        maximum: The upper bound, if there is one.
        reason: An explanation of the bounds, to append to the message.
    """
    if isinstance(value, Integral):
        value = int(value)
        if value >= minimum and (maximum is None or value <= maximum):
            return
    bounds = f">= {minimum}" if maximum is None else f"from {minimum} to {maximum:,}"
    reject_parameter(name, value, f"an integer {bounds}" + (f" ({reason})" if reason else ""))


def check_feature_names(description: str, actual: Iterable[str], expected: Iterable[str]) -> None:
    """Raise `RuntimeError` unless a network receives the features that it was trained on.

    Args:
        description: The group of features, for the message.
        actual: The names of the computed features, in order.
        expected: The names that are stored with the weights.
    """
    for index, (actual_name, expected_name) in enumerate(zip_longest(actual, expected)):
        if actual_name != expected_name:
            raise RuntimeError(
                f"the weights do not match the {description}: "
                f"index {index} is {actual_name!r}, expected {expected_name!r}"
            )
