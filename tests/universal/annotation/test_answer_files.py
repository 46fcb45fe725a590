"""Outputs that a user corrects and teaches back: only her changes are learnt."""

import csv
import shutil
import warnings

import openpyxl
import pytest

import bmmm
from bmmm import InputError, Notice
from bmmm.io.spreadsheets import read_table, write_table
from bmmm.universal.annotation.answers import TokenTarget, get_target_word

# The columns of the sheets that the previous release wrote.
RELEASED_DICTIONARY_COLUMNS = (
    *("word", "tag", "confidence", "runner-up", "confirmed", "count"),
    *("other forms", "example", "glosses", "taught", "guess"),
)
RELEASED_TEXT_COLUMNS = ("sentence", "word", "class")
# These change many guesses.
LATER_ANSWERS = {"function": "VERB", "object": "ADJ", "value": "ADV", "to": "NOUN", "be": "X"}


def read_rows(path):
    header, *rows = (row.cells for row in read_table(path))
    return [dict.fromkeys(header, "") | dict(zip(header, row, strict=False)) for row in rows]


def write_rows(path, rows, columns=None):
    """Save `rows`. A .txt file is written as Excel's Unicode Text."""
    columns = columns or list(rows[0])
    cells = [[row[column] for column in columns] for row in rows]
    if path.suffix == ".txt":
        with open(path, "w", encoding="utf-16", newline="") as file:
            csv.writer(file, "excel-tab").writerows([columns, *cells])
    else:
        write_table(path, columns, cells)
    return path


def find_row(rows, word):
    return next(row for row in rows if row["word"] == word)


@pytest.fixture(scope="module")
def taught_model(english_model):
    return english_model.teach({"of": ["ADP", "SCONJ"], "in": "ADV"})


@pytest.fixture(scope="module")
def later_model(taught_model):
    model = taught_model.teach(LATER_ANSWERS)
    assert (model.labels != taught_model.labels).sum() > 2 * len(LATER_ANSWERS)
    return model


@pytest.fixture
def word_rows(taught_model, tmp_path):
    """Return the rows of an exported word list, in which "is" has been corrected to PART."""
    taught_model.export(tmp_path / "words.csv")
    rows = read_rows(tmp_path / "words.csv")
    find_row(rows, "is")["tag"] = "PART"
    return rows


