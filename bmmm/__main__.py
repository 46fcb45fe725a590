"""Entry point for `python -m bmmm`."""

from bmmm.cli import main

main()
