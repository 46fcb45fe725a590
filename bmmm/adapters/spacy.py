"""The spaCy pipeline component "bmmm".

spaCy imports this module for every pipeline, even one without the component, so the rest of bmmm
is imported lazily.
"""

import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

lazy from spacy.language import Language
lazy from spacy.pipeline import Pipe
lazy from spacy.scorer import Scorer
lazy from spacy.tokens import Doc
lazy from spacy.training import Example
lazy from spacy.util import minibatch

from bmmm._util.errors import InputError, import_optional
from bmmm._util.validation import reject_parameter
from bmmm.text.upos import UPOS
lazy from bmmm._util.arrays import Array
lazy from bmmm.adapters.documents import find_sentence_spans, label_documents
lazy from bmmm.induce.fit import fit
lazy from bmmm.models.base import Model
lazy from bmmm.models.serialization import load

# If spaCy is missing, name the extra before a lazy import fails.
import_optional("spacy", "spacy")

MODEL_FILE_NAME = "model.bmmm"
# The annotations of whitespace tokens in spaCy's own pipelines.
SPACE_TAG = "_SP"
SPACE_POS = "SPACE"


def get_sentences(doc: Doc) -> list[list[str]]:
    """Return the non-whitespace tokens of each sentence of `doc`.

    If `doc` has no sentence boundaries, bmmm's sentence splitter finds them.
    """
    if doc.has_annotation("SENT_START"):
        starts = [sentence.start for sentence in doc.sents]
    else:
        token_offsets = [token.idx for token in doc]
        starts = [bisect_left(token_offsets, start) for start, _ in find_sentence_spans(doc.text)]
    sentences = [
        [token.text for token in doc[start:end] if not token.is_space]
        for start, end in pairwise([0, *starts, len(doc)])
    ]
    return [sentence for sentence in sentences if sentence]


class SpacyTagger(Pipe):  # type: ignore[misc]
    """Sets each token's `tag_` to its class name, and also its `pos_` if that is a UPOS tag.

    Args:
        nlp: The pipeline.
        name: The component's name in the pipeline.
        model: The path of a model file, which is loaded on first use.
        overwrite: Whether to replace a token's existing tags.
    """

    def __init__(
        self, nlp: Language, name: str = "bmmm", model: str | None = None, overwrite: bool = False
    ) -> None:
        self.nlp = nlp
        self.name = name
        self.overwrite = overwrite
        # Loading is deferred: a saved pipeline's config names the original, possibly deleted, file.
        self._model_path = model and os.path.abspath(model)
        self._model: Model | None = None

    @property
    def tagging_model(self) -> Model:
        """The bmmm model. spaCy reserves `model` for a Thinc network, and reads it eagerly."""
        if self._model is None:
            if not self._model_path:
                raise InputError(
                    f"the component {self.name!r} has no model: add it with "
                    "config={'model': path}, or call its use(model) or fit(texts)"
                )
            self._model = load(self._model_path)
        return self._model

    @property
    def labels(self) -> tuple[str, ...]:
        """The distinct tags, or () if there is no model yet."""
        try:
            return tuple(dict.fromkeys(self.tagging_model.names))
        except InputError, OSError:
            # spaCy reads this before `from_disk`, when the config's original file may be gone.
            return ()

    def use(self, model: Model) -> Self:
        """Replace the component's model with `model`, and return the component."""
        if not isinstance(model, Model):
            reject_parameter("model", model, "a bmmm model, such as the result of bmmm.load")
        self._model = model
        return self

    def fit(
        self, texts: Iterable[str | Doc], n_classes: int | None = None, **options: Any
    ) -> Model:
        """Fit a model to the pipeline's tokenization of `texts`, and use it.

        Args:
            texts: Strings or docs.
            n_classes: The number of classes.
            **options: Other arguments of `bmmm.fit`.

        Returns:
            The fitted model.
        """
        if isinstance(texts, str | Doc):
            reject_parameter("texts", texts, "a list of texts or docs, not a single one")
        docs = (text if isinstance(text, Doc) else self.nlp.make_doc(text) for text in texts)
        sentences = (sentence for doc in docs for sentence in get_sentences(doc))
        self._model = fit(sentences, n_classes, **options)
        return self._model

    def predict(self, docs: Sequence[Doc]) -> list[Array]:
        """Return the class of each non-whitespace token of each of `docs`."""
        return label_documents(self.tagging_model, [get_sentences(doc) for doc in docs])

    def set_annotations(self, docs: Sequence[Doc], labels: Sequence[Array]) -> None:
        """Annotate the tokens of `docs` with `labels`, the result of `predict`."""
        names = self.tagging_model.names
        pos_by_tag = {name: name for name in names if name in UPOS}
        if pos_by_tag:
            pos_by_tag[SPACE_TAG] = SPACE_POS
        for doc, doc_labels in zip(docs, labels, strict=True):
            tags = map(names.__getitem__, doc_labels.tolist())
            for token in doc:
                tag = SPACE_TAG if token.is_space else next(tags)
                if self.overwrite or not token.tag:
                    token.tag_ = tag
                if tag in pos_by_tag and (self.overwrite or not token.pos):
                    token.pos_ = pos_by_tag[tag]

    def __call__(self, doc: Doc) -> Doc:
        """Annotate `doc` in place, and return it."""
        self.set_annotations([doc], self.predict([doc]))
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        """Annotate and yield the docs of `stream`, `batch_size` at a time."""
        for docs in minibatch(stream, batch_size):
            try:
                self.set_annotations(docs, self.predict(docs))
            except Exception:
                # Retry one doc at a time, so that the error handler receives only the failing one.
                yield from super().pipe(docs)
            else:
                yield from docs

    def score(self, examples: Iterable[Example], **options: Any) -> dict[str, Any]:
        """Return `tag_acc` and `pos_acc` on `examples`. `options` are passed to spaCy's scorer."""
        examples = list(examples)
        tag_scores = Scorer.score_token_attr(examples, "tag", **options)
        pos_scores = Scorer.score_token_attr(examples, "pos", **options)
        return tag_scores | pos_scores

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """Save the model in the directory `path`, unless `exclude` has "model"."""
        if "model" in exclude:
            return
        model = self.tagging_model
        Path(path).mkdir(parents=True, exist_ok=True)
        model.save(Path(path, MODEL_FILE_NAME))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        """Load the model from the directory `path`, unless `exclude` has "model"."""
        if "model" not in exclude:
            self._model = load(Path(path, MODEL_FILE_NAME))
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """Return the contents of a model file, or no bytes if `exclude` has "model"."""
        if "model" in exclude:
            return b""
        with TemporaryDirectory() as directory:
            self.to_disk(directory)
            return Path(directory, MODEL_FILE_NAME).read_bytes()

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        """Load the model from the result of `to_bytes`, unless `exclude` has "model"."""
        if "model" in exclude or not data:
            return self
        with TemporaryDirectory() as directory:
            Path(directory, MODEL_FILE_NAME).write_bytes(data)
            return self.from_disk(directory)


@Language.factory(
    "bmmm",
    assigns=["token.tag", "token.pos"],
    default_config={"model": None, "overwrite": False},
    default_score_weights={"tag_acc": 1.0, "pos_acc": 0.0},
)
def make_tagger(nlp: Language, name: str, model: str | None, overwrite: bool) -> SpacyTagger:
    """Create the component, with the arguments of `SpacyTagger`. This is spaCy's entry point."""
    return SpacyTagger(nlp, name, model, overwrite)
