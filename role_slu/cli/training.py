"""The commands that train models: `train`, `demo` and `reproduce`."""

from argparse import Namespace
from contextlib import suppress
from dataclasses import asdict, fields
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import role_slu
from role_slu import scoring, transcripts
from role_slu.cli import options
from role_slu.cli.inputs import protect_inputs, settings_file
from role_slu.cli.loading import import_tensorflow
from role_slu.cli.options import FILES, TABLE, argument, command_with, option, setting_options
from role_slu.config import ENGLISH, Config
from role_slu.errors import InputError
from role_slu.layout import Layout, merged
from role_slu.plumbing.atomic import check_writable_file, claimed
from role_slu.plumbing.console import note
from role_slu.plumbing.paths import user_path
from role_slu.presets import PRESETS
from role_slu.reproduce.rows import ROWS, TABLES
from role_slu.saving.folder import CARD_FILE, check_destination, locate_model

if TYPE_CHECKING:
    import pandas as pd

# What `train` adds to the model folder's name, for the files that it writes beside that folder.
BACKUP = ".backup.npz"
OUT_OF_FOLD = ".out_of_fold.csv"
CURVE = ".learning_curve.html"
DEMO_TRAINING_SHARE = 0.8  # of the sample's dialogues
DEMO_SHOWN_ROWS = 12

MODEL_HELP = {
    "--history": "Choose what the model reads of earlier utterances: their text, their true "
    "labels, both or nothing. Default: text.",
    "--embeddings SOURCE": "Take word vectors from a Hugging Face model's name or folder, a GloVe "
    "or word2vec text file, or 'none'. Default: those of the pretrained base model in the package, "
    "or multilingual ones if the text isn't English.",
    "--encoder NAME": "Encode utterances with 'cnn', 'blstm', or a BERT model's name or folder, "
    "which is fine-tuned. Default: cnn.",
    "--teacher NAME": "Label the unlabelled rows for self-training with this role-slu model or "
    "BERT model, or 'none'. Default: auto, which uses MiniLM where labels are few.",
    "--epochs N": "Train for N epochs and keep the best one. Default: chosen for the data's size.",
    "--seed N": "Seed training's random choices with this number. Default: 0.",
    "--codebook FILE": "Store this codebook's definitions, for the model's workbooks and reports.",
}
PAPERS_HELP = {
    "--preset NAME": "Train a model of Chi et al. (2017), or the time-aware one of Chen et al. "
    f"(2017). The presets are {', '.join(PRESETS)}.",
    "--attention": "Weight earlier utterances by content, by time, or both. Default: time.",
    "--attention-level": "Weight each utterance (sentence), each role, or both. Default: sentence.",
    "--decay": (
        "Choose the curve by which time attention falls with distance. All but inverse are "
        "learned. Default: the preset's curve, or else convex."
    ),
}


@command_with(
    FILES,
    option("-o, --output MODEL", "Write the model to this folder.", required=True),
    option("--valid FILE", "Validate on this file. The option can be repeated.", action="append"),
    option("--config FILE", "Read any settings from this JSON or TOML file. Options override it."),
    option("--init-from MODEL", "Start from this model's settings and weights."),
    option("--drop-labels", "With --init-from, forget the labels and roles that the files lack."),
    option("--resume", "Go on from the backup that an interrupted run left."),
    option("--learning-curve", f"First see whether more labels would help, in MODEL{CURVE}."),
    option("--folds K", "First cross-validate, and rank the likely labelling mistakes.", type=int),
    option("--out-of-fold FILE", f"Write the --folds table here. Default: MODEL{OUT_OF_FOLD}."),
    option("--overwrite", "Replace the --out-of-fold file even if it is an annotator's workbook."),
    groups={
        "model options": setting_options(MODEL_HELP),
        "the papers' variants (for comparison with them)": setting_options(PAPERS_HELP),
        **TABLE,
    },
)
def train(args: Namespace) -> None:
    """Train a model on labelled transcripts.

    Unlabelled dialogues among the files are used for self-training. Without --valid, it holds out
    some dialogues as the validation set. If the validation set would be too small, with or without
    --valid, it cross-validates.

    Example:
      role-slu train calls.csv --labels act -o model
    """
    config = config_of(args)
    folder = user_path(args.output)
    protect_inputs(args, _beside(folder, BACKUP))
    check_destination(folder)
    if args.learning_curve:
        protect_inputs(args, _beside(folder, CURVE))
        check_writable_file(_beside(folder, CURVE))
    out_of_fold = user_path(args.out_of_fold or _beside(folder, OUT_OF_FOLD))
    if args.folds is not None:
        protect_inputs(args, out_of_fold)
        transcripts.check_output(out_of_fold, overwrite=args.overwrite)
        if out_of_fold.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{out_of_fold} is inside the model folder. Write it elsewhere.")
        if args.init_from:
            raise InputError(
                "--folds can't be used with --init-from, since that model may have been trained on "
                "the rows that are scored. Leave one of them out."
            )
    elif args.out_of_fold:
        raise InputError("--out-of-fold needs --folds K.")
    with claimed(folder):
        _train(args, config, folder, out_of_fold)


