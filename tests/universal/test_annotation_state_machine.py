"""Random interleavings of everything that changes answers, checked against a reference.

The reference is an observed-remove set: each acknowledged answer is a unique `Fact`, which stays
until someone who has seen it replaces or withdraws it.
"""

import csv
import os
import shutil
import tempfile
import warnings
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import count
from operator import attrgetter
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

import bmmm
from bmmm.models.serialization import save_model
from bmmm.universal.annotation.answers import AnswerRecord, TokenTarget
from bmmm.universal.annotation.journal import Journal

SENTENCE = ("the", "balkon", "balked", ".")
TOKEN = TokenTarget("1", SENTENCE, 1)
WORDS = ("the", "near")
RENAMED_TAG = "X"
NEW_NAME = "other"
REMOVED_TAG = "INTJ"
STABLE_TAGS = ("SYM", "NUM", "AUX")
N_EXAMPLES = int(os.environ.get("BMMM_EXAMPLES", 8))

get_content = attrgetter("target", "export", "edits")
get_serial_number = attrgetter("serial_number")
owners = st.sampled_from(["mine", "mine", "colleague"])
targets = st.sampled_from([*WORDS, TOKEN])
answers = st.sampled_from([*STABLE_TAGS, RENAMED_TAG, REMOVED_TAG, None])


@dataclass(frozen=True, eq=False)
class Fact:
    """An answer. For an edit of a sheet, `export` is the state that wrote the sheet.

    The sheet was at `path`, and had all of `edits`.
    """

    target: object
    tag: str
    export: object = None
    path: Path | None = None
    edits: dict | None = None
    serial_number: int = field(default_factory=count().__next__)

    def __deepcopy__(self, _):
        return self


@dataclass
class Reference:
    added: set = field(default_factory=set)
    removed: set = field(default_factory=set)

    def is_removed(self, fact):
        """Return whether `fact` is removed, or is the only edit of a copy of a sheet that is."""
        content = get_content(fact)
        sources = [(other.target, other.path) for other in self.added]
        is_only_edit = fact.path and sources.count((fact.target, fact.path)) == 1
        return fact in self.removed or (is_only_edit and content in map(get_content, self.removed))

    def get_live_facts(self):
        return {fact for fact in self.added if not self.is_removed(fact)}

    def get_facts(self, target, inactive_tags=()):
        facts = self.get_live_facts()
        return {fact for fact in facts if fact.target == target and fact.tag not in inactive_tags}

    def add_answer(self, target, tag, inactive_tags):
        facts = self.get_facts(target, inactive_tags if tag else ())
        if {fact.tag for fact in facts} != {tag}:
            self.removed |= facts
            self.added |= {Fact(target, tag)} if tag else set()

    def add_edit(self, edit, exported_tags, inactive_tags):
        """Add `edit` unless it was taught before, and its file has had no other tag since."""
        earlier = [
            fact for fact in self.added if (fact.target, fact.export) == (edit.target, edit.export)
        ]
        same_file = sorted(
            (fact for fact in earlier if fact.path == edit.path), key=get_serial_number
        )
        if edit.tag not in {fact.tag for fact in same_file[-1:] or earlier}:
            facts = self.get_facts(edit.target, inactive_tags)
            seen_tags = {edit.tag, *exported_tags}
            self.removed |= {fact for fact in facts if fact.tag in seen_tags or fact in same_file}
            self.added.add(edit)

    def merge_reference(self, other):
        self.added |= other.added
        self.removed |= other.removed


@dataclass
class Sheet:
    owner: str
    path: Path
    export: object
    exported_tags: dict
    edits: dict = field(default_factory=dict)


def get_inactive_tags(log):
    return () if REMOVED_TAG in log.tag_set.names else (REMOVED_TAG,)


def get_current_name(tag, log):
    return NEW_NAME if tag == RENAMED_TAG and tag not in log.tag_set.names else tag