class TestWordList:
    @pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.txt"])
    @pytest.mark.parametrize("n_columns", [4, 11, 13])
    def test_resaved_sorted_and_trimmed_list_gives_the_edit(
        self, later_model, word_rows, tmp_path, cache_directory, name, n_columns
    ):
        shutil.rmtree(cache_directory)
        rows = sorted(word_rows[:200], key=lambda row: row["word"])
        for row in rows:
            row["confirmed"] = "TRUE" if row["confirmed"] else "FALSE"
        path = write_rows(tmp_path / name, rows, list(rows[0])[:n_columns])
        assert later_model.teach(path).answers == {**later_model.answers, "is": "PART"}

    @pytest.mark.parametrize("n_columns", [2, 3])
    def test_cached_copy_replaces_the_deleted_guesses(
        self, later_model, word_rows, tmp_path, n_columns
    ):
        path = write_rows(tmp_path / "words.xlsx", word_rows, list(word_rows[0])[:n_columns])
        assert later_model.teach(path).answers == {**later_model.answers, "is": "PART"}

    @pytest.mark.parametrize("n_columns", [2, 9, 10, 11])
    def test_released_layout_gives_the_edit(
        self, taught_model, word_rows, tmp_path, cache_directory, n_columns
    ):
        shutil.rmtree(cache_directory)
        path = write_rows(tmp_path / "a.csv", word_rows, RELEASED_DICTIONARY_COLUMNS[:n_columns])
        assert taught_model.teach(path).answers == {**taught_model.answers, "is": "PART"}

    def test_stale_released_list_without_guesses_promotes_none(
        self, english_model, later_model, word_rows, tmp_path, cache_directory
    ):
        shutil.rmtree(cache_directory)
        find_row(word_rows, "is")["confirmed"] = "yes"
        path = write_rows(tmp_path / "a.csv", word_rows, RELEASED_DICTIONARY_COLUMNS[:-2])
        assert later_model.teach(path).answers == {**later_model.answers, "is": "PART"}
        other_model = english_model.teach(later_model.answers)
        with pytest.warns(Notice, match="may be old guesses are not learnt"):
            assert other_model.teach(path).answers == {**later_model.answers, "is": "PART"}

    @pytest.mark.parametrize("columns", [None, RELEASED_DICTIONARY_COLUMNS])
    def test_stale_list_restores_no_old_answer(self, taught_model, word_rows, tmp_path, columns):
        model = taught_model.teach({"of": "ADP", "in": None})
        path = write_rows(tmp_path / "a.csv", word_rows, columns)
        assert model.teach(path).answers == {"of": "ADP", "is": "PART"}

    def test_exported_answer_is_changed_or_withdrawn(self, taught_model, word_rows, tmp_path):
        find_row(word_rows, "of")["tag"] = "ADP"
        find_row(word_rows, "in")["tag"] = ""
        model = taught_model.teach(write_rows(tmp_path / "a.csv", word_rows))
        assert model.answers == {"of": "ADP", "is": "PART"}
        assert not model.conflicts

    def test_list_that_was_opened_in_another_encoding_is_rejected(self, taught_model, tmp_path):
        path = tmp_path / "words.csv"
        taught_model.export(path)
        path.write_text(path.read_text("latin-1"))
        with pytest.raises(InputError, match="was opened as Western text and not as UTF-8"):
            taught_model.teach(path)

    def test_unclear_confirmation_is_rejected(self, taught_model, word_rows, tmp_path):
        word_rows[0]["confirmed"] = "maybe"
        with pytest.raises(InputError, match="row 2: 'confirmed' must be yes, no or empty"):
            taught_model.teach(write_rows(tmp_path / "a.csv", word_rows))

    @pytest.mark.parametrize("is_cached", [True, False])
    def test_class_table_gives_the_edit(
        self, taught_model, later_model, tmp_path, cache_directory, is_cached
    ):
        path = tmp_path / "words.tsv"
        taught_model.export(path)
        if not is_cached:
            shutil.rmtree(cache_directory)
        old_row = f"\nis\t{taught_model.names[taught_model.classes['is']]}\n"
        path.write_text(path.read_text().replace(old_row, "\nis\tPART\n") + "zog\tNOUN\n")
        model = later_model if is_cached else taught_model
        assert model.teach(path).answers == {**model.answers, "is": "PART", "zog": "NOUN"}

    @pytest.mark.parametrize("header", [[("word", "tag")], []])
    def test_second_sheet_is_learnt_and_survives_asking_again(
        self, english_model, tmp_path, header
    ):
        path = tmp_path / "questions.xlsx"
        english_model.ask(path, 5)
        workbook = openpyxl.load_workbook(path)
        sheet = workbook.create_sheet("mine")
        for row in (*header, ("of", "ADP"), ("is", "PART")):
            sheet.append(row)
        workbook.save(path)
        assert english_model.teach(path).answers == {"of": "ADP", "is": "PART"}
        with pytest.warns(Notice, match="backup"):
            english_model.ask(path, 5)
        assert len(english_model.teach(tmp_path / "questions.backup-1.xlsx").answers) == 2

    def test_tags_with_a_slash_or_a_space_survive(self, toy_universal_model, tmp_path):
        untaught = toy_universal_model.teach(tags=["n", "v", "n/v", "poss cl", "other"])
        answers = {"the": "n/v", "a": "poss cl", "in": ["n/v", "poss cl"]}
        untaught.teach(answers).export(tmp_path / "a.csv")
        rows = read_rows(tmp_path / "a.csv")
        find_row(rows, "balked")["tag"] = "n/v, poss cl"
        taught = untaught.teach(write_rows(tmp_path / "a.csv", rows))
        assert taught.answers == {**answers, "balked": ["n/v", "poss cl"]}

    def test_word_that_a_spreadsheet_took_for_a_boolean_is_restored(self, english_model, tmp_path):
        assert "true" in english_model.words
        path = write_rows(tmp_path / "a.xlsx", [{"word": "TRUE", "tag": "ADJ"}])
        assert english_model.teach(path).answers == {"true": "ADJ"}

    def test_dictionary_brings_its_own_tags(self, toy_universal_model, write_file):
        content = (
            "ID,Language_ID,Headword,Part_Of_Speech\n1,x,balkon,n\n2,x,balked,v\n3,x,-ed,suf\n"
        )
        model = toy_universal_model.teach(write_file("entries.csv", content))
        assert model.answers == {"balkon": "n", "balked": "v", "-ed": "suf"}


