"""Writes both pages for tables that are hard to show, from a model that needs no training.

A tour has long and Chinese names, many labels and many groups. A meeting has Arabic names, labels
with parents, eight groups and four speakers at a time.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from role_slu import Config
from role_slu.analysis.counts.analysis import Analysis
from role_slu.analysis.counts.tally import tally
from role_slu.inference.tables import predict_stream
from role_slu.sample import sample_transcripts
from role_slu.saving.manifest import Manifest
from role_slu.scoring import (
    AboutModel,
    Answers,
    Baselines,
    Decisions,
    Predictions,
    commonest_labels,
    evaluate,
    remember,
)
from role_slu.transcripts import Corpus, Schema, parse

ROLES = ["The registered museum guide who leads the tour", "参加导览的外国游客和他们的家属"]
WAVES = ["北京对照组", *(f"Intervention group of the second study wave {x}" for x in "ABCDEFGHIJ")]
KINDS = [
    "a_very_long_name_without_any_space_at_all",
    "带有补充说明的开放式提问和反馈",
    "overgeneralisationlessness",
]
PEOPLE = ["أحمد", "ليلى", "Maria", "يوسف", "نور", "דוד", "Chen"]
CITIES = ["القاهرة", "بيروت", "تونس", "Leeds", "الرباط", "عمان", "دبي", "مسقط"]
ACTS = {
    "سؤال": ["سؤال مفتوح", "سؤال مغلق", "طلب توضيح لما قيل في الاجتماع السابق"],
    "جواب": ["موافقة", "رفض", "معلومة", "رأي"],
    "اقتراح": ["اقتراح حل", "عرض", "plan"],
    "": ["تحية", "شكر", "اعتذار", "وداع"],
}
RANDOM = np.random.default_rng(0)


def tour() -> pd.DataFrame:
    frame = sample_transcripts(66, 1)
    kind = (frame["text"].str.len() % len(KINDS)).map(dict(enumerate(KINDS)))
    start = np.arange(len(frame)) * 97.5
    return frame.assign(
        dialogue_id="recordings of the second wave, 第二批录音, number " + frame["dialogue_id"],
        speaker=np.array(ROLES)[frame["speaker"].factorize(sort=True)[0]],
        labels=kind + " " + frame["labels"].str.split(";").str[0],
        length=np.where(frame["text"].str.len() < 12, "other", "long"),
        group=np.array(WAVES)[frame["dialogue_id"].factorize()[0] % len(WAVES)],
        start=start,
        end=start + 60,
    )


def meetings(count: int = 48, rows: int = 150) -> pd.DataFrame:
    labels = [label for own in ACTS.values() for label in own]
    shares = softmax(-np.arange(len(labels)) / 4)
    tables = []
    for number in range(count):
        start = np.cumsum(RANDOM.uniform(2, 9, rows)).round(1)
        table = {
            "dialogue_id": f"اجتماع {number + 1}",
            "speaker": RANDOM.choice(RANDOM.permutation(PEOPLE)[:4], rows, p=[0.4, 0.3, 0.2, 0.1]),
            "text": [f"ما رأيكم في {' '.join(RANDOM.choice(CITIES, 4))}؟" for _ in range(rows)],
            "labels": RANDOM.choice(labels, rows, p=shares),
            "group": CITIES[number % len(CITIES)],
        }
        tables.append(pd.DataFrame(table).assign(start=start, end=start + 4))
    return pd.concat(tables, ignore_index=True)


def with_cues(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Adds words that give a label away: mostly the right one, and sometimes several times over."""
    text = frame["text"]
    for group, span in zip(schema.groups, schema.slices, strict=True):
        true = frame[group.name].map(group.labels.index)
        given = true.where(RANDOM.random(len(frame)) < 0.8, RANDOM.permutation(true))
        times = RANDOM.choice([1, 3], len(frame), p=[0.995, 0.005])
        text = text + (" cue" + (span.start + given).astype(str)).str.repeat(times)
    return frame.assign(text=text)


def predict(corpus: Corpus, schema: Schema) -> Predictions:
    said = [text.split() for text in corpus.text]
    cues = np.array([[words.count(f"cue{n}") for n in range(schema.n_labels)] for words in said])
    scores = [softmax(5.0 * cues[:, span], axis=1) for span in schema.slices]
    chosen = [np.eye(own.shape[1], dtype=bool)[own.argmax(axis=1)] for own in scores]
    confidence = np.column_stack([own.max(axis=1) for own in scores])
    decisions = Decisions(np.hstack(scores), np.hstack(chosen), confidence)
    return Predictions(decisions, decisions, np.zeros((len(corpus), 0)))


def write(name: str, frame: pd.DataFrame, config: Config, ratios: list[str]) -> None:
    schema = Schema.learn(parse(frame, config, need_labels=True), config)
    frame, model = with_cues(frame, schema), partial(predict, schema=schema)
    corpus = parse(frame, config, need_labels=True)
    baselines = Baselines(schema, commonest_labels(corpus, schema)).predict(corpus)
    about = AboutModel(
        trained_on=remember(corpus.take(np.flatnonzero(corpus.dialogue < 25))),
        decay=dict.fromkeys(schema.roles, (1, 0.6, 0.4)),
        predict=model,
        window=4,
        codebook=config.codebook,
    )
    evaluation = evaluate(corpus, schema, Answers(model(corpus), baselines), about)
    evaluation.report(Path(sys.argv[1], f"{name}-evaluate.html"))

    frame.loc[RANDOM.random(len(frame)) < 0.6, list(config.labels)] = ""
    manifest = Manifest(config, schema, {})
    counted = tally(predict_stream([frame], model, {}, manifest, read_labels=True), (), "group")
    analysis = Analysis(counted, manifest, ratios, coded_at_random=True)
    analysis.report(Path(sys.argv[1], f"{name}-analyse.html"))


codes = [(label, f"تعريف {label}.", parent) for parent, own in ACTS.items() for label in own]
codebook = pd.DataFrame(codes, columns=["label", "definition", "parent"])
write("tour", tour(), Config(labels=["labels", "length"]), ["other/long"])
write("meeting", meetings(), Config(speakers="people", codebook=codebook), ["سؤال/(سؤال+جواب)"])
