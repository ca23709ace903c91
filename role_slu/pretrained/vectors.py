"""Pretrained vectors for a training vocabulary."""

from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA

from role_slu.errors import InputError
from role_slu.plumbing.paths import user_path
from role_slu.pretrained.checkpoint import Checkpoint
from role_slu.pretrained.vector_file import read_vector_file
from role_slu.pretrained.vector_table import read_vector_table

ADVICE = (
    "Give --embeddings a Hugging Face model's name or folder, or a GloVe or word2vec text file; "
    "or train without pretrained vectors, with `--embeddings none`."
)
PCA_WORDS = 10_000


def word_vectors(
    source: str, words: Sequence[str], dim: int, common: int
) -> tuple[list[str], np.ndarray]:
    """Looks up `words`, and adds common words that training never saw.

    The projection is fitted to the source's commonest words, so a word's vector is the same
    whichever other words are asked for.

    Args:
        source: A Hugging Face model's name or folder, or a GloVe or word2vec text file.
        words: The training vocabulary, in lower case.
        dim: The width of the result. Wider vectors are reduced by PCA, narrower ones padded.
        common: How many further words of the source to add, at most.

    Returns:
        Those of `words` that the source covers, in order, followed by the further words; and
        their float32 vectors, one a row, whose elements have a standard deviation of about 1.
    """
    given = dict.fromkeys(words)
    count = max(PCA_WORDS, len(given) + common)
    path = user_path(source)
    if path.is_file():
        commonest, vectors = read_vector_file(path, list(given), count)
    else:
        commonest, vectors = read_vector_table(Checkpoint(str(source), ADVICE), list(given), count)
    if not commonest:
        raise InputError(f"{source}: found no word vectors in it. {ADVICE}")

    mean, axes = _projection(np.stack([vectors[word] for word in commonest[:PCA_WORDS]]), dim)
    vocabulary = [word for word in given if word in vectors]
    vocabulary += [word for word in commonest if word not in given][:common]
    matrix = np.array([vectors[word] for word in vocabulary], "float32").reshape(-1, len(mean))
    return vocabulary, (matrix - mean) @ axes


def _projection(sample: np.ndarray, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """The sample's mean, and its `dim` principal axes scaled to a mean variance of 1."""
    pca = PCA(min(dim, *sample.shape), svd_solver="covariance_eigh").fit(sample.astype("float64"))
    spread = np.sqrt(np.var(pca.transform(sample), axis=0).sum() / dim)
    axes = np.pad(pca.components_.T / (spread or 1.0), [(0, 0), (0, dim - pca.n_components_)])
    return pca.mean_.astype("float32"), axes.astype("float32")
