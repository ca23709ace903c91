"""A substitute for the network, which is right on the rows that it was trained on and on no other.

So an honest score of it is 0, and any higher one came from a row that it was trained on. All else
is real: the checks, the folds, the decoder and the records.
"""

from unittest.mock import MagicMock

import numpy as np
import tensorflow as tf
from known_talk import names_in

from role_slu.inference.running import predict_corpus
from role_slu.layers import Decoder
from role_slu.model.network import label_groups
from role_slu.saving.manifest import Manifest
from role_slu.scoring import Baselines, commonest_labels
from role_slu.training import job, records
from role_slu.training.fitting import Fitted
from role_slu.training.folds import end_to_end, merged


class RoteLearner:
    frozen = ()

    def __init__(self, talk, config, schema, learned):
        self.talk, self.config, self.schema, self.learned = talk, config, schema, learned
        self.model, self.decoder = MagicMock(), Decoder(label_groups(schema))

    def after(self, train):
        """Itself, once it has been trained on these rows too."""
        learned = self.learned | set(map(names_in, train.text[train.labelled]))
        return RoteLearner(self.talk, self.config, self.schema, learned)

    def predictions(self, corpus):
        return predict_corpus(self, corpus, Manifest(self.config, self.schema, {}))

    def tag_rows(self, batch):
        texts, speakers = (batch[name][batch["rows"]] for name in ("text", "speaker"))
        (group,), roles = self.schema.groups, len(self.schema.roles)
        truth = np.array([np.isin(group.labels, self.talk.labels(text)) for text in texts])
        seen = np.array([[names_in(text) in self.learned] for text in texts])
        sureness = np.array([[1 + len(text) % 5] for text in texts])  # for `review` to sort by
        logits = tf.constant(np.where(truth == seen, sureness, -sureness), tf.float32)
        decoded = self.decoder([logits], tf.one_hot(speakers, roles))
        outputs = {name: values.numpy() for name, values in decoded.items()}
        outputs["chosen"] = outputs["chosen"] & (seen | ~truth)
        return outputs | {f"next_{x}": np.stack([y] * roles, 1) for x, y in outputs.items()}

    def notes(self, text):
        return []

    def in_keras(self):
        return self


class RoteFitting:
    """In place of `Fitting`, which runs `model.fit`."""

    def __init__(self, network, train, folds, *_):
        self.network, self.train, self.folds = network, train, folds

    def run(self, **_):
        network, train, folds = self.network, self.train, self.folds
        rest = [train.take(np.delete(np.arange(len(train)), fold.hidden)) for fold in folds]
        said = [network.after(x).predictions(y.valid) for x, y in zip(rest, folds, strict=True)]
        network.learned = network.after(train).learned
        if not folds:
            return Fitted([], train.take(np.arange(0)), None, {"loss": [0.0]}, 1)
        held = end_to_end([fold.valid for fold in folds])
        return Fitted(folds, held, merged(said), {"loss": [0.0]}, 1)


def train_by_rote(monkeypatch, talk):
    """Makes `Tagger.fit` train a `RoteLearner` of this talk."""

    def network(work):
        learned = work.earlier[0].learned if work.earlier else set()
        return RoteLearner(talk, work.config, work.schema, learned)

    def baselines_without_the_svm(train, schema):
        return Baselines(schema, commonest_labels(train, schema))

    monkeypatch.setattr(Baselines, "fit", baselines_without_the_svm)
    monkeypatch.setattr(job.Job, "_network", network)
    monkeypatch.setattr(job, "Fitting", RoteFitting)
    monkeypatch.setattr(records, "fit_splitter", lambda *_: {})
    monkeypatch.setattr(records, "fits", lambda *_: False)
