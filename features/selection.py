"""Resolution of the options of `fit` and `extract` to a text and a list of configured features."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from bmmm._util.errors import InputError
from bmmm._util.validation import check_choice, reject_parameter
from bmmm.features.alignment import Alignment
from bmmm.features.base import FeatureKind
from bmmm.features.builtin import NAMED_FEATURES
from bmmm.features.context import Context
from bmmm.features.morphs import Morfessor
from bmmm.io.corpus_reader import CorpusSource, is_paths, require_corpus, to_corpus
from bmmm.io.input_files import PathLike, collect_paths
from bmmm.io.training_text import read_training_text
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts
from bmmm.text.read_options import ReadOptions
lazy from bmmm.features.translation import derive_translation_options, read_inline_translation

type Features = str | FeatureKind | Iterable[str | FeatureKind]
type Translations = CorpusSource | Alignment | Sequence[PathLike | Corpus | Alignment]

MAX_WEIGHT = 1_000_000


@dataclass(frozen=True)
class FeatureDefaults:
    """A method's default features, which also define what each feature name means for it.

    Attributes:
        features: The features to use if none are requested.
        presets: Further configured features, which are used only if requested by name.
        allow_empty: Whether the method can run without features.
    """

    features: Sequence[FeatureKind]
    presets: Sequence[FeatureKind] = ()
    allow_empty: bool = False

    def resolve_features(self, features: Features | None = None) -> list[FeatureKind]:
        """Validate `features`, and replace each name with a configured feature."""
        if features is None:
            features = self.features
        elif isinstance(features, str | FeatureKind):
            features = [features]
        configured = {feature.name: feature for feature in (*self.presets, *self.features)}
        resolved = []
        for feature in features:
            if not isinstance(feature, FeatureKind):
                check_choice("features", feature, NAMED_FEATURES)
                feature = configured.get(feature) or NAMED_FEATURES[feature]()
            if not 0 <= feature.weight <= MAX_WEIGHT:
                requirement = f"from 0 to {MAX_WEIGHT:,} (in the feature {feature.name})"
                reject_parameter("weight", feature.weight, requirement)
            resolved.append(feature)
        return resolved


def resolve_read_options(
    requested: ReadOptions, corpus: CorpusSource | Counts, inherited: ReadOptions | None = None
) -> ReadOptions:
    """Return the options to read `corpus` with.

    Args:
        requested: The caller's options. They are rejected unless `corpus` is one or more paths.
        corpus: The text.
        inherited: The options of an earlier text, whose tokenization is the default.
    """
    keywords = requested.to_keywords()
    if keywords and not is_paths(corpus):
        raise InputError(f"{', '.join(keywords)}: only for files, but this text is read already")
    if inherited is None or not is_paths(corpus):
        return requested
    return ReadOptions.from_keywords(**inherited.derive_keywords(**keywords))


@dataclass(frozen=True)
class FeatureRequest:
    """The options that select the inputs and the features. `bmmm.fit` documents them."""

    features: Features | None = None
    window: int | None = None
    context_words: int | None = None
    segmentation: PathLike | None = None
    translation: Translations | None = None
    links: Any = None
    translation_column: int | str | None = None
    translation_tier: str | None = None
    read_options: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def pop_options(
        cls,
        options: dict[str, Any],
        corpus: CorpusSource | Counts,
        inherited: ReadOptions | None = None,
    ) -> Self:
        """Build a request, and remove the keyword arguments that it uses from `options`.

        Args:
            options: The keyword arguments of `fit` or `extract`.
            corpus: The text.
            inherited: The read options of an earlier text, whose tokenization is the default.
        """
        read_options = resolve_read_options(ReadOptions.pop_keywords(options), corpus, inherited)
        names = [field.name for field in fields(cls) if field.name != "read_options"]
        arguments = {name: options.pop(name) for name in names if name in options}
        return cls(**arguments, read_options=read_options)

    def load_inputs(
        self,
        corpus: CorpusSource | Counts,
        defaults: FeatureDefaults,
        needs_tokens: bool = False,
        **count_options: Any,
    ) -> tuple[Counts, list[FeatureKind]]:
        """Read the text, and configure its features.

        Args:
            corpus: A path, a `Corpus`, `Counts`, or an iterable of token lists.
            defaults: The method's default features.
            needs_tokens: Whether the method requires a `Corpus`. Files are streamed into `Counts`
                unless the method, a feature or a translation requires one.
            **count_options: `jobs` and `client`, for `count_corpus`.

        Returns:
            The text, and the features followed by an `Alignment` for each translation.
        """
        features = self._configure_features(defaults)
        has_selection = (self.translation_column, self.translation_tier) != (None, None)
        is_inline = has_selection and not self.translation
        translations = [] if is_inline else self._zip_translations_with_links()
        if is_paths(corpus):
            needs_tokens |= is_inline or bool(translations)
            needs_tokens |= any(feature.needs_tokens for feature in features)
            paths: Any = corpus
            text, bitext_target = read_training_text(
                paths, self.read_options, needs_tokens, **count_options
            )
            # A `source ||| target` file supplies a translation, unless it is listed as one already.
            candidates = [*features, *(translation for translation, _ in translations)]
            if bitext_target is not None and not _has_translation_from(candidates, text.sources):
                translations.append((bitext_target, None))
        else:
            text = corpus if isinstance(corpus, Counts) else to_corpus(corpus)
        if is_inline:
            inline_translation = read_inline_translation(
                require_corpus(text), self.translation_column, self.translation_tier
            )
            request = replace(self, translation=[inline_translation])
            translations += request._zip_translations_with_links()
        if (
            isinstance(text, Corpus)
            and text.translations
            and (translations or self.translation == [])
        ):
            text = text.without("translations")  # The caller's choice replaces the file's own.
        for translation, links in translations:
            features += defaults.resolve_features(self._create_alignment(text, translation, links))
        if not features and not defaults.allow_empty:
            raise InputError(f"no features were given: choose from {', '.join(NAMED_FEATURES)}")
        if not text.words:
            raise InputError("the corpus is empty: it has no words")
        return text, features

    def _configure_features(self, defaults: FeatureDefaults) -> list[FeatureKind]:
        """Resolve `features`, and apply `window`, `context_words` and `segmentation` to them."""
        features = defaults.resolve_features(self.features)
        overrides: dict[str, Any] = {"window": self.window, "n_words": self.context_words}
        overrides = {name: value for name, value in overrides.items() if value is not None}
        if overrides:
            if not any(isinstance(feature, Context) for feature in features):
                raise InputError("window and context_words need the feature 'context'")
            features = [
                replace(feature, **overrides) if isinstance(feature, Context) else feature
                for feature in features
            ]
        if self.segmentation is not None:
            morfessor = Morfessor(self.segmentation, self.read_options.encoding)
            features = [
                replace(morfessor, weight=feature.weight) if type(feature) is Morfessor else feature
                for feature in features
            ]
            if not any(type(feature) is Morfessor for feature in features):
                features.append(morfessor)
        return features

    def _zip_translations_with_links(self) -> list[tuple[Any, Any]]:
        """Return each translation with its link files, or with None."""
        translations: Any = [] if self.translation is None else self.translation
        links = self.links
        is_translation_list = isinstance(translations, list | tuple) and all(
            isinstance(item, str | os.PathLike | Corpus | Alignment) for item in translations
        )
        if not is_translation_list:
            translations = [translations]
            links = links and [links]
        if isinstance(links, str | os.PathLike):
            links = [links]
        elif not links:
            links = [None] * len(translations)
        if len(links) != len(translations):
            raise InputError(
                "pass links once for each translation: "
                f"len(links)={len(links)}, len(translation)={len(translations)}"
            )
        return list(zip(translations, links, strict=True))

    def _create_alignment(self, text: Counts, translation: Any, links: Any) -> Alignment:
        if isinstance(translation, Alignment):
            return replace(translation, links=links) if links else translation
        # A format that was detected, and not requested, describes only the text's own file.
        text_options = replace(text.read_options, format=self.read_options.format)
        read_options = derive_translation_options(
            text_options, self.translation_column, self.translation_tier
        )
        return Alignment(translation, links, read_options=read_options)


def _has_translation_from(candidates: list[Any], paths: tuple[str, ...]) -> bool:
    """Return whether any of the features or translations in `candidates` refers to `paths`."""
    return any(
        collect_paths(getattr(candidate, "translation", candidate)) == paths
        for candidate in candidates
    )
