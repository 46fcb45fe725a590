"""The paper's token-level baseline: the same model and sampler, with one row for each token."""

from bmmm._util.validation import reject_parameter
from bmmm.features import Context, Word
from bmmm.features.selection import FeatureDefaults
from bmmm.induce import paper
from bmmm.induce.initialization import resolve_initialization
from bmmm.induce.method_config import MethodConfig, Runtime
from bmmm.io.corpus_reader import require_corpus
from bmmm.models.spec import Spec
from bmmm.models.token_mixture import TokenModel
from bmmm.text.counts import Counts

METHOD_CONFIG = MethodConfig(
    FeatureDefaults((Context(), Word())), paper.METHOD_CONFIG.options, needs_tokens=True
)


def fit_model(text: Counts, spec: Spec, runtime: Runtime) -> TokenModel:
    """Fit the method "tokens" to `text`, with the options in `spec` and `runtime`."""
    if (min_count := spec.options["min_count"]) > 1:
        reject_parameter("min_count", min_count, "1: the method 'tokens' samples every token")
    corpus = require_corpus(text)
    initialization = resolve_initialization(corpus, spec, "random")
    extractor, blocks = paper.extract_paper_features(corpus, spec, per_token=True)
    chain, trace = paper.anneal_chains(blocks, corpus.ids, initialization, runtime)
    model = TokenModel.from_chain(corpus, extractor, chain, initialization.spec, trace)
    initialization.transfer.transfer_names_and_pins(model)
    return model
