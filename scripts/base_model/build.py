"""Builds the packaged base model, which is also the ready-made model "conversation".

    python scripts/base_model/build.py DATA -o role_slu/pretrained/conversation

It learns three things at once: AMI's dialogue acts, the next act, and a transformer's vector for
each sentence of AMI and CaSiNo. It reads DATA/ami's train and valid tables, and DATA/casino.
"""

import argparse
import io
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

import h5py
import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from sklearn.decomposition import PCA
from teacher import sentence_vectors

from role_slu import Config, Tagger
from role_slu.config import ENGLISH
from role_slu.layers import SelectRows, StretchModel
from role_slu.layers.groups import NO_TARGET
from role_slu.model.dialogues import Dialogues
from role_slu.saving.folder import CARD_FILE, MODEL_FILE
from role_slu.training.callbacks import Anneal
from role_slu.training.dataset import Examples, Schedule
from role_slu.training.optimizer import make_optimizer
from role_slu.training.variation import BLOCK
from role_slu.transcripts import parse

CONFIG = Config(
    codebook=Path(__file__).with_name("codebook.csv"),
    embeddings=ENGLISH,
    speakers="people",
    share_branches=True,  # one branch is a start for any role's
    remember_guesses=False,  # so that history holds nothing of AMI's labels
    ngram_buckets=2**15,
    epochs=12,
    recogniser_share=0.25,
    weight_decay=0.3,
    word_learning_rate=0.001,
)
TEACHER_SIZE, TEACHER_WEIGHT = 128, 3.0
RECOGNISED_SHARE = 0.3
CREDIT = Path(__file__).with_name("card.md")


def read(path: Path) -> pd.DataFrame:
    table = pd.read_csv(next(path.parent.glob(f"{path.name}.csv*")), dtype=str, na_filter=False)
    return table.filter(["dialogue_id", "speaker", "text", "asr_text", "labels"])


def training_table(data: Path) -> pd.DataFrame:
    casino = read(data / "casino/unlabelled")
    casino = casino.assign(text=casino["text"].str.split(r"(?<=[.?!])\s+"), labels="")
    table = pd.concat([read(data / "ami/train"), casino.explode("text")], ignore_index=True)
    return table.assign(asr_text=table["asr_text"].fillna(table["text"]))


class PartlyRecognised(Examples):
    """At each pass, some stretches have a real speech recogniser's words."""

    recognised: np.ndarray

    def varied(self, random: np.random.Generator, run_length: int) -> Dialogues:
        dialogues = super().varied(random, run_length)
        block = (np.arange(len(dialogues)) + random.integers(BLOCK)) // BLOCK
        chosen = (random.random(block[-1] + 1) < RECOGNISED_SHARE)[block]
        return replace(dialogues, text=np.where(chosen, self.recognised, dialogues.text))


def unlikeness(vectors: tf.Tensor, guesses: tf.Tensor) -> tf.Tensor:
    """The negative cosine, but for the blank rows that fill a batch up."""
    blank = tf.reduce_all(vectors == NO_TARGET, axis=1)
    return tf.where(blank, 0.0, keras.losses.cosine_similarity(vectors, guesses))


def train(tagger: Tagger, table: pd.DataFrame, cache: Path) -> None:
    """Fits the tagger's layers under one more head, which is then thrown away."""
    model, config, schema = tagger.model, tagger.manifest.config, tagger.manifest.schema
    encoded = model.get_layer("sentence_encoder").output
    guess = keras.layers.Dense(TEACHER_SIZE)(SelectRows()(encoded, model.input["rows"]))
    student = StretchModel(model.input, model.output | {"teacher": guess})
    heads = tagger.loss | {"teacher": unlikeness}
    weights = dict.fromkeys(heads, 1.0) | {"teacher": TEACHER_WEIGHT}
    student.compile(make_optimizer(student, config, {}), heads, weights)

    corpus = parse(table, config, need_labels=True)
    dialogues = Dialogues.of(corpus, schema)
    examples = PartlyRecognised(student, heads, dialogues, config, schema)
    examples.recognised = table["asr_text"].to_numpy(object)[corpus.row][dialogues.order]
    vectors = sentence_vectors(list(table["text"]), cache)[corpus.row][dialogues.order]
    examples.targets["teacher"] = PCA(TEACHER_SIZE, random_state=0).fit_transform(vectors)
    examples.labelled = np.arange(len(dialogues))
    schedule = Schedule.of(config, len(corpus))
    student.fit(
        examples.shuffled(schedule),
        epochs=schedule.epochs,
        callbacks=[Anneal(config.learning_rate)],
        shuffle=False,
        verbose=2,
    )


def halve(path: Path) -> None:
    """Stores a Keras file's tables as 16-bit floats, which Keras widens as it loads them."""
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    halved = io.BytesIO()
    with h5py.File(io.BytesIO(files["model.weights.h5"])) as old, h5py.File(halved, "w") as new:

        def copy(name: str, item: h5py.Group | h5py.Dataset) -> None:
            if isinstance(item, h5py.Group):
                new.create_group(name).attrs.update(item.attrs)
            else:
                new[name] = item[()].astype(np.float16) if item.size > 30_000 else item[()]

        old.visititems(copy)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (files | {"model.weights.h5": halved.getvalue()}).items():
            archive.writestr(name, content)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "teacher.npy"))
    args = parser.parse_args()

    table, valid = training_table(args.data), read(args.data / "ami/valid")
    tagger = Tagger(CONFIG).build(table, valid)
    train(tagger, table, args.cache)
    folder = tagger.calibrate(valid).save(args.output)
    halve(folder / MODEL_FILE)
    _, _, card = (folder / CARD_FILE).read_text("utf-8").partition("\n")
    (folder / CARD_FILE).write_text(CREDIT.read_text("utf-8") + card, "utf-8")


if __name__ == "__main__":
    main()