@pytest.mark.parametrize("option", ["init", "pinned"])
class TestFit:
    @pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
    def test_untouched_list_gives_no_guess(
        self, toy_corpus, toy_universal_model, tmp_path, option, name
    ):
        toy_universal_model.teach({"the": "X"}).export(tmp_path / name)
        model = bmmm.fit(toy_corpus, method="universal", **{option: tmp_path / name})
        # A class table does not distinguish answers from guesses.
        assert model.answers == ({"the": "X"} if name == "a.csv" else {})

    def test_cell_gives_both_tags(self, toy_corpus, write_file, option):
        path = write_file("a.tsv", "in\tADP, PART\n")
        model = bmmm.fit(toy_corpus, method="universal", **{option: path})
        assert model.answers == {"in": ["ADP", "PART"]}


def test_guesses_are_not_pins_of_a_mixture(toy_corpus, toy_universal_model, tmp_path):
    toy_universal_model.teach({"the": "X"}).export(tmp_path / "a.csv")
    assert list(bmmm.fit(toy_corpus, 6, pinned=tmp_path / "a.csv").spec.pinned) == ["the"]


class TestTaggedText:
    N_SENTENCES = 120

    @pytest.fixture
    def text_path(self, english_corpus, write_file):
        lines = [" ".join(words) + "\n" for words in english_corpus[: self.N_SENTENCES]]
        return write_file("text.txt", "".join(lines))

    @pytest.fixture
    def expected_labels(self, english_corpus):
        return {TokenTarget("1", tuple(english_corpus[0]), 2): ("INTJ",)}

    @pytest.fixture
    def rows(self, taught_model, text_path, tmp_path):
        bmmm.tag_files(taught_model, text_path, tmp_path / "tagged.csv")
        rows = read_rows(tmp_path / "tagged.csv")
        rows[2]["class"] = "INTJ"
        return rows

    @pytest.mark.parametrize(
        ("name", "n_rows", "n_columns"),
        [("a.csv", None, 8), ("a.xlsx", 3, 8), ("a.txt", None, 8), ("a.csv", None, 7)],
    )
    def test_sorted_and_trimmed_sheet_gives_one_label(
        self, later_model, rows, expected_labels, cache_directory, tmp_path, name, n_rows, n_columns
    ):
        shutil.rmtree(cache_directory)
        rows = sorted(rows[:n_rows], key=lambda row: row["word"])
        model = later_model.teach(write_rows(tmp_path / name, rows, list(rows[0])[:n_columns]))
        assert model.answers.tokens == expected_labels
        assert model.answers == later_model.answers

    def test_released_layout_gives_one_label(
        self, taught_model, rows, expected_labels, cache_directory, tmp_path, text_path
    ):
        shutil.rmtree(cache_directory)
        model = taught_model.teach(write_rows(tmp_path / "a.csv", rows, RELEASED_TEXT_COLUMNS))
        assert model.answers.tokens == expected_labels
        assert model.tag(text_path, names=True)[0][2] == "INTJ"

    def test_sorted_sheet_without_positions_is_rejected(self, taught_model, rows, tmp_path):
        rows.sort(key=lambda row: row["word"])
        with pytest.raises(InputError, match="is sorted and has no column 'position'"):
            taught_model.teach(write_rows(tmp_path / "a.csv", rows, RELEASED_TEXT_COLUMNS))

    def test_edited_context_does_not_move_the_label(
        self, taught_model, rows, expected_labels, tmp_path
    ):
        rows[2]["context"] = f"a note: {rows[2]['context']}"
        model = taught_model.teach(write_rows(tmp_path / "a.csv", rows))
        assert model.answers.tokens == expected_labels

    def test_label_is_corrected_again(self, taught_model, rows, text_path, tmp_path):
        model = taught_model.teach(write_rows(tmp_path / "a.csv", rows))
        bmmm.tag_files(model, text_path, tmp_path / "b.xlsx")
        rows = read_rows(tmp_path / "b.xlsx")
        rows[2]["class"] = "SYM"
        model = model.teach(write_rows(tmp_path / "b.xlsx", rows))
        assert list(model.answers.tokens.values()) == [("SYM",)]

    @pytest.mark.parametrize("is_cached", [True, False])
    @pytest.mark.parametrize("has_own_column", [False, True])
    def test_column_file_gives_one_label(
        self,
        taught_model,
        later_model,
        text_path,
        expected_labels,
        cache_directory,
        is_cached,
        has_own_column,
    ):
        if has_own_column:
            lines = text_path.read_text().splitlines()
            text_path.write_text("".join(line.replace(" ", "\tX\n") + "\tX\n\n" for line in lines))
        path = text_path.with_name("tagged.tsv")
        bmmm.tag_files(taught_model, text_path, path)
        if not is_cached:
            shutil.rmtree(cache_directory)
        lines = path.read_text().split("\n")
        lines[2] = lines[2].rpartition("\t")[0] + "\tINTJ"
        path.write_text("\n".join(lines), "utf-16")
        model = later_model if is_cached else taught_model
        assert model.teach(path).answers.tokens == expected_labels

    @pytest.mark.parametrize("is_cached", [True, False])
    def test_notes_and_respelled_words_are_no_labels(
        self, taught_model, text_path, cache_directory, is_cached
    ):
        path = text_path.with_name("tagged.tsv")
        bmmm.tag_files(taught_model, text_path, path)
        if not is_cached:
            shutil.rmtree(cache_directory)
        lines = [line and f"{line}\tchecked" for line in path.read_text().split("\n")]
        lines[2] = lines[2].split("\t")[0] + "\tINTJ"
        index = next(index for index, line in enumerate(lines) if line.startswith("the\t"))
        lines[index] = lines[index].replace("the", "1984")
        path.write_text("\n".join(lines))
        with warnings.catch_warnings(action="ignore"):
            assert list(taught_model.teach(path).answers.tokens.values()) == [("INTJ",)]

    def test_independently_tagged_text_is_learnt_whole(
        self, toy_universal_model, toy_directory, toy_corpus, tmp_path
    ):
        bmmm.tag_files(toy_universal_model, toy_directory / "toy.txt", tmp_path / "gold.csv")
        path = shutil.copy(toy_directory / "toy.tsv", tmp_path / "gold.tsv")
        assert toy_universal_model.teach(path).answers.n_tokens == toy_corpus.n_tokens

    @staticmethod
    def write_edited_conllu(model, text_path, name="tagged.conllu"):
        """Tag the text, and change the third token's UPOS to INTJ."""
        path = text_path.with_name(name)
        bmmm.tag_files(model, text_path, path)
        lines = path.read_text().split("\n")
        index = next(index for index, line in enumerate(lines) if line.startswith("3\t"))
        fields = lines[index].split("\t")
        lines[index] = "\t".join([*fields[:3], "INTJ", *fields[4:]])
        path.write_text("\n".join(lines))
        return path

    def test_conllu_gives_one_label(self, later_model, taught_model, text_path, expected_labels):
        path = self.write_edited_conllu(taught_model, text_path)
        assert later_model.teach(path).answers.tokens == expected_labels

    def test_conllu_edit_conflicts_with_a_later_label(
        self, taught_model, text_path, expected_labels
    ):
        path = self.write_edited_conllu(taught_model, text_path)
        model = taught_model.teach(dict.fromkeys(expected_labels, "SYM"), path)
        assert [conflict.alternatives for conflict in model.conflicts] == [(("INTJ",), ("SYM",))]

    def test_reverted_conllu_edit_returns_only_from_a_new_output(
        self, taught_model, text_path, expected_labels
    ):
        path = self.write_edited_conllu(taught_model, text_path)
        model = taught_model.teach(path, dict.fromkeys(expected_labels, "SYM"))
        with pytest.warns(Notice, match="learnt and then reverted"):
            assert model.teach(path.rename(path.with_stem("old"))).log == model.log
        path = self.write_edited_conllu(model, text_path)
        assert model.teach(path).answers.tokens == expected_labels


