"""A transformer's sentence vectors, which the base model's CNN learns to imitate."""

from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
BATCH = 256


def sentence_vectors(texts: list[str], cache: Path) -> np.ndarray:
    """A unit vector for each text. They are kept in `cache`, since they take minutes to make."""
    distinct, places = np.unique(np.array(texts, object), return_inverse=True)
    if not cache.exists():
        np.save(cache, _encode(distinct))
    return np.load(cache)[places]


def _encode(texts: np.ndarray) -> np.ndarray:
    tokenizer = AutoTokenizer.from_pretrained(TEACHER)
    model = AutoModel.from_pretrained(TEACHER)
    order = np.argsort([len(text) for text in texts])
    vectors = np.zeros((len(texts), model.config.hidden_size), np.float32)
    for rows in np.array_split(order, len(order) // BATCH + 1):
        batch = tokenizer(
            list(texts[rows]), padding=True, truncation=True, max_length=64, return_tensors="pt"
        )
        with torch.inference_mode():
            states = model(**batch).last_hidden_state
        vectors[rows] = (states * batch["attention_mask"][..., None]).sum(1).numpy()
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
