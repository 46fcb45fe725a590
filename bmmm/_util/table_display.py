"""Render tables as text for a terminal and as HTML for a notebook."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

lazy from wcwidth import wcswidth

MAX_ITEM_LENGTH = 40
MAX_TITLE_LENGTH = 200

type DisplayCell = Sequence[str]  # One string, or a list of words.


def sanitize_text(text: str, max_length: int = MAX_ITEM_LENGTH) -> str:
    """Truncate `text` to `max_length`, and escape control characters and surrogates."""
    if len(text) > max_length:
        text = text[: max_length - 1] + "…"
    return "".join(
        repr(character)[1:-1] if unicodedata.category(character) in ("Cc", "Cs") else character
        for character in text
    )


def _measure_width(text: str) -> int:
    """Return the terminal columns that `text` occupies: 2 for 名, and 0 for a combining accent."""
    return len(text) if text.isascii() else wcswidth(text)


def _sanitize_cell(cell: DisplayCell) -> list[str]:
    return [sanitize_text(item) for item in ([cell] if isinstance(cell, str) else cell)]


def _render_html_row(element: str, cells: Sequence[DisplayCell]) -> str:
    html = ""
    for cell in cells:
        content = " ".join(f"<bdi>{escape(item)}</bdi>" for item in _sanitize_cell(cell))
        html += f'<{element} style="text-align:left">{content}</{element}>'
    return f"<tr>{html}</tr>"


@dataclass(frozen=True)
class DisplayTable:
    """A table of strings.

    Attributes:
        header: The column names.
        rows: The cells of each row.
        n_aligned: The number of leading columns that are right-aligned in text. The next column
            ends the line, and each later one is written on a line of its own.
        note: A line below the table.
    """

    header: list[str]
    rows: Sequence[Sequence[DisplayCell]]
    n_aligned: int
    note: str = ""

    def to_text(self) -> str:
        """Render the table for a terminal."""
        n_aligned = self.n_aligned
        body = ([" ".join(_sanitize_cell(cell)) for cell in row] for row in self.rows)
        rows = [self.header, *body]
        widths = [max(_measure_width(row[column]) for row in rows) for column in range(n_aligned)]
        indent = " " * (sum(widths) + 2 * n_aligned)
        lines = []
        for row in rows:
            aligned_cells = [
                " " * (width - _measure_width(cell)) + cell
                for cell, width in zip(row, widths, strict=False)
            ]
            lines.append("  ".join([*aligned_cells, *row[n_aligned : n_aligned + 1]]).rstrip())
            if row is not self.header:
                details = zip(self.header[n_aligned + 1 :], row[n_aligned + 1 :], strict=True)
                lines += [f"{indent}  {name}: {cell}" for name, cell in details if cell]
        return "\n".join([*lines, self.note]).rstrip()

    def to_html(self) -> str:
        """Render the table as an HTML fragment."""
        header = _render_html_row("th", self.header)
        body = "".join(_render_html_row("td", row) for row in self.rows)
        note = f"<p>{escape(self.note)}</p>" if self.note else ""
        return f"<table>{header}{body}</table>{note}"


@dataclass(frozen=True, repr=False)
class Display:
    """A title and tables, whose `repr` is text and which a notebook shows as HTML."""

    title: str
    tables: list[DisplayTable]

    def __repr__(self) -> str:
        title = sanitize_text(self.title, MAX_TITLE_LENGTH)
        return "\n\n".join([title, *(table.to_text() for table in self.tables)])

    def _repr_html_(self) -> str:
        title = escape(sanitize_text(self.title, MAX_TITLE_LENGTH))
        tables = "".join(table.to_html() for table in self.tables)
        # The CSS classes stop Jupyter from typesetting the text between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{title}</b></p>{tables}</div>'
