"""Select the ELAN tiers that hold each speaker's text, words, tags, glosses and translations."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import combinations
from typing import NamedTuple

from bmmm._util.errors import InputError
from bmmm.io.formats.base import SelectionError
from bmmm.io.formats.elan_tiers import ASSOCIATION, Tier, TierRole
from bmmm.text.read_options import ReadOptions

_NUMBERED_LABEL = re.compile(r"(.*?)[\d\W_]*\d[a-z]?", re.S)


class WordTiers(NamedTuple):
    """A tier of `words`, with the tiers of their `tags` and `glosses` in order of precedence."""

    words: Tier
    tags: list[Tier]
    glosses: list[Tier]


class SpeakerTiers(NamedTuple):
    """The tiers of one speaker.

    Attributes:
        utterances: The tier that has an annotation for each sentence. The others are below it,
            except for time-aligned translations.
        text: The transcription, or None if there are only words.
        word_tiers: The tiers of words. An utterance uses the first that has any for it.
        translations: The tiers of translations, by language.
    """

    utterances: Tier
    text: Tier | None
    word_tiers: list[WordTiers]
    translations: dict[str, Tier]


def _describe_tiers(tiers: Iterable[Tier]) -> str:
    return ", ".join(tier.format_choice() for tier in tiers)


def _match_tiers(selection: str, tiers: Sequence[Tier], file_name: str) -> list[Tier]:
    """Return the `tiers` that a list of names, glob patterns or linguistic types selects."""
    is_single_name = any(selection in (tier.name, tier.type_name) for tier in tiers)
    selected: list[Tier] = []
    for pattern in [selection] if is_single_name else map(str.strip, selection.split(",")):
        matches = (
            [tier for tier in tiers if tier.name == pattern]
            or [tier for tier in tiers if fnmatchcase(tier.name, pattern)]
            or [tier for tier in tiers if tier.type_name == pattern]
        )
        if not matches:
            raise SelectionError(
                f"{file_name} has no tier {pattern!r}: choose from {_describe_tiers(tiers)}",
                [tier.name for tier in tiers],
            )
        selected += matches
    return [tier for tier in tiers if tier in selected]


def _is_reference(tier: Tier) -> bool:
    """Return whether `tier` only delimits or numbers the utterances of the tiers below it."""
    if tier.role == "reference":
        return True
    child_roles = {child.role for child in tier.children}
    if tier.role is not None and "text" not in child_roles:
        return False
    matches = [_NUMBERED_LABEL.fullmatch(value) for value in tier.values]
    if not matches:
        return not child_roles.isdisjoint(("text", "word"))
    prefixes = {match[1] for match in matches if match}
    return bool(tier.children) and all(matches) and len(prefixes) <= max(len(matches) // 2, 1)


def _iter_text_candidates(tiers: Sequence[Tier]) -> Iterator[Tier]:
    """Yield the topmost of `tiers` and their descendants that may be a transcription."""
    for tier in tiers:
        if _is_reference(tier):
            # FLEx's words hang from the reference, beside the text. They are found from the text.
            children = list(_iter_text_candidates(tier.children))
            sentence_tiers = [child for child in children if not child.is_word_subdivision]
            has_text = any(child.role == "text" for child in sentence_tiers)
            yield from sentence_tiers if has_text else children
        elif tier.role in (None, "text", "word") and not tier.vocabulary:
            yield tier


def _are_concurrent(first: Tier, second: Tier) -> bool:
    """Return whether most of one tier's intervals are the other's, as a translation's are."""
    first_intervals, second_intervals = (
        {(annotation.start, annotation.end) for annotation in tier.annotations if annotation.value}
        for tier in (first, second)
    )
    n_shared = len(first_intervals & second_intervals)
    return 2 * n_shared > min(len(first_intervals), len(second_intervals))


def _are_speakers(tiers: Sequence[Tier]) -> bool:
    """Return whether `tiers` are the same layer, each of another speaker."""
    speakers = {tier.speaker for tier in tiers}
    is_unattributed = speakers == {""} and all(tier.role == "text" for tier in tiers)
    if len(speakers) < len(tiers) and not is_unattributed:
        return False
    if len({tier.name.replace(tier.speaker, "", 1) for tier in tiers}) == 1:
        return True  # As for tx@A and tx@B.
    return (
        (is_unattributed or "" not in speakers)
        and len({tier.type_name for tier in tiers}) == 1
        and len({tier.content_language for tier in tiers} - {""}) <= 1
        and not any(_are_concurrent(*pair) for pair in combinations(tiers, 2))
    )


def _detect_text_tiers(tiers: Sequence[Tier], file_name: str) -> list[Tier]:
    """Return the transcription of each speaker, or raise an `InputError` with the choices."""
    candidates = list(_iter_text_candidates([tier for tier in tiers if tier.parent is None]))
    for role in ("text", "word"):
        if declared := [tier for tier in candidates if tier.role == role]:
            # Another tier of the same type may be another speaker's.
            types = {tier.type_name for tier in declared}
            speakers = {"", *(tier.speaker for tier in declared)}
            candidates = [
                tier
                for tier in candidates
                if tier in declared
                or (tier.speaker not in speakers and (tier.role or tier.type_name in types))
            ]
            break
    has_content = [
        tier
        for tier in candidates
        if tier.values or any(words.values for words in _find_word_subdivisions(tier))
    ]
    if candidates and (len(has_content) <= 1 or _are_speakers(has_content)):
        return has_content or candidates
    if not any(tier.values for tier in tiers):
        return []
    choices = has_content or [tier for tier in tiers if tier.values]
    raise InputError(
        f"{file_name} has the tiers {_describe_tiers(choices)}: choose the text with --tier"
    )