def _train(args: Namespace, config: Config, folder: Path, out_of_fold: Path) -> None:
    from role_slu.transcripts.preparing import checked

    backup, curve_page = _beside(folder, BACKUP), _beside(folder, CURVE)
    config, frame = training_table(args, config)
    valid = transcripts.read_table(args.valid, config) if args.valid else None
    tables = checked(frame, valid, config)  # so that bad ones are refused before TensorFlow starts
    if backup.exists() and not args.resume:
        note(f"Starting afresh. To go on from {backup.name} instead, stop now and add --resume.")
    # The backup is of the final model, so the folds and the curve were finished before it.
    resuming = args.resume and backup.exists()

    import_tensorflow(small_operations=not config.pretrained_encoder)
    tagger = role_slu.Tagger(config)
    if args.folds is not None and not (resuming and out_of_fold.exists()):
        result = tagger.cross_validate(frame, args.folds, valid)
        transcripts.write_table(result.table, out_of_fold)
        brief = scoring.in_brief(result.evaluation.to_dict())
        print(f"Cross-validation over {args.folds} folds\n\n{brief}\n")
        note(f"Wrote {out_of_fold}. Sort it by mistake_rank to see likely labelling mistakes.")
    earlier = role_slu.Tagger.load(args.init_from) if args.init_from else None
    if args.learning_curve and not (resuming and curve_page.exists()):
        curve = tagger.learning_curve(frame, valid, init_from=earlier)
        print(f"{curve}\n")
        note(f"Wrote {curve.report(curve_page)}.")
    del frame, valid
    replaced = None
    if not (args.init_from and user_path(args.init_from).resolve() == folder.resolve()):
        with suppress(InputError):  # there is no model there, or none that opens
            replaced = role_slu.Tagger.load(folder)
    tagger.fit_corpus(
        config, *tables, init_from=earlier, replaces=replaced, backup=backup, resume=args.resume
    )
    tagger.save(folder)
    backup.unlink(missing_ok=True)
    if tagger.validation:
        print(f"Validation scores\n\n{scoring.in_brief(tagger.validation)}\n")
        note(f"Every score is in {folder / CARD_FILE}.")
    note(f"Saved the model from epoch {tagger.manifest.training['best_epoch']} in {folder}.")


def _beside(folder: Path, ending: str) -> Path:
    return Path(f"{folder.resolve()}{ending}")


def config_of(args: Namespace) -> Config:
    """Returns the settings that were given. Options override the --config file."""
    given = options.given(args, *(field.name for field in fields(Config)))
    if args.drop_labels:
        given["keep_labels"] = False
    return Config(**settings_file(args) | given | options.layout_options(args))


def training_table(args: Namespace, given: Config) -> tuple[Config, "pd.DataFrame"]:
    """Returns the settings to train with, and a DataFrame of the files as read with them.

    With --init-from, the earlier model's table options apply to the columns that the files have.
    """
    from role_slu.saving.manifest import Manifest
    from role_slu.transcripts.origin import written_options
    from role_slu.transcripts.parsing.columns import has_column

    earlier = None
    if args.init_from:
        folder, is_export = locate_model(args.init_from)
        if is_export:
            raise InputError(f"{args.init_from} is an export. Give the folder that `train` wrote.")
        earlier = Manifest.read(folder).config
    # Only reading shows which of the earlier model's columns the files have, so all are tried.
    tried = earlier.passed_on(lambda name: True, given.given) if earlier else {}
    layout = merged(Layout(), tried, given.table_options)
    frame = transcripts.read_table(args.files, layout)
    config = given.for_training(written_options(frame), earlier, partial(has_column, frame))
    if config.table_options != layout.table_options:
        frame = transcripts.read_table(args.files, config)
    return config, frame


