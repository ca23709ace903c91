"""A Hugging Face BERT or DistilBERT model as Keras layers."""

import re
from typing import Any

import numpy as np

from role_slu.layers.transformer_encoder import TransformerEncoder
from role_slu.layers.word_piece import WordPiece
from role_slu.pretrained.checkpoint import Checkpoint

ENCODER_ADVICE = (
    "Give --encoder the name or folder of a BERT or DistilBERT model with a WordPiece "
    "vocabulary, such as sentence-transformers/all-MiniLM-L6-v2."
)

# Each argument of TransformerEncoder: its key in the config.json of BERT, and of DistilBERT.
CONFIG_KEYS = {
    "vocabulary_size": ("vocab_size", "vocab_size"),
    "max_tokens": ("max_position_embeddings", "max_position_embeddings"),
    "hidden": ("hidden_size", "dim"),
    "depth": ("num_hidden_layers", "n_layers"),
    "heads": ("num_attention_heads", "n_heads"),
    "intermediate": ("intermediate_size", "hidden_dim"),
    "activation": ("hidden_act", "activation"),
    "dropout": ("hidden_dropout_prob", "dropout"),
    "epsilon": ("layer_norm_eps", "layer_norm_eps"),
}
DEFAULTS = {"activation": "gelu", "dropout": 0.1, "epsilon": 1e-12}
ARCHITECTURES = ("bert", "distilbert")  # the columns of the tables above and below

# Each sublayer of TransformerBlock: the modules that fill it in BERT, and in DistilBERT.
MODULES = {
    "query_key_value": (
        "attention.self.query attention.self.key attention.self.value",
        "attention.q_lin attention.k_lin attention.v_lin",
    ),
    "attention_output": ("attention.output.dense", "attention.out_lin"),
    "attention_norm": ("attention.output.LayerNorm", "sa_layer_norm"),
    "expand": ("intermediate.dense", "ffn.lin1"),
    "contract": ("output.dense", "ffn.lin2"),
    "output_norm": ("output.LayerNorm", "output_layer_norm"),
}
STACKS = ("encoder.layer", "transformer.layer")
WORD_TABLE = "embeddings.word_embeddings.weight"


def load_transformer(
    source: str, max_tokens: int = 64, normalise: bool = False
) -> tuple[WordPiece, TransformerEncoder]:
    """Returns a pretrained model's tokeniser, and its encoder with the weights loaded.

    Args:
        source: A Hugging Face model's name or folder. A task's head, if it has one, is ignored.
        max_tokens: Where to cut a sentence, unless the model has fewer positions.
        normalise: As for `WordPiece`.
    """
    checkpoint = Checkpoint(str(source), ENCODER_ADVICE)
    encoder = load_encoder(checkpoint, max_tokens)
    return _word_piece(checkpoint, encoder, normalise), encoder


def load_encoder(
    checkpoint: Checkpoint, max_tokens: int, tokens: np.ndarray | None = None
) -> TransformerEncoder:
    """Returns a checkpoint's encoder with its weights loaded.

    If `tokens` is given, the encoder keeps only those rows of the embedding table, to save memory.
    A token's id is then its place in `tokens`.
    """
    config = checkpoint.settings("config.json")
    if not config:
        raise checkpoint.error("found no config.json")
    if (kind := config.get("model_type")) not in ARCHITECTURES:
        raise checkpoint.error(f"its architecture, {kind}, is not supported")
    column = ARCHITECTURES.index(kind)
    settings = _settings(checkpoint, config, column)
    settings["max_tokens"] = min(max_tokens, settings["max_tokens"])
    tensors = {_plain_name(name): tensor for name, tensor in checkpoint.tensors().items()}
    try:
        if tokens is not None:
            tensors[WORD_TABLE], settings["vocabulary_size"] = (
                tensors[WORD_TABLE][tokens],
                len(tokens),
            )
        encoder = TransformerEncoder(**settings, name="sentence_encoder")
        encoder.build((None, None))
        _assign(encoder, tensors, column)
    except KeyError as error:
        raise checkpoint.error(f"its weights lack {error}") from error
    except (ValueError, IndexError) as error:
        raise checkpoint.error(f"its weights don't fit its config.json ({error})") from error
    return encoder


def _settings(checkpoint: Checkpoint, config: dict[str, Any], column: int) -> dict[str, Any]:
    settings = {}
    for name, keys in CONFIG_KEYS.items():
        settings[name] = config.get(keys[column], DEFAULTS.get(name))
        if settings[name] is None:
            raise checkpoint.error(f"its config.json lacks {keys[column]}")
    if settings["activation"] not in ("gelu", "relu"):
        raise checkpoint.error(f"its activation, {settings['activation']}, is not supported")
    if config.get("position_embedding_type", "absolute") != "absolute" or config.get("is_decoder"):
        raise checkpoint.error("only encoders with absolute positions are supported")
    return settings


def _word_piece(checkpoint: Checkpoint, encoder: TransformerEncoder, normalise: bool) -> WordPiece:
    description = checkpoint.tokenizer_settings
    model, normalizer = description.get("model") or {}, description.get("normalizer") or {}
    if model.get("continuing_subword_prefix") != "##" or normalizer.get("type") != "BertNormalizer":
        raise checkpoint.error("its tokeniser is not BERT's WordPiece")
    vocabulary = [""] * encoder.vocabulary_size
    for token, index in model["vocab"].items():
        if index >= len(vocabulary):
            raise checkpoint.error("its tokeniser has more tokens than its embedding table")
        vocabulary[index] = token
    if vocabulary[0] != "[PAD]":
        raise checkpoint.error(f"its vocabulary starts with {vocabulary[0]!r}, not [PAD]")
    lowercase, strip_accents = normalizer.get("lowercase", True), normalizer.get("strip_accents")
    try:
        return WordPiece(
            vocabulary,
            encoder.max_tokens,
            lowercase,
            strip_accents=lowercase if strip_accents is None else strip_accents,
            split_cjk=normalizer.get("handle_chinese_chars", True),
            normalise=normalise,
            name="tokenizer",
        )
    except ValueError as error:
        raise checkpoint.error(str(error).rstrip(".")) from error


def _plain_name(name: str) -> str:
    """Removes a task model's prefix from a weight's name, and renames old layer norms' weights."""
    name = re.sub(r"^(distil)?bert\.", "", name)
    return name.replace(".gamma", ".weight").replace(".beta", ".bias")


def _assign(encoder: TransformerEncoder, tensors: dict[str, np.ndarray], column: int) -> None:
    def weights(modules: list[str]) -> list[np.ndarray]:
        return [
            np.concatenate([tensors[f"{module}.{part}"] for module in modules]).T
            for part in ("weight", "bias")
        ]

    positions = tensors["embeddings.position_embeddings.weight"][: encoder.max_tokens]
    if ARCHITECTURES[column] == "bert":  # Every token is of the first segment.
        positions = positions + tensors["embeddings.token_type_embeddings.weight"][0]
    encoder.words.assign(tensors[WORD_TABLE])
    encoder.positions.assign(positions)
    encoder.norm.set_weights(weights(["embeddings.LayerNorm"]))
    for index, block in enumerate(encoder.blocks):
        for name, modules in MODULES.items():
            paths = [f"{STACKS[column]}.{index}.{module}" for module in modules[column].split()]
            getattr(block, name).set_weights(weights(paths))
