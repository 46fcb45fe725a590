"""Supervised taggers to compare with teaching. Each trainer returns a function that tags."""

import subprocess
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

lazy import pycrfsuite
lazy from ufal import udpipe

type Sentences = Sequence[Sequence[str]]
type TagFunction = Callable[[Sentences], list[list[str]]]
# Takes sentences, their tags, and a directory for temporary files.
type Trainer = Callable[[Sentences, Sentences, Path], TagFunction]


def extract_crf_features(words: Sequence[str]) -> list[list[str]]:
    """Return the features of each of `words`: affixes, shape, and a window of five words."""
    padded = ["<s>", "<s>", *map(str.lower, words), "</s>", "</s>"]
    return [
        [
            "bias",
            *(f"word{offset}={padded[index + 2 + offset]}" for offset in range(-2, 3)),
            *(f"suffix={padded[index + 2][-length:]}" for length in range(1, 5)),
            *(f"prefix={padded[index + 2][:length]}" for length in range(1, 5)),
            f"shape={word[0].isupper()}{word.isupper()}{word.isalpha()}{word.isdigit()}{not index}",
        ]
        for index, word in enumerate(words)
    ]


def train_crf(feature_sequences: Iterable[Any], tags: Sentences, directory: Path) -> Any:
    """Train a first-order CRF in `directory`, and return it as a `pycrfsuite.Tagger`."""
    trainer = pycrfsuite.Trainer(params={"c2": 0.1, "max_iterations": 100}, verbose=False)
    for features, sentence_tags in zip(feature_sequences, tags, strict=True):
        trainer.append(features, sentence_tags)
    model_path = str(directory / "crfsuite")
    trainer.train(model_path)
    tagger = pycrfsuite.Tagger()
    tagger.open(model_path)
    return tagger


def train_crfsuite(sentences: Sentences, tags: Sentences, directory: Path) -> TagFunction:
    """Train a CRF on `extract_crf_features`."""
    tagger = train_crf(map(extract_crf_features, sentences), tags, directory)
    return lambda text: [tagger.tag(extract_crf_features(words)) for words in text]


def train_udpipe(sentences: Sentences, tags: Sentences, directory: Path) -> TagFunction:
    """Train UDPipe 1's tagger, with its default settings but without lemmas and features."""

    def build_sentence(words: Sequence[str], sentence_tags: Sequence[str] = ()) -> udpipe.Sentence:
        sentence = udpipe.Sentence()
        for index, word in enumerate(words):
            token = sentence.addWord(word)
            token.upostag = sentence_tags[index] if sentence_tags else ""
            token.lemma = word
        return sentence

    training_set = udpipe.Sentences()
    for words, sentence_tags in zip(sentences, tags, strict=True):
        training_set.append(build_sentence(words, sentence_tags))
    options = "use_lemma=0;provide_lemma=0;provide_xpostag=0;provide_feats=0"
    model_bytes = udpipe.Trainer.train(
        "morphodita_parsito", training_set, udpipe.Sentences(), "none", options, "none"
    )
    (directory / "udpipe").write_bytes(model_bytes)
    model = udpipe.Model.load(str(directory / "udpipe"))

    def tag_sentence(words: Sequence[str]) -> list[str]:
        sentence = build_sentence(words)
        model.tag(sentence, model.DEFAULT)
        return [token.upostag for token in sentence.words][1:]  # The first is the root.

    return lambda text: list(map(tag_sentence, text))


def train_marmot(
    classpath: str, sentences: Sentences, tags: Sentences, directory: Path
) -> TagFunction:
    """Train MarMoT's pruned second-order CRF, found on `classpath`, with its default settings."""
    input_path = directory / "marmot.input"
    output_path = directory / "marmot.output"

    def run_marmot(class_name: str, text: Sentences, labels: Sentences, *options: object) -> None:
        blocks = (
            "".join(map("{}\t{}\n".format, words, sentence_labels, strict=True)) + "\n"
            for words, sentence_labels in zip(text, labels, strict=True)
        )
        input_path.write_text("".join(blocks), "utf-8")
        command = ["java", "-Dfile.encoding=UTF-8", "-XX:+UseSerialGC", "-cp", classpath]
        command += [f"marmot.morph.cmd.{class_name}", "-model-file", str(directory / "marmot")]
        subprocess.run([*command, *map(str, options)], check=True, capture_output=True)

    def tag_text(text: Sentences) -> list[list[str]]:
        options = "-test-file", f"form-index=0,{input_path}", "-pred-file", output_path
        run_marmot("Annotator", text, text, *options)
        blocks = output_path.read_text("utf-8").strip("\n").split("\n\n")
        return [[row.split("\t")[5] for row in block.split("\n")] for block in blocks]

    options = "-train-file", f"form-index=0,tag-index=1,{input_path}", "-tag-morph", "false"
    run_marmot("Trainer", sentences, tags, *options, "-seed", 1)
    return tag_text
