"""Reading a translation, for the feature `Alignment` and for the workbench."""

from pathlib import Path
from typing import Any

from bmmm._util.errors import InputError
from bmmm.io.bitext import read_with_bitext_fallback
from bmmm.io.corpus_reader import CorpusSource, collect_corpus, is_paths, to_corpus, to_path_list
from bmmm.io.detection import ChunkReader
from bmmm.text.corpus import Corpus
from bmmm.text.read_options import ReadOptions

# These formats say how to interpret lines. The others describe only the text's own file.
_SHARED_FORMATS = ("text", "prose")


def derive_translation_options(
    text_options: ReadOptions, text_column: int | str | None = None, tier: str | None = None
) -> ReadOptions:
    """Return the options for reading a translation.

    Args:
        text_options: The options of the text, whose `encoding`, `tokenize` and line format apply.
        text_column: The translation's column, if it is in a table.
        tier: The translation's tier, if it is in an annotated document.
    """
    return ReadOptions(
        format=text_options.format if text_options.format in _SHARED_FORMATS else None,
        encoding=text_options.encoding,
        tokenize=bool(text_options.tokenize),
        text_column=text_column,
        tier=tier,
    )


def read_translation(translation: CorpusSource, read_options: ReadOptions) -> Corpus:
    """Return `translation` as a corpus. Of a `source ||| target` file, return the target side.

    Args:
        translation: A path, a `Corpus`, or an iterable of token lists.
        read_options: The options for a path.
    """
    keywords = read_options.to_keywords()
    paths: Any = translation

    def read_text() -> Corpus:
        if not is_paths(paths):
            return to_corpus(translation)
        return collect_corpus(ChunkReader(to_path_list(paths), read_options, is_translation=True))

    corpus, target = read_with_bitext_fallback(read_text, paths, keywords)
    return corpus if target is None else target


def read_inline_translation(
    corpus: Corpus, text_column: int | str | None = None, tier: str | None = None
) -> Corpus:
    """Return a translation from the files that `corpus` was read from.

    Args:
        corpus: The text.
        text_column: The translation's column, if the file is a table.
        tier: A language in `corpus.translations`, or else a tier of the file.
    """
    if tier in corpus.translations and text_column is None:
        return corpus.translations[tier]
    languages = ", ".join(filter(None, corpus.translations))
    hint = f"; the text has translations in {languages}" if languages else ""
    if not corpus.sources:
        raise InputError(f"the translation's tier or column needs a file: pass translation={hint}")
    options = derive_translation_options(corpus.read_options, text_column, tier)
    try:
        return read_translation([Path(path) for path in corpus.sources], options)
    except InputError as error:
        raise InputError(f"{error}{hint}") from None
