"""The trained heads, and the lexicons that they were trained with."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from bmmm._util.arrays import Array
from bmmm.io.array_files import read_array_groups, write_array_groups
from bmmm.io.input_files import PathLike
from bmmm.universal.evidence.lexicon import TagLexicon

SHIPPED_HEADS_PATH = Path(__file__).with_name("heads.npz")


@dataclass(frozen=True)
class HeadWeights:
    """The contents of a heads file.

    Attributes:
        link_head: The parameters of the head for translations.
        gloss_head: Those of the head for glosses.
        lexicons: The lexicon of each language, by its ISO 639-1 code.
    """

    link_head: dict[str, Array]
    gloss_head: dict[str, Array]
    lexicons: dict[str, TagLexicon]

    def save(self, path: PathLike) -> None:
        """Write an .npz file to `path` atomically."""
        groups = {code: lexicon._asdict() for code, lexicon in self.lexicons.items()}
        groups |= {"link_head": self.link_head, "gloss_head": self.gloss_head}
        write_array_groups(path, groups)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read the file that `save` wrote to `path`."""
        groups, _ = read_array_groups(path)
        link_head = groups.pop("link_head")
        gloss_head = groups.pop("gloss_head")
        lexicons = {code: TagLexicon(**group) for code, group in groups.items()}
        return cls(link_head, gloss_head, lexicons)


@cache
def load_shipped_heads() -> HeadWeights:
    """Load the heads that are installed with the package, once for each process."""
    return HeadWeights.load(SHIPPED_HEADS_PATH)
