"""A trained role-slu model as the teacher, so that a slow and accurate one teaches a quick one."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.inference.keras_network import KerasNetwork
from role_slu.inference.running import run
from role_slu.layers.groups import UNKNOWN, logit_count, spans
from role_slu.model.dialogues import Dialogues
from role_slu.model.network import label_groups
from role_slu.plumbing.console import warn
from role_slu.plumbing.paths import user_path
from role_slu.saving.contents import load_model
from role_slu.saving.folder import SETTINGS_FILE, find_export
from role_slu.saving.manifest import Manifest
from role_slu.training.columns import label_names
from role_slu.training.dataset import Taught
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.cells import listing
from role_slu.transcripts.names import header_key

TEACHER_SAW_THEM = (
    "The teacher was trained on the rows that would score this model, so the scores would be too "
    "high. Keep some coded dialogues out of the teacher's training, and give them with --valid."
)


def learned_by_teacher(config: Config) -> tuple[str, ...]:
    """A trained teacher's record of its training dialogues, which can't score its student."""
    return teacher.manifest.trained_on if (teacher := TrainedTeacher.of(config)) else ()


@dataclass(frozen=True)
class TrainedTeacher:
    folder: Path
    manifest: Manifest

    @classmethod
    def of(cls, config: Config) -> "TrainedTeacher | None":
        """None unless the setting `teacher` names a model folder."""
        folder = user_path(config.teacher)
        if config.teacher in ("auto", "none"):
            return None
        if find_export(folder):
            raise InputError(
                f"{folder} is an export. Give --teacher the folder that `train` wrote."
            )
        return cls(folder, Manifest.read(folder)) if (folder / SETTINGS_FILE).exists() else None

    def label(
        self, corpus: Corpus, dialogues: Dialogues, gaps: np.ndarray, schema: Schema
    ) -> Taught:
        """Its probabilities, as targets for a student with this schema.

        Args:
            dialogues: The part of the corpus that the student reads.
            gaps: The cells of those to fill in, bool `[utterances, groups]`.

        Raises:
            InputError: If it knows under half of the student's labels, or not all of its roles.
        """
        rows, groups = np.flatnonzero(gaps.any(axis=1)), label_groups(schema)
        scores = self._scores(corpus, dialogues.order[rows], schema)
        targets = np.full((len(rows), logit_count(groups)), UNKNOWN, np.float32)
        for span, wanted in zip(spans(groups), gaps[rows].T, strict=True):
            own = scores[:, span.labels]
            total = own.sum(axis=1, keepdims=True)
            if span.gate is not None:
                targets[wanted, span.gate] = total[wanted, 0].clip(max=1)
            if span.kind == "one":
                own = own / total.clip(min=1e-6)
            applies = wanted & (total[:, 0] > (0 if span.gate is None else 0.5))
            targets[applies, span.labels] = own[applies]
        return Taught(rows, targets)

    def _scores(self, corpus: Corpus, utterances: np.ndarray, student: Schema) -> np.ndarray:
        """Labels and features are matched by name. It is shown no coder's label."""
        config, schema = self.manifest.config, self.manifest.schema
        place = {name: number for number, name in enumerate(label_names(schema))}
        columns = np.array([place.get(name, -1) for name in label_names(student)])
        if unknown := np.array(student.labels)[columns < 0].tolist():
            lacks = f"The teacher {self.folder} doesn't know the labels {listing(unknown)}"
            if 2 * len(unknown) > len(columns):
                raise InputError(f"{lacks}. Give a model that was trained on the same scheme.")
            warn(f"{lacks}, so it gives them to no uncoded row.")

        cells = {
            header_key(x.name): y for x, y in zip(student.features, corpus.features.T, strict=True)
        }
        features = np.full((len(corpus), len(schema.features)), "", object)
        for number, feature in enumerate(schema.features):
            features[:, number] = cells.get(header_key(feature.name), "")
        blank = {group.name: np.full(len(corpus), None) for group in schema.groups}
        dialogues = Dialogues.of(replace(corpus, labels=blank, features=features), schema)
        network = KerasNetwork(load_model(self.folder, self.manifest), config, schema, fixed=True)
        rows = np.argsort(dialogues.order)[utterances]
        scores = run(network.tag_rows, dialogues, config.reach, ["scores"], rows)["scores"]
        return np.where(columns >= 0, scores[:, columns], 0)
