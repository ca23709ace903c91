"""`role-slu demo`: the whole job, offline, on the bundled sample."""

import argparse

from role_slu.cli.tensorflow_import import import_tensorflow
from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.plumbing.console import note
from role_slu.plumbing.paths import user_path
from role_slu.saving.folder import check_destination

TRAINING_DIALOGUES = 0.8
SHOWN_ROWS = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", default="role-slu-demo", metavar="DIR", help="default: role-slu-demo"
    )


def run(args: argparse.Namespace) -> None:
    from role_slu.sample import sample_transcripts
    from role_slu.transcripts import write_table

    folder, frame = user_path(args.folder), sample_transcripts()
    number = frame["dialogue_id"].factorize()[0]
    early = number < TRAINING_DIALOGUES * number.max()
    tables = {folder / "train.csv": frame[early], folder / "test.csv": frame[~early]}
    check_destination(folder / "model")
    # An earlier demo is known by its tables. Anything else under these names is the user's own.
    texts = {path: table.to_csv(index=False, lineterminator="\n") for path, table in tables.items()}
    earlier = all(x.is_file() and x.read_text("utf-8", "replace") == texts[x] for x in texts)
    if not earlier and any(x.exists() for x in (*tables, folder / "model", folder / "export")):
        raise InputError(f"{folder} holds files that the demo would replace. Give another folder.")
    note("The sample is synthetic and model-labelled: its scores say nothing about real speech.")
    for path, table in tables.items():
        write_table(table, path)

    import_tensorflow(small_operations=True)
    from role_slu.scoring import in_brief
    from role_slu.tagger import Tagger

    train, test = tables.values()
    tagger = Tagger(Config(embeddings="none", teacher="none")).fit(train)
    tagger.save(folder / "model")
    print(in_brief(tagger.evaluate(test).to_dict()))
    version = tagger.export(folder / "export")

    print(f"\nA conversation, tagged by the SavedModel in {version}:\n")
    call = Tagger.load(version).conversation()
    rows = test[test["dialogue_id"] == test["dialogue_id"].iloc[0]].head(SHOWN_ROWS)
    width = rows["text"].str.len().max()
    for speaker, text in zip(rows["speaker"], rows["text"], strict=True):
        labels = call.hear(speaker, text).labels
        print(f"{speaker:>8}: {text:{width}}  {' / '.join(labels.values())}")
    note(f"\nThe sample, the model and its export are in {folder}.")
