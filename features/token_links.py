"""Word alignment of a text with its translation, from link files or from the built-in aligner."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError, warn_user
from bmmm.features.pairs import encode_sides, find_misaligned_ranges
from bmmm.io.alignments import read_links
from bmmm.io.bitext import Bitext
from bmmm.io.corpus_reader import to_path_list
from bmmm.io.input_files import PathLike
from bmmm.text.corpus import Corpus
from bmmm.text.translations import remove_placeholders
lazy from bmmm.features.aligner import align_tokens

# Bibles number a few chapters differently, so some pairs of verses are allowed to be misaligned.
MAX_MISALIGNED_FRACTION = 0.1


@dataclass(frozen=True)
class TokenLinks:
    """The links of a word alignment. Each array has shape (n_links,).

    Attributes:
        bitext: The sentence pairs.
        source_tokens: Each link's token index in `bitext.source`.
        target_tokens: Each link's token index in `bitext.target`.
        posteriors: Each link's posterior probability, or 1 if it came from a file.
    """

    bitext: Bitext
    source_tokens: Array
    target_tokens: Array
    posteriors: Array

    @property
    def linked_fraction(self) -> float:
        """The fraction of the source tokens that have a link."""
        n_linked = int(np.count_nonzero(np.bincount(self.source_tokens)))
        return n_linked / self.bitext.source.n_tokens


def link_tokens(
    corpus: Corpus,
    target: Corpus,
    link_paths: PathLike | Sequence[PathLike] | None = None,
    *,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> TokenLinks:
    """Pair the sentences of a text and its translation, and link their tokens.

    Args:
        corpus: The text.
        target: The translation.
        link_paths: Pharaoh or GIZA++ A3 files, whose intersection is used instead of the aligner.
        encoding: The encoding of those files.
        jobs: The number of threads for the aligner.

    Raises:
        InputError: If the translation is empty, is a copy of the text, or does not match it.
    """
    if not link_paths:
        return _align_bitext(*pair_sentences(corpus, target), jobs)
    bitext = _create_bitext(corpus, target)  # A link file has positions in the placeholders too.
    keys_by_file = (read_links(path, bitext, encoding) for path in to_path_list(link_paths))
    keys = reduce(np.intersect1d, keys_by_file)  # A key is source_token << 32 | target_token.
    return TokenLinks(bitext, keys >> 32, keys & 0xFFFFFFFF, np.ones(len(keys), np.float32))


def _create_bitext(corpus: Corpus, target: Corpus) -> Bitext:
    if not target.words:
        raise InputError("the translation is empty: it has no words")
    bitext = Bitext.from_corpora(corpus, target)
    if bitext.is_copy:
        raise InputError(
            f"{', '.join(target.sources) or 'the translation'} has the same words as the text: "
            "pass a translation into another language. To use another tier or column of the "
            "text's own file, pass --translation-tier or --translation-column"
        )
    return bitext


def pair_sentences(corpus: Corpus, translation: Corpus) -> tuple[Bitext, Array]:
    """Return the bitext of `corpus` and `translation`, and the indices of its misaligned pairs.

    Raises:
        InputError: As for `link_tokens`.
    """
    bitext = _create_bitext(corpus, remove_placeholders(translation))
    source, target, pair_indices = encode_sides(bitext)
    is_misaligned = np.zeros(len(pair_indices), bool)
    for start, stop in () if bitext.has_shared_records else find_misaligned_ranges(source, target):
        is_misaligned[start:stop] = True
    if is_misaligned.any():
        _report_misalignment(bitext, pair_indices, is_misaligned)
    return bitext, pair_indices[is_misaligned]


def _align_bitext(bitext: Bitext, misaligned_pairs: Array, jobs: int | None) -> TokenLinks:
    """Run the aligner, and return the links outside `misaligned_pairs`, by source token."""
    source, target, pair_indices = encode_sides(bitext)
    is_misaligned = np.isin(pair_indices, misaligned_pairs)
    source_tokens, target_tokens, posteriors = align_tokens(source, target, jobs)
    misaligned_tokens = source.token_indices[is_misaligned[source.pair_indices]]
    is_kept = ~np.isin(source_tokens, misaligned_tokens)
    order = np.flatnonzero(is_kept)[source_tokens[is_kept].argsort()]
    return TokenLinks(bitext, source_tokens[order], target_tokens[order], posteriors[order])


def _report_misalignment(bitext: Bitext, pair_indices: Array, is_misaligned: Array) -> None:
    """Warn if a few pairs that were matched by id are misaligned, and otherwise raise an error."""
    name = ", ".join(bitext.target.sources) or "the translation"
    location = bitext.format_location(pair_indices[is_misaligned.argmax()])
    message = (
        f"{name} does not match the text in {is_misaligned.sum():,} of {len(pair_indices):,} "
        f"pairs, from about {location}"
    )
    if not bitext.is_paired_by_id or is_misaligned.mean() > MAX_MISALIGNED_FRACTION:
        raise InputError(f"{message}: it is misaligned, or translates another text")
    warn_user(f"{message}: those pairs get no links")
