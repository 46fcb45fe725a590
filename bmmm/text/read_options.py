"""The options that control how files are read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

from bmmm._util.validation import check_integer, reject_parameter

# The options that select a part of a file: its text, and then its other layers.
TEXT_SELECTOR_NAMES = ("word_column", "text_column", "tier")
SELECTOR_NAMES = (*TEXT_SELECTOR_NAMES, "tag_column", "tag_tier", "gloss_tier")


@dataclass(frozen=True)
class ReadOptions:
    """The keyword options of `read_corpus`, which documents them.

    Models store these options, except `defaults`, so each is a JSON value.
    `tokenize="text"` tokenizes a file only if it is not tokenized already.
    """

    format: str | None = None
    encoding: str = "utf-8"
    word_column: int | None = None
    tag_column: int | None = None
    tokenize: bool | Literal["text"] = False
    letters: str | None = None
    text_column: int | str | None = None
    tier: str | None = None
    tag_tier: str | None = None
    gloss_tier: str | None = None
    defaults: ReadOptions | None = field(default=None, repr=False, compare=False)
    # An explicit `tokenize=False` overrides a model's option, and the default value does not.
    _explicit_names: tuple[str, ...] = field(default=(), repr=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        if self.word_column is not None:
            check_integer("word_column", self.word_column, 1)
        if self.tag_column is not None:
            check_integer("tag_column", self.tag_column, 1)
        if not isinstance(self.text_column, str | None):
            check_integer("text_column", self.text_column, 1)
        for name in ("letters", "tier", "tag_tier", "gloss_tier"):
            if not isinstance(value := getattr(self, name), str | None):
                reject_parameter(name, value, "a string")

    @classmethod
    def from_keywords(cls, **keywords: Any) -> Self:
        """Build the options from `keywords`, in which None means that an option is not set."""
        explicit = {name: value for name, value in keywords.items() if value is not None}
        return cls(**explicit, _explicit_names=tuple(explicit))

    @classmethod
    def pop_keywords(cls, keywords: dict[str, Any]) -> Self:
        """Remove the read options from `keywords`, and pass them to `from_keywords`."""
        return cls.from_keywords(**{name: keywords.pop(name, None) for name in READ_OPTION_NAMES})

    def to_keywords(self) -> dict[str, Any]:
        """Return the options that were set explicitly or that differ from their defaults."""
        keywords = {
            name: value
            for name, value in self.to_state().items()
            if name in self._explicit_names or value != _DEFAULTS[name]
        }
        return keywords if self.defaults is None else {**keywords, "defaults": self.defaults}

    def get_selectors(self, names: Iterable[str] = SELECTOR_NAMES) -> dict[str, Any]:
        """Return the column and tier options among `names` that are set."""
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def derive_keywords(self, **overrides: Any) -> dict[str, Any]:
        """Return `read_corpus` keywords for other files in the same language.

        Tokenization is inherited, and so are the columns and tiers of a file that has them. The
        format and the encoding are specific to a file.

        Args:
            **overrides: Options that take precedence, unless they are None.
        """
        inherited = {"tokenize": "text" if self.tokenize else None, "letters": self.letters}
        defaults = {"defaults": self} if self.get_selectors() else {}
        items = (*inherited.items(), *defaults.items(), *overrides.items())
        return {name: value for name, value in items if value is not None}

    def to_state(self) -> dict[str, Any]:
        """Return every option, for a model file."""
        return {name: getattr(self, name) for name in READ_OPTION_NAMES}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Restore the options in a model file's `state`. Missing ones take their defaults."""
        return cls(**{name: state[name] for name in READ_OPTION_NAMES if name in state})


_DEFAULTS = frozendict(
    (option.name, option.default) for option in fields(ReadOptions) if option.compare
)
READ_OPTION_NAMES = tuple(_DEFAULTS)
