"""The sources of answers that `teach` accepts."""

import pytest

import bmmm

PARTIAL_CONLLU = "1\tthe\t_\tDET" + "\t_" * 6 + "\n2\tin" + "\t_" * 8 + "\n\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"the": "NUON"}, "'the': 'NUON' is not in the tag set; the nearest tag is NOUN"),
        ({"the": "prep", "a": "v", "in": "adp"}, r"nearest tag is ADP\. Also unknown: v\."),
        ({3: "NOUN"}, "word=3 must be a non-empty string"),
        ([(["a", "b"], ["X"])], "2 words but 1 tags"),
        (["the"], "teach takes"),
        (bmmm.Corpus([["a"]]), "no tags to teach"),
    ],
)
def test_invalid_sources_are_rejected(toy_universal_model, source, message):
    with pytest.raises(bmmm.InputError, match=message):
        toy_universal_model.teach(source)


@pytest.mark.parametrize(
    ("name", "content", "expected_words", "expected_token_count"),
    [
        ("a.tsv", "the\tdet\n\nin\tADP\nin\tSCONJ\n", {"the": "DET", "in": ["ADP", "SCONJ"]}, 0),
        ("a.csv", "word;tag\nthe;DET\nin;?\na;\n", {"the": "DET"}, 0),
        ("a.dic", "\\lx zog\n\\ps noun\n\\ge dog\n", {"zog": "NOUN"}, 0),
        ("a.tsv", "the\tDET\n.\tPUNCT\n\nin\tADP\n!\tPUNCT\n", {}, 4),
        ("a.txt", PARTIAL_CONLLU, {}, 1),
    ],
)
def test_answer_file_is_read_and_protected_from_overwriting(
    toy_universal_model, write_file, name, content, expected_words, expected_token_count
):
    path = write_file(name, content)
    taught = toy_universal_model.teach(path)
    assert taught.answers == expected_words
    assert taught.answers.n_tokens == expected_token_count
    with pytest.raises(bmmm.InputError, match="also an input"):
        taught.save(path)


@pytest.mark.parametrize("content", ["", "word\ttag\nthe\t\n"])
def test_file_without_answers_is_rejected(toy_universal_model, write_file, content):
    with pytest.raises(bmmm.InputError, match="no word in it has a class or tag"):
        toy_universal_model.teach(write_file("a.tsv", content))
