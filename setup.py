"""Build the Cython modules. Everything else is in pyproject.toml."""

from Cython.Build import cythonize
from setuptools import setup

MODULE_PATHS = [
    "bmmm/clustering/_merging.py",
    "bmmm/io/_tokens.py",
    "bmmm/sampler/_term_packing.py",
    "bmmm/text/_spelling.py",
]

extensions = cythonize(MODULE_PATHS)
for extension in extensions:
    # Without a C compiler, the modules are installed as Python, and Numba compiles their loops.
    extension.optional = True
setup(ext_modules=extensions)
