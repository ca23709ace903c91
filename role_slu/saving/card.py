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
NO_SCORE = (
    "This model has no validation score, since the model that it started from had learned nearly "
    "every row that could validate it. For a score, and a confidence that is fitted to the new "
    "weights, train afresh on all your coded rows without --init-from, or give new dialogues with "
    "--valid."
)


def facts(manifest: Manifest) -> list[str]:
    """The roles, label groups, history and decay, a line each."""
    config, schema = manifest.config, manifest.schema
    reach = f", up to {config.reach} back" if config.reach else ""
    lines = [
        f"{'Speakers are people' if schema.people else 'Roles'}: {', '.join(schema.roles)}",
        f"History: {HISTORY[config.history]}{reach}",
    ]
    if schema.features:
        lines.append(f"Features: {', '.join(f'{x.name} ({x.kind})' for x in schema.features)}")
    for group in schema.groups:
        users = [role for role, uses in zip(schema.roles, group.used_by, strict=True) if uses]
        when = "" if all(group.used_by) else f", for {', '.join(users)}"
        when += ", where it applies" if group.optional else ""
        lines.append(
            f"Label group {group.name} ({KINDS[group.kind]}{when}): {', '.join(group.labels)}"
        )
        for role, limits in zip(schema.roles, group.role_limits, strict=True):
            if role in users and (limits.ruled_out or limits.kind != group.kind):
                own = ", ".join(x for x in group.labels if x not in limits.ruled_out)
                lines.append(f"Label group {group.name}, for {role} ({KINDS[limits.kind]}): {own}")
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
    coded = training.get("coded", training["labelled"])
    words = "Its vocabulary holds the training words that are said in three conversations or more."
    if manifest.config.rare_words == "keep":
        words += " It was also trained on rarer words and numbers, so a guess at one can be tested."
    parts = [
        "# A role-slu model",
        "It labels each utterance of a conversation, and predicts each role's next action. Open it "
        "with `role_slu.Tagger.load`, or give this folder to `role-slu predict`.",
        _bullets(facts(manifest)),
        definitions(manifest.config.codebook),
        "## Training",
        f"{training['utterances']:,} utterances in {training['dialogues']:,} dialogues, of which "
        f"{coded:,} utterances are coded.{kept} {words}",
        "Settings that differ from the defaults:\n\n" + _bullets(changed) if changed else "",
        "## Validation scores",
    ]
    if training["validation"] is None and epochs:
        parts.append(escape_markdown(NO_SCORE))
    elif training["validation"] is None:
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
