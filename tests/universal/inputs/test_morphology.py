"""Spelling normalization for the morphological inputs."""

from bmmm.universal.inputs.morphology import strip_vowel_points


def test_vowel_points_are_stripped_if_most_letters_have_them():
    assert strip_vowel_points(["בָּרָא", "בָּרָ֣א", "ְ"]) == ["ברא", "ברא", "ְ"]


def test_occasional_diacritics_are_kept():
    words = ["ọ̀rọ̀", "ilé", "baba"]
    assert strip_vowel_points(words) == words
