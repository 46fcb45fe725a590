"""Reading ELAN annotation files."""

import pytest
from format_samples import (
    VERSES,
    render_aligned_annotation,
    render_eaf,
    render_elan,
    render_reference_annotation,
)
from interlinear_samples import TEXT, TRANSLATIONS, UTTERANCES, SampleTier, render_elan_document

from bmmm import InputError, read_corpus

TX = SampleTier("tx", UTTERANCES)
FT = SampleTier("ft", TRANSLATIONS, "tx")
WORDS = SampleTier("words", TEXT, "tx")


@pytest.fixture
def read_tiers(write_file):
    def read_document(*tiers, **options):
        return read_corpus(write_file("a.eaf", render_elan_document(*tiers)), **options)

    return read_document


def list_translations(corpus):
    return {
        language: [" ".join(words) for words in translation]
        for language, translation in corpus.translations.items()
    }


LAYOUTS = {
    "imported from FLEx": [
        SampleTier("A_phrase-segnum-en", ["1", "2", "3"]),
        SampleTier("A_word-txt-xyz", TEXT, "A_phrase-segnum-en"),
        SampleTier("A_phrase-gls-en", TRANSLATIONS, "A_phrase-segnum-en"),
        SampleTier("A_phrase-note-en", ["a note", None, None], "A_phrase-segnum-en"),
    ],
    "imported from Toolbox": [
        SampleTier("ref@A", ["dog.1", "dog.2", "dog.3"]),
        SampleTier("ft@A", TRANSLATIONS, "ref@A"),
        SampleTier("tx@A", TEXT, "ref@A"),
    ],
    "references with spaces": [
        SampleTier("ref", ["Dog story 001", "Dog story 002", "Dog story 003"]),
        TX._replace(parent="ref"),
        FT,
    ],
    "no keyword in any name": [
        SampleTier("Ana", ["Dog story 001", "Dog story 002", "Dog story 003"]),
        SampleTier("Xyz", UTTERANCES, "Ana"),
        SampleTier("English", TRANSLATIONS, "Xyz"),
    ],
    "empty segmentation": [SampleTier("Ana", ["", "", ""]), TX._replace(parent="Ana"), FT],
    "words beside the text": [
        SampleTier("ref", ["1", "2", "3"]),
        TX._replace(parent="ref"),
        WORDS._replace(parent="ref"),
        FT._replace(parent="ref"),
    ],
    "time-aligned translation and notes": [
        SampleTier("default", []),
        SampleTier("notes", ["a door shuts"]),
        TX,
        SampleTier("Free Translation", TRANSLATIONS),
    ],
    "translator with the speakers' type": [
        SampleTier("Ana", UTTERANCES, type_name="speech", participant="A"),
        SampleTier("translator", TRANSLATIONS, type_name="speech", participant="T"),
    ],
    "SayMore": [
        SampleTier("Transcription", ["%junk%", UTTERANCES[0], "%ignore%", *UTTERANCES[1:]]),
        SampleTier(
            "Phrase Free Translation", ["", TRANSLATIONS[0], "", *TRANSLATIONS[1:]], "Transcription"
        ),
    ],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_text_and_translation_need_no_option(read_tiers, layout):
    corpus = read_tiers(*LAYOUTS[layout])
    assert list(corpus) == TEXT
    assert list(list_translations(corpus).values()) == [TRANSLATIONS]


def test_one_word_utterances_are_the_text(read_tiers):
    corpus = read_tiers(SampleTier("tx", ["mitoka", "sefaloke", "ena nalu"]), FT)
    assert list(corpus) == [["mitoka"], ["sefaloke"], ["ena", "nalu"]]


@pytest.mark.parametrize(
    ("tier", "expected"),
    [(None, "a b/c/d e/f"), ("tx@*", "a b/c/d e/f"), ("speech", "a b/c/d e/f"), ("tx@B", "c/f")],
)
def test_speakers_are_read_in_time_order(read_tiers, tier, expected):
    corpus = read_tiers(
        SampleTier("tx@A", ["a b", "d e"], type_name="speech"),
        SampleTier("tx@B", ["c", "f"], type_name="speech", start=1),
        tier=tier,
    )
    assert "/".join(map(" ".join, corpus)) == expected


def test_untranscribed_file_gives_no_text(write_file, tmp_path):
    write_file("a.eaf", render_elan_document(TX, FT))
    write_file("b.eaf", render_elan_document(SampleTier("tx", ["", "", ""]), FT))
    assert list(read_corpus(tmp_path)) == TEXT


@pytest.mark.parametrize("tier", [None, "tx", "words"])
def test_word_annotations_are_tokens_in_chain_order(write_file, tier):
    words = ["mi=ne", "t<in>oka", "nalu"]
    lines = render_elan_document(
        SampleTier("tx", ["mine tinoka nalu"]), SampleTier("words", [words], "tx")
    ).splitlines()
    indices = [index for index, line in enumerate(lines) if "<REF_ANNOTATION" in line]
    lines.insert(indices[0], lines.pop(indices[2]))
    corpus = read_corpus(write_file("a.eaf", "\n".join(lines)), tier=tier)
    assert list(corpus) == [words]
    assert corpus.token_references == [["a2", "a3", "a4"]]


def test_time_aligned_words_are_grouped_by_utterance(write_file):
    utterances = render_aligned_annotation("a1", 1, "a b") + render_aligned_annotation("a2", 9, "e")
    words = render_aligned_annotation("c1", 9, "p") + render_aligned_annotation("c2", 10, "q")
    text = render_eaf([('TIER_ID="tx"', utterances), ('TIER_ID="words" PARENT_REF="tx"', words)])
    path = write_file("a.eaf", text)
    assert list(read_corpus(path, tier="words")) == [["p", "q"]]
    assert list(read_corpus(path)) == [["a", "b"], ["p", "q"]]


def test_punctuation_is_split_from_word_annotations(read_tiers):
    corpus = read_tiers(
        SampleTier("tx", ["“mi, ta?a ma? nalu.”"]),
        SampleTier("words", [["“mi,", "ta?a", "ma?", "nalu.”"]], "tx"),
        SampleTier("pos", ["pro", "v", "q", "n"], "words"),
    )
    assert list(corpus) == [["“", "mi", ",", "ta?a", "ma?", "nalu", ".", "”"]]
    assert list(corpus.tags) == [["_", "pro", "_", "v", "q", "n", "_", "_"]]


@pytest.mark.parametrize(
    ("tag_name", "gloss_name", "options"),
    [("pos", "ge", {}), ("k1", "k2", {"tag_tier": "k1", "gloss_tier": "k2"})],
)
def test_word_tags_and_glosses_are_read(read_tiers, tag_name, gloss_name, options):
    corpus = read_tiers(
        TX,
        SampleTier("words", [TEXT[0], None, None], "tx"),
        SampleTier(gloss_name, ["1SG", "see", ""], "words"),
        SampleTier(tag_name, ["poss cl", None, "n"], gloss_name),
        **options,
    )
    assert list(corpus) == TEXT
    assert list(corpus.tags) == [["poss cl", "_", "n"], ["_"] * 3, ["_"] * 3]
    assert corpus.glosses[0] == ["1SG", "see", ""]


def test_word_layers_are_derived_from_morphemes(read_tiers):
    corpus = read_tiers(
        SampleTier("tx", ["mitoka nalu"]),
        SampleTier("words", [["mitoka", "nalu"]], "tx"),
        SampleTier("mb", [["mi-", "toka"], ["nalu"]], "words"),
        SampleTier("ge", ["1SG-", "see", "water"], "mb"),
        SampleTier("ps", ["pro", "v", "n"], "mb"),
    )
    assert list(corpus.tags) == [["v", "n"]]
    assert corpus.glosses == [["1SG-see", "water"]]


def test_translations_are_keyed_by_language(read_tiers):
    french = SampleTier("ft-fr", [None, "le chien", None], "tx")
    corpus = read_tiers(TX, FT._replace(language="eng"), french)
    assert list_translations(corpus) == {"eng": TRANSLATIONS, "fr": ["", "le chien", ""]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tier": "tx,xt"}, r"no tier 'xt': choose from tx \('mi toka nalu'\), ft \('I see"),
        ({"tag_tier": "ps"}, "no tier 'ps'"),
        ({"tag_tier": "ft"}, r"'ft' does not label the words: choose from k \('n'\)"),
    ],
)
def test_unusable_tier_option_is_rejected(read_tiers, options, message):
    with pytest.raises(InputError, match=message):
        read_tiers(TX, FT, WORDS, SampleTier("k", ["n"], "words"), **options)


def test_ambiguous_tiers_are_listed_with_examples(read_tiers):
    with pytest.raises(InputError, match=r"Ana \('mi toka nalu'\), Bo \('I see .*--tier"):
        read_tiers(
            SampleTier("Ana", UTTERANCES, type_name="speech", participant="A"),
            SampleTier("Bo", TRANSLATIONS, type_name="speech", participant="B"),
        )


@pytest.mark.parametrize(
    ("parent", "message"), [("tx", "refers to 'a9'"), ("ft", "'ft' is its own ancestor")]
)
def test_damaged_hierarchy_is_reported_with_its_line(write_file, parent, message):
    tiers = [
        ('TIER_ID="tx"', render_aligned_annotation("a1", 1, "a b")),
        (f'TIER_ID="ft" PARENT_REF="{parent}"', render_reference_annotation("b1", "a9", "c")),
    ]
    with pytest.raises(InputError, match=rf"a\.eaf, line 2: .*{message}"):
        read_corpus(write_file("a.eaf", render_eaf(tiers)))


def test_annotations_match_pympi(write_file):
    path = write_file("a.eaf", render_elan(VERSES))
    expected = pytest.importorskip("pympi").Eaf(str(path)).get_annotation_data_for_tier("tx")
    assert list(map(read_corpus(path).text, range(3))) == [text for _, _, text in expected]
