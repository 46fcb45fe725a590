"""Hugging Face encoders with random weights. This directory needs the `neural` extra."""

import os
from importlib.util import find_spec
from string import ascii_lowercase

import pytest
lazy import torch

lazy from bmmm.neural.encoder import PretrainedEncoder

collect_ignore_glob = [] if find_spec("torch") else ["test_*.py"]
if find_spec("torch") and not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it on import.

# None of these has a pad token. T5 and XLNet have no maximum sequence length.
ARCHITECTURE_SETTINGS = {
    "GPT2": {"n_embd": 8, "n_layer": 2, "n_head": 2, "n_positions": 32},
    "T5": {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 2, "num_heads": 2},
    "Bart": {
        "d_model": 16,
        "encoder_layers": 2,
        "decoder_layers": 1,
        "max_position_embeddings": 32,
    },
    "XLNet": {"d_model": 8, "n_layer": 2, "n_head": 2, "d_inner": 8},
}


@pytest.fixture(scope="session")
def transformers():
    return pytest.importorskip("transformers")


def save_random_model(transformers, config, directory):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(directory)


@pytest.fixture(scope="session")
def bert_directory(transformers, tmp_path_factory):
    """Return the path of a BERT with 32 positions, whose subwords are single characters."""
    directory = tmp_path_factory.mktemp("bert")
    subwords = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *ascii_lowercase]
    subwords += [f"##{character}" for character in ascii_lowercase]
    (directory / "vocab.txt").write_text("\n".join(subwords))
    config = transformers.BertConfig(
        vocab_size=len(subwords),
        hidden_size=8,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=8,
        max_position_embeddings=32,
        initializer_range=0.5,
    )
    save_random_model(transformers, config, directory)
    return str(directory)


@pytest.fixture(scope="session")
def bert_encoder(bert_directory):
    return PretrainedEncoder.from_pretrained(bert_directory, torch.device("cpu"))


@pytest.fixture(params=["BERT", *ARCHITECTURE_SETTINGS])
def encoder(request, transformers, bert_encoder, tmp_path):
    """Return an encoder of each architecture, all with the same subwords."""
    architecture = request.param
    if architecture == "BERT":
        return bert_encoder
    tokenizer = bert_encoder.tokenizer.backend_tokenizer
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(tmp_path)
    config = getattr(transformers, f"{architecture}Config")(
        vocab_size=tokenizer.get_vocab_size(), **ARCHITECTURE_SETTINGS[architecture]
    )
    save_random_model(transformers, config, tmp_path)
    return PretrainedEncoder.from_pretrained(str(tmp_path), torch.device("cpu"))