class AnnotationMachine(RuleBasedStateMachine):
    def __init__(self, model, corpus, monkeypatch):
        super().__init__()
        self.corpus = corpus
        self.monkeypatch = monkeypatch
        self.directory = Path(tempfile.mkdtemp())
        self.paths = {owner: self.directory / f"{owner}.bmmm" for owner in ("mine", "colleague")}
        self.references = {owner: Reference() for owner in self.paths}
        for path in self.paths.values():
            model.save(path)
        self.serial_numbers = count()
        self.sheets = []
        self.class_tables = []
        self.switch_computer("mine")
        self.stale_copy = None
        self.workbench = None

    def teardown(self):
        for owner in self.paths:
            self.load(owner)
        shutil.rmtree(self.directory)

    def load(self, owner):
        """Load a model, and check that it has exactly the answers of the reference."""
        model = bmmm.load(self.paths[owner])
        actual = {
            (target, RENAMED_TAG if tag == NEW_NAME else tag)
            for group in filter(None, (model.answers, model.answers.aside))
            for target, tags in group.to_target_dict().items()
            for tag in tags
        }
        reference = self.references[owner]
        assert actual == {(fact.target, fact.tag) for fact in reference.get_live_facts()}
        for word, tags in model.answers.words.items():
            assert model.names[model.classes[word]] in tags
        return model

    def teach_and_save(self, owner, model, reference, target, tag):
        if tag in get_inactive_tags(model.log):
            tag = None
        name = get_current_name(tag, model.log)
        path = self.directory / f"answers-{next(self.serial_numbers)}.tsv"
        if name is None:
            source = {target: None} if target in WORDS else [(SENTENCE, ["_", None, "_", "_"])]
        elif target in WORDS:
            source = path
            path.write_text(f"{target}\t{name}\n")
        else:
            source = bmmm.Corpus([SENTENCE])
            source.tags = bmmm.Corpus([["_", name, "_", "_"]])
            source.sources = (path,)
        model.teach(source).save(self.paths[owner])
        reference.add_answer(target, tag, get_inactive_tags(model.log))
        self.references[owner].merge_reference(reference)

    @initialize()
    def export_first_answers(self):
        for word, tag in zip(WORDS, (RENAMED_TAG, STABLE_TAGS[0]), strict=True):
            self.teach_or_withdraw("mine", word, tag)
        self.export("mine")

    @rule(owner=owners, subject=targets, tag=answers)
    def teach_or_withdraw(self, owner, subject, tag):
        self.teach_and_save(owner, self.load(owner), self.references[owner], subject, tag)

    @rule(owner=owners, subject=targets, tag=answers)
    def start_or_finish_slow_teach(self, owner, subject, tag):
        if self.stale_copy is None:
            self.stale_copy = (owner, self.load(owner), deepcopy(self.references[owner]))
        else:
            self.teach_and_save(*self.stale_copy, subject, tag)
            self.stale_copy = None

    @rule(owner=owners)
    def export(self, owner):
        model = self.load(owner)
        path = self.directory / f"words-{next(self.serial_numbers)}.csv"
        model.export(path)
        reference = self.references[owner]
        exported_tags = {
            word: {fact.tag for fact in reference.get_facts(word, get_inactive_tags(model.log))}
            for word in WORDS
        }
        self.sheets.append(Sheet(owner, path, repr(model.log.to_state()), exported_tags))
        model.export(path.with_suffix(".tsv"))
        self.class_tables.append((owner, path.with_suffix(".tsv")))

    @rule(index=st.integers(0, 3), keeps_name=st.booleans(), keeps_original=st.booleans())
    def move_or_copy_sheet(self, index, keeps_name, keeps_original):
        index %= len(self.sheets)
        sheet = self.sheets[index]
        directory = self.directory / str(next(self.serial_numbers))
        directory.mkdir()
        path = shutil.copy(sheet.path, directory / (sheet.path.name if keeps_name else "new.csv"))
        self.sheets.insert(index, replace(sheet, path=path, edits=dict(sheet.edits)))
        if not keeps_original:
            self.sheets.pop(index + 1).path.unlink()

    @rule(computer=owners)
    def switch_computer(self, computer):
        self.monkeypatch.setenv("BMMM_CACHE_DIR", str(self.directory / f"{computer}-cache"))

    @rule()
    def empty_cache(self):
        shutil.rmtree(os.environ["BMMM_CACHE_DIR"], ignore_errors=True)

    @rule(index=st.integers(0, 3), is_renamed=st.booleans())
    def edit_and_teach_class_table(self, index, is_renamed):
        """Check that a TSV output gives its edit or a notice, and never any other answer."""
        owner, path = self.class_tables[index % len(self.class_tables)]
        *lines, last_line = path.read_text().splitlines()
        word = last_line.split("\t")[0]
        path = self.directory / "renamed.tsv" if is_renamed else path
        path.write_text("\n".join([*lines, f"{word}\tPART"]))
        model = self.load(owner)
        with warnings.catch_warnings(record=True, action="always") as notices:
            entries = model.teach(path).log.subtract(model.log).entries.values()
        new_answers = [(entry.target, *entry.tags) for entry in entries]
        assert new_answers == [(word, "PART")] or (notices and not new_answers)

    @rule(
        index=st.integers(0, 3),
        edits=st.dictionaries(st.sampled_from(WORDS), st.sampled_from(STABLE_TAGS), max_size=1),
    )
    def edit_and_teach_sheet(self, index, edits):
        sheet = self.sheets[index % len(self.sheets)]
        sheet.edits |= edits
        with open(sheet.path, encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
        for row in rows:
            if row[0] in sheet.edits:
                row[header.index("tag")] = sheet.edits[row[0]]
        with open(sheet.path, "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *reversed(rows)])
        owner = sheet.owner
        model = self.load(owner)
        model.teach(sheet.path).save(self.paths[owner])
        changes = {
            word: tag for word, tag in sheet.edits.items() if {tag} != sheet.exported_tags[word]
        }
        for word, tag in changes.items():
            self.references[owner].add_edit(
                Fact(word, tag, sheet.export, sheet.path, changes),
                sheet.exported_tags[word],
                get_inactive_tags(model.log),
            )

    @rule(owner=owners)
    def merge_models(self, owner):
        (other,) = self.paths.keys() - {owner}
        model = self.load(owner)
        merged = model.teach(self.paths[other])
        assert merged.log.to_state() == self.load(other).log.merge(model.log).to_state()
        assert merged.apply_log(model.log) is merged
        merged.save(self.paths[owner])
        self.references[owner].merge_reference(self.references[other])

    @rule(owner=owners, is_rename=st.booleans())
    def change_tag_set(self, owner, is_rename):
        model = self.load(owner)
        if is_rename and RENAMED_TAG in model.names:
            model.names = {RENAMED_TAG: NEW_NAME}
        elif REMOVED_TAG in model.names:
            model = model.teach(tags=[name for name in model.names if name != REMOVED_TAG])
        else:
            model = model.teach(tags=[*model.names, REMOVED_TAG])
        model.save(self.paths[owner])

    @rule(owner=owners)
    def refit_model(self, owner):
        bmmm.fit(self.corpus, method="universal", init=self.load(owner)).save(self.paths[owner])

    @rule(subject=targets, tag=answers)
    def answer_in_workbench(self, subject, tag):
        if self.workbench is None:
            model = self.load("mine")
            self.workbench = (model, model.log, deepcopy(self.references["mine"]))
        model, log, reference = self.workbench
        if tag in get_inactive_tags(log):
            tag = None
        record = AnswerRecord(subject, [get_current_name(tag, log)] if tag else [])
        new_log = log.record_answers([record], f"workbench {next(self.serial_numbers)}")
        Journal(self.paths["mine"]).append_entries(new_log.subtract(log))
        reference.add_answer(subject, tag, get_inactive_tags(log))
        self.references["mine"].merge_reference(reference)
        self.workbench = (model, new_log, reference)

    @precondition(lambda self: self.workbench)
    @rule(is_killed=st.booleans())
    def save_or_kill_workbench(self, is_killed):
        if is_killed:
            with open(Journal(self.paths["mine"]).path, "ab") as file:
                file.write(b'\n{"entries": [["')
            self.workbench = None
        else:
            model, log, _ = self.workbench
            model = save_model(model.apply_log(log), self.paths["mine"], notify=False)
            self.workbench = (model, model.log, deepcopy(self.references["mine"]))


@pytest.mark.filterwarnings("ignore::bmmm.Notice")
def test_no_acknowledged_answer_is_lost_and_no_guess_is_promoted(toy_corpus, monkeypatch):
    corpus = bmmm.Corpus(toy_corpus[:12])
    model = bmmm.fit(corpus, method="universal")
    assert set(WORDS) <= set(model.words)
    run_state_machine_as_test(
        lambda: AnnotationMachine(model, corpus, monkeypatch),
        settings=settings(max_examples=N_EXAMPLES, stateful_step_count=40, phases=[Phase.generate]),
    )
