"""Tells a speaker's role from their words. It needs no TensorFlow."""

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
from role_slu.turns.role_assignment import assign, sharing_of, totals
from role_slu.turns.role_contrast import Pair, Said, distinct_pairs

FOLDS = 10
SMOOTHING = 4.0  # uses of each word, shared out among the roles as all words are
EXCERPTS = (4, 20, 100, np.inf)  # rows; confidence must be true of short dialogues and long ones
MOST_CALIBRATED = 400  # dialogues; with many roles, fewer, since each costs more
PENALTY = 0.2


@dataclass(frozen=True)
class RoleModel:
    """Naive Bayes on hashed words and pairs, whose summed scores are calibrated on held-out
    dialogues, together with each speaker's share of the talk and the way roles are shared out.
    """

    weights: np.ndarray  # [buckets, roles]
    calibration: np.ndarray  # a weight for each of `_features`
    sharing: np.ndarray  # see `assign`
    dialogues: int  # how many were held out, in turn
    accuracy: float  # their share of rows with the right role
    pairs: tuple[Pair, ...]

    @classmethod
    def fit(cls, train: Corpus, schema: Schema) -> Self:
        """Learns from every named speaker. People who share a role are told apart by name."""
        train = train.take(train.speaker != "")
        role, roles, rows = schema.speaker_ids(train), len(schema.roles), len(train)
        dialogue, words = pd.factorize(train.dialogue)[0], hashed_words(train.text)
        used, count = np.flatnonzero(words.sum(axis=0)), dialogue.max() + 1
        words = words[:, used]
        # Neighbouring dialogues often have the same people, so a fold is a run of them.
        fold = dialogue * FOLDS // count if count > 1 else np.arange(rows) * FOLDS // rows
        uses = totals(role, roles) @ words
        scores = np.zeros((rows, roles))
        for number in np.unique(fold):
            held = fold == number
            own = words[held]
            scores[held] = own @ _log_ratios(uses - totals(role[held], roles) @ own)
        said = Said(scores, words.sum(axis=1), role, dialogue)

        speaker = pd.MultiIndex.from_arrays([dialogue, role, train.name]).factorize()[0]
        first = np.unique(speaker, return_index=True)[1]
        sharing = sharing_of(totals(dialogue[first], count) @ np.eye(roles)[role[first]])
        calibration, accuracy = _calibrate(said, speaker, sharing)
        weights = np.zeros((BUCKETS, roles), np.float32)
        weights[used] = _log_ratios(uses).astype(np.float16)  # as they are saved
        return cls(weights, calibration, sharing, int(count), accuracy, distinct_pairs(said))

    def evidence(self, text: np.ndarray) -> np.ndarray:
        """For each text, a score for each role and then its size. A speaker's is the sum."""
        words = hashed_words(text)
        return np.column_stack([words @ self.weights, words.sum(axis=1)]).astype(float)

    def guess(self, corpus: Corpus, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The role of each utterance's speaker, and its chance. `given` is their role, or -1."""
        codes, names = distinct(corpus.name)
        person = distinct(objects(map(name_key, names)))[0][codes]
        speaker, pairs = pd.factorize(corpus.dialogue * len(names) + person)
        dialogue, evidence = pairs // len(names), self.evidence(corpus.text)
        logits = _features(totals(speaker, len(pairs)) @ evidence, dialogue) @ self.calibration
        fixed, roles = given >= 0, logits.shape[1]
        logits[speaker[fixed]] = 1e3 * np.eye(roles)[given[fixed]]
        best, chances, _ = assign(logits, dialogue, self.sharing)
        unseen = 1 / (self.dialogues + 2)  # a few dialogues that went right are no certainty
        chance = (1 - unseen) * chances[np.arange(len(best)), best] + unseen / roles
        return best[speaker], np.where(fixed, 1, chance[speaker])

    def serves_better(self, other: Self, train: Corpus, schema: Schema) -> bool:
        """Whether to keep this model, rather than the `other`, which was fitted on `train`.

        It is kept if it has learned from more dialogues, unless it does clearly worse on these.
        """
        train = train.take((train.speaker != "") & (train.name != ""))
        if self.dialogues <= other.dialogues or not len(train):
            return False
        guessed, _ = self.guess(train, np.full(len(train), -1))
        right = np.mean(guessed == schema.speaker_ids(train))
        return bool(right >= other.accuracy - 1 / np.sqrt(4 * other.dialogues))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "weights": self.weights.astype(np.float16),
            "calibration": self.calibration,
            "sharing": self.sharing,
            "dialogues": np.array(self.dialogues),
            "accuracy": np.array(self.accuracy),
            "pairs": np.array([astuple(pair) for pair in self.pairs]),
        }

    @classmethod
    def from_arrays(cls, saved: dict[str, np.ndarray]) -> Self:
        pairs = (
            Pair(int(first), int(second), usual, spread, int(count), off_script)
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
    """How much likelier each role is to use each word. A word that nobody used says nothing."""
    counts = uses.toarray() + 1e-6
    shares = counts.sum(axis=1, keepdims=True) / counts.sum()
    ratios = np.log(counts / shares + SMOOTHING)
    return np.where(uses.sum(axis=0) > 0, ratios - ratios.mean(axis=0), 0).T


def _features(evidence: np.ndarray, dialogue: np.ndarray) -> np.ndarray:
    """What is calibrated, `[speakers, roles, 2 + roles]`: a speaker's scores damped in two ways,
    since words are not independent, and how much more they talk than the others in the dialogue."""
    scores, size = evidence[:, :-1], evidence[:, -1:]
    talk = np.log(size[:, 0] + 20)
    talk -= np.bincount(dialogue, talk)[dialogue] / np.bincount(dialogue)[dialogue]
    damped = np.stack([scores / np.sqrt(size + 20), 30 * scores / (size + 300)], axis=2)
    return np.concatenate([damped, talk[:, None, None] * np.eye(scores.shape[1])], axis=2)


def _calibrate(said: Said, speaker: np.ndarray, sharing: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights under which the true roles are likeliest, and the share of rows right."""
    count, roles = said.dialogue.max() + 1, said.scores.shape[1]
    by_dialogue = pd.Series(said.dialogue).groupby(said.dialogue)
    place, length = by_dialogue.cumcount().to_numpy(), by_dialogue.transform("size").to_numpy()
    most = MOST_CALIBRATED // 2 ** int(np.clip(roles - 4, 0, 3))
    sampled = said.dialogue % math.ceil(count / most) == 0
    start = np.random.default_rng(0).random(count)[said.dialogue]
    evidence, parts = np.column_stack([said.scores, said.words]), []
    for number, size in enumerate(EXCERPTS):
        skipped = np.floor(start * np.maximum(length - size, 0))
        rows = sampled & (place >= skipped) & (place < skipped + size)
        _, first, who = np.unique(speaker[rows], return_index=True, return_inverse=True)
        dialogue = said.dialogue[rows][first] + number * count
        sums = totals(who, len(first)) @ evidence[rows]
        parts.append((sums, dialogue, said.role[rows][first], np.bincount(who)))
    sums, dialogue, role, rows = map(np.concatenate, zip(*parts, strict=True))
    features, truth = _features(sums, dialogue), np.eye(roles)[role]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ weights
        _, chances, normaliser = assign(logits, dialogue, sharing)
        slope = np.einsum("sr,srf->f", chances - truth, features) + 2 * PENALTY * weights
        return normaliser - (logits * truth).sum() + PENALTY * weights @ weights, slope

    bounds = [(0, None)] * 2 + [(None, None)] * roles
    options = {"maxiter": 30, "ftol": 1e-5}
    weights = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, options=options).x
    right = assign(features @ weights, dialogue, sharing)[0] == role
    whole = dialogue >= (len(EXCERPTS) - 1) * count
    return weights, float(np.average(right[whole], weights=rows[whole]))


BUCKETS = 2**16


def hashed_words(texts: np.ndarray) -> sparse.csr_array:
    """`[texts, BUCKETS]`: 1 where a text has a word or pair."""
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
    columns = (np.concatenate([words, pairs]) % BUCKETS).astype(np.int64)
    found = sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), (len(texts), BUCKETS))
    return found.astype(np.float32)
