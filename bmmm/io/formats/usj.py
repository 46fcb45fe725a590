"""USJ, the JSON form of USX."""

import json
import re
from collections.abc import Iterator
from typing import Any, override

from bmmm._util.errors import InputError
from bmmm.io.formats.base import FileHead
from bmmm.io.formats.documents import DocumentFormat, DocumentSentence
from bmmm.io.formats.scripture import NodeBoundary, extract_tree_verses

# If the keys are sorted, the root's type follows its content, which starts with the book's marker.
_DECLARATION = re.compile(r'"type"\s*:\s*"USJ"|"marker"\s*:\s*"id"')


class UsjFormat(DocumentFormat):
    """USJ. Each verse is a sentence. Headings, notes and front matter are skipped."""

    name = "usj"

    @classmethod
    @override
    def matches_head(cls, head: FileHead) -> bool:
        return head.text.startswith("{") and bool(_DECLARATION.search(head.text))

    @override
    def extract_sentences(self, lines: Iterator[str]) -> list[DocumentSentence]:
        try:
            root = json.loads("\n".join(lines))
        except json.JSONDecodeError as error:
            raise self.create_error(error.lineno, f"not valid JSON: {error.msg}") from None
        except RecursionError:
            raise InputError(f"{self.file_name} is not USJ: it is nested too deeply") from None
        return extract_tree_verses(self._iter_boundaries(root))

    def _iter_boundaries(self, root: object) -> Iterator[NodeBoundary]:
        stack: list[Any] = [root]
        while stack:
            match node := stack.pop():
                case NodeBoundary():
                    yield node
                case str():
                    yield NodeBoundary(True, "text", "", "", node)
                    yield NodeBoundary(False, "text", "", "", "")
                case {"type": str(node_type)} if isinstance(node.get("content", []), list):
                    number = str(node.get("code") or node.get("number", ""))
                    yield NodeBoundary(True, node_type, str(node.get("marker", "")), number, "")
                    stack.append(NodeBoundary(False, node_type, "", "", ""))
                    stack += reversed(node.get("content", []))
                case _:
                    raise InputError(
                        f"{self.file_name} is not USJ: expected a string, or an object with a "
                        f"type and a list of content, got {json.dumps(node)[:60]}"
                    )
