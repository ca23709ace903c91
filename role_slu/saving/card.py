"""The model card, and the description that `summary` prints."""

from dataclasses import asdict
from itertools import compress
from pathlib import Path

from jinja2 import StrictUndefined, Template

from role_slu.config import Config
from role_slu.layout import KINDS
from role_slu.pages.text import escape_markdown
from role_slu.plumbing.console import plural
from role_slu.saving.manifest import Manifest
from role_slu.scoring import as_markdown
from role_slu.transcripts.codebook import named_definitions

CARD = Path(__file__).with_name("card.md.jinja")
HISTORY = {
    "text": "the text of earlier utterances",
    "labels": "the true labels of earlier utterances",
    "both": "the text and true labels of earlier utterances",
    "none": "no earlier utterance",
}
NO_SCORE = (
    "This model has no validation score, because the model that it started from was trained on "
    "nearly all of these rows, so they can't test it. Its confidence was not calibrated again. To "
    "get both, train afresh on all your labelled rows without --init-from, or give new dialogues "
    "with --valid."
)


def facts(manifest: Manifest) -> list[str]:
    """Describes a model's roles, history, features, label groups and decay, a line each."""
    config, schema = manifest.config, manifest.schema
    roles = "Speakers are people, so the roles are" if schema.people else "Roles"
    reach = f", up to {config.reach} back" if config.reach else ""
    lines = [f"{roles}: {', '.join(schema.roles)}", f"History: {HISTORY[config.history]}{reach}"]
    if schema.features:
        lines.append(f"Features: {', '.join(f'{x.name} ({x.kind})' for x in schema.features)}")
    for group in schema.groups:
        users = list(compress(schema.roles, group.used_by))
        rule = KINDS[group.kind]
        if not all(group.used_by):
            rule += f", for {', '.join(users)}"
        if group.optional:
            rule += ", where it applies"
        lines.append(f"Label group {group.name} ({rule}): {', '.join(group.labels)}")
        for role, limits in zip(schema.roles, group.role_limits, strict=True):
            if role in users and (limits.ruled_out or limits.kind != group.kind):
                own = ", ".join(x for x in group.labels if x not in limits.ruled_out)
                lines.append(f"Label group {group.name}, for {role} ({KINDS[limits.kind]}): {own}")
    for role, curve in manifest.decay.items():
        weights = " ".join(f"{weight:.2f}" for weight in curve)
        lines.append(f"Decay, {role} (the weight of an utterance 1, 2, ... back): {weights}")
    return lines


def model_card(manifest: Manifest) -> str:
    """Returns the README.md of a model's folder, whose text is in `card.md.jinja`."""
    config = manifest.config
    default = asdict(Config(preset=config.preset)) | {"preset": Config.preset}
    changed = {name: value for name, value in asdict(config).items() if value != default[name]}
    changed.pop("codebook", None)  # it has a section of its own
    return Template(CARD.read_text("utf-8"), trim_blocks=True, undefined=StrictUndefined).render(
        config=config,
        training=manifest.training,
        facts=facts(manifest),
        definitions=named_definitions(config.codebook),
        changed=changed,
        no_score=NO_SCORE,
        md=escape_markdown,
        plural=plural,
        as_markdown=as_markdown,
    )
