"""The XML parser and serializer, and the base of the XML formats."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, override

lazy from lxml import etree

from bmmm._util.errors import InputError
from bmmm.io.formats.base import FileHead
from bmmm.io.formats.documents import DocumentFormat, DocumentSentence
from bmmm.io.input_files import create_decoder
from bmmm.text.writing_systems import WritingSystems

UNKNOWN_LANGUAGE = "qaa"  # The language tag that FLEx gives a language with no ISO code.
DEFAULT_ANALYSIS_LANGUAGE = "en"
DEFAULT_WRITING_SYSTEMS = WritingSystems(UNKNOWN_LANGUAGE, DEFAULT_ANALYSIS_LANGUAGE)
_PROLOG = re.compile(r"<\?xml\b|<!DOCTYPE\b|<html\b", re.I)
_COMMENT = re.compile(r"<!--.*?(?:-->|$)", re.S)
_ERROR_POSITION = re.compile(r",? line \d+, column \d+$")
_FORBIDDEN_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_CONTROL_PICTURES_START = 0x2400
_FEED_BYTES = 1 << 14
_PARSER_OPTIONS = frozendict(
    resolve_entities=False,
    no_network=True,
    huge_tree=True,
    collect_ids=False,
    remove_comments=True,
    remove_pis=True,
)
_DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>'
_UTF8_DECLARATION = re.compile(rb"""<\?xml version=.1\.0. encoding=.utf-8.[^>]*>""", re.I)
# The end of an empty element. Comments and instructions match too, so that they are skipped.
_EMPTY_TAG_END = re.compile(rb"<!--.*?-->|<\?.*?\?>|/>", re.S)

type Element = etree._Element  # An alias is lazy, so an annotation does not import lxml.


def is_xml(head: FileHead) -> bool:
    """Return whether `head` starts with an XML declaration, a DOCTYPE or an HTML element."""
    return bool(_PROLOG.match(head.text))


def find_root_tag(text: str) -> str | None:
    """Return the tag of the root element of the document that starts with `text`, if it is XML."""
    text = text.replace("\0", "").lstrip("\ufeff \t\r\n")  # UTF-16 has a NUL in each ASCII code.
    first_tag = re.search(r"<(\w+)", _COMMENT.sub("", text)) if text.startswith("<") else None
    return first_tag[1] if first_tag else None


def _configure_parser(data: bytes, file_name: str, encoding: str) -> tuple[bytes, dict[str, Any]]:
    """Return the bytes to parse and the parser's options. The arguments are `parse_xml`'s."""
    options: dict[str, Any] = dict(_PARSER_OPTIONS)
    if encoding != "utf-8":
        options["encoding"] = "utf-8"
        try:
            data = create_decoder(encoding).decode(data, final=True).encode()
        except UnicodeError as error:
            raise InputError(f"{file_name} is not {encoding} text: {error}") from None
    return data.lstrip(), options


def _create_syntax_error(file_name: str, line_number: int | None, message: str) -> InputError:
    reason = " ".join(_ERROR_POSITION.sub("", message).split())
    return InputError(f"{file_name}, line {line_number or 1}: not well-formed XML: {reason}")


def _reject_entities(root: Element, error_log: Any, file_name: str) -> None:
    """Reject the document `root` if it declares an entity, or `error_log` has an undeclared one."""
    dtd = root.getroottree().docinfo.internalDTD
    if dtd is not None and dtd.entities():
        raise InputError(
            f"{file_name} declares XML entities, which are never expanded: "
            "replace them with their text"
        )
    # With an external DTD, an undeclared entity is only a warning, and its text would be lost.
    for warning in error_log.filter_types([etree.ErrorTypes.WAR_UNDECLARED_ENTITY]):
        raise _create_syntax_error(file_name, warning.line, warning.message)


def strip_namespaces(root: Element) -> None:
    """If `root` is in a namespace, remove the namespace from every tag in its subtree."""
    if "}" in root.tag:
        for element in root.iter("*"):
            element.tag = element.tag.rpartition("}")[2]


def parse_xml(
    data: bytes, file_name: str, encoding: str = "utf-8", *, keep_comments: bool = False
) -> Element:
    """Parse an XML document without expanding entities or loading external resources.

    Args:
        data: The undecoded document.
        file_name: The file's name, for messages.
        encoding: The user's encoding. Any but the default overrides the document's declaration.
        keep_comments: Whether the tree has comments and processing instructions.

    Returns:
        The root element. If it is in a namespace, every tag is stripped of its namespace.

    Raises:
        InputError: The document is not well-formed, or it declares an entity.
    """
    data, options = _configure_parser(data, file_name, encoding)
    if keep_comments:
        options |= {"remove_comments": False, "remove_pis": False}
    parser = etree.XMLParser(**options)
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        raise _create_syntax_error(file_name, error.lineno, error.msg) from None
    _reject_entities(root, parser.error_log, file_name)
    strip_namespaces(root)
    return root


def iter_subtrees(
    data: bytes, file_name: str, encoding: str, tags: Iterable[str]
) -> Iterator[Element]:
    """Parse as `parse_xml` does, but yield each element in `tags` as it ends, and then clear it.

    The tree stays small, which is much faster for a large document. White space between elements
    is dropped.
    """
    data, options = _configure_parser(data, file_name, encoding)
    patterns = [f"{{*}}{tag}" for tag in tags]
    # End events would double lxml's callbacks, so an element's end is inferred from the next start.
    parser = etree.XMLPullParser(["start"], tag=patterns, remove_blank_text=True, **options)
    open_elements: list[Element] = []

    def pop_subtrees(depth: int) -> Iterator[Element]:
        while len(open_elements) > depth:
            element = open_elements.pop()
            strip_namespaces(element)
            yield element
            element.clear()

    try:
        for start in range(0, len(data) + _FEED_BYTES, _FEED_BYTES):
            if start < len(data):
                parser.feed(data[start : start + _FEED_BYTES])
            else:
                _reject_entities(parser.close(), parser.feed_error_log, file_name)
            if errors := parser.feed_error_log.filter_from_fatals():
                raise _create_syntax_error(file_name, errors[0].line, errors[0].message)
            for _, element in parser.read_events():
                yield from pop_subtrees(len(list(element.iterancestors(patterns))))
                open_elements.append(element)
        yield from pop_subtrees(0)
    except etree.XMLSyntaxError as error:
        raise _create_syntax_error(file_name, error.lineno, error.msg) from None


def serialize_xml(root: Element, source: bytes = b"\n") -> bytes:
    """Return the whole document whose root element is `root`, as UTF-8.

    Args:
        root: The root element.
        source: The document that `root` was parsed from. The result keeps its line ends, its
            spacing of empty tags, and its byte order mark and declaration if they are UTF-8's.
    """
    byte_order_mark = BOM_UTF8 if source.startswith(BOM_UTF8) else b""
    source = source.removeprefix(BOM_UTF8).replace(b"\0", b"")  # UTF-16 pads ASCII with NUL.
    declaration = _UTF8_DECLARATION.match(source)
    body = etree.tostring(root.getroottree(), encoding="utf-8")
    if 2 * source.count(b" />") > source.count(b"/>"):
        body = _EMPTY_TAG_END.sub(lambda match: b" />" if match[0] == b"/>" else match[0], body)
    if source.endswith(b"\n"):
        body += b"\n"
    data = (declaration[0] if declaration else _DECLARATION) + b"\n" + body
    if 2 * source.count(b"\r\n") > source.count(b"\n"):
        data = data.replace(b"\n", b"\r\n")
    return byte_order_mark + data


def replace_forbidden_characters(text: str) -> str:
    """Replace each character of `text` that XML forbids with its control picture, or U+FFFD."""
    if text.isprintable():
        return text
    return _FORBIDDEN_CHARACTER.sub(
        lambda match: chr(_CONTROL_PICTURES_START + ord(match[0])) if match[0] < " " else "\ufffd",
        text,
    )


def create_element(
    tag: str, text: str | None = None, parent: Element | None = None, /, **attributes: str
) -> Element:
    """Return a new element, whose `text` and `attributes` may have any characters.

    Args:
        tag: The element's tag.
        text: Its text.
        parent: The element to which it is appended, if any.
        **attributes: Its attributes.
    """
    element = etree.Element(tag) if parent is None else etree.SubElement(parent, tag)
    for name, value in attributes.items():
        element.set(name, replace_forbidden_characters(value))
    if text is not None:
        element.text = replace_forbidden_characters(text)
    return element


def insert_element(parent: Element, element: Element, previous: Element | None) -> None:
    """Insert `element` in `parent` after its child `previous` (or first), with the same indent."""
    if previous is None:
        element.tail = parent.text if len(parent) else None
        parent.insert(0, element)
        return
    _indent_element(parent, element, previous)
    previous.addnext(element)


def indent_last_child(parent: Element, element: Element) -> None:
    """Indent `element`, which was just appended to `parent`, as `insert_element` would have."""
    if (previous := element.getprevious()) is not None:
        _indent_element(parent, element, previous)


def _indent_element(parent: Element, element: Element, previous: Element) -> None:
    if (tail := previous.tail) is not None:
        element.tail = tail
    before_previous = previous.getprevious()
    indent = parent.text if before_previous is None else before_previous.tail
    if indent != tail:
        previous.tail = indent


def remove_element(element: Element) -> None:
    """Remove `element` from its parent, and undo the indentation that `insert_element` added."""
    if (previous := element.getprevious()) is not None:
        previous.tail = element.tail
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def get_element_text(element: Element) -> str:
    """Return the stripped text of `element` and its descendants, without comments."""
    if len(element):
        return str(element.xpath("string()")).strip()
    return (element.text or "").strip()


def walk_tree(root: Element) -> Iterator[tuple[Element, bool]]:
    """Yield (element, is_start) for each start and end tag in document order, without recursion."""
    stack = [(root, True)]
    while stack:
        element, is_start = stack.pop()
        yield element, is_start
        if is_start:
            stack.append((element, False))
            stack += [(child, True) for child in reversed(element)]


def get_following_text(element: Element, is_start: bool) -> str:
    """Return the text after the start tag of `element` if `is_start`, or else after its end tag."""
    return (element.text if is_start else element.tail) or ""


class XmlFormat(DocumentFormat):
    """An XML format, whose subclasses implement `extract_tree_sentences`.

    Attributes:
        root_tag: The tag of the root element, which identifies the format.
    """

    root_tag: ClassVar[str]
    reads_bytes = True

    @classmethod
    @override
    def matches_head(cls, head: FileHead) -> bool:
        return find_root_tag(head.text) == cls.root_tag

    def parse_document(self, data: bytes, *, keep_comments: bool = False) -> Element:
        """Parse `data` as `parse_xml` does, and check that its root element is `root_tag`."""
        root = parse_xml(data, self.file_name, self.encoding, keep_comments=keep_comments)
        if root.tag != self.root_tag:
            raise InputError(
                f"{self.file_name} is not {self.name}: "
                f"its root element is <{root.tag}>, expected <{self.root_tag}>"
            )
        return root

    @override
    def extract_document_sentences(self, data: bytes) -> Iterable[DocumentSentence]:
        return self.extract_tree_sentences(self.parse_document(data))

    def extract_tree_sentences(self, root: Element) -> Iterable[DocumentSentence]:
        """Return the sentences of the document whose root element is `root`, in order."""
        raise NotImplementedError
