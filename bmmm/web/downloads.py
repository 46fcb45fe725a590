"""The files that the workbench exports, through the writers of `bmmm tag` and `bmmm export`."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bmmm._util.errors import InputError
from bmmm.io.corpus_writer import write_conllu
from bmmm.io.document_writer import DOCUMENT_FORMATS, NEW_DOCUMENT_FORMAT
from bmmm.models.base import Model
from bmmm.models.export import tag_files
from bmmm.text.corpus import Corpus

_COMPRESSION_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst)$", re.IGNORECASE)
_WORD_LIST_LABELS = frozendict(xlsx="Excel", csv="CSV", lift="LIFT, for FLEx")


class Download(NamedTuple):
    """A file that the page offers.

    Attributes:
        name: Its file name, which is unique.
        label: The text of its button.
        group: Whether it is the tagged text or the word list.
        input_paths: The files to tag. Without any, the served corpus is written.
        output_format: The format for `tag_files`, if `name` does not imply it.
    """

    name: str
    label: str
    group: Literal["text", "words"]
    input_paths: Sequence[Path] = ()
    output_format: str | None = None


def strip_compression_suffix(path: str | Path) -> str:
    """Return the base name of `path` without a suffix such as .gz."""
    return _COMPRESSION_SUFFIX.sub("", os.path.basename(path))


def list_downloads(corpus: Corpus, can_reread: bool) -> list[Download]:
    """Return the downloads for `corpus`, with its source's format first.

    Args:
        corpus: The served text.
        can_reread: Whether `tag_files` can read `corpus.sources`.
    """
    paths = [Path(source) for source in corpus.sources] if can_reread else []
    stem = Path(strip_compression_suffix(paths[0])).stem if paths else "text"
    source_format = corpus.read_options.format
    downloads = {}
    if source_format in DOCUMENT_FORMATS:
        for number, path in enumerate(paths, 1):
            source = Path(strip_compression_suffix(path))
            name = f"{source.stem}-tagged{source.suffix}"
            if name in downloads:
                name = f"{source.stem}-tagged-{number}{source.suffix}"
            downloads[name] = Download(name, f"{source}, tagged", "text", [path], source_format)
    labels = {"conllu": "CoNLL-U"}
    if paths:
        if source_format in ("columns", "conll"):
            labels = {"tsv": "Your columns, and a tag column"} | labels
        if source_format != NEW_DOCUMENT_FORMAT:
            labels["flextext"] = "FLEx text"
        labels["xlsx"] = "Excel"
    return [
        *downloads.values(),
        *(
            Download(f"{stem}-tagged.{suffix}", label, "text", paths)
            for suffix, label in labels.items()
        ),
        *(
            Download(f"{stem}-words.{suffix}", label, "words")
            for suffix, label in _WORD_LIST_LABELS.items()
        ),
    ]


def encode_download(
    download: Download, model: Model, corpus: Corpus, read_keywords: Mapping[str, Any]
) -> bytes:
    """Return the content of `download`. `corpus` was read with `read_keywords`."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, download.name)
        if download.group == "words":
            try:
                model.export(path, corpus=corpus)
            except InputError as error:
                raise InputError(str(error).replace(str(path), download.name)) from error
        elif download.input_paths:
            input_paths = list(download.input_paths)
            tag_files(
                model, input_paths, path, output_format=download.output_format, **read_keywords
            )
        else:
            write_conllu(path, corpus, model)
        return path.read_bytes()
