"""Input formats. Each is a subclass of `Format`, and an instance parses one file."""

from bmmm.io.formats.base import Format
from bmmm.io.formats.ces import CesFormat
from bmmm.io.formats.cldf import CldfFormat
from bmmm.io.formats.columns import ColumnsFormat
from bmmm.io.formats.conll import ConllFormat
from bmmm.io.formats.conllu import ConlluFormat
from bmmm.io.formats.elan import ElanFormat
from bmmm.io.formats.elan_export import ElanExportFormat
from bmmm.io.formats.flex import FlexFormat
from bmmm.io.formats.jsonl import JsonLinesFormat
from bmmm.io.formats.numbered import NumberedFormat
from bmmm.io.formats.prose import ProseFormat
from bmmm.io.formats.table import TableFormat
from bmmm.io.formats.text import TextFormat
from bmmm.io.formats.toolbox import ToolboxFormat
from bmmm.io.formats.usfm import UsfmFormat
from bmmm.io.formats.usj import UsjFormat
from bmmm.io.formats.usx import UsxFormat

# Detection selects the first format that matches, so the most specific ones come first.
_FORMAT_CLASSES: tuple[type[Format], ...] = (
    UsxFormat,
    CesFormat,
    FlexFormat,
    ElanFormat,
    UsjFormat,
    UsfmFormat,
    ToolboxFormat,
    JsonLinesFormat,
    ConlluFormat,
    CldfFormat,
    ElanExportFormat,
    TableFormat,
    ConllFormat,
    ColumnsFormat,
    NumberedFormat,
    ProseFormat,
    TextFormat,
)
FORMATS = frozendict({format_class.name: format_class for format_class in _FORMAT_CLASSES})
