"""The XML parser and serializer."""

from xml.etree import ElementTree

import pytest
from format_samples import FORMAT_SAMPLES, VERSES

from bmmm import InputError, read_corpus
from bmmm.io.formats.xml import create_element, iter_subtrees, parse_xml, serialize_xml

EXTERNAL_DTD = '<!DOCTYPE a SYSTEM "missing.dtd">'


@pytest.fixture(params=["tree", "stream"])
def parse_document(request):
    if request.param == "tree":
        return lambda data: parse_xml(data, "a.xml")
    return lambda data: list(iter_subtrees(data, "a.xml", "utf-8", ["a"]))


@pytest.mark.parametrize(
    "text",
    [
        *(FORMAT_SAMPLES[name].render(VERSES) for name in ("usx", "ces", "flextext")),
        "<a>b &amp; &#233; <![CDATA[<c>]]><!-- d --><?e f?> g</a>",
        f"{EXTERNAL_DTD}<a>b</a>",
    ],
    ids=["usx", "ces", "flextext", "escapes", "external DTD"],
)
def test_tree_matches_element_tree(text):
    serialized = serialize_xml(parse_xml(text.encode(), "a.xml"))
    assert ElementTree.canonicalize(serialized) == ElementTree.canonicalize(
        text.replace("<?e f?>", "")
    )


@pytest.mark.parametrize(
    ("declared", "actual", "option"),
    [
        ("ISO-8859-1", "latin-1", "utf-8"),
        ("windows-1252", "cp1252", "utf-8"),
        ("UTF-16", "utf-16", "utf-8"),
        ("UTF-8", "utf-16", "utf-8"),
        ("UTF-8", "utf-8-sig", "utf-8"),
        ("UTF-8", "latin-1", "latin-1"),
    ],
)
@pytest.mark.parametrize("name", ["ces", "flextext"])
def test_encoding_is_read_from_declaration_or_option(write_file, name, declared, actual, option):
    body = FORMAT_SAMPLES[name].render(["tökä é"]).removeprefix('<?xml version="1.0"?>')
    text = f'<?xml version="1.0" encoding="{declared}"?>\r\n{body}'
    corpus = read_corpus(write_file("a.xml", text.encode(actual)), encoding=option)
    assert list(corpus) == [["tökä", "é"]]


def test_namespaces_are_stripped():
    root = parse_xml(b'<a xmlns="urn:a" xmlns:b="urn:b"><b:c/></a>', "a.xml")
    assert [element.tag for element in root.iter()] == ["a", "c"]


@pytest.mark.parametrize(
    "declaration",
    ['b "word"', 'b SYSTEM "missing.txt"', '% b "word"', 'b SYSTEM "missing.png" NDATA png'],
)
def test_entity_declaration_is_rejected(parse_document, declaration):
    with pytest.raises(InputError, match=r"a\.xml declares XML entities"):
        parse_document(f"<!DOCTYPE a [<!ENTITY {declaration}>]><a/>".encode())


@pytest.mark.parametrize("prolog", ["", EXTERNAL_DTD])
def test_undefined_entity_is_rejected(parse_document, prolog):
    with pytest.raises(InputError, match=r"a\.xml, line 1: not well-formed XML: .*eacute"):
        parse_document(f"{prolog}<a>caf&eacute;</a>".encode())


@pytest.mark.parametrize("data", [b"<a>\n<b>\n</a>", b"<a>\n\n\xff</a>", b"<a>\n\n<b>"])
def test_damaged_document_is_reported_with_its_line(parse_document, data):
    with pytest.raises(InputError, match=r"^a\.xml, line 3: not well-formed XML: [^\n]+$"):
        parse_document(data)


def test_forbidden_characters_are_replaced_with_visible_ones():
    element = create_element("a", "<b>&\x01\uffff", name='"\x0b')
    parsed = ElementTree.fromstring(serialize_xml(element))
    assert (parsed.text, parsed.get("name")) == ("<b>&␁\ufffd", '"␋')
