"""The messages of the parameter validators."""

import numpy as np
import pytest

from bmmm import InputError
from bmmm._util.validation import check_choice, check_integer, reject_parameter


@pytest.mark.parametrize(
    ("validate", "expected"),
    [
        (lambda: check_integer("k", 0, 1), "k=0 must be an integer >= 1"),
        (lambda: check_integer("k", 2.0, 1), "k=2.0 must be an integer >= 1"),
        (lambda: check_integer("k", np.int64(0), 1), "k=0 must be an integer >= 1"),
        (
            lambda: check_integer("k", 4001, 1, 4000, reason="the limit"),
            "k=4001 must be an integer from 1 to 4,000 (the limit)",
        ),
        (lambda: check_choice("mode", "c", ["a", "b"]), "mode='c' must be one of a, b"),
        (lambda: check_choice("mode", ["a"], {"a": 1}), "mode=['a'] must be one of a"),
        (lambda: reject_parameter("x", "a" * 99, "short"), f"x='{'a' * 56}... must be short"),
    ],
)
def test_message_names_parameter_value_and_requirement(validate, expected):
    with pytest.raises(InputError) as error:
        validate()
    assert str(error.value) == expected


def test_multiline_value_is_reported_on_one_line():
    with pytest.raises(InputError, match=r"^x=array\(.*\) must be a vector$"):
        reject_parameter("x", np.eye(2), "a vector")


@pytest.mark.parametrize("value", [1, 5, np.int32(3)])
def test_integer_bounds_are_inclusive(value):
    check_integer("k", value, 1, 5)
