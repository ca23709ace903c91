"""A made-up conversation that warms a server up, and shows that an export answers rightly."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from role_slu.inference.keras_network import KerasNetwork
from role_slu.inference.requests import Request, Turn, build_request
from role_slu.model.dialogues import Batch
from role_slu.model.inputs import network_inputs
from role_slu.saving.manifest import Manifest
from role_slu.serving.exported import Exported

TEXTS = ("Hello, how can I help you?", "is it far from here", "", "yes", "Okay, thank you!")
TOLERANCE = 0.01  # a GPU, on which the model may be, multiplies with less precision


@dataclass(frozen=True)
class Probe:
    """One dialogue, longer than the window, in the two forms that an export takes.

    Any input besides the text, the speakers and the labels is left unknown.
    """

    manifest: Manifest
    batch: Batch
    turns: list[Turn]

    @classmethod
    def of(cls, manifest: Manifest) -> "Probe":
        schema, window = manifest.schema, manifest.config.reach
        turn = np.arange(max(window + 2, 2 * len(schema.roles), len(TEXTS)), dtype=np.int32)
        speaker = (2 * turn // 3) % len(schema.roles)  # some speak twice running
        text = np.array(list(islice(cycle(TEXTS), len(turn))), object)
        chosen = np.zeros((len(turn), schema.n_labels), np.float32)
        for span in schema.slices:
            chosen[turn, span.start + turn % (span.stop - span.start)] = 1
        cells = np.column_stack(list(schema.cells(chosen, "").values())).tolist()
        names = np.array(schema.roles, object)[speaker]
        if schema.people and "*" in manifest.config.role_map:  # then both are one person
            speaker = np.zeros_like(speaker)
        shapes = network_inputs(manifest.config, schema).items()
        batch = {name: np.full((len(turn), *shape), "", object) for name, (shape, _) in shapes}
        batch |= {"text": text, "speaker": speaker, "turn": turn, "rows": turn, "labels": chosen}
        return cls(manifest, batch, list(map(Turn, names, text, cells)))

    def request(self, rows: Sequence[int]) -> Request:
        dialogues = [self.turns[: row % len(self.turns) + 1] for row in rows]
        return build_request(self.manifest.for_callers(), dialogues)

    def differences(self, network: KerasNetwork, folder: Path) -> list[str]:
        """The outputs in which the export, run on a CPU as the server would, is not the model."""
        schema, wanted = self.manifest.schema, network.tag_rows(self.batch)
        exported = Exported(folder, cpu_only=True)
        with exported.session:
            answers = {
                "serving_default": exported.answer(self.request(range(len(self.turns)))),
                "tag_rows": exported.tag_rows(self.batch),
            }
        wrong = [
            f"{name} of {signature}"
            for signature, answer in answers.items()
            for name in ("scores", "next_scores")
            if not np.allclose(answer[name], wanted[name], rtol=0, atol=TOLERANCE)
        ]
        for name, source in {"labels": "chosen", "next_labels": "next_chosen"}.items():
            chosen = wanted[source].reshape(-1, schema.n_labels)
            cells = schema.cells(chosen, self.manifest.config.label_separator)
            found = [cell.decode() for cell in answers["serving_default"][name].flat]
            # One score may lie on a threshold, and be rounded either way.
            if np.sum(np.column_stack(list(cells.values())).ravel() != found) > 1:
                wrong.append(f"{name} of serving_default")
        return wrong
