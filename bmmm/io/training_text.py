"""Read a training text, streaming it if the induction method allows."""

from typing import Any

from bmmm.io.corpus_counter import count_corpus
from bmmm.io.corpus_reader import Paths, read_corpus, to_path_list
from bmmm.io.detection import ChunkReader
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts
from bmmm.text.read_options import ReadOptions
lazy from bmmm.io.bitext import read_with_bitext_fallback


def read_training_text(
    paths: Paths, options: ReadOptions, needs_tokens: bool, **count_options: Any
) -> tuple[Counts, Corpus | None]:
    """Read the text to fit.

    Args:
        paths: One or more files or directories.
        options: How to read them.
        needs_tokens: Whether to return a `Corpus`. Otherwise the text is streamed into `Counts`,
            unless it is interlinear.
        **count_options: The `jobs`, `client` and `progress` of `count_corpus`.

    Returns:
        The text, and its translation if the file has `source ||| target` lines.
    """
    keywords = options.to_keywords()

    def read_text() -> Counts:
        if needs_tokens or ChunkReader(to_path_list(paths), options).starts_with_interlinear_text():
            return read_corpus(paths, **keywords)
        return count_corpus(paths, **keywords, **count_options)

    return read_with_bitext_fallback(read_text, paths, keywords)
