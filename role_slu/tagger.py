"""The one public object. Training, exporting and analysis are imported when they are used."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.inference.conversation import Conversation
from role_slu.inference.keras_network import KerasNetwork
from role_slu.inference.running import Network, predict_corpus
from role_slu.inference.tables import (
    Predict,
    Tagged,
    adjusted_config,
    config_for,
    parse_for_predicting,
    tag_stream,
    tagged_tables,
)
from role_slu.layers import OwnDecay, OwnEncoder, OwnHistory
from role_slu.layout import Options
from role_slu.model.network import NAME
from role_slu.plumbing.console import warn
from role_slu.plumbing.paths import user_path
from role_slu.saving.contents import Contents, load_extras, load_folder, save_folder
from role_slu.saving.folder import locate_model
from role_slu.saving.manifest import Manifest
from role_slu.scoring import (
    AboutModel,
    Answers,
    Evaluation,
    Explanation,
    LearningCurve,
    Predictions,
    evaluate,
    explain,
    remember,
)
from role_slu.scoring.baselines import describe
from role_slu.scoring.explanation import utterance_at
from role_slu.serving.exported import Exported
from role_slu.transcripts import Chunk, Corpus, Schema, count_cut, parse
from role_slu.transcripts.features import new_categories, new_categories_note
from role_slu.transcripts.origin import files_of, options_of
from role_slu.transcripts.parsing.columns import has_column
from role_slu.transcripts.to_corpus import Parsed
from role_slu.transcripts.words import cut_note
from role_slu.turns.role_guessing import with_roles
from role_slu.turns.unit_rows import in_units, noting_long_rows

if TYPE_CHECKING:
    from role_slu.analysis.counts.analysis import Analysis
    from role_slu.analysis.review.workbook import Review
    from role_slu.training.experiments import CrossValidation
    from role_slu.training.job import Job
    from role_slu.training.transfer import Source


class Tagger:
    """Labels each utterance of a conversation, and predicts the next action.

    >>> tagger = Tagger(Config()).fit(read_transcripts("train.csv"))
    >>> tagger.predict(frame)

    Args:
        config: The settings. By default, `Config()`.
        layers: Your own layers in place of ours, as `{"history": lambda: Bidirectional(GRU(48))}`.
            Each value is a function that makes a layer, and is called once for each place.
            `sentence_encoder` gets padded word vectors `[utterances, words, size]` and a mask, and
            `history` gets a role's window `[rows, slots, size]` and a mask. Both give one vector
            for each sequence. `time_decay` is called as `TimeDecayAttention` is.

    Raises:
        InputError: If `layers` has another key, or a value that is not a function.
    """

    def __init__(
        self,
        config: Config | None = None,
        layers: Mapping[str, Callable[[], keras.Layer]] | None = None,
    ) -> None:
        if not isinstance(config, Config | None):
            raise InputError(f"Expected a Config, not {config!r}. Open a model with Tagger.load.")
        self._config = config or Config()  # for training
        self._layers = _checked_layers({} if layers is None else layers)
        self._table_options: Options = {}  # for the tables that the model is applied to
        self._parts: tuple[Network, Contents] | None = None
        self._name = ""  # of the folder that it was loaded from or saved in

    # Training

    def fit(
        self,
        frame: pd.DataFrame,
        valid: pd.DataFrame | None = None,
        *,
        init_from: "Tagger | str | Path | None" = None,
        callbacks: Sequence[keras.callbacks.Callback] = (),
        backup: str | Path | None = None,
        resume: bool = False,
        strategy: tf.distribute.Strategy | None = None,
        quiet: bool = False,
    ) -> "Tagger":
        """Trains a new model: `build`, `model.fit` on `dataset` with the best epoch kept, and
        `calibrate`. Without `valid`, dialogues are held out or, if they are few, cross-validated.

        Args:
            init_from: A model whose settings and weights are kept wherever they still apply.
            callbacks: For `model.fit`. Their logs include `val_loss`, `val_f1` and `val_next_f1`.
            backup: A file that is written as epochs end. It is left for you to remove.
            resume: Whether to go on from `backup`.
            strategy: By default, `MirroredStrategy` if there are several GPUs.
            quiet: Whether to hide the progress.
        """
        if resume and backup is None:
            raise InputError("There is nothing to resume from. Give `backup` too.")
        earlier = _opened(init_from)
        return self.fit_corpus(
            *self._checked(frame, valid, earlier),
            init_from=earlier,
            strategy=strategy,
            callbacks=callbacks,
            backup=user_path(backup) if backup else None,
            resume=resume,
            quiet=quiet,
        )

    def fit_corpus(
        self,
        config: Config,
        corpus: Corpus,
        valid: Corpus | None,
        schema: Schema,
        *,
        init_from: "Tagger | None" = None,
        replaces: "Tagger | None" = None,
        **options: Any,
    ) -> "Tagger":
        """`fit`, for tables that are parsed and checked already.

        The new model is compared with `init_from`, and with a model that it `replaces`.
        """
        options["replaces"] = replaces._loaded() if replaces else None
        return self._adopt(*self._job(config, corpus, valid, schema, init_from).fit(**options))

    def build(
        self,
        frame: pd.DataFrame,
        valid: pd.DataFrame | None = None,
        *,
        init_from: "Tagger | str | Path | None" = None,
    ) -> "Tagger":
        """Checks the tables, and makes the vocabulary, the labels and a compiled `model`.

        It replaces any model that was assigned, while `fit` keeps that one's graph.
        """
        earlier = _opened(init_from)
        job = self._job(*self._checked(frame, valid, earlier), earlier, keep_assigned=False)
        return self._adopt(*job.build())

    def dataset(
        self, frame: pd.DataFrame, training: bool = False, teach: bool = False
    ) -> tf.data.Dataset:
        """Batches for `model`, with a row for each of the table's. With `training`, they are runs
        of labelled rows instead, which are shuffled and varied afresh at each pass.

        `teach` adds the uncoded rows to those, labelled by the teacher and by `model` as it is now.
        """
        from role_slu.training.job import table_dataset

        if teach and not training:
            raise InputError("A teacher's labels are only for training. Give training=True too.")
        corpus = parse(frame, self._config_for(frame), need_labels=training)
        if training:  # so that these rows are never taken for new ones
            trained_on = tuple(dict.fromkeys([*self.manifest.trained_on, *remember(corpus)]))
            manifest = replace(self.manifest, trained_on=trained_on)
            self._parts = self._network, replace(self._contents, manifest=manifest)
        return table_dataset(self._loaded(), corpus, training, teach)

    @property
    def loss(self) -> dict[str, Any]:
        """The `loss` for `model.compile`: one for each output that is trained."""
        from role_slu.training.loss import losses

        return losses(self.model, self.manifest.config, self.manifest.schema)

    def calibrate(self, valid: pd.DataFrame) -> "Tagger":
        """Fits the thresholds and the confidence, on labelled rows that were not trained on."""
        from role_slu.training.job import calibrate

        corpus = parse(valid, self._config_for(valid), need_labels=True)
        self._parts = calibrate(self._loaded(), corpus)
        return self

    def cross_validate(
        self,
        frame: pd.DataFrame,
        folds: int = 5,
        valid: pd.DataFrame | None = None,
        quiet: bool = False,
    ) -> "CrossValidation":
        """Scores each dialogue with a model that wasn't trained on it. This tagger is unchanged."""
        return self._job(*self._checked(frame, valid, None)).cross_validate(frame, folds, quiet)

    def learning_curve(
        self,
        frame: pd.DataFrame,
        valid: pd.DataFrame | None = None,
        *,
        init_from: "Tagger | str | Path | None" = None,
        quiet: bool = False,
    ) -> LearningCurve:
        """Scores models that are trained on growing shares of `frame`, on `valid` or on dialogues
        that are held out in turn. This tagger is unchanged."""
        earlier = _opened(init_from)
        return self._job(*self._checked(frame, valid, earlier), earlier).learning_curve(quiet)

    def _checked(
        self, frame: pd.DataFrame, valid: pd.DataFrame | None, earlier: "Tagger | None"
    ) -> tuple[Config, Corpus, Corpus | None, Schema]:
        from role_slu.transcripts.preparing import checked

        has = partial(has_column, frame) if isinstance(frame, pd.DataFrame) else bool
        inherited = earlier.manifest.config if earlier else None
        config = self._config.for_training(options_of(frame), inherited, has)
        return config, *checked(frame, valid, config)

    def _job(
        self,
        config: Config,
        corpus: Corpus,
        valid: Corpus | None,
        schema: Schema,
        earlier: "Tagger | None" = None,
        keep_assigned: bool = True,
    ) -> "Job":
        from role_slu.training.design import Design
        from role_slu.training.features import with_usable_features
        from role_slu.training.job import Job
        from role_slu.training.label_rules import with_codebook_roles, with_earlier_names

        if earlier and config.keep_labels:
            schema = with_earlier_names(schema, earlier.manifest.schema, corpus, config)
        schema = with_usable_features(
            schema, corpus, config, earlier.manifest.schema if earlier else None
        )
        schema = with_codebook_roles(schema, corpus, config)
        held = self._source()
        if held and held.model.name != NAME and not keep_assigned:
            held = None
        design = Design.of(self._layers, held, earlier._source() if earlier else None)
        return Job(config, corpus, valid, schema, earlier._loaded() if earlier else None, design)

    def _source(self) -> "Source | None":
        from role_slu.training.transfer import Source

        if self._parts and isinstance(self._network, KerasNetwork):
            return Source.of(self._network.model, self.manifest)
        return None

    def _adopt(self, network: Network, contents: Contents) -> "Tagger":
        self._parts, self._name = (network, contents), ""
        self._table_options = {"keep_order": True} if self._config.keep_order else {}
        return self

    # What it holds

    def _loaded(self) -> tuple[Network, Contents]:
        if self._parts is None:
            raise InputError("There is no model yet. Call `fit` or `build`, or use `Tagger.load`.")
        return self._parts

    @property
    def _network(self) -> Network:
        return self._loaded()[0]

    @property
    def _contents(self) -> Contents:
        return self._loaded()[1]

    @property
    def config(self) -> Config:
        """The settings: once there is a model, its own, under the options given to `load`."""
        if self._parts is None:
            return self._config
        return adjusted_config(self.manifest, self._table_options).remembered()

    @property
    def model(self) -> keras.Model:
        """The Keras functional model that is trained, from raw text to chosen labels.

        Assign a functional model with the same inputs and outputs to use it instead, such as one
        from `keras.models.clone_model`. It keeps its weights until `fit`, which trains a new model
        with that graph. One that can't be trained, saved or exported raises `InputError`.
        """
        model = self._network.in_keras().model
        if not model.compiled:  # only now, since a model that is loaded to predict needs no loss
            from role_slu.training.start import compile_model

            compile_model(model, self.manifest.config, self.manifest.schema)
        return model

    @model.setter
    def model(self, model: keras.Model) -> None:
        from role_slu.training.own_models import with_model

        self._parts = with_model(model, self._network.in_keras().model, self._contents)

    @property
    def serving_model(self) -> keras.Model:
        """It calls `model`, with the inputs and outputs of the export's `serving_default`."""
        return self._network.in_keras().serving_model

    @property
    def manifest(self) -> Manifest:
        """The settings, roles and labels that the model was trained with."""
        return self._contents.manifest

    @property
    def history(self) -> dict[str, list[float]]:
        """Each epoch's losses and validation scores."""
        return self.manifest.training["history"]

    @property
    def validation(self) -> dict[str, Any] | None:
        """The scores on the rows that the model was calibrated on, as `Evaluation.to_dict`."""
        return self.manifest.training["validation"]

    @property
    def decay(self) -> dict[str, list[float]]:
        """Each role's weight at distances 1 to `window`."""
        return self.manifest.decay

    # Tagging

    def predict(
        self,
        frame: pd.DataFrame,
        *,
        scores: bool = False,
        review_below: float | None = None,
        split: bool = False,
        guess_roles: bool = False,
        trust_roles: bool = False,
    ) -> pd.DataFrame:
        """The same table, plus `predicted_X`, `confidence_X` and `forecast_X` for each group X.

        `scores` adds each label's probability. `review_below` adds `needs_review`, which is true
        where any confidence is lower. Where the codebook has parents, `predicted_X_parent` is
        added too.

        `split` gives a row for each unit of a row, and adds `source_row` and `role_slu_piece`.
        `guess_roles` adds `predicted_role` and `role_confidence`. `trust_roles` goes on where names
        look swapped.
        """
        turns = {"split": split, "guess_roles": guess_roles, "trust_roles": trust_roles}
        (tagged,) = self.predict_chunks([frame], scores=scores, review_below=review_below, **turns)
        return tagged

    def predict_chunks(
        self,
        chunks: Iterable[Chunk | pd.DataFrame],
        *,
        scores: bool = False,
        review_below: float | None = None,
        **turn_options: bool,
    ) -> Iterator[pd.DataFrame]:
        """`predict` for a table that comes in consecutive pieces, such as from `read_chunks`."""
        stream = self._stream(chunks, self.predict_corpus, **turn_options)
        return tagged_tables(stream, scores, review_below)

    def _stream(
        self,
        chunks: Iterable[Chunk | pd.DataFrame],
        predict: Predict,
        read_labels: bool = False,
        split: bool = False,
        **role_options: bool,
    ) -> Iterator[Tagged]:
        manifest = self.manifest

        def prepare(parsed: Iterator[Parsed]) -> Iterator[Parsed]:
            parsed = self._with_roles(parsed, **role_options)
            if split:
                return in_units(parsed, self._contents.splitter.cut, keep_coded=read_labels)
            return noting_long_rows(parsed, manifest.training)

        return tag_stream(chunks, predict, self._table_options, manifest, read_labels, prepare)

    def _with_roles(self, chunks: Iterable[Parsed], **options: bool) -> Iterator[Parsed]:
        roles, manifest = self._contents.roles, self.manifest
        return with_roles(chunks, roles, manifest.schema, manifest.config, **options)

    def units(self, turns: Sequence[str]) -> list[list[str]]:
        """Each turn's text, cut into units like those that the model was trained on."""
        return self._contents.splitter.cut(turns)

    def predict_corpus(self, corpus: Corpus) -> Predictions:
        """Both tasks' scores and choices as arrays, for a table that is parsed already."""
        return predict_corpus(self._network, corpus, self.manifest)

    def attention(self, frame: pd.DataFrame) -> pd.DataFrame:
        """For each row, the weight on the utterance 1, 2, ... `window` before it.

        By default these are decay weights, which don't depend on what was said. See `explain`.
        """
        corpus = parse_for_predicting(frame, self._config_for(frame))
        weights = corpus.per_row(self.predict_corpus(corpus).attention, 0)
        return pd.DataFrame(weights, frame.index, range(1, weights.shape[1] + 1))

    def explain(self, frame: pd.DataFrame, row: Hashable) -> Explanation:
        """How much each word, and each earlier utterance, changes the probability of the labels of
        `frame.loc[row]` when it is left out."""
        corpus, manifest = parse_for_predicting(frame, self._config_for(frame)), self.manifest
        utterances = [utterance_at(frame, corpus, row)]
        window = manifest.config.reach
        return explain(self.predict_corpus, corpus, manifest.schema, window, utterances)[0]

    def evaluate(
        self,
        frame: pd.DataFrame,
        *,
        guess_roles: bool = False,
        trust_roles: bool = False,
        without_punctuation: bool = False,
    ) -> Evaluation:
        """Both tasks' scores, overall and for each role, beside the baselines'.

        A model that reads features is scored without them too, and beside any column of labels.
        `without_punctuation` adds the scores on the same text in lower case and unpunctuated.
        """
        from role_slu.training.variation import bare

        config, manifest = self._config_for(frame), self.manifest
        corpus = parse(frame, config, need_labels=True)
        whole = Parsed(frame, corpus, np.zeros(len(corpus), bool), config)
        corpus = next(
            self._with_roles([whole], guess_roles=guess_roles, trust_roles=trust_roles)
        ).corpus
        if cut := count_cut(corpus):
            warn(cut_note(cut))
        baselines = self._contents.baselines
        if new_values := new_categories(corpus, manifest.schema.features, manifest.schema.labels):
            warn(new_categories_note(new_values))
        variants = {}
        if without_punctuation:
            variants["bare"] = replace(corpus, text=bare(corpus.text))
        if (corpus.features != "").any():
            variants["without_features"] = replace(
                corpus, features=np.full_like(corpus.features, "")
            )
        answers = Answers(
            self.predict_corpus(corpus),
            baselines.predict(corpus),
            describe(baselines.linear),
            {name: self.predict_corpus(variant) for name, variant in variants.items()},
        )
        about = AboutModel(
            uses_labels=manifest.config.reads_labels,
            trained_on=manifest.trained_on,
            decay=manifest.decay,
            predict=partial(predict_corpus, self._network, manifest=manifest),
            window=manifest.config.reach,
            name=self._name,
            codebook=manifest.config.codebook,
        )
        return replace(evaluate(corpus, manifest.schema, answers, about), files=files_of(frame))

    def analyse(
        self,
        table: pd.DataFrame | Iterator[Chunk],
        *,
        by: str | None = None,
        ratio: str | Sequence[str] = (),
        coded_at_random: bool = False,
        **turn_options: bool,
    ) -> "Analysis":
        """Counts of each label, with intervals wherever a random sample of coded rows backs them.

        Args:
            table: A DataFrame, or `read_chunks`, with any workbooks of `review(random=True)`.
            by: A column whose values group the dialogues.
            ratio: Ratios of counts, such as "reflection/question" or "(a+b)/(a+b+c)".
            coded_at_random: Whether the table's own coded rows or dialogues were drawn at random.
            turn_options: `predict`'s `split`, `guess_roles` and `trust_roles`.
        """
        from role_slu.analysis.counts.analysis import Analysis
        from role_slu.analysis.counts.tally import tally

        counted = tally(self._blind_stream(table, **turn_options), self.manifest.trained_on, by)
        return Analysis(counted, self.manifest, ratio, coded_at_random)

    def review(
        self,
        table: pd.DataFrame | Iterator[Chunk],
        rows: int = 200,
        *,
        random: bool = False,
        by: str | None = None,
        seed: int | None = None,
        codebook: str | Path | pd.DataFrame | None = None,
        guess_roles: bool = False,
        trust_roles: bool = False,
    ) -> "Review":
        """The rows most worth coding or checking, in context. Its `save` writes the workbook.

        Args:
            random: Whether to draw the sample that `analyse` needs instead, which is coded blind.
            by: With `random`, the column whose groups of dialogues get equal shares of the rows.
            seed: With `random`, another draws other rows.
            codebook: The definitions to show, in place of those that the model remembers.
        """
        from role_slu.analysis.review.rows_to_show import review

        codes = (self.manifest.config if codebook is None else Config(codebook=codebook)).codebook
        stream = self._blind_stream(table, guess_roles=guess_roles, trust_roles=trust_roles)
        return review(stream, codes, rows, random, by, seed)

    def _blind_stream(
        self, table: pd.DataFrame | Iterator[Chunk], **turn_options: bool
    ) -> Iterator[Tagged]:
        """The table's labels are read, but the model sees none, so that it errs on coded rows as it
        does on the others."""

        def predict(corpus: Corpus) -> Predictions:
            blank = dict.fromkeys(corpus.labels, np.full(len(corpus), None))
            return self.predict_corpus(replace(corpus, labels=blank))

        chunks = table if isinstance(table, Iterator) else [table]
        return self._stream(chunks, predict, read_labels=True, **turn_options)

    def _config_for(self, frame: pd.DataFrame) -> Config:
        return config_for(frame, self.manifest, self._table_options)

    def conversation(self) -> Conversation:
        """A new live conversation: call its `hear` with each utterance."""
        given, trained = self.config, self.manifest.config

        def rename(name: str) -> str:
            """The model itself applies the role map that it was trained with."""
            role = given.role_of(name)
            return name if role == trained.role_of(name) else role

        return Conversation(
            self.manifest.for_callers(), self._network.answer, rename, self._contents.splitter.cut
        )

    # Files

    def save(self, folder: str | Path) -> Path:
        """Writes the model folder, whole or not at all."""
        saved = save_folder(self.model, self._contents, user_path(folder))
        self._name = saved.resolve().name
        return saved

    def export(self, base: str | Path) -> Path:
        """Writes the next numbered SavedModel under `base`, and returns its folder."""
        from role_slu.serving.export import export

        return export(self._network.in_keras(), self._contents, user_path(base))

    @classmethod
    def load(cls, folder: str | Path, **layout: Any) -> "Tagger":
        """Opens a model folder, an export, the latest export under a base folder, or the
        ready-made model "conversation".

        `layout` changes how tables are read, such as `speaker="who"` or `role_map={...}`.
        """
        name = user_path(folder).resolve().name
        folder, is_export = locate_model(folder)
        network: Network
        if is_export:
            network = exported = Exported(folder)
            contents = load_extras(folder, exported.split)
        else:
            model, contents = load_folder(folder)
            config, schema = contents.manifest.config, contents.manifest.schema
            network = KerasNetwork(model, config, schema, fixed=True)
        tagger = cls(adjusted_config(contents.manifest, layout))
        tagger._parts, tagger._table_options, tagger._name = (network, contents), layout, name
        return tagger


def cross_validate(
    frame: pd.DataFrame,
    config: Config | None = None,
    folds: int = 5,
    valid: pd.DataFrame | None = None,
    quiet: bool = False,
) -> "CrossValidation":
    """Folds are by dialogue. Each chooses its epoch on `valid`, or on part of its training data."""
    return Tagger(config).cross_validate(frame, folds, valid, quiet)


def _checked_layers(layers: Any) -> dict[str, Callable[[], keras.Layer]]:
    example = '{"history": lambda: Bidirectional(GRU(48))}'
    keys = [adapter.key for adapter in (OwnEncoder, OwnDecay, OwnHistory)]
    if not isinstance(layers, Mapping):
        raise InputError(f"`layers` is {layers!r}. Give a dict, such as {example}.")
    for key, make in layers.items():
        if key not in keys:
            raise InputError(f"`layers` has the key {key!r}. Its keys are: {', '.join(keys)}.")
        if isinstance(make, keras.Layer) or not callable(make):
            raise InputError(
                f"Each place needs a layer of its own, so give {key!r} a function that makes one, "
                f"as in {example}."
            )
    return dict(layers)


def _opened(model: Tagger | str | Path | None) -> Tagger | None:
    return Tagger.load(model) if isinstance(model, str | Path) else model