@pytest.mark.parametrize("output", ["word list", "text"])
class TestUncachedTsv:
    """A TSV output from one state of a model, in which "the" has become X, with no cached copy."""

    @pytest.fixture(scope="class")
    @staticmethod
    def states(english_model):
        models = [english_model]
        for word, tag in {"of": "NOUN", "in": "VERB", **LATER_ANSWERS, "for": "ADJ"}.items():
            models.append(models[-1].teach({word: tag}))
        return models

    @pytest.fixture
    def write_output(self, output, english_corpus, write_file, tmp_path):
        lines = (" ".join(words) + "\n" for words in english_corpus[:300])
        text_path = write_file("text.txt", "".join(lines))

        def write_tsv(model, name="output.tsv"):
            path = tmp_path / name
            model.export(path) if output == "word list" else bmmm.tag_files(model, text_path, path)
            return path

        return write_tsv

    @pytest.fixture
    def path(self, states, write_output, cache_directory):
        path = write_output(states[2])
        shutil.rmtree(cache_directory)
        path.write_text(path.read_text().replace("the\tDET\n", "the\tX\n", 1))
        return path

    @staticmethod
    def list_new_answers(model, path, **options):
        entries = model.teach(path, **options).log.subtract(model.log).entries.values()
        return [(get_target_word(entry.target), *entry.tags) for entry in entries]

    def test_earlier_state_is_found(self, states, path):
        assert self.list_new_answers(states[-1], path) == [("the", "X")]

    def test_copy_of_a_later_output_is_not_its_original(self, states, path, write_output):
        with pytest.warns(Notice, match="backup"):
            write_output(states[3])
        assert self.list_new_answers(states[3], path.with_stem("output.backup-1")) == [("the", "X")]

    def test_renamed_tag_is_no_change(self, states, path):
        model = states[-1].teach()
        model.names = {"NOUN": "n", "VERB": "v"}
        assert self.list_new_answers(model, path) == [("the", "X")]

    def test_other_model_learns_no_guess(self, english_model, path):
        model = english_model.teach(LATER_ANSWERS)
        with pytest.warns(Notice, match="no column 'guess' and no cached original.*--learn"):
            assert self.list_new_answers(model, path) == []
        changes = self.list_new_answers(model, path, learn="changes")
        assert ("the", "X") in changes
        assert len(self.list_new_answers(model, path, learn="all")) > 2 * len(changes)


@pytest.mark.parametrize("name", ["output.tsv", "output.conllu"])
def test_edit_replaces_a_label_whose_id_the_output_lacks(toy_universal_model, write_file, name):
    text_path = write_file(
        "verses.tsv", "".join(f"MAT 1:{n}\tthe balkon balked .\n" for n in "123")
    )
    corpus = bmmm.read_corpus(text_path)
    model = toy_universal_model.teach(
        {TokenTarget.from_corpus(corpus, index): "X" for index in (1, 5, 9)}
    )
    path = text_path.with_name(name)
    bmmm.tag_files(model, text_path, path)
    path.write_text(path.read_text().replace("\tX", "\tSYM", 2).replace("\tSYM", "\tX", 1))
    assert [tags[1] for tags in model.teach(path).tag(corpus, names=True)] == ["X", "SYM", "X"]


def test_lexicon_of_labeled_tokens_gives_no_word_answer(toy_universal_model, toy_corpus, tmp_path):
    model = toy_universal_model.teach(toy_corpus[:3])
    model.export(tmp_path / "words.lift")
    assert model.teach(tmp_path / "words.lift").log == model.log
