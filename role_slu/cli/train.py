"""`role-slu train`."""

import argparse
from contextlib import suppress
from pathlib import Path

from role_slu.cli.inheriting import training_table
from role_slu.cli.inputs import protect_inputs
from role_slu.cli.model_options import add_model_options, config_of
from role_slu.cli.table_options import add_table_options
from role_slu.cli.tensorflow_import import import_tensorflow
from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.plumbing.atomic import check_writable_file, claimed
from role_slu.plumbing.console import note
from role_slu.plumbing.paths import user_path
from role_slu.saving.folder import CARD_FILE, check_destination


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="transcript files or folders")
    add("-o", "--output", required=True, metavar="MODEL", help="the folder to write")
    add("--valid", action="append", metavar="FILE", help="default: hold out whole dialogues")
    add("--init-from", metavar="MODEL", help="start from this model's settings and weights")
    add("--resume", action="store_true", help="go on from the backup of an interrupted run")
    add(
        "--folds", type=int, metavar="K", help="first cross-validate, and rank likely mislabellings"
    )
    add("--out-of-fold", metavar="FILE", help="for --folds (default: MODEL.out_of_fold.csv)")
    add("--overwrite", action="store_true", help="replace that FILE even if it is a coder's")
    add(
        "--learning-curve",
        action="store_true",
        help="first score growing shares of the data, and write MODEL.learning_curve.html",
    )
    add_model_options(parser)
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    from role_slu.transcripts import check_output

    config, folder = config_of(args), user_path(args.output)
    backup = Path(f"{folder.resolve()}.backup.npz")
    out_of_fold = user_path(args.out_of_fold or f"{folder.resolve()}.out_of_fold.csv")
    curve_page = Path(f"{folder.resolve()}.learning_curve.html")
    protect_inputs(args, backup)
    check_destination(folder)
    if args.learning_curve:
        protect_inputs(args, curve_page)
        check_writable_file(curve_page)
    if args.folds is not None:
        protect_inputs(args, out_of_fold)
        check_output(out_of_fold, overwrite=args.overwrite)
        if out_of_fold.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{out_of_fold} is inside the model folder. Write it elsewhere.")
        if args.init_from:
            raise InputError("--folds can't follow --init-from, whose model may know the answers.")
    elif args.out_of_fold:
        raise InputError("--out-of-fold needs --folds K.")
    with claimed(folder):
        _train(args, config, folder, backup, out_of_fold, curve_page)


def _train(
    args: argparse.Namespace,
    config: Config,
    folder: Path,
    backup: Path,
    out_of_fold: Path,
    curve_page: Path,
) -> None:
    from role_slu.transcripts import read_table, write_table
    from role_slu.transcripts.preparing import checked

    config, frame = training_table(args, config)
    valid = read_table(args.valid, config) if args.valid else None
    tables = checked(frame, valid, config)  # so that bad ones are refused before TensorFlow starts
    if backup.exists() and not args.resume:
        note(f"Starting again. To go on from {backup.name} instead, stop now and add --resume.")

    import_tensorflow(small_operations=not config.pretrained_encoder)
    from role_slu.scoring import in_brief
    from role_slu.tagger import Tagger

    tagger = Tagger(config)
    # The final model's backup is only written once the folds are done.
    if args.folds is not None and not (args.resume and backup.exists() and out_of_fold.exists()):
        result = tagger.cross_validate(frame, args.folds, valid)
        write_table(result.table, out_of_fold)
        brief = in_brief(result.evaluation.to_dict())
        print(f"Cross-validation over {args.folds} folds\n\n{brief}\n")
        note(f"Wrote {out_of_fold}. Sort it by mistake_rank to review the labels.")
    earlier = Tagger.load(args.init_from) if args.init_from else None
    if args.learning_curve and not (args.resume and backup.exists() and curve_page.exists()):
        curve = tagger.learning_curve(frame, valid, init_from=earlier)
        print(f"{curve}\n")
        note(f"Wrote {curve.report(curve_page)}.")
    del frame, valid
    replaced = None
    if not (args.init_from and user_path(args.init_from).resolve() == folder.resolve()):
        with suppress(InputError):  # there is no model there, or none that opens
            replaced = Tagger.load(folder)
    tagger.fit_corpus(
        config, *tables, init_from=earlier, replaces=replaced, backup=backup, resume=args.resume
    )
    tagger.save(folder)
    backup.unlink(missing_ok=True)
    if tagger.validation:
        print(f"Validation scores\n\n{in_brief(tagger.validation)}\n")
        note(f"Every score is in {folder / CARD_FILE}.")
    note(f"Kept epoch {tagger.manifest.training['best_epoch']}, and saved the model in {folder}.")
