"""The commands that need only a saved model: `export` and `summary`."""

from argparse import Namespace

from role_slu.cli.loading import load_tagger
from role_slu.cli.options import MODEL, argument, command_with
from role_slu.pages.text import printable
from role_slu.saving.folder import locate_model


@command_with(
    argument("MODEL", "Export this model folder, which `train` wrote."),
    argument("BASE", "Add the export to this folder, as its next numbered version."),
)
def export(args: Namespace) -> None:
    """Write a SavedModel for TF Serving.

    It prints the new version's folder, and commands that serve it and send it a request.

    Example:
      role-slu export model exported_models/mine
    """
    from role_slu.serving.deployment import curl_command, docker_command

    version = load_tagger(args).export(args.base)
    print(version)
    print("\nServe it on an amd64 machine, with `docker compose up` in the base folder or with:")
    print(docker_command(version.parent))
    print(f"\nThen send it a request:\n{curl_command(version)}")


@command_with(MODEL)
def summary(args: Namespace) -> None:
    """Show a model's layers, roles, labels and time decay.

    Example:
      role-slu summary conversation
    """
    from role_slu.saving.card import facts
    from role_slu.transcripts.codebook import named_definitions

    _, is_export = locate_model(args.model)
    tagger = load_tagger(args)
    if not is_export:
        tagger.model.summary()
    print("\n".join(facts(tagger.manifest)))
    for name, meaning in named_definitions(tagger.config.codebook):
        print(printable(f"  {name}: {meaning}"))
