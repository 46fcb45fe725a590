"""Writing tags into FLEx and ELAN files, and reading them back."""

from collections import Counter
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from interlinear_samples import (
    TEXT,
    TRANSLATIONS,
    UTTERANCES,
    SampleTier,
    ScriptedTagger,
    render_elan_document,
    render_flex_document,
    render_item,
    render_morphemes,
    render_phrase,
    render_word,
)

from bmmm import InputError, read_corpus
from bmmm.io.detection import ChunkReader
from bmmm.io.document_writer import encode_document
from bmmm.text.read_options import ReadOptions

ELAN_TEXT = [SampleTier("tx", UTTERANCES), SampleTier("ft", TRANSLATIONS, "tx")]
ELAN_WORDS = [*ELAN_TEXT, SampleTier("words", [TEXT[0], None, None], "tx")]
# In each of these, only the first `toka` has a tag, which is v.
TAGGED_DOCUMENTS = {
    "FLEx categories": render_flex_document(
        render_phrase(["mi", render_word("toka", render_item("pos", "v"), guid="g1"), "nalu"]),
        "<!-- a comment -->",
        render_phrase([]),
        render_phrase([], render_item("txt", UTTERANCES[1], "xyz"), render_item("note", "a note")),
        render_phrase(TEXT[2]),
    ),
    "FLEx morphemes from SayMore": render_flex_document(
        render_phrase(
            ["mi", render_word("toka", render_morphemes(("stem", "toka", "see", "v"))), "nalu"]
        ),
        *(render_phrase([text]) for text in UTTERANCES[1:]),
        version="",
    ),
    "ELAN word tags": render_elan_document(*ELAN_WORDS, SampleTier("pos", ["", "v"], "words")),
    "ELAN tags below glosses": render_elan_document(
        *ELAN_WORDS, SampleTier("ge", [None, "see"], "words"), SampleTier("ps", ["v"], "ge")
    ),
    "ELAN morpheme tags": render_elan_document(
        *ELAN_WORDS,
        SampleTier("mb", [None, ["tok", "-a"]], "words"),
        SampleTier("ps", ["v", "-sfx"], "mb"),
    ),
}
each_document = pytest.mark.parametrize("source", TAGGED_DOCUMENTS.values(), ids=TAGGED_DOCUMENTS)


def list_contents(text):
    """Count each element's tag, attributes and text, and each comment, with another parser."""
    builder = ElementTree.TreeBuilder(insert_comments=True)
    root = ElementTree.fromstring(text, ElementTree.XMLParser(target=builder))
    return Counter(
        (element.tag, *sorted(element.attrib.items()), element.text.strip() if element.text else "")
        for element in root.iterfind(".//*")
    )


def list_tags(corpus):
    """Return every token's tag, with ? after a guess and ! after an exported answer."""
    tags = [tag for sentence in corpus.tags for tag in sentence]
    is_guess, is_exported = (
        [False] * len(tags) if flags is None else flags
        for flags in (corpus.is_guess, corpus.is_exported)
    )
    marks = [
        "?" if guess else "!" * bool(exported)
        for guess, exported in zip(is_guess, is_exported, strict=True)
    ]
    return " ".join(map(str.__add__, tags, marks, strict=True))


@pytest.fixture
def read_text(write_file):
    return lambda text, **options: read_corpus(write_file("read.xml", text), **options)


@pytest.fixture
def tag_text(write_file):
    def tag_document(text, tagger=None, output_format=None, **options):
        output_format = output_format or ("elan" if "<TIER" in text else "flextext")
        reader = ChunkReader([write_file("source", text)], ReadOptions(**options))
        return encode_document(reader, tagger or ScriptedTagger(), output_format, False).decode()

    return tag_document


@each_document
def test_tags_are_read_back_with_their_status(tag_text, read_text, source):
    corpus = read_text(tag_text(source, ScriptedTagger(answers={"nalu": "n", "toka": "adj"})))
    assert list(corpus) == TEXT
    assert list_tags(corpus) == "x? v n! x? x? x? n! adj! x?"
    assert corpus.glosses == read_text(source).glosses


