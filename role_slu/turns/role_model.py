"""The model that predicts a speaker's role from their words. It needs no TensorFlow."""

import math
from dataclasses import astuple, dataclass
from typing import Self
from zlib import crc32

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.optimize import minimize

from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.cells import distinct, objects
from role_slu.transcripts.names import name_key
from role_slu.transcripts.words import UNSPACED
from role_slu.turns.role_assignment import assign, sharing_of, sum_by
from role_slu.turns.role_contrast import RoleEvidence, RolePair, distinct_pairs

ROLE_BUCKETS = 2**16
ROLE_FOLDS = 10
SMOOTHING = 4.0  # uses that are added to each word, divided among the roles as all words are
# Confidence is calibrated on excerpts with this many rows, to suit dialogues of any length.
EXCERPTS = (4, 20, 100, np.inf)
MOST_CALIBRATED = 400  # dialogues; this halves for a fifth, sixth and seventh role, which cost more
CALIBRATION_PENALTY = 0.2
CERTAIN_LOGIT = 1e3  # for a role that the user has given
# Words are not independent evidence, so a speaker's scores are damped by their number of words.
FEW_WORDS = 20
MANY_WORDS = 300


@dataclass(frozen=True)
class RoleModel:
    """Naive Bayes on hashed words and word pairs, calibrated on held-out dialogues.

    Besides a speaker's words, it weighs how much they talk, and how roles are usually shared out.

    Attributes:
        weights: Each word's score for each role, [buckets, roles].
        calibration: A weight for each of `_features`.
        sharing: What `sharing_of` returned.
        dialogues: How many dialogues it learned from.
        accuracy: The share of their rows that got the right role while they were held out.
        pairs: The pairs of roles that it can tell apart well enough to notice swapped names.
    """

    weights: np.ndarray
    calibration: np.ndarray
    sharing: np.ndarray
    dialogues: int
    accuracy: float
    pairs: tuple[RolePair, ...]

    @classmethod
    def fit(cls, train: Corpus, schema: Schema) -> Self:
        """Learns from every named speaker. People who share a role are told apart by name."""
        train = train.take(train.speaker != "")
        role = schema.speaker_ids(train)
        roles, rows = len(schema.roles), len(train)
        dialogue = pd.factorize(train.dialogue)[0]
        count = dialogue.max() + 1
        words = hashed_words(train.text)
        used = np.flatnonzero(words.sum(axis=0))
        words = words[:, used]
        # Neighbouring dialogues often have the same people, so a fold is a run of them.
        fold = dialogue * ROLE_FOLDS // count if count > 1 else np.arange(rows) * ROLE_FOLDS // rows
        uses = sum_by(role, roles) @ words
        scores = np.zeros((rows, roles))
        for number in np.unique(fold):
            held = fold == number
            own = words[held]
            scores[held] = own @ _log_ratios(uses - sum_by(role[held], roles) @ own)
        said = RoleEvidence(scores, words.sum(axis=1), role, dialogue)

        speaker = pd.MultiIndex.from_arrays([dialogue, role, train.name]).factorize()[0]
        first = np.unique(speaker, return_index=True)[1]
        sharing = sharing_of(sum_by(dialogue[first], count) @ np.eye(roles)[role[first]])
        calibration, accuracy = _calibrate(said, speaker, sharing)
        weights = np.zeros((ROLE_BUCKETS, roles), np.float32)
        weights[used] = _log_ratios(uses).astype(np.float16)  # as they are saved
        return cls(weights, calibration, sharing, int(count), accuracy, distinct_pairs(said))

    def evidence(self, text: np.ndarray) -> np.ndarray:
        """Returns each text's score for each role, and in a last column its number of words."""
        words = hashed_words(text)
        return np.column_stack([words @ self.weights, words.sum(axis=1)]).astype(float)

    def predict(self, corpus: Corpus, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the role of each utterance's speaker, and its probability.

        `given` holds each utterance's role where the user has given it, and otherwise -1.
        """
        codes, names = distinct(corpus.name)
        person = distinct(objects(map(name_key, names)))[0][codes]
        speaker, pairs = pd.factorize(corpus.dialogue * len(names) + person)
        dialogue = pairs // len(names)
        evidence = sum_by(speaker, len(pairs)) @ self.evidence(corpus.text)
        logits = _features(evidence, dialogue) @ self.calibration
        fixed = given >= 0
        roles = logits.shape[1]
        logits[speaker[fixed]] = CERTAIN_LOGIT * np.eye(roles)[given[fixed]]
        best, chances, _ = assign(logits, dialogue, self.sharing)
        unseen = 1 / (self.dialogues + 2)  # success on a few dialogues doesn't give certainty
        chance = (1 - unseen) * chances[np.arange(len(best)), best] + unseen / roles
        return best[speaker], np.where(fixed, 1, chance[speaker])

    def serves_better(self, other: Self, train: Corpus, schema: Schema) -> bool:
        """Returns whether to keep this model rather than the `other`, which was fitted on `train`.

        It is kept if it has learned from more dialogues, unless its accuracy on these is more than
        a standard error below the other's.
        """
        train = train.take((train.speaker != "") & (train.name != ""))
        if self.dialogues <= other.dialogues or not len(train):
            return False
        predicted, _ = self.predict(train, np.full(len(train), -1))
        right = np.mean(predicted == schema.speaker_ids(train))
        return bool(right >= other.accuracy - 1 / np.sqrt(4 * other.dialogues))

    def to_arrays(self) -> dict[str, np.ndarray]:
        pairs = [astuple(pair) for pair in self.pairs]
        saved = vars(self) | {"weights": self.weights.astype(np.float16), "pairs": pairs}
        return {name: np.asarray(value) for name, value in saved.items()}

    @classmethod
    def from_arrays(cls, saved: dict[str, np.ndarray]) -> Self:
        pairs = (
            RolePair(int(first), int(second), usual, spread, int(count), off_script)
            for first, second, usual, spread, count, off_script in saved["pairs"].tolist()
        )
        return cls(
            saved["weights"].astype(np.float32),
            saved["calibration"],
            saved["sharing"],
            int(saved["dialogues"]),
            float(saved["accuracy"]),
            tuple(pairs),
        )


def _log_ratios(uses: sparse.csr_array) -> np.ndarray:
    """Returns how much likelier each role is to use each word, or 0 if nobody used it."""
    counts = uses.toarray() + 1e-6
    shares = counts.sum(axis=1, keepdims=True) / counts.sum()
    ratios = np.log(counts / shares + SMOOTHING)
    return np.where(uses.sum(axis=0) > 0, ratios - ratios.mean(axis=0), 0).T


def _features(evidence: np.ndarray, dialogue: np.ndarray) -> np.ndarray:
    """Returns what the calibration weighs, as [speakers, roles, 2 + roles].

    That is a speaker's scores, damped in two ways, and how much more they talk than the others in
    their dialogue.
    """
    scores, size = evidence[:, :-1], evidence[:, -1:]
    talk = np.log(size[:, 0] + FEW_WORDS)
    talk -= np.bincount(dialogue, talk)[dialogue] / np.bincount(dialogue)[dialogue]
    damped = np.stack(
        [scores / np.sqrt(size + FEW_WORDS), 30 * scores / (size + MANY_WORDS)], axis=2
    )
    return np.concatenate([damped, talk[:, None, None] * np.eye(scores.shape[1])], axis=2)


def _calibrate(
    said: RoleEvidence, speaker: np.ndarray, sharing: np.ndarray
) -> tuple[np.ndarray, float]:
    """Returns the weights that make the true roles likeliest, and the accuracy by row."""
    count = said.dialogue.max() + 1
    roles = said.scores.shape[1]
    by_dialogue = pd.Series(said.dialogue).groupby(said.dialogue)
    place = by_dialogue.cumcount().to_numpy()
    length = by_dialogue.transform("size").to_numpy()
    most = MOST_CALIBRATED // 2 ** int(np.clip(roles - 4, 0, 3))
    sampled = said.dialogue % math.ceil(count / most) == 0
    start = np.random.default_rng(0).random(count)[said.dialogue]
    evidence = np.column_stack([said.scores, said.words])
    parts = []
    for number, size in enumerate(EXCERPTS):
        skipped = np.floor(start * np.maximum(length - size, 0))
        rows = sampled & (place >= skipped) & (place < skipped + size)
        _, first, who = np.unique(speaker[rows], return_index=True, return_inverse=True)
        dialogue = said.dialogue[rows][first] + number * count
        sums = sum_by(who, len(first)) @ evidence[rows]
        parts.append((sums, dialogue, said.role[rows][first], np.bincount(who)))
    sums, dialogue, role, rows = map(np.concatenate, zip(*parts, strict=True))
    features = _features(sums, dialogue)
    truth = np.eye(roles)[role]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ weights
        _, chances, normaliser = assign(logits, dialogue, sharing)
        slope = (
            np.einsum("sr,srf->f", chances - truth, features) + 2 * CALIBRATION_PENALTY * weights
        )
        return normaliser - (logits * truth).sum() + CALIBRATION_PENALTY * weights @ weights, slope

    bounds = [(0, None)] * 2 + [(None, None)] * roles
    options = {"maxiter": 30, "ftol": 1e-5}
    weights = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, options=options).x
    right = assign(features @ weights, dialogue, sharing)[0] == role
    whole = dialogue >= (len(EXCERPTS) - 1) * count
    return weights, float(np.average(right[whole], weights=rows[whole]))


def hashed_words(texts: np.ndarray) -> sparse.csr_array:
    """Returns [texts, buckets], with 1 for each word and pair. Case and punctuation are ignored."""
    runs = pc.ascii_split_whitespace(pa.array(texts, pa.large_string()))
    spellings = pc.dictionary_encode(runs.flatten())  # so each is cleaned and hashed only once
    clean = pc.utf8_lower(pc.utf8_normalize(spellings.dictionary, "NFKC"))
    clean = pc.replace_substring_regex(clean, r"[^\pL\pN\pM]+", " ")
    clean = pc.replace_substring_regex(clean, f"[{UNSPACED}]", r" \0 ").cast(pa.large_binary())
    hashes = [[crc32(word) for word in run.split()] for run in clean.to_pylist()]
    by_run = pa.array(hashes, pa.large_list(pa.uint64())).take(spellings.indices)
    words = by_run.flatten().to_numpy()
    owners = pc.list_parent_indices(runs).take(pc.list_parent_indices(by_run)).to_numpy()

    paired = owners[1:] == owners[:-1]
    pairs = (words[:-1] * np.uint64(1_000_003) + words[1:])[paired] >> np.uint64(8)
    rows = np.concatenate([owners, owners[1:][paired]])
    columns = (np.concatenate([words, pairs]) % ROLE_BUCKETS).astype(np.int64)
    found = sparse.csr_array(
        (np.ones(len(rows), bool), (rows, columns)), (len(texts), ROLE_BUCKETS)
    )
    return found.astype(np.float32)
