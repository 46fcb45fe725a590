"""A reader for pretrained word vectors in the text format of word2vec and fastText."""

from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError, warn_user
from bmmm.io.input_files import PathLike, get_display_name, open_decompressed
from bmmm.text.counts import normalize_nfc


def _iter_entries(path: PathLike) -> Iterator[tuple[int, str, bytes]]:
    """Yield the line number, word and unparsed vector of each entry."""
    file_name = get_display_name(path)
    skipped_line_numbers = []
    with open_decompressed(path) as file:
        for line_number, line in enumerate(file, 1):
            line = line.removeprefix(BOM_UTF8).replace(b"\t", b" ").rstrip()
            word, _, values = line.partition(b" ")
            if b"\0" in values:
                raise InputError(f"{file_name}, line {line_number}: vectors must be UTF-8 text")
            is_header = line_number == 1 and word.isdigit() and values.isdigit()
            if not word or is_header:
                continue
            try:
                yield line_number, normalize_nfc(word.decode()), values
            except UnicodeDecodeError:  # word2vec can truncate a long word inside a character.
                skipped_line_numbers.append(line_number)
    if skipped_line_numbers:
        warn_user(
            f"{file_name}: words that are not UTF-8 were skipped: "
            f"{len(skipped_line_numbers):,} of them, the first on line {skipped_line_numbers[0]}"
        )


def _parse_vector(values: bytes, dim: int) -> Array | None:
    """Parse `values`, or return None unless they are `dim` finite numbers and `dim` > 0."""
    try:
        vector = np.array(values.split(), np.float32)
    except ValueError:
        return None
    is_valid = dim > 0 and len(vector) == dim and np.isfinite(vector).all()
    return vector if is_valid else None


def read_vectors(path: PathLike, words: Sequence[str]) -> Array:
    """Read the vectors of `words` from the file at `path`, which may be compressed.

    A word that is not in the file gets the vector of its lowercase form, or otherwise zeros.

    Returns:
        Shape (len(words), dim), scaled so that the non-zero rows have a mean square of 1.
    """
    file_name = get_display_name(path)
    required_words = {*words, *map(str.lower, words)}
    vectors: dict[str, Array] = {}
    dim = 0
    for line_number, word, values in _iter_entries(path):
        dim = dim or len(values.split())
        if word not in required_words or word in vectors:
            continue
        vector = _parse_vector(values, dim)
        if vector is None:
            raise InputError(
                f"{file_name}, line {line_number}: expected a word and {dim or 'its'} numbers"
            )
        vectors[word] = vector
    zeros = np.zeros(dim, np.float32)
    table = np.array([vectors.get(word, vectors.get(word.lower(), zeros)) for word in words])
    if not table.any():
        raise InputError(f"{file_name} has a vector for none of the corpus's words")
    nonzero_rows = table[table.any(1)]
    return table / np.sqrt(np.square(nonzero_rows).mean())