@each_document
def test_token_label_corrects_the_source_tag(tag_text, read_text, source):
    output = tag_text(source, ScriptedTagger(token_labels={"toka": "n"}))
    assert list_tags(read_text(output)) == "x? n! x? x? x? x? x? n! x?"


@each_document
def test_tagging_again_replaces_guesses_and_adds_nothing(tag_text, source):
    output = tag_text(source)
    assert tag_text(output) == output
    tagger = ScriptedTagger("y", answers={"mi": "pro"})
    assert tag_text(output, tagger) == tag_text(source, tagger)


@each_document
def test_edited_guess_is_confirmed_and_kept(tag_text, read_text, source):
    edited = tag_text(source).replace(">x<", ">pro<", 1)
    assert list_tags(read_text(edited)).startswith("pro v x?")
    assert list_tags(read_text(tag_text(edited, ScriptedTagger("y")))).startswith("pro v y?")


@each_document
def test_output_has_everything_in_the_source(tag_text, source):
    missing = list_contents(source) - list_contents(tag_text(source))
    assert set(missing) <= {("ANNOTATION_VALUE", "")}  # An empty tag is filled in.


def test_flex_importer_gets_a_gloss_with_the_status_of_each_tag(tag_text):
    source = render_flex_document(
        render_phrase(["mi", "toka", render_word("nalu", render_item("gls", "sea"))])
    )
    root = ElementTree.fromstring(tag_text(source, ScriptedTagger(answers={"mi": "pro"})))
    glosses = [
        (item.text, "analysisStatus" in item.attrib) for item in root.iterfind(".//*[@type='gls']")
    ]
    assert glosses == [("***", False), ("***", True), ("sea", False)]
    assert [language.attrib for language in root.iter("language")] == [
        {"lang": "xyz", "vernacular": "true"},
        {"lang": "en"},
    ]


def test_flex_correction_removes_the_category_in_other_languages(tag_text):
    word = render_word("toka", render_item("pos", "v"), render_item("pos", "verbe", "fr"))
    source = render_flex_document(render_phrase(["mi", word]))
    assert "verbe" in tag_text(source)
    assert "verbe" not in tag_text(source, ScriptedTagger(token_labels={"toka": "n"}))


def test_flex_translation_cannot_be_tagged(tag_text):
    source = render_flex_document(render_phrase(TEXT[0], render_item("gls", "I see")))
    with pytest.raises(InputError, match="cannot hold tags for the translation 'gls'"):
        tag_text(source, tier="gls")


def test_new_flex_text_has_every_layer(tag_text, read_text):
    source = TAGGED_DOCUMENTS["ELAN tags below glosses"]
    corpus = read_text(tag_text(source, ScriptedTagger(answers={"mi": "pro"}), "flextext"))
    assert list(corpus) == TEXT
    assert list_tags(corpus) == "pro! v x? x? pro! x? x? x? x?"
    assert corpus.glosses[0] == ["", "see", ""]
    assert corpus.sentence_ids == ["a1", "a2", "a3"]
    assert list(map(" ".join, corpus.translations["en"])) == TRANSLATIONS


def test_new_flex_text_keeps_markup_and_control_characters_as_text(tag_text, read_text):
    output = tag_text("<b>&amp; a\x01b ]]>c\n", ScriptedTagger("<n>"), "flextext", format="text")
    corpus = read_text(output, format="flextext")
    assert list(corpus) == [["<b>&amp;", "a␁b", "]]>c"]]
    assert list_tags(corpus) == "<n>? <n>? <n>?"


