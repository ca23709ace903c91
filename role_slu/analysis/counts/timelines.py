"""Each dialogue as a strip of colours for each speaker, small enough to show thousands."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageColor

from role_slu.analysis.counts.tally import Tally

COLOURS = (
    *("#4477aa", "#ee7733", "#228833", "#cc3311", "#66ccee"),
    *("#aa3377", "#ccbb44", "#332288", "#ee99aa", "#774411"),
)
OTHER, SILENT = "#aab0b6", "#f3f4f6"
MOST_STEPS = 600  # of a longer dialogue, evenly spaced rows are shown
_PALETTE = [part for colour in (*COLOURS, OTHER, SILENT) for part in ImageColor.getrgb(colour)]


@dataclass(frozen=True)
class Timelines:
    coloured: np.ndarray  # the commonest labels, in the order of COLOURS
    colour: np.ndarray  # each utterance's, which is that of its rarest coloured label
    speaker: np.ndarray
    starts: np.ndarray  # of each dialogue's utterances, and then the end

    @classmethod
    def of(cls, tally: Tally) -> "Timelines":
        sizes = tally.tags.sum(axis=0)
        coloured = np.argsort(-sizes, kind="stable")[: min(len(COLOURS), np.count_nonzero(sizes))]
        colour = np.full(len(tally.utterances), len(COLOURS), np.uint8)
        for number, label in enumerate(coloured):
            colour[tally.tags[:, [label]].nonzero()[0]] = number
        starts = np.searchsorted(tally.dialogue, np.arange(len(tally.dialogues) + 1))
        return cls(coloured, colour, tally.utterances["speaker"].to_numpy(), starts)

    def image(self, dialogue: int, speakers: np.ndarray) -> str:
        """A data URL, with a pixel for each of these speakers and each utterance."""
        start, end = self.starts[dialogue : dialogue + 2]
        steps = min(end - start, MOST_STEPS)
        rows = start + np.arange(steps) * (end - start) // steps
        speaks = self.speaker[rows] == speakers[:, None]
        image = Image.fromarray(np.where(speaks, self.colour[rows], np.uint8(len(COLOURS) + 1)))
        image.putpalette(_PALETTE)
        file = io.BytesIO()
        image.save(file, "png")
        return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
