"""`Tagger`, through which a model is trained, applied, saved and exported.

Training, exporting and analysis are imported only when they are used, so predicting starts quickly.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from role_slu import scoring
from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.inference import tables
from role_slu.inference.conversation import Conversation
from role_slu.inference.keras_network import KerasNetwork
from role_slu.inference.running import Network, predict_corpus
from role_slu.layers import OwnDecay, OwnEncoder, OwnHistory
from role_slu.layout import Options
from role_slu.model.network import NAME
from role_slu.plumbing.paths import user_path
from role_slu.saving.contents import Contents, load_extras, load_folder, save_folder
from role_slu.saving.folder import locate_model
from role_slu.saving.manifest import Manifest
from role_slu.scoring.baselines import describe_baselines
from role_slu.scoring.explanation import utterance_at
from role_slu.scoring.predictions import Predict
from role_slu.serving.exported import Exported
from role_slu.transcripts import Chunk, Corpus, Schema, count_cut, parse
from role_slu.transcripts.features import new_categories
from role_slu.transcripts.origin import files_of, options_of
from role_slu.transcripts.parsing.columns import has_column
from role_slu.transcripts.to_corpus import Parsed
from role_slu.turns.role_guessing import predict_or_check_roles
from role_slu.turns.unit_rows import in_units, noting_long_rows

if TYPE_CHECKING:
    from role_slu.analysis.counts.analysis import Analysis
    from role_slu.analysis.review.workbook import Review
    from role_slu.training.experiments import CrossValidation
    from role_slu.training.job import Job
    from role_slu.training.transfer import Source

# The settings, the training rows, any validation rows, and the roles and labels that they have.
Checked = tuple[Config, Corpus, Corpus | None, Schema]


class Tagger:
    """Labels each utterance of a dialogue, and predicts the next action.

    A new tagger has only settings. It gets its model from `fit`, `build` or `load`. The methods
    that need a model raise `InputError` until then.

    Every method that takes a table takes a pandas DataFrame with a row for each utterance, such as
    `read_transcripts` returns.

    Args:
        config: The settings. By default, `Config()`.
        layers: Your own layers in place of ours, as in
            `{"history": lambda: Bidirectional(GRU(48))}`. Each value is a function that makes a
            layer, and is called once for each place in the network. There are three keys.
            `sentence_encoder` gets padded word vectors `[utterances, words, size]` and a mask, and
            `history` gets a role's earlier utterances `[rows, slots, size]` and a mask. Both return
            one vector for each sequence. `time_decay` is called as `TimeDecayAttention` is.

    Raises:
        InputError: If `config` is not a `Config`, or if `layers` has another key or a value that is
            not a function.

    Examples:
        >>> from keras.layers import GRU, Bidirectional
        >>> from role_slu import Config, Tagger
        >>> Tagger(Config(labels=["act", "topic"], window=8)).config.window
        8
        >>> with_gru = Tagger(layers={"history": lambda: Bidirectional(GRU(48))})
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
        self._folder_name = ""  # of the folder that it was loaded from or saved in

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
        """Trains a new model, which replaces any that this tagger had.

        It runs `build`, then Keras's `model.fit` on `dataset`, keeping the best epoch, and then
        `calibrate`. Call those yourself to change any step.

        Args:
            frame: The training table. Its unlabelled rows are context, and may be used for
                self-training.
            valid: The validation set, on which the epoch and the thresholds are chosen. Without it,
                some dialogues of `frame` are held out or, if they are few, cross-validated.
            init_from: A model, or its folder, to start from. Its settings and weights are kept
                wherever they still apply.
            callbacks: Keras callbacks for `model.fit`. Their logs include `val_loss`, `val_f1` and
                `val_next_f1`.
            backup: A file in which the state of training is saved as epochs end. It is left for you
                to remove.
            resume: Whether to go on from `backup`, after an interruption.
            strategy: How to spread training over devices. By default, it is `MirroredStrategy` if
                there are several GPUs.
            quiet: Whether to hide the progress.

        Returns:
            This tagger.

        Raises:
            InputError: If a table can't be trained on or can be read in two ways, or if `resume` is
                given without `backup`.

        Examples:
            >>> from role_slu import Config, Tagger
            >>> quick = Config(embeddings="none", history="none", epochs=2, cross_validate=False)
            >>> tagger = Tagger(quick).fit(table, quiet=True)
            >>> len(tagger.history["loss"])
            2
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
        """Does what `fit` does, for tables that are already parsed and checked.

        The commands and the benchmarks use it. For a DataFrame, use `fit`.

        Args:
            config: All the settings, including the table's options.
            corpus: The training utterances.
            valid: The validation utterances, or None to hold some out.
            schema: The roles, labels and features to learn.
            init_from: A model to start from. A note says whether the new model beats it.
            replaces: A model that the new one will replace. A note compares those two as well.
            **options: `fit`'s `callbacks`, `backup`, `resume`, `strategy` and `quiet`.

        Returns:
            This tagger.

        Examples:
            >>> from role_slu import Config, Tagger
            >>> from role_slu.transcripts import prepare
            >>> quick = Config(embeddings="none", history="none", epochs=1, cross_validate=False)
            >>> corpus, valid, schema = prepare(table, None, quick, seed=0)
            >>> Tagger().fit_corpus(quick, corpus, valid, schema, quiet=True).manifest.schema.roles
            ('guide', 'tourist')
        """
        job = self._job((config, corpus, valid, schema), init_from)
        return self._adopt(job.fit(replaces=replaces._loaded() if replaces else None, **options))

    def build(
        self,
        frame: pd.DataFrame,
        valid: pd.DataFrame | None = None,
        *,
        init_from: "Tagger | str | Path | None" = None,
    ) -> "Tagger":
        """Makes the vocabulary, the labels and a compiled `model`, without training it.

        Use it to train with Keras yourself, or to change the model before `fit`. It always builds
        our network, even if you had assigned another model. (`fit` keeps an assigned graph.)

        Args:
            frame: The training table.
            valid: A validation set, to check against the training table.
            init_from: A model, or its folder, whose settings and weights are kept wherever they
                still apply.

        Returns:
            This tagger.

        Raises:
            InputError: If a table can't be trained on, or can be read in two ways.

        Examples:
            >>> from role_slu import Config, Tagger
            >>> tagger = Tagger(Config(embeddings="none")).build(table)
            >>> tagger.model.get_layer("history_guide").trainable = False
        """
        earlier = _opened(init_from)
        job = self._job(self._checked(frame, valid, earlier), earlier, keep_assigned=False)
        return self._adopt(job.build())

    def dataset(
        self, frame: pd.DataFrame, training: bool = False, teach: bool = False
    ) -> tf.data.Dataset:
        """Turns a table into batches for `model.fit`, `model.evaluate` and `model.predict`.

        Args:
            frame: The table.
            training: Whether the batches are for training. If not, the model gives a row for each
                of the table's, in order. If so, they are runs of labelled rows, which are shuffled
                and varied afresh in each epoch. The tagger then remembers these dialogues as ones
                that it was trained on, so that `calibrate` leaves them out.
            teach: Whether to add the unlabelled rows to a training dataset, for self-training. They
                are labelled by the model that the setting `teacher` names, together with `model` as
                it is now.

        Returns:
            A finite dataset. Each batch holds all the history that its rows need.

        Raises:
            InputError: If the table can't be read, if a training table has no labels, or if `teach`
                is given without `training`.

        Examples:
            >>> outputs = tagger.model.predict(tagger.dataset(table), verbose=0)
            >>> len(outputs["scores"]) == len(table)
            True
        """
        from role_slu.training.job import table_dataset

        if teach and not training:
            raise InputError("A teacher's labels are only for training. Give training=True too.")
        corpus = parse(frame, self._config_for(frame), need_labels=training)
        if training:  # so that these rows are never taken for new ones
            hashes = dict.fromkeys([*self.manifest.trained_on, *scoring.remember(corpus)])
            manifest = replace(self.manifest, trained_on=tuple(hashes))
            self._parts = self._network, replace(self._contents, manifest=manifest)
        return table_dataset(self._loaded(), corpus, training, teach)

    @property
    def loss(self) -> dict[str, Any]:
        """The `loss` to give `model.compile`. It has a loss for each output that is trained.

        Examples:
            >>> tagger.model.compile("adam", loss=tagger.loss)
            >>> "understanding" in tagger.loss
            True
        """
        from role_slu.training.loss import losses

        return losses(self.model, self.manifest.config, self.manifest.schema)

    def calibrate(self, valid: pd.DataFrame) -> "Tagger":
        """Fits the thresholds for choosing labels, and the confidence.

        `fit` does this itself. Call it after you have trained `model` with Keras. It also records
        the scores on these rows as `validation`.

        Args:
            valid: Labelled dialogues that the model was not trained on. Any rows that it was
                trained on are left out, with a warning.

        Returns:
            This tagger.

        Raises:
            InputError: If the table has no labelled row that is new to the model.

        Examples:
            >>> tagger.calibrate(table).validation["dialogues"]
            20
        """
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
        """Scores each dialogue with a model that was not trained on it.

        It trains a model for each fold, with this tagger's settings and layers. The tagger itself
        is unchanged.

        Args:
            frame: The labelled table.
            folds: The number of folds. A dialogue is never divided between folds.
            valid: A validation set, on which each fold's model chooses its epoch. Without it, each
                holds out part of its own training data.
            quiet: Whether to hide the progress.

        Returns:
            The scores, and the table with each row's prediction and how likely its own label is to
            be a mistake.

        Raises:
            InputError: If the table can't be trained on, or can't be divided into so many folds.

        Examples:
            >>> from role_slu import Config, Tagger
            >>> quick = Config(embeddings="none", history="none", epochs=1)
            >>> result = Tagger(quick).cross_validate(table, folds=2, quiet=True)
            >>> result.table.columns[-3:].tolist()
            ['fold', 'doubt', 'mistake_rank']
        """
        return self._job(self._checked(frame, valid)).cross_validate(frame, folds, quiet)

    def learning_curve(
        self,
        frame: pd.DataFrame,
        valid: pd.DataFrame | None = None,
        *,
        init_from: "Tagger | str | Path | None" = None,
        quiet: bool = False,
    ) -> scoring.LearningCurve:
        """Shows whether more labels would help, by training on growing shares of the table.

        The tagger itself is unchanged.

        Args:
            frame: The labelled table.
            valid: The table on which the models are scored. Without it, dialogues of `frame` are
                held out in turn.
            init_from: A model, or its folder, that each of the models starts from.
            quiet: Whether to hide the progress.

        Returns:
            Each model's scores, and the labels that most need more examples.

        Raises:
            InputError: If there are too few labelled rows for two models, or if `init_from` was
                trained on the dialogues that would be scored.

        Examples:
            >>> from role_slu import Config, Tagger
            >>> quick = Config(embeddings="none", history="none", epochs=1)
            >>> is_first = table["dialogue_id"] <= "tour-005"
            >>> curve = Tagger(quick).learning_curve(table[is_first], table[~is_first], quiet=True)
            >>> curve.report("curve.html").name
            'curve.html'
        """
        earlier = _opened(init_from)
        return self._job(self._checked(frame, valid, earlier), earlier).learning_curve(quiet)

    def _checked(
        self, frame: pd.DataFrame, valid: pd.DataFrame | None, earlier: "Tagger | None" = None
    ) -> Checked:
        """Settles the settings to train with, and then parses and checks the tables with them."""
        from role_slu.transcripts.preparing import checked

        def has(column: str) -> bool:  # `checked` refuses anything but a DataFrame, with a message
            return isinstance(frame, pd.DataFrame) and has_column(frame, column)

        inherited = earlier.manifest.config if earlier else None
        config = self._config.for_training(options_of(frame), inherited, has)
        return config, *checked(frame, valid, config)

    def _job(
        self, checked: Checked, earlier: "Tagger | None" = None, keep_assigned: bool = True
    ) -> "Job":
        """Gathers what training needs: the tables, the model to start from, and the user's layers.

        With `keep_assigned`, a model that was assigned to `model` gives the new one its graph.
        """
        from role_slu.training import design, features, job, label_rules

        config, corpus, valid, schema = checked
        earlier_schema = earlier.manifest.schema if earlier else None
        if earlier_schema and config.keep_labels:
            schema = label_rules.with_earlier_names(schema, earlier_schema, corpus, config)
        schema = features.with_usable_features(schema, corpus, config, earlier_schema)
        schema = label_rules.with_codebook_roles(schema, corpus, config)
        held = self._source()
        if held and held.model.name != NAME and not keep_assigned:
            held = None
        own = design.Design.of(self._layers, held, earlier._source() if earlier else None)
        return job.Job(config, corpus, valid, schema, earlier._loaded() if earlier else None, own)

    def _source(self) -> "Source | None":
        """Returns this tagger's Keras model as a source of layers and weights, if it has one."""
        from role_slu.training.transfer import Source

        if self._parts and isinstance(self._network, KerasNetwork):
            return Source.of(self._network.model, self.manifest)
        return None

    def _adopt(self, parts: tuple[Network, Contents]) -> "Tagger":
        self._parts = parts
        self._folder_name = ""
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
        """The settings.

        Once there is a model, these are the ones that it was trained with, overridden by any table
        options that were given to `load`.

        Examples:
            >>> tagger.config.labels
            ('labels',)
        """
        if self._parts is None:
            return self._config
        return tables.adjusted_config(self.manifest, self._table_options).remembered()

    @property
    def model(self) -> keras.Model:
        """The compiled Keras functional model that is trained, from raw text to chosen labels.

        To use another model, assign a functional one with the same inputs and outputs, such as
        `keras.models.clone_model` makes. The tagger then predicts with that very model. A later
        `fit` trains a new model with the same graph.

        Raises:
            InputError: If the tagger was loaded from an export, which holds no Keras model, or if
                an assigned model can't be trained, saved or exported.

        Examples:
            >>> tagger.model.get_layer("time_decay_guide")
            <TimeDecayAttention name=time_decay_guide, built=True>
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
        """A Keras model with the inputs and outputs of the export's `serving_default` signature.

        It calls `model`. Each row of a batch is one utterance with its own history.

        Examples:
            >>> sorted(tagger.serving_model.input)
            ['history_speakers', 'history_utterances', 'speaker', 'utterance']
        """
        return self._network.in_keras().serving_model

    @property
    def manifest(self) -> Manifest:
        """The model's training settings (`config`), and roles and labels (`schema`).

        Examples:
            >>> tagger.manifest.schema.roles
            ('guide', 'tourist')
        """
        return self._contents.manifest

    @property
    def history(self) -> dict[str, list[float]]:
        """The losses and validation scores of `fit`, each as a list with a value for every epoch.

        Examples:
            >>> losses = tagger.history["loss"]
            >>> losses[-1] < losses[0]
            True
        """
        return self.manifest.training["history"]

    @property
    def validation(self) -> dict[str, Any] | None:
        """The scores on the validation set, in the form of `Evaluation.to_dict`.

        It is None if the model has no such scores: after `build`, or after training with
        `init_from` where too few labelled rows were new to the earlier model.

        Examples:
            >>> 0.5 < tagger.validation["understanding"]["f1"] < 1
            True
        """
        return self.manifest.training["validation"]

    @property
    def decay(self) -> dict[str, list[float]]:
        """For each role, the learned weight on its utterances 1, 2, ... `window` rows back.

        It is empty if the model has no time-decay attention.

        Examples:
            >>> weights = tagger.decay["guide"]
            >>> weights[0] > weights[-1]
            True
        """
        return self.manifest.decay

    # Predicting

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
        """Adds the predicted labels and next actions to a table.

        For each label column X, it adds these columns:

        - `predicted_X`: the labels, joined as in your table.
        - `predicted_X_parent`: their parents, if the model's codebook has parents.
        - `confidence_X`: the probability that the whole cell is right.
        - `forecast_X`: the next action, which is what the model expected of this speaker before
          hearing them. It is empty on a dialogue's first row.

        Args:
            frame: The table. It needs no label column.
            scores: Whether to add each label's probability, as `score_X_LABEL`.
            review_below: A confidence from 0 to 1. It adds `needs_review`, which is true where any
                of the row's confidences is lower.
            split: Whether to cut whole turns into units like those of training, with a row for
                each. It adds `source_row` and `role_slu_piece`, which say where each unit is from.
            guess_roles: Whether to work out each speaker's role from what they say. It adds
                `predicted_role` and `role_confidence`.
            trust_roles: Whether to go on where the speakers' roles look swapped.

        Returns:
            A new table. Without `split`, it has the same rows, index and cells as `frame`.

        Raises:
            InputError: If the table can't be read, or if a speaker's role is unknown to the model
                or looks swapped.

        Examples:
            >>> predicted = tagger.predict(table, review_below=0.6)
            >>> predicted.columns[4:].tolist()
            ['predicted_labels', 'confidence_labels', 'forecast_labels', 'needs_review']
            >>> predicted.loc[1, ["text", "predicted_labels"]].tolist()
            ['I came with my partner for history.', 'state_preference']
        """
        turns = {"split": split, "guess_roles": guess_roles, "trust_roles": trust_roles}
        (table,) = self.predict_chunks([frame], scores=scores, review_below=review_below, **turns)
        return table

    def predict_chunks(
        self,
        chunks: Iterable[Chunk | pd.DataFrame],
        *,
        scores: bool = False,
        review_below: float | None = None,
        **turn_options: bool,
    ) -> Iterator[pd.DataFrame]:
        """Does what `predict` does, piece by piece, for a table that is too big to hold at once.

        Args:
            chunks: Consecutive pieces of one table, such as `read_chunks` yields. A dialogue may go
                on from one piece to a later one, and keeps its history.
            scores: Whether to add each label's probability.
            review_below: The confidence under which a row gets `needs_review`.
            **turn_options: `predict`'s `split`, `guess_roles` and `trust_roles`.

        Returns:
            An iterator over the pieces, with the predictions added.

        Raises:
            InputError: As for `predict`, when the iterator reaches the piece that is at fault.

        Examples:
            >>> from role_slu.transcripts import read_chunks
            >>> table.to_csv("calls.csv", index=False)
            >>> chunks = read_chunks("calls.csv", layout=tagger.config, rows=100)
            >>> [len(piece) for piece in tagger.predict_chunks(chunks)]
            [100, 100, 83]
        """
        stream = self._stream(chunks, self.predict_corpus, **turn_options)
        return tables.predicted_tables(stream, scores, review_below)

    def predict_corpus(self, corpus: Corpus) -> scoring.Predictions:
        """Predicts for a table that is already parsed, and returns arrays in place of columns.

        Args:
            corpus: The utterances, from `role_slu.transcripts.parse`.

        Returns:
            The probabilities, chosen labels and confidences of both tasks, unrounded.

        Raises:
            InputError: If a speaker's role is unknown to the model.

        Examples:
            >>> from role_slu.transcripts import parse
            >>> corpus = parse(table, tagger.config, need_labels=False)
            >>> tagger.predict_corpus(corpus).understanding.scores.shape  # utterances, labels
            (283, 24)
        """
        return predict_corpus(self._network, corpus, self.manifest)

    def conversation(self) -> Conversation:
        """Starts a live conversation, whose utterances are labelled one by one as they are said.

        Returns:
            A new `Conversation`. Call its `hear` with each utterance.

        Examples:
            >>> conversation = tagger.conversation()
            >>> conversation.hear("guide", "Shall I book it for you?").labels
            {'labels': 'offer'}
        """
        given, trained = self.config, self.manifest.config

        def rename(name: str) -> str:
            """Applies a role map that was given to `load`. The graph applies that of training."""
            role = given.role_of(name)
            return name if role == trained.role_of(name) else role

        cut = self._contents.splitter.cut
        return Conversation(self.manifest.for_callers(), self._network.answer, rename, cut)

    def units(self, turns: Sequence[str]) -> list[list[str]]:
        """Cuts turns into units like those that the model was trained on.

        Args:
            turns: Each turn's text. A turn is all that a speaker says at once.

        Returns:
            For each turn, the texts of its units. A unit is the part that gets one label.

        Examples:
            >>> tagger.units(["You should see the old fort. Shall I book it for you?", "Okay."])
            [['You should see the old fort.', 'Shall I book it for you?'], ['Okay.']]
        """
        return self._contents.splitter.cut(turns)

    def _stream(
        self,
        chunks: Iterable[Chunk | pd.DataFrame],
        predict: Predict,
        read_labels: bool = False,
        split: bool = False,
        **role_options: bool,
    ) -> Iterator[tables.PredictedChunk]:
        """Yields each chunk's predictions, after settling its roles and cutting it into units."""
        manifest, options = self.manifest, self._table_options

        def prepare(parsed: Iterator[Parsed]) -> Iterator[Parsed]:
            parsed = self._with_roles(parsed, **role_options)
            if split:
                return in_units(parsed, self.units, keep_labelled=read_labels)
            return noting_long_rows(parsed, manifest.training)

        return tables.predict_stream(chunks, predict, options, manifest, read_labels, prepare)

    def _with_roles(self, chunks: Iterable[Parsed], **options: bool) -> Iterator[Parsed]:
        manifest = self.manifest
        return predict_or_check_roles(
            chunks, self._contents.roles, manifest.schema, manifest.config, **options
        )

    def _config_for(self, frame: pd.DataFrame) -> Config:
        return tables.config_for(frame, self.manifest, self._table_options)

    # Scoring and looking inside

    def evaluate(
        self,
        frame: pd.DataFrame,
        *,
        guess_roles: bool = False,
        trust_roles: bool = False,
        without_punctuation: bool = False,
    ) -> scoring.Evaluation:
        """Scores the predicted labels and next actions against a table's own, beside baselines.

        A model that reads features is also scored without them. A feature that holds labels, such
        as a language model's, is scored as one more baseline.

        Args:
            frame: Labelled dialogues that the model was not trained on. If it was trained on some,
                the result says so.
            guess_roles: Whether to work out each speaker's role from what they say.
            trust_roles: Whether to go on where the speakers' roles look swapped.
            without_punctuation: Whether to also score the same text in lower case and without
                punctuation, as a speech recogniser writes it.

        Returns:
            The scores: overall, for each role and for each label. Print it, or show it in Jupyter.

        Raises:
            InputError: If the table can't be read or has no labelled row, or if a speaker's role is
                unknown to the model or looks swapped.

        Examples:
            >>> evaluation = tagger.evaluate(table)
            >>> evaluation.f1() > evaluation.f1("next_action")
            True
        """
        from role_slu.training.variation import bare

        config, manifest = self._config_for(frame), self.manifest
        corpus = parse(frame, config, need_labels=True)
        whole = Parsed(frame, corpus, np.zeros(len(corpus), bool), config)
        settled = self._with_roles([whole], guess_roles=guess_roles, trust_roles=trust_roles)
        corpus = next(settled).corpus
        new_values = new_categories(corpus, manifest.schema.features, manifest.schema.labels)
        tables.warn_of_unread(count_cut(corpus), new_values)
        variants = {}
        if without_punctuation:
            variants["bare"] = replace(corpus, text=bare(corpus.text))
        if (corpus.features != "").any():
            blank = np.full_like(corpus.features, "")
            variants["without_features"] = replace(corpus, features=blank)
        answers = scoring.Answers(
            self.predict_corpus(corpus),
            self._contents.baselines.predict(corpus),
            describe_baselines(self._contents.baselines.linear),
            {name: self.predict_corpus(variant) for name, variant in variants.items()},
        )
        about = scoring.AboutModel(
            uses_labels=manifest.config.reads_labels,
            trained_on=manifest.trained_on,
            decay=manifest.decay,
            predict=partial(predict_corpus, self._network, manifest=manifest),
            window=manifest.config.reach,
            name=self._folder_name,
            codebook=manifest.config.codebook,
        )
        evaluation = scoring.evaluate(corpus, manifest.schema, answers, about)
        return replace(evaluation, files=files_of(frame))

    def explain(self, frame: pd.DataFrame, row: Hashable) -> scoring.Explanation:
        """Shows why a row got its labels.

        It leaves out each word, and each earlier utterance, in turn, and measures how much the
        probability of the row's labels changes.

        Args:
            frame: The table.
            row: The row's label in the table's index, as in `frame.loc[row]`.

        Returns:
            The effect of each word and each earlier utterance. Print it, or show it in Jupyter.

        Raises:
            InputError: If the table can't be read, or if not exactly one utterance has that index.

        Examples:
            >>> explanation = tagger.explain(table, 1)
            >>> explanation.words.columns.tolist()
            ['state_preference']
            >>> explanation.words.index[:3].tolist()
            ['I', 'came', 'with']
        """
        corpus = tables.parse_for_predicting(frame, self._config_for(frame))
        utterances = [utterance_at(frame, corpus, row)]
        schema, window = self.manifest.schema, self.manifest.config.reach
        return scoring.explain(self.predict_corpus, corpus, schema, window, utterances)[0]

    def attention(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Returns the weight that each row puts on each of the utterances before it.

        By default these are time-decay weights, which don't depend on what was said. To see which
        utterances changed a prediction, use `explain`.

        Args:
            frame: The table.

        Returns:
            A table with the same index. Its column 1 has the weight on the previous utterance, its
            column 2 the weight on the one before that, and so on up to `window`.

        Raises:
            InputError: If the table can't be read.

        Examples:
            >>> weights = tagger.attention(table)
            >>> bool(weights.loc[1, 1] > 0)
            True
            >>> float(weights.loc[0].sum())  # nothing comes before a dialogue's first row
            0.0
        """
        corpus = tables.parse_for_predicting(frame, self._config_for(frame))
        weights = corpus.per_row(self.predict_corpus(corpus).attention, 0)
        return pd.DataFrame(weights, frame.index, range(1, weights.shape[1] + 1))

    # Counting and labelling

    def analyse(
        self,
        table: pd.DataFrame | Iterator[Chunk],
        *,
        by: str | None = None,
        ratio: str | Sequence[str] = (),
        coded_at_random: bool = False,
        **turn_options: bool,
    ) -> "Analysis":
        """Counts each label, and compares groups of dialogues.

        A labelled row counts as its own label, and any other row as the model's prediction. A count
        gets a confidence interval only if a random sample of the rows was labelled by a person. Use
        `review(random=True)` to draw one.

        Args:
            table: A DataFrame, or the chunks from `read_chunks`. Read the workbook of a random
                sample together with the transcripts that it was drawn from.
            by: A column whose values put the dialogues into the groups to compare.
            ratio: Ratios of labels' counts, such as "reflection/question" or "(a+b)/(a+b+c)".
            coded_at_random: Whether the table's own labelled rows or dialogues were chosen at
                random, so that they are a sample too.
            **turn_options: `predict`'s `split`, `guess_roles` and `trust_roles`.

        Returns:
            The counts, comparisons and plots. Print it, or show it in Jupyter.

        Raises:
            InputError: If the table can't be read, if `by` can't group its dialogues, or if a ratio
                names an unknown label.

        Examples:
            >>> analysis = tagger.analyse(table.drop(columns="labels"), ratio="accept/offer")
            >>> "offer" in analysis.totals["label"].tolist()
            True
            >>> analysis.save("counts.xlsx").name
            'counts.xlsx'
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
        """Chooses rows for an annotator to label or check, and shows each in its context.

        By default these are the rows that would most improve the model: unlabelled ones that it is
        unsure of, and labelled ones where it firmly prefers another label.

        Args:
            table: A DataFrame, or the chunks from `read_chunks`.
            rows: How many rows to ask for.
            random: Whether to draw a random sample instead, which `analyse` needs for confidence
                intervals. The annotator is then not shown the model's predictions.
            by: With `random`, a column whose groups of dialogues get about as many rows each.
            seed: With `random`, a number that decides the draw. Another number draws other rows.
            codebook: The definitions to show, in place of those that the model remembers.
            guess_roles: Whether to work out each speaker's role from what they say.
            trust_roles: Whether to go on where the speakers' roles look swapped.

        Returns:
            The rows. Call its `save` to write the annotator's workbook.

        Raises:
            InputError: If the table or the codebook can't be read, if `rows` is out of range, or if
                `by` or `seed` is given without `random`.

        Examples:
            >>> unlabelled = table.drop(columns="labels")
            >>> tagger.review(unlabelled, rows=20).save("to_label.xlsx").name
            'to_label.xlsx'
        """
        from role_slu.analysis.review.rows_to_show import review

        config = self.manifest.config if codebook is None else Config(codebook=codebook)
        stream = self._blind_stream(table, guess_roles=guess_roles, trust_roles=trust_roles)
        return review(stream, config.codebook, rows, random, by, seed)

    def _blind_stream(
        self, table: pd.DataFrame | Iterator[Chunk], **turn_options: bool
    ) -> Iterator[tables.PredictedChunk]:
        """Yields chunks whose labels are read, but were hidden from the model.

        The model then makes the same kinds of error on labelled rows as on unlabelled ones.
        """

        def predict(corpus: Corpus) -> scoring.Predictions:
            blank = dict.fromkeys(corpus.labels, np.full(len(corpus), None))
            return self.predict_corpus(replace(corpus, labels=blank))

        chunks = table if isinstance(table, Iterator) else [table]
        return self._stream(chunks, predict, read_labels=True, **turn_options)

    # Files

    def save(self, folder: str | Path) -> Path:
        """Writes the model's folder, which `load` and the commands open.

        The folder appears whole or not at all. It holds `model.keras`, the settings, the baselines
        and a model card.

        Args:
            folder: Where to write. An earlier model there is replaced.

        Returns:
            The folder.

        Raises:
            InputError: If the folder holds anything but a model or can't be written, or if the
                tagger was loaded from an export.

        Examples:
            >>> (tagger.save("my_model") / "model.keras").exists()
            True
        """
        saved = save_folder(self.model, self._contents, user_path(folder))
        self._folder_name = saved.resolve().name
        return saved

    def export(self, base: str | Path) -> Path:
        """Writes a SavedModel for TF Serving, as the next numbered version in a base folder.

        Args:
            base: The folder that holds the versions. Earlier versions are kept.

        Returns:
            The new version's folder.

        Raises:
            InputError: If the folder can't be written or is a model's own folder, or if the tagger
                was itself loaded from an export.

        Examples:
            >>> tagger.export("exported_models/mine").as_posix()
            'exported_models/mine/1'
        """
        from role_slu.serving.export import export

        return export(self._network.in_keras(), self._contents, user_path(base))

    @classmethod
    def load(cls, folder: str | Path, **layout: Any) -> "Tagger":
        """Opens a saved model or an export.

        A tagger that is opened from an export predicts and is evaluated like any other, but has no
        Keras `model`, so it can't be trained further, saved or exported.

        Args:
            folder: A model's folder, an export, a base folder (for its latest export), or
                "conversation" for the ready-made model in the package.
            **layout: Table options, for tables that differ from the training table, such as
                `speaker="who"` or `role_map={"Ms Lee": "teacher"}`.

        Returns:
            A tagger with that model.

        Raises:
            InputError: If there is no model there, if it is damaged or from a newer release, or if
                an option is one that training has fixed.

        Examples:
            >>> from role_slu import Tagger
            >>> folder = tagger.save("my_model")
            >>> Tagger.load(folder, speaker="who").config.speaker
            'who'
        """
        found, is_export = locate_model(folder)
        network: Network
        if is_export:
            network = exported = Exported(found)
            contents = load_extras(found, exported.split)
        else:
            model, contents = load_folder(found)
            config, schema = contents.manifest.config, contents.manifest.schema
            network = KerasNetwork(model, config, schema, fixed=True)
        tagger = cls(tables.adjusted_config(contents.manifest, layout))
        tagger._parts = network, contents
        tagger._table_options = layout
        tagger._folder_name = user_path(folder).resolve().name
        return tagger


def cross_validate(
    frame: pd.DataFrame,
    config: Config | None = None,
    folds: int = 5,
    valid: pd.DataFrame | None = None,
    quiet: bool = False,
) -> "CrossValidation":
    """Scores each dialogue with a model that was not trained on it.

    This is short for `Tagger(config).cross_validate(frame, folds, valid, quiet)`.

    Args:
        frame: The labelled table.
        config: The settings of each fold's model. By default, `Config()`.
        folds: The number of folds. A dialogue is never divided between folds.
        valid: A validation set, on which each fold's model chooses its epoch. Without it, each
            holds out part of its own training data.
        quiet: Whether to hide the progress.

    Returns:
        The scores, and the table with each row's prediction and how likely its own label is to be a
        mistake.

    Raises:
        InputError: If the table can't be trained on, or can't be divided into so many folds.

    Examples:
        >>> from role_slu import Config, cross_validate
        >>> quick = Config(embeddings="none", history="none", epochs=1)
        >>> result = cross_validate(table, quick, folds=2, quiet=True)
        >>> sorted(result.table["fold"].unique().tolist())
        [1, 2]
    """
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
