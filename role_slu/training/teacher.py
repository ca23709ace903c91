"""Self-training: a teacher labels the unlabelled rows, and the model learns from those too.

docs/explanation/training.md gives the method. A teacher's labels are only ever the targets of a
dataset. They are never put in a `Corpus`, so nothing can score them or count them as real labels.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import expit, log_softmax, logit, softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from role_slu.config import ENGLISH, MULTILINGUAL, Config
from role_slu.errors import InputError
from role_slu.inference.keras_network import KerasNetwork
from role_slu.inference.running import run
from role_slu.layers.decoder import first_shares
from role_slu.layers.groups import NO_TARGET, logit_count, spans
from role_slu.layers.label_votes import with_votes
from role_slu.model.dialogues import Dialogues
from role_slu.model.network import PATHS, VOTES, label_groups
from role_slu.plumbing.console import note, plural, warn
from role_slu.plumbing.paths import user_path
from role_slu.pretrained.checkpoint import Checkpoint
from role_slu.pretrained.sentences import sentence_vectors
from role_slu.saving.contents import load_model
from role_slu.saving.folder import SETTINGS_FILE, find_export
from role_slu.saving.manifest import Manifest
from role_slu.training.dataset import Taught, targets_of
from role_slu.training.progress import Progress
from role_slu.training.transfer import label_names
from role_slu.training.vocabulary import Words
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.cells import listing
from role_slu.transcripts.names import header_key

ADVICE = "Give --teacher a role-slu model, the name or folder of a BERT model, or `none`."
FEWEST_UNLABELLED, MOST_UNLABELLED = 300, 8000  # rows that a teacher labels
MOST_LABELLED = 16_000  # with more labelled rows than this, a frozen transformer adds nothing
MOST_PROBED = 5000  # labelled rows that the regression is fitted to. Its memory is their square.
MOST_READ = 20_000  # rows of wholly unlabelled dialogues that are read for their words and roles
READING_COST = 15  # embedding a row takes as long as training on this many
NEIGHBOURS = 50  # unlabelled rows that are drawn together, so that they share their history

PREVIOUS, NEXT, SPEAKER = 0.4, 0.3, 0.5  # as features, beside the utterance's own 1
GAMMA, RIDGE = 0.3, 0.1  # of the probe's kernel regression
PROBE, OWN, RARITY = 6.0, 0.75, 0.6  # the weights in the teacher's logits


class Teacher:
    """Blends a regression on a frozen transformer's embeddings with a first model of our own.

    It holds no labels itself. Each call of `label` learns from those that it is shown, so every
    fold can have its own.

    Args:
        gaps: The label cells to fill in, as booleans `[utterances, groups]`.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        dialogues: Dialogues,
        gaps: np.ndarray,
        config: Config,
        schema: Schema,
        progress: Progress,
    ) -> None:
        self.config, self.schema = config, schema
        self.rows = np.flatnonzero(gaps.any(axis=1))
        self.gaps = gaps[self.rows]
        labelled = np.flatnonzero(dialogues.known.any(axis=1))
        self.labelled = _sampled(labelled, MOST_PROBED, config.seed)
        features = _features(checkpoint, dialogues, np.append(self.labelled, self.rows), progress)
        likeness = rbf_kernel(features, features[: len(self.labelled)], gamma=GAMMA)
        self.among_labelled, self.to_labelled = np.split(likeness, [len(self.labelled)])

    def label(self, network: KerasNetwork, dialogues: Dialogues) -> Taught:
        """Returns targets from the labels in `dialogues`, and from a `network` trained on them."""
        outputs = run(network.tag_rows, dialogues, self.config.reach, (*PATHS, VOTES), self.rows)
        paths = np.stack([outputs[name] for name in PATHS if name in outputs], axis=-1)
        own = paths @ first_shares(paths.shape[-1])
        labelled = targets_of(dialogues, self.schema)[0][self.labelled]
        targets = np.full(own.shape, NO_TARGET, np.float32)
        layout = spans(label_groups(self.schema, self.config.softmax))
        for span, wanted in zip(layout, self.gaps.T, strict=True):
            if span.gate is not None:
                gate = slice(span.gate, span.gate + 1)
                applies = self._chances(labelled[:, gate], own[:, gate], exclusive=False)
                targets[wanted, gate] = applies[wanted]
                wanted = wanted & (applies[:, 0] > 0.5)
            votes = outputs[VOTES][..., span.labels] if VOTES in outputs else None
            part, exclusive = span.labels, span.kind == "one"
            chances = self._chances(labelled[:, part], own[:, part], exclusive, votes)
            targets[wanted, span.labels] = chances[wanted]
        return Taught(self.rows, targets)

    def _chances(
        self,
        labelled: np.ndarray,
        own: np.ndarray,
        exclusive: bool,
        votes: np.ndarray | None = None,
    ) -> np.ndarray:
        """Returns each label's probability on the unlabelled rows.

        Args:
            labelled: The targets of the labelled rows.
            own: The first model's logits for the unlabelled rows.
            exclusive: Whether a row has exactly one of these labels.
            votes: What feature columns of labels say about the unlabelled rows.
        """
        known = labelled[:, 0] != NO_TARGET
        if not known.any():
            return np.full(own.shape, NO_TARGET)
        truth = labelled[known].astype(np.float32)
        usual = (truth.sum(axis=0) + 0.5) / (len(truth) + 1)
        probe = KernelRidge(RIDGE, kernel="precomputed")
        probe.fit(self.among_labelled[np.ix_(known, known)], truth - usual)
        guess = usual + probe.predict(self.to_labelled[:, known])
        if exclusive:
            logits = PROBE * guess + OWN * log_softmax(own, 1) - RARITY * np.log(usual)
        else:
            logits = PROBE * (2 * guess - 1) + OWN * own - RARITY * logit(usual)
        if votes is not None:
            logits = with_votes(logits.astype(np.float32), votes, exclusive).numpy()
        return softmax(logits, 1) if exclusive else expit(logits)


