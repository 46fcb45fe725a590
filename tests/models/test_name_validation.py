"""Invalid class names."""

import pytest

from bmmm import InputError


@pytest.mark.parametrize("names", [{0: "two words"}, {0: "a|b"}, {0: ""}, {6: "X"}, ["X"]])
def test_invalid_names_are_rejected_and_not_applied(toy_model, names):
    with pytest.raises(InputError):
        toy_model.names = names
    assert toy_model.names == list("012345")
