"""The rows of the Review view: each target of an annotation log, with its history."""

from collections import Counter, defaultdict

from bmmm.text.corpus import Corpus
from bmmm.universal.annotation.answers import (
    AllowedTags,
    AnnotationTarget,
)
from bmmm.universal.annotation.log import AnnotationLog
from bmmm.web.payloads import JsonObject
from bmmm.web.project import ORIGIN_PREFIX
from bmmm.web.targets import TargetLocator

# A token label is contradicted if this many of its word's labels, and this fraction, have one
# other tag. Tokens with different glosses are not compared, since they may be homographs.
MIN_CONTRADICTING_LABELS = 5
MIN_CONTRADICTING_FRACTION = 0.8


def _add_contradictions(rows: list[JsonObject], corpus: Corpus) -> None:
    """Set the "contradiction" of each of `rows` whose word's other labels have another tag."""
    glosses = [gloss for sentence in corpus.glosses or () for gloss in sentence]
    groups = defaultdict(list)
    for row in rows:
        if row["tokenIndex"] is not None and len(row["tags"]) == 1:
            groups[row["word"].casefold(), glosses[row["tokenIndex"]] if glosses else ""].append(
                row
            )
    for group in groups.values():
        [(tag, count)] = Counter(row["tags"][0] for row in group).most_common(1)
        if count >= max(MIN_CONTRADICTING_LABELS, MIN_CONTRADICTING_FRACTION * len(group)):
            for row in group:
                if row["tags"][0] != tag:
                    row["contradiction"] = {"tag": tag, "count": count}


def build_review_rows(log: AnnotationLog, locator: TargetLocator) -> list[JsonObject]:
    """Return a row for each target of `log`: conflicts first, then the latest changed first."""
    current_tags = log.answers.to_target_dict()
    inactive_tags = log.answers.aside.to_target_dict() if log.answers.aside else {}
    alternatives: dict[AnnotationTarget, tuple[AllowedTags, ...]] = {
        conflict.target: conflict.alternatives for conflict in log.conflicts
    }
    latest_targets = (entry.target for entry in reversed(list(log.entries.values())))
    rows = []
    for target in dict.fromkeys([*alternatives, *latest_targets]):
        history = log.get_history(target)
        row = {
            "entryId": history[-1].id,
            "tags": current_tags.get(target, ()),
            "inactiveTags": inactive_tags.get(target, ()),
            "alternatives": alternatives.get(target, ()),
            "isSourceTag": history[-1].is_text_label,
            "isFromWorkbench": history[-1].origin.startswith(ORIGIN_PREFIX),
            "history": [
                {"tags": log.get_current_tags(entry), "origin": entry.origin} for entry in history
            ],
        }
        rows.append(row | locator.describe_target(target))
    _add_contradictions(rows, locator.corpus)
    return rows