def training_rows(
    corpus: Corpus, config: Config, schema: Schema, progress: Progress
) -> tuple[Dialogues, Teacher | Taught | None]:
    """Returns the utterances that training reads, and the teacher of the unlabelled ones, if any.

    A trained role-slu model teaches the same whatever the student has learned, so its targets are
    returned in place of a teacher.
    """
    dialogues = Dialogues.of(corpus, schema)
    labelled = np.asarray(dialogues.known.any(axis=1))
    if count := rows_to_teach(corpus, config, schema):
        gaps = _gaps(corpus, schema)
        drawn = _sampled(np.flatnonzero(gaps.any(axis=1)), MOST_UNLABELLED, config.seed)
        gaps[~np.isin(np.arange(len(gaps)), drawn)] = False
        # The teacher also reads the utterance after each one.
        wanted = labelled | gaps[dialogues.order].any(axis=1)
        wanted |= np.roll(wanted, 1) & (dialogues.turn > 0)
        read = dialogues.around(wanted, config.reach + 2)
        source = config.teacher
        if source == "auto":
            source = ENGLISH if Words.of(corpus).are_english() else MULTILINGUAL
        progress.say(f"Self-training on {count:,} unlabelled rows, with {source} as the teacher.")
        progress.begin("The teacher is reading the rows")
        if trained := TrainedTeacher.of(config):
            return read, trained.label(corpus, read, gaps[read.order], schema)
        try:
            checkpoint = Checkpoint(source, ADVICE)
            return read, Teacher(checkpoint, read, gaps[read.order], config, schema, progress)
        except InputError as error:
            if config.teacher != "auto":
                raise
            note(f"Training on the labelled rows alone, since there is no teacher. {error}")
    return dialogues.around(labelled, config.reach + 1), None


def rows_to_teach(corpus: Corpus, config: Config, schema: Schema) -> int:
    """Returns how many rows the teacher labels. It is 0 if they are too few to be worth it."""
    if not (wanted := _wanted_rows(corpus, config)):
        return 0
    unlabelled = int(_gaps(corpus, schema).any(axis=1).sum())
    return min(unlabelled, MOST_UNLABELLED) if unlabelled >= wanted else 0


def with_fewer_unlabelled(corpus: Corpus, seed: int) -> Corpus:
    """Keeps a random `MOST_READ` rows of the dialogues that have no label at all."""
    unlabelled = np.flatnonzero(~corpus.in_dialogue_with(corpus.labelled))
    surplus = unlabelled[_shuffled(corpus.dialogue[unlabelled], seed)[MOST_READ:]]
    return corpus.take(np.delete(np.arange(len(corpus)), surplus)) if len(surplus) else corpus


