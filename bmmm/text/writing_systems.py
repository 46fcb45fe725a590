"""The language tags that a source file declares, which exported files reuse."""

from typing import NamedTuple


class WritingSystems(NamedTuple):
    """The language tags of the `text` and of its `glosses`, with "" for an undeclared one."""

    text: str = ""
    glosses: str = ""

    def fill_missing(self, defaults: WritingSystems) -> WritingSystems:
        """Return a copy in which each undeclared tag is taken from `defaults`."""
        return WritingSystems(self.text or defaults.text, self.glosses or defaults.glosses)
