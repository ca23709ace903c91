"""A made-up conversation that warms a server up, and shows that an export answers rightly."""

from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import keras
import numpy as np

from role_slu.inference.conversation import Request
from role_slu.saving.manifest import Manifest
from role_slu.serving.exported import Exported
from role_slu.serving.request import request_specs

TEXTS = ("Hello, how can I help you?", "is it far from here", "", "yes", "Okay, thank you!")
TOLERANCE = 0.01  # a GPU, on which the model may be, multiplies with less precision


@dataclass(frozen=True)
class Probe:
    """One dialogue, longer than the window, in the two forms that an export takes."""

    batch: dict[str, np.ndarray]  # the network's inputs
    request: Request  # for `serving_default`: a row for each utterance, padded on the left

    @classmethod
    def of(cls, manifest: Manifest) -> "Probe":
        schema, window = manifest.schema, manifest.config.reach
        turn = np.arange(max(window + 2, 2 * len(schema.roles), len(TEXTS)), dtype=np.int32)
        speaker = (2 * turn // 3) % len(schema.roles)  # some speak twice running
        text = np.array(list(islice(cycle(TEXTS), len(turn))), object)
        chosen = np.zeros((len(turn), schema.n_labels), np.float32)
        for span in schema.slices:
            chosen[turn, span.start + turn % (span.stop - span.start)] = 1
        cells = np.column_stack(list(schema.cells(chosen, "").values()))
        names = np.array(schema.roles, object)[speaker]

        def history(values: np.ndarray) -> np.ndarray:
            padded = np.concatenate([np.full((window, *values.shape[1:]), "", object), values])
            return padded[turn[:, None] + np.arange(window)]

        request = {"utterance": text, "speaker": names, "known_labels": cells}
        request |= {"history_utterances": history(text), "history_speakers": history(names)}
        request |= {"history_labels": history(cells)}
        return cls(
            {"text": text, "speaker": speaker, "turn": turn, "rows": turn, "labels": chosen},
            {name: request[name] for name in request_specs(manifest.config, schema)},
        )

    def differences(self, model: keras.Model, manifest: Manifest, folder: Path) -> list[str]:
        """The outputs in which the export, run on a CPU as the server would, is not the model."""
        inputs = {
            name: keras.ops.convert_to_tensor(self.batch[name], tensor.dtype)
            for name, tensor in model.input.items()
        }
        wanted = {name: np.asarray(x) for name, x in model(inputs).items()}
        exported = Exported(folder, cpu_only=True)
        with exported.session:
            answers = {
                "serving_default": exported.call("serving_default", self.request),
                "tag_rows": exported.tag_rows(self.batch),
            }
        wrong = [
            f"{name} of {signature}"
            for signature, answer in answers.items()
            for name in ("scores", "next_scores")
            if not np.allclose(answer[name], wanted[name], rtol=0, atol=TOLERANCE)
        ]
        for name, source in {"labels": "chosen", "next_labels": "next_chosen"}.items():
            chosen = wanted[source].reshape(-1, manifest.schema.n_labels)
            cells = manifest.schema.cells(chosen, manifest.config.label_separator)
            found = [cell.decode() for cell in answers["serving_default"][name].flat]
            # One score may lie on a threshold, and be rounded either way.
            if np.sum(np.column_stack(list(cells.values())).ravel() != found) > 1:
                wrong.append(f"{name} of serving_default")
        return wrong
