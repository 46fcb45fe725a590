"""Hide the analyses of most sentences of a FLEx text, and measure how many categories return.

Each run keeps every fifth sentence, from a different first one. It runs `bmmm fit --use-tags` and
`bmmm tag`, and scores the hidden categories against those in the tagged FLEx text.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from harness import format_numbers, print_header, print_row
from lxml import etree
from xopen import xopen

import bmmm
from bmmm.cli import run_command
from bmmm.text.corpus import NO_TAG

KEPT_SENTENCE_INTERVAL = 5
# For each condition, the parts of a word's analysis that are removed.
HIDDEN_ELEMENTS = {
    "categories, glosses and morphemes": "item[@type!='txt' and @type!='punct'] | morphemes",
    "categories and morphemes": "item[@type='pos'] | morphemes",
}


def hide_analyses(source_path: Path, output_path: Path, xpath: str, offset: int) -> None:
    """Copy a FLEx text without its words' `xpath`, but in every fifth sentence from `offset`."""
    with xopen(source_path, "rb") as file:
        tree = etree.parse(file)
    for index, words in enumerate(tree.iter("words")):
        if index % KEPT_SENTENCE_INTERVAL != offset:
            for word in words:
                for element in word.xpath(xpath):
                    word.remove(element)
    tree.write(output_path, encoding="utf-8", xml_declaration=True)


def read_tags(path: Path) -> np.ndarray:
    """Return the tag of each token of the text at `path`."""
    tags = bmmm.read_corpus(path).tags
    return np.array(tags.words)[tags.ids]


def measure_restored_fraction(source_path: Path, xpath: str, offset: int) -> float:
    """Return the fraction of the categories that `hide_analyses` hides that are restored."""
    with tempfile.TemporaryDirectory() as directory:
        hidden_path, model_path, tagged_path = (
            Path(directory, name) for name in ("hidden.flextext", "model.bmmm", "tagged.flextext")
        )
        hide_analyses(source_path, hidden_path, xpath, offset)
        for command in (
            ["fit", hidden_path, "--method", "universal", "--use-tags", "-o", model_path],
            ["tag", model_path, hidden_path, "-o", tagged_path],
        ):
            if status := run_command(list(map(str, command))):
                raise SystemExit(status)
        expected_tags = read_tags(source_path)
        is_hidden = (expected_tags != NO_TAG) & (read_tags(hidden_path) == NO_TAG)
        return float(np.mean(read_tags(tagged_path)[is_hidden] == expected_tags[is_hidden]))


def main() -> None:
    """Print the percentage of restored categories, for each condition and offset."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="a FLEx text whose words have categories")
    parser.add_argument("--runs", type=int, default=KEPT_SENTENCE_INTERVAL)
    arguments = parser.parse_args()
    offsets = range(arguments.runs)
    print_header("hidden", *(f"from sentence {offset + 1}" for offset in offsets), "mean")
    for condition, xpath in HIDDEN_ELEMENTS.items():
        scores = [100 * measure_restored_fraction(arguments.text, xpath, i) for i in offsets]
        print_row(condition, *format_numbers([*scores, np.mean(scores)]))


if __name__ == "__main__":
    main()
