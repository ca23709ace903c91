"""A tiny BERT checkpoint with random weights, written without PyTorch."""

import json
import string
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

HIDDEN, INTERMEDIATE, DEPTH, POSITIONS = 16, 32, 2, 64
WORDS = "the you is to yes no okay what where how thank hotel tour guide museum cafe don"
CHARACTERS = string.ascii_lowercase + string.digits
VOCABULARY = [
    *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"),
    *"?!.,'[]中文",
    *CHARACTERS,
    *WORDS.split(),
    *(f"##{piece}" for piece in (*CHARACTERS, "ist", "ing")),
]


def tiny_bert(folder: Path) -> Path:
    """Writes the checkpoint into `folder`, and returns the folder. It spells any ASCII word."""
    shapes: dict[str, tuple[int, ...]] = {
        "embeddings.word_embeddings.weight": (len(VOCABULARY), HIDDEN),
        "embeddings.position_embeddings.weight": (POSITIONS, HIDDEN),
        "embeddings.token_type_embeddings.weight": (2, HIDDEN),
    }
    modules: dict[str, tuple[int, ...]] = {"embeddings.LayerNorm": (HIDDEN,)}
    for index in range(DEPTH):
        layer = f"encoder.layer.{index}"
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            modules[f"{layer}.attention.{name}"] = (HIDDEN, HIDDEN)
        modules[f"{layer}.attention.output.LayerNorm"] = (HIDDEN,)
        modules[f"{layer}.intermediate.dense"] = (INTERMEDIATE, HIDDEN)
        modules[f"{layer}.output.dense"] = (HIDDEN, INTERMEDIATE)
        modules[f"{layer}.output.LayerNorm"] = (HIDDEN,)
    for name, shape in modules.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}

    random = np.random.default_rng(0)
    weights = {
        name: random.normal(name.endswith("LayerNorm.weight"), 0.2, shape).astype("float32")
        for name, shape in shapes.items()
    }
    config = {
        "model_type": "bert",
        "vocab_size": len(VOCABULARY),
        "hidden_size": HIDDEN,
        "num_hidden_layers": DEPTH,
        "num_attention_heads": 2,
        "intermediate_size": INTERMEDIATE,
        "max_position_embeddings": POSITIONS,
    }
    folder.mkdir(parents=True, exist_ok=True)
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY) + "\n", "utf-8")
    return folder