@command_with(
    argument(
        "FOLDER",
        "Write everything here. Default: role-slu-demo.",
        nargs="?",
        default="role-slu-demo",
    ),
)
def demo(args: Namespace) -> None:
    """Train, evaluate and export a model on the bundled sample, offline.

    Example:
      role-slu demo
    """
    from role_slu.sample import sample_transcripts

    folder = user_path(args.folder)
    frame = sample_transcripts()
    number = frame["dialogue_id"].factorize()[0]
    for_training = number < DEMO_TRAINING_SHARE * number.max()
    train, test = frame[for_training], frame[~for_training]
    tables = {folder / "train.csv": train, folder / "test.csv": test}
    check_destination(folder / "model")
    # An earlier demo is known by its tables. Anything else under these names is the user's own.
    texts = {path: table.to_csv(index=False, lineterminator="\n") for path, table in tables.items()}
    is_ours = all(x.is_file() and x.read_text("utf-8", "replace") == texts[x] for x in texts)
    if not is_ours and any(x.exists() for x in (*tables, folder / "model", folder / "export")):
        raise InputError(f"{folder} holds files that the demo would replace. Give another folder.")
    note("The sample is synthetic and model-labelled: its scores say nothing about real speech.")
    for path, table in tables.items():
        transcripts.write_table(table, path)

    import_tensorflow(small_operations=True)
    tagger = role_slu.Tagger(Config(embeddings="none", teacher="none")).fit(train)
    tagger.save(folder / "model")
    print(scoring.in_brief(tagger.evaluate(test).to_dict()))
    version = tagger.export(folder / "export")

    print(f"\nA dialogue, with the labels predicted by the SavedModel in {version}:\n")
    conversation = role_slu.Tagger.load(version).conversation()
    rows = test[test["dialogue_id"] == test["dialogue_id"].iloc[0]].head(DEMO_SHOWN_ROWS)
    width = rows["text"].str.len().max()
    for speaker, text in zip(rows["speaker"], rows["text"], strict=True):
        print(f"{speaker:>8}: {text:{width}}  {conversation.hear(speaker, text).labels['labels']}")
    note(f"\nThe sample, the model and its export are in {folder}.")


@command_with(
    argument("DATA", "Read DSTC4, or the train, valid and test tables, from this folder."),
    option(
        "-o, --output DIR", "Write the results here. Default: reproduced.", default="reproduced"
    ),
    option(
        "--rows NAME",
        f"Run only these tables ({', '.join(TABLES)}) or rows ({', '.join(ROWS)}).",
        nargs="+",
        default=list(TABLES),
    ),
    option("--seeds N", "Train each row's model N times. Default: 3.", type=int, default=3),
    option("--epochs N", "Train for N epochs. Default: chosen for the data's size.", type=int),
    option("--embeddings SOURCE", "Take these word vectors. Default: MiniLM's.", default=ENGLISH),
    option("--user-role ROLE", "Report this role's scores where the papers have the tourist's."),
    groups=TABLE,
)
def reproduce(args: Namespace) -> None:
    """Rebuild the result tables of Chi et al. (2017) and Chen et al. (2017).

    It trains a model for each row of their tables. If it is stopped, the same command goes on from
    the models that are finished.

    Example:
      role-slu reproduce dstc4 --seeds 3 -o reproduced
    """
    from role_slu.reproduce.runs import Chosen, Runs, Scorer, Splits
    from role_slu.reproduce.tables import write_tables

    if unknown := [name for name in args.rows if name not in {*TABLES, *ROWS}]:
        raise InputError(f"There is no row {unknown[0]!r}. Use: {', '.join([*TABLES, *ROWS])}.")
    if args.seeds < 1:
        raise InputError(f"--seeds is {args.seeds}. Give 1 or more.")
    folder = user_path(args.output)
    has_others = folder.is_file() or any(path.name != "runs" for path in folder.glob("*"))
    if has_others and not any(folder.glob("runs/*-seed*.npz")):
        raise InputError(f"{folder} holds other files. Give -o a new or empty folder.")
    rows = [row for row in ROWS.values() if {row.name, row.table} & set(args.rows)]

    given = Layout(**options.layout_options(args))
    train, valid, test, layout = transcripts.read_splits(args.data, given)
    train, valid, schema = transcripts.prepare(train, valid, layout, seed=0)
    splits = Splits(train, valid, transcripts.parse(test, layout, need_labels=True), schema)
    scorer = Scorer(splits, args.user_role)
    runs = Runs(folder / "runs", splits)
    shared = asdict(layout) | {"embeddings": args.embeddings, "epochs": args.epochs}

    import_tensorflow(small_operations=True)
    results: dict[str, list[Chosen]] = {}
    for number, (seed, row) in enumerate(product(range(args.seeds), rows), 1):
        config = Config(**shared, **row.settings, seed=seed)
        chosen = runs.finished(row.name, config)
        state = "done already" if chosen else "training"
        note(f"[{number}/{args.seeds * len(rows)}] {row.name}, seed {seed}: {state}")
        results.setdefault(row.name, []).append(chosen or runs.train(row.name, config))
    print(write_tables(results, scorer, folder), end="")
    note(f"Wrote tables.md, scores.csv and claims.csv in {folder}.")