def test_elan_output_opens_in_pympi_with_tiers_for_each_speaker(tag_text, write_file):
    source = render_elan_document(
        SampleTier("tx@A", ["mi toka"], participant="A"),
        SampleTier("tx@B", ["nalu!"], participant="B", start=1),
    )
    output = tag_text(source, ScriptedTagger(answers={"nalu": "n"}))
    document = pytest.importorskip("pympi").Eaf(str(write_file("a.eaf", output)))
    values = {
        name: [annotation[1] for annotation in tier[1].values()]
        for name, tier in document.tiers.items()
        if tier[1]
    }
    assert values == {
        "words@A": ["mi", "toka"],
        "pos@A": ["x", "x"],
        "bmmm@A": ["guess: x", "guess: x"],
        "words@B": ["nalu", "!"],
        "pos@B": ["n", "x"],
        "bmmm@B": ["answer: n", "guess: x"],
    }
    assert len(document.annotations) == output.count("<ANNOTATION>") == 14
    assert document.properties == [("lastUsedAnnotationId", "14")]
    tags = [element.tag for element in ElementTree.fromstring(output)]
    assert tags[2:] == ["TIER"] * 8 + ["LINGUISTIC_TYPE"] * 5 + ["CONSTRAINT"] * 2


def test_elan_guess_is_confirmed_by_clearing_its_record(tag_text, read_text):
    output = tag_text(render_elan_document(*ELAN_TEXT)).replace("guess: x", "", 1)
    assert list_tags(read_text(output)).startswith("x x?")


def test_elan_tags_are_linked_to_the_controlled_vocabulary(tag_text):
    source = render_elan_document(*ELAN_WORDS, SampleTier("pos", ["v"], "words", "cv"))
    entries = "".join(
        f'<CV_ENTRY_ML CVE_ID="id-{tag}"><CVE_VALUE>{tag}</CVE_VALUE></CV_ENTRY_ML>' for tag in "nv"
    )
    source = source.replace('TYPE_ID="cv"', 'TYPE_ID="cv" CONTROLLED_VOCABULARY_REF="POS"').replace(
        "</ANNOTATION_DOCUMENT>",
        f'<CONTROLLED_VOCABULARY CV_ID="POS">{entries}</CONTROLLED_VOCABULARY>'
        "</ANNOTATION_DOCUMENT>",
    )
    output = tag_text(tag_text(source, ScriptedTagger("v")), ScriptedTagger(answers={"toka": "n"}))
    annotations = ElementTree.fromstring(output).iterfind("TIER[@TIER_ID='pos']/*/*")
    links = [(annotation[0].text, annotation.get("CVE_REF")) for annotation in annotations]
    assert links[:3] == [("v", None), ("n", "id-n"), ("x", None)]


SENTENCES = st.lists(
    st.text("abŋʔé\u0301жب1 \u00a0\n'-=<>&\".,!?“”()\\%", max_size=20).map("mi {}".format),
    min_size=1,
    max_size=4,
)
RENDERERS = {
    "FLEx words": lambda texts: render_flex_document(
        *(render_phrase(text.split()) for text in texts)
    ),
    "FLEx phrases": lambda texts: render_flex_document(
        *(render_phrase([], render_item("txt", text, "xyz")) for text in texts)
    ),
    "ELAN utterances": lambda texts: render_elan_document(SampleTier("tx", texts)),
    "ELAN words": lambda texts: render_elan_document(
        SampleTier("tx", texts), SampleTier("words", list(map(str.split, texts)), "tx")
    ),
}


@pytest.mark.filterwarnings("ignore::bmmm.Notice")
@pytest.mark.parametrize("layout", RENDERERS)
@settings(max_examples=40)
@given(texts=SENTENCES)
def test_round_trip_keeps_every_character_and_element(tag_text, read_text, layout, texts):
    options = {"format": "elan" if layout.startswith("ELAN") else "flextext"}
    source = RENDERERS[layout](texts)
    corpus = read_text(source, **options)
    assert ["".join(words) for words in corpus] == ["".join(text.split()) for text in texts]
    output = tag_text(source, **options)
    assert not list_contents(source) - list_contents(output)
    assert list(read_text(output, **options)) == list(corpus)
