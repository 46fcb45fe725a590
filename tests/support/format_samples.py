"""Sample sentences, and functions that render sentences in each input format."""

import json
from collections.abc import Callable
from typing import NamedTuple
from xml.sax.saxutils import escape

VERSES = ["In the beginning, it was.", "“Who goes there?” he said.", "Go home now!"]
VERSE_TOKENS = [
    ["In", "the", "beginning", ",", "it", "was", "."],
    ["“", "Who", "goes", "there", "?", "”", "he", "said", "."],
    ["Go", "home", "now", "!"],
]
TAGGED_ROWS = "The\tDET\ncat\tNOUN\nsat\tVERB\n\nThe\tDET\ndog\tNOUN\n\n"
# Tokens that have a special meaning in some file format or tool.
SPECIAL_TOKENS = ["#", "_", "$", "NULL", "<s>", "<unk>", "NaN", '"', "=1+1", "<script>", "a\u2028b"]


def render_items(template, texts, start=1):
    """Concatenate `template` for each of `texts`, with the fields `text` and `n`, its number."""
    return "".join(template.format(n=n, text=text) for n, text in enumerate(texts, start))


def render_csv_rows(template, texts):
    return render_items(template, ['"' + text.replace('"', '""') + '"' for text in texts])


def render_eaf(tiers):
    """Render `tiers` of (attributes, annotations), with a time slot every 100 ms."""
    slots = render_items('<TIME_SLOT TIME_SLOT_ID="ts{n}" TIME_VALUE="{n}00"/>', range(99), 0)
    body = "".join(f"<TIER {attributes}>{annotations}</TIER>" for attributes, annotations in tiers)
    return (
        '<?xml version="1.0"?>\n<ANNOTATION_DOCUMENT VERSION="3.0" '
        'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="">'
        f"<TIME_ORDER>{slots}</TIME_ORDER>{body}</ANNOTATION_DOCUMENT>"
    )


def render_aligned_annotation(annotation_id, start_slot, text):
    return (
        f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{annotation_id}" '
        f'TIME_SLOT_REF1="ts{start_slot}" TIME_SLOT_REF2="ts{start_slot + 1}">'
        f"<ANNOTATION_VALUE>{escape(text)}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"
    )


def render_reference_annotation(annotation_id, parent_id, text):
    return (
        f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="{annotation_id}" ANNOTATION_REF="{parent_id}">'
        f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
    )


def render_elan(texts):
    transcription = ""
    translation = ""
    for number, text in enumerate(texts, 1):
        transcription += render_aligned_annotation(f"a{number}", number, text)
        translation += render_reference_annotation(f"b{number}", f"a{number}", "a free one")
    return render_eaf(
        [
            ('TIER_ID="tx" LINGUISTIC_TYPE_REF="t"', transcription),
            ('TIER_ID="ft" PARENT_REF="tx" LINGUISTIC_TYPE_REF="t"', translation),
        ]
    )


def render_flextext(texts):
    template = '<phrase><item type="txt">{text}</item><item type="gls">a gloss</item></phrase>'
    return (
        "<document><interlinear-text><paragraphs><paragraph><phrases>"
        + render_items(template, map(escape, texts))
        + "</phrases></paragraph></paragraphs></interlinear-text></document>"
    )


def render_usfm(texts):
    return "\\id MRK\n\\c 1\n\\p\n" + render_items("\\v {n} {text}\n", texts)


def render_usx(texts):
    verses = render_items('<verse number="{n}"/>{text}<verse eid="x"/>\n', map(escape, texts))
    return f'<usx><book code="MRK"/><chapter number="1"/><para style="p">{verses}</para></usx>'


def render_ces(texts):
    verses = render_items('<seg id="b.MAR.1.{n}">\n\t{text}\n</seg>', map(escape, texts))
    return f'<?xml version="1.0"?>\n<!-- <x> -->\n<cesDoc><title>A Bible</title>{verses}</cesDoc>'


def render_csv(texts):
    return "id,text,n\n" + render_csv_rows("s{n},{text},3\n", texts)


def render_titled_csv(texts):
    return "My texts;;\n\nID;Sentence;Note\n" + render_csv_rows("s{n};{text};\n", texts)


def render_jsonl(texts):
    return render_items('{{"id": "s{n}", "text": {text}}}\n', map(json.dumps, texts))


def build_renderer(template, header=""):
    return lambda texts: header + render_items(template, texts)


class FormatSample(NamedTuple):
    """A file name, the template of the expected sentence ids, and a function from texts."""

    file_name: str
    id_template: str
    render: Callable[[list[str]], str]


FORMAT_SAMPLES = {
    "usfm": FormatSample("a.SFM", "MRK 1:{}", render_usfm),
    "usx": FormatSample("a.usx", "MRK 1:{}", render_usx),
    "ces": FormatSample("a.xml", "b.MAR.1.{}", render_ces),
    "flextext": FormatSample("a.flextext", "{}", render_flextext),
    "elan": FormatSample("a.eaf", "a{}", render_elan),
    "toolbox": FormatSample(
        "a.txt",
        "river.{}",
        build_renderer("\\ref river.{n}\n\\tx {text}\n\\ge a gloss\n\n", "\\_sh v3.0\n\n"),
    ),
    "verses": FormatSample("a.tsv", "MAT 1:{}", build_renderer("MAT 1:{n}\t{text}\n")),
    "spaced verses": FormatSample("a.txt", "MAT 1:{}", build_renderer("MAT 1:{n} {text}\n")),
    "named verses": FormatSample("a.txt", "1 John 2:{}", build_renderer("1 John 2:{n} {text}\n")),
    "numbers": FormatSample("a.txt", "{}", build_renderer("{n}. {text}\n")),
    "keys": FormatSample("a.txt", "doc_a-0{}", build_renderer("doc_a-0{n} {text}\n")),
    "bars": FormatSample("a.txt", "MAT 4:{}", build_renderer("MAT|4|{n}|{text}\n")),
    "commented": FormatSample(
        "a.txt", "4000100{}", build_renderer("4000100{n}\t{text}\n", "# name:\tX\n")
    ),
    "three columns": FormatSample("a.txt", "Mark 2:{}", build_renderer("Mark\t2\t{n}\t{text}\n")),
    "leipzig": FormatSample("a.txt", "{}7", build_renderer("{n}7\t{text}\n")),
    "tatoeba": FormatSample("a.csv", "{}", build_renderer("{n}\teng\t{text}\n")),
    "labels": FormatSample("a.tsv", "{}", build_renderer("{text}\tpositive\n")),
    "csv": FormatSample("a.csv", "s{}", render_csv),
    "titled csv": FormatSample("a.csv", "s{}", render_titled_csv),
    "jsonl": FormatSample("a.jsonl", "s{}", render_jsonl),
}
