"""Each adapter without its optional dependency."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("extra", "statement"),
    [
        ("pandas", "bmmm.load(sys.argv[1]).to_frame()"),
        ("sklearn", "import bmmm.adapters.sklearn"),
        ("spacy", "import bmmm.adapters.spacy"),
    ],
)
def test_import_error_names_extra(toy_directory, extra, statement):
    code = f"import sys; sys.modules[{extra!r}] = None; import bmmm; {statement}"
    command = [sys.executable, "-c", code, toy_directory / "toy.bmmm"]
    stderr = subprocess.run(command, capture_output=True, text=True).stderr
    assert f"it comes with the '{extra}' extra" in stderr.splitlines()[-1]