def _find_word_subdivisions(text: Tier) -> list[Tier]:
    """Return the tiers that divide the utterances of the tier `text` into words or morphemes."""
    if text.role in ("translation", "note", "reference"):
        parents = [text]
    else:
        associations = text.iter_descendants(associated_only=True)
        parents = [text, *(tier for tier in associations if tier.role == "text")]
        if text.constraint == ASSOCIATION and text.parent and _is_reference(text.parent):
            parents.append(text.parent)
    return [child for parent in parents for child in parent.children if child.is_word_subdivision]


def _is_national(tier: Tier) -> bool:
    """Return whether `tier` is Toolbox's `gn`, the national-language gloss beside the English."""
    return tier.name.partition("@")[0] == "gn"


def _find_layer_tiers(words: Tier, role: TierRole, selected: list[Tier] | None) -> list[Tier]:
    """Return the first tier that labels `words`, then the first that labels their morphemes.

    Args:
        words: A tier of words.
        role: The role of the tiers, "tag" or "gloss".
        selected: The tiers that the user named for this role, if any.
    """
    unit = words.unit_tier
    tiers = [tier for tier in unit.iter_descendants() if tier is not words]
    matches = [tier for tier in tiers if (tier in selected if selected else tier.role == role)]
    if selected and matches and role == "tag":
        matches += [tier for tier in tiers if tier.record_tier]  # The tags that bmmm has added.
    elif not selected:
        matches.sort(
            key=lambda tier: (tier.record_tier is None, not tier.values, _is_national(tier))
        )
    word_level = [tier for tier in matches if tier.unit_tier is unit]
    morpheme_level = [tier for tier in matches if tier.unit_tier is not unit]
    return word_level[:1] + morpheme_level[:1]


def _find_translations(utterances: Tier, text: Tier, tiers: Sequence[Tier]) -> dict[str, Tier]:
    """Return the tiers that translate `text`, whose units are on `utterances`, by language."""
    if text.role == "translation":
        return {}
    associations = [
        tier for tier in utterances.iter_descendants(associated_only=True) if tier is not text
    ]
    matches = [
        tier
        for tier in tiers
        if tier.role == "translation"
        and (
            tier in associations
            or tier.parent in (utterances, text)
            or (tier.parent is None and _are_concurrent(tier, text))
        )
    ]
    # An undeclared tier beside a declared translation is usually a note or another spelling.
    has_declared = any(tier.values for tier in matches)
    matches += [
        tier
        for tier in associations
        if tier.role in (None, "gloss")
        and not tier.vocabulary
        and (
            tier.content_language not in ("", text.content_language)
            or (
                not has_declared
                and tier.has_sentences
                and 2 * len(tier.values) > len(utterances.annotations)
            )
        )
    ]
    matches = [tier for tier in matches if tier.values]
    languages = [tier.language for tier in matches]
    return {
        tier.language if languages.count(tier.language) == 1 else tier.name.partition("@")[0]: tier
        for tier in matches
    }


def _select_speaker_tiers(
    text: Tier, tiers: Sequence[Tier], tag_tiers: list[Tier] | None, gloss_tiers: list[Tier] | None
) -> SpeakerTiers:
    """Return the tiers that go with `text`, which is a transcription or a tier of words."""
    utterances = text.unit_tier
    has_text = not utterances.is_word_subdivision
    while utterances.is_word_subdivision and utterances.parent:
        utterances = utterances.parent.unit_tier
    word_tiers = [
        WordTiers(
            words,
            _find_layer_tiers(words, "tag", tag_tiers),
            _find_layer_tiers(words, "gloss", gloss_tiers),
        )
        for words in (_find_word_subdivisions(text) if has_text else [text])
    ]
    # Morphemes stand in for words only where they are all that has the labels.
    word_tiers = [
        entry
        for entry in word_tiers
        if entry.words.role != "morpheme" or entry.tags or entry.glosses or not has_text
    ]
    word_tiers.sort(
        key=lambda entry: (not entry.tags, not entry.glosses, entry.words.role != "word")
    )
    translations = _find_translations(utterances, text, tiers)
    return SpeakerTiers(utterances, text if has_text else None, word_tiers, translations)


def select_tiers(tiers: Sequence[Tier], options: ReadOptions, file_name: str) -> list[SpeakerTiers]:
    """Return the tiers of each speaker, as `options` name them or else as the file declares them.

    Args:
        tiers: Every tier of the file.
        options: The read options.
        file_name: The file's name, for messages.
    """
    text_tiers, tag_tiers, gloss_tiers = (
        _match_tiers(selection, tiers, file_name) if selection else None
        for selection in (options.tier, options.tag_tier, options.gloss_tier)
    )
    speakers = [
        _select_speaker_tiers(text, tiers, tag_tiers, gloss_tiers)
        for text in text_tiers or _detect_text_tiers(tiers, file_name)
    ]
    word_tiers = [entry for speaker in speakers for entry in speaker.word_tiers]
    used = {tier for entry in word_tiers for tier in (*entry.tags, *entry.glosses)}
    for selected in (tag_tiers, gloss_tiers):
        if selected and used.isdisjoint(selected):
            choices = [tier for entry in word_tiers for tier in entry.words.iter_descendants()]
            hint = f"choose from {_describe_tiers(choices)}" if choices else "no tier does"
            raise InputError(
                f"{file_name}: the tier {selected[0].name!r} does not label the words: {hint}"
            )
    return speakers
