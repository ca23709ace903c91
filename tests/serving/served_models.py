"""The two models that the serving tests share. Each is trained and exported once."""

import atexit
import shutil
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from stand_in import Servable
from tiny_models import GROUPS, briefly_trained, shaken, transcript

from role_slu import Tagger

# Names that a shell, JSON, a regular expression or a config file could take for its own syntax.
GUIDE, TOURIST = 'a "guide\'s" $(echo x) `y`', "tourist\\é"
FOLDER = 'it\'s a, "$HOME" {é}'


@dataclass(frozen=True)
class Served:
    tagger: Tagger
    base: Path

    @cached_property
    def servable(self):
        return Servable(self.base / "1")

    def ask(self, **changes):
        """Runs a request as the server would: a one-turn history, with any changes."""
        inputs = {name: np.array(x, object) for name, x in self.request(**changes).items()}
        return self.servable.predict("serving_default", inputs)

    def request(self, **changes):
        request = {
            "utterance": ["yes"],
            "speaker": [TOURIST],
            "history_utterances": [["shall I book it"]],
            "history_speakers": [[GUIDE]],
        }
        if self.tagger.config.reads_labels:
            request |= {"history_labels": [[["long", "offer"]]], "known_labels": [["", ""]]}
        return request | changes


def dialogues(count=3, seed=0):
    frame = transcript(count, seed)
    return frame.assign(speaker=frame["speaker"].map({"guide": GUIDE, "tourist": TOURIST}))


@cache
def roles_model():
    return _served(FOLDER, role_map={"agent": GUIDE})


@cache
def people_model():
    """It reads history labels too, in two groups."""
    return _served("people", speakers="people", history="both", labels=GROUPS)


def _served(name, **settings):
    folder = Path(mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    tagger = shaken(briefly_trained(dialogues(), **settings))
    return Served(tagger, tagger.export(folder / name).parent)
