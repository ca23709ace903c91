"""The model card, and the description that `summary` prints."""

from dataclasses import asdict

from role_slu.config import Config
from role_slu.layout import KINDS
from role_slu.pages.text import escape_markdown
from role_slu.saving.manifest import Manifest
from role_slu.scoring import as_markdown
from role_slu.transcripts.codebook import Codebook, named_definitions

HISTORY = {
    "text": "the text of earlier utterances",
    "labels": "the true labels of earlier utterances",
    "both": "the text and true labels of earlier utterances",
    "none": "no earlier utterance",
}


def facts(manifest: Manifest) -> list[str]:
    """The roles, label groups, history and decay, a line each."""
    config, schema = manifest.config, manifest.schema
    reach = f", up to {config.reach} back" if config.reach else ""
    lines = [
        f"{'Speakers are people' if schema.people else 'Roles'}: {', '.join(schema.roles)}",
        f"History: {HISTORY[config.history]}{reach}",
    ]
    for group in schema.groups:
        users = [role for role, uses in zip(schema.roles, group.used_by, strict=True) if uses]
        when = "" if all(group.used_by) else f", for {', '.join(users)}"
        when += ", where it applies" if group.optional else ""
        lines.append(
            f"Label group {group.name} ({KINDS[group.kind]}{when}): {', '.join(group.labels)}"
        )
    lines += [
        f"Decay, {role} (distance 1, 2, ...): {' '.join(f'{weight:.2f}' for weight in curve)}"
        for role, curve in manifest.decay.items()
    ]
    return lines


def definitions(codebook: Codebook) -> str:
    lines = [f"{name}: {meaning}" for name, meaning in named_definitions(codebook)]
    return f"## What the labels mean\n\n{_bullets(lines)}" if lines else ""


def model_card(manifest: Manifest) -> str:
    training, default = manifest.training, asdict(Config(preset=manifest.config.preset))
    changed = [
        f"{name} = {f'{len(value)} entries' if isinstance(value, dict) else value}"
        for name, value in asdict(manifest.config).items()
        if (value != default[name] and name != "codebook") or (name == "preset" and value)
    ]
    epochs = len(training["history"].get("loss", ()))
    kept = f" Epoch {training['best_epoch']} of {epochs} was kept." if epochs else ""
    parts = [
        "# A role-slu model",
        "It labels each utterance of a conversation, and predicts each role's next action. Open it "
        "with `role_slu.Tagger.load`, or give this folder to `role-slu predict`.",
        _bullets(facts(manifest)),
        definitions(manifest.config.codebook),
        "## Training",
        f"{training['utterances']:,} utterances in {training['dialogues']:,} dialogues.{kept} Its "
        "vocabulary holds the training words that are said in three conversations or more.",
        "Settings that differ from the defaults:\n\n" + _bullets(changed) if changed else "",
        "## Validation scores",
    ]
    if training["validation"] is None:
        parts.append("It has not been calibrated, so its confidences are not to be trusted.")
    else:
        how = ", each scored by a model that had not seen it" if training["cross_validated"] else ""
        parts.append(
            "The epoch, thresholds and calibration were chosen on these "
            f"{training['valid_utterances']:,} utterances{how}. That flatters the model a little: "
            "`role-slu evaluate` on other dialogues gives scores to quote."
        )
        parts.append(as_markdown(training["validation"]))
    return "\n\n".join(filter(None, parts))


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {escape_markdown(line)}" for line in lines)
