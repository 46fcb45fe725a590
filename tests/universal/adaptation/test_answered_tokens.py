"""Which tokens have their tag from an answer."""

import bmmm
from bmmm.io.tag_status import GUESS, TOKEN_LABEL, WORD_ANSWER


def test_statuses_distinguish_guesses_word_answers_and_labels(toy_universal_model):
    sentence = ["the", "balkon", "balked", "near", "the", "zorp"]
    answers = {"the": "DET", "near": ["ADP", "ADV"], "zorp": "NOUN"}
    model = toy_universal_model.teach(answers, [(sentence, ["_", "_", "_", "_", "X", "_"])])
    statuses = model.find_answered_tokens(bmmm.Corpus([sentence]))
    assert statuses.tolist() == [WORD_ANSWER, GUESS, GUESS, GUESS, TOKEN_LABEL, WORD_ANSWER]
    assert not len(model.find_answered_tokens(bmmm.Corpus()))


def test_pinned_words_are_word_answers(toy_corpus):
    model = bmmm.fit(toy_corpus, 6, pinned={"the": 0})
    statuses = model.find_answered_tokens(bmmm.Corpus([["the", "balkon"]]))
    assert statuses.tolist() == [WORD_ANSWER, GUESS]


def test_learnt_label_does_not_revert_a_later_edit_of_its_file(toy_universal_model, write_file):
    words = ["the", "balkon", "balked"]

    def write_text(*tags):
        rows = zip(words, tags, strict=True)
        return write_file("a.tsv", "".join(f"{word}\t{tag}\n" for word, tag in rows) + "\n")

    model = toy_universal_model.teach(write_text("DET", "NOUN", "VERB"))
    model = model.teach([(words, ["PRON", "_", "_"])])  # A correction in the model.
    path = write_text("DET", "PROPN", "VERB")  # A correction in the file.
    bmmm.tag_files(model, path, path.with_suffix(".conllu"))
    assert bmmm.read_corpus(path.with_suffix(".conllu")).tags[0] == ["PRON", "PROPN", "VERB"]
