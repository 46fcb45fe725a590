"""Exported files keep the line ends, byte order mark and writing systems of their source."""

from codecs import BOM_UTF8
from xml.etree import ElementTree

import pytest

import bmmm
from bmmm.io.dictionary_entries import DraftEntry
from bmmm.io.lift import write_lift

WORDS = ["su", "koro", "pe", "mapi", "su", "pe", "koro", "mapi"]
FLEX_WORD = (
    '<word><item type="txt" lang="tvk">{}</item><item type="gls" lang="fr">mot</item></word>\n'
)
FLEX_TEXT = (
    '<document version="2">\n<!-- <a/> -->\n<interlinear-text>\n<item type="title" lang="fr" />\n'
    '<item type="source" lang="fr" />\n'
    f"<phrases><phrase><words>\n{''.join(map(FLEX_WORD.format, WORDS))}"
    "</words></phrase></phrases>\n"
    "</interlinear-text>\n</document>"
)
ELAN_TEXT = (
    '<ANNOTATION_DOCUMENT>\n<TIME_ORDER>\n<TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="0"/>\n'
    '</TIME_ORDER>\n<TIER TIER_ID="tx" LANG_REF="tvk">\n<ANNOTATION>\n'
    '<ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t1">\n'
    f"<ANNOTATION_VALUE>{' '.join(WORDS)}</ANNOTATION_VALUE>\n"
    "</ALIGNABLE_ANNOTATION>\n</ANNOTATION>\n</TIER>\n</ANNOTATION_DOCUMENT>\n"
)


@pytest.mark.parametrize(("prefix", "line_end"), [(b"", b"\n"), (BOM_UTF8, b"\r\n")])
@pytest.mark.parametrize(("suffix", "text"), [("flextext", FLEX_TEXT), ("eaf", ELAN_TEXT)])
def test_copy_keeps_unchanged_lines(tmp_path, suffix, text, prefix, line_end):
    source = tmp_path / f"source.{suffix}"
    output = tmp_path / f"output.{suffix}"
    data = f'<?xml version="1.0" encoding="utf-8"?>\n{text}'.encode()
    source.write_bytes(prefix + data.replace(b"\n", line_end))
    bmmm.tag_files(bmmm.fit([WORDS], 2), source, output)
    lines = output.read_bytes().splitlines(keepends=True)
    assert all(line.endswith(line_end) for line in lines[:-1])
    changed_lines = set(source.read_bytes().splitlines(keepends=True)) - set(lines)
    assert all(b"<word>" in line or b"</phrases>" in line for line in changed_lines)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.flextext", FLEX_TEXT, "tvk"),
        ("a.eaf", ELAN_TEXT, "tvk"),
        ("a.txt", " ".join(WORDS), "qaa"),
    ],
)
def test_new_flex_text_has_declared_writing_system(tmp_path, name, text, expected):
    sources = [tmp_path / name, tmp_path / f"other_{name}"]
    for source in sources:
        source.write_text(text)
    output = tmp_path / "output.flextext"
    bmmm.tag_files(bmmm.fit([WORDS], 2), sources, output)
    items = ElementTree.parse(output).iterfind(".//item[@type='txt']")
    assert {item.get("lang") for item in items} == {expected}


def test_lift_from_saved_model_has_declared_writing_systems(tmp_path):
    source = tmp_path / "source.flextext"
    source.write_text(FLEX_TEXT)
    bmmm.fit(source, pinned={"koro": "VERB"}).save(tmp_path / "model.bmmm")
    bmmm.load(tmp_path / "model.bmmm").export(tmp_path / "draft.lift")
    root = ElementTree.parse(tmp_path / "draft.lift")
    assert {form.get("lang") for form in root.iter("form")} == {"tvk"}
    writing_systems = bmmm.load(tmp_path / "model.bmmm").spec.writing_systems
    draft = DraftEntry("koro", ("v",), True, 1, "", 2, [], ["voir"], "", "", writing_systems)
    write_lift(tmp_path / "glossed.lift", [draft])
    assert ElementTree.parse(tmp_path / "glossed.lift").find(".//gloss").get("lang") == "fr"