def _wanted_rows(corpus: Corpus, config: Config) -> int:
    """Returns how many unlabelled rows make a teacher worthwhile, or 0 if no number would."""
    labelled = int(corpus.labelled.sum())
    if TrainedTeacher.of(config):
        return 1
    if config.teacher == "none" or labelled > MOST_LABELLED:
        return 0
    return max(FEWEST_UNLABELLED, labelled // 2)


def advice(corpus: Corpus, config: Config, schema: Schema) -> str | None:
    """Returns advice to add unlabelled rows, where a teacher would help but has too few."""
    wanted = _wanted_rows(corpus, config)
    if not wanted or rows_to_teach(corpus, config, schema):
        return None
    return (
        "Unlabelled dialogues of the same kind would improve this model. Add them as more files "
        f"without a label column: at least {plural(wanted, 'row')}, and ideally several thousand."
    )


def _gaps(corpus: Corpus, schema: Schema) -> np.ndarray:
    """Marks the label cells, `[utterances, groups]`, that could have a label and are blank."""
    return corpus.has_text[:, None] & schema.uses(corpus) & ~schema.encode(corpus)[1]


def _sampled(rows: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Draws at most so many of the rows, in runs of neighbours, and keeps their order."""
    order = _shuffled(np.arange(len(rows)) // NEIGHBOURS, seed)
    return np.sort(rows[order[:most]])


def _shuffled(groups: np.ndarray, seed: int) -> np.ndarray:
    """Returns an order that shuffles the numbered groups, and keeps the order within each."""
    rank = np.random.default_rng(seed).permutation(groups.max(initial=0) + 1)
    return np.argsort(rank[groups], kind="stable")


def _features(
    checkpoint: Checkpoint, dialogues: Dialogues, rows: np.ndarray, progress: Progress
) -> np.ndarray:
    """Joins each row's embedding and speaker to those of the utterances before and after it."""
    follows = np.append(dialogues.turn > 0, False)
    neighbours = [rows, rows - follows[rows], rows + follows[rows + 1]]
    read, places = np.unique(neighbours, return_inverse=True)
    each = READING_COST * len(rows) / len(read)
    vectors = sentence_vectors(
        checkpoint, dialogues.text[read], lambda n: progress.advance(each * n)
    )
    vectors = scale(vectors.astype(np.float64)).astype(np.float32) / vectors.shape[1] ** 0.5
    speakers = dialogues.role[read, None] == np.unique(dialogues.role)
    weights, present = (1.0, PREVIOUS, NEXT), (rows >= 0, follows[rows], follows[rows + 1])
    parts = [
        np.hstack([weight * vectors[at], SPEAKER * speakers[at]], dtype=np.float32) * has[:, None]
        for weight, at, has in zip(weights, places.reshape(3, -1), present, strict=True)
    ]
    return np.hstack(parts)


TEACHER_SAW_THEM = (
    "The teacher was trained on the rows that would score this model, so the scores would be too "
    "high. Keep some labelled dialogues out of the teacher's training, and give them with --valid."
)


def learned_by_teacher(config: Config) -> tuple[str, ...]:
    """Returns a trained teacher's record of its dialogues, which must not score its student."""
    return teacher.manifest.trained_on if (teacher := TrainedTeacher.of(config)) else ()


@dataclass(frozen=True)
class TrainedTeacher:
    """A trained role-slu model as the teacher, so that a slow, accurate one teaches a quick one."""

    folder: Path
    manifest: Manifest

    @classmethod
    def of(cls, config: Config) -> "TrainedTeacher | None":
        """Returns the model that the setting `teacher` names, or None if it is no model folder."""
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
        """Returns this model's probabilities, as targets for a student with this schema.

        Args:
            dialogues: The part of the corpus that the student reads.
            gaps: The label cells of those to fill in, as booleans `[utterances, groups]`.

        Raises:
            InputError: If it knows under half of the student's labels, or not all of its roles.
        """
        rows, groups = np.flatnonzero(gaps.any(axis=1)), label_groups(schema)
        scores = self._scores(corpus, dialogues.order[rows], schema)
        targets = np.full((len(rows), logit_count(groups)), NO_TARGET, np.float32)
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
        """Runs the model without showing it any label. Labels and features are matched by name."""
        config, schema = self.manifest.config, self.manifest.schema
        place = {name: number for number, name in enumerate(label_names(schema))}
        columns = np.array([place.get(name, -1) for name in label_names(student)])
        if unknown := np.array(student.labels)[columns < 0].tolist():
            lacks = f"The teacher {self.folder} doesn't know the labels {listing(unknown)}"
            if 2 * len(unknown) > len(columns):
                raise InputError(f"{lacks}. Give a model that was trained on the same scheme.")
            warn(f"{lacks}, so it gives them to no unlabelled row.")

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
