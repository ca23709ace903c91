"""A small corpus to try things on. It is synthetic and model-labelled: quote no score from it.

Each dialogue is made of short scenes between a tourist and a guide, with words from script.toml.
"""

import random
import tomllib
from importlib.resources import files

import pandas as pd

SCRIPT = tomllib.loads(files(__name__).joinpath("script.toml").read_text("utf-8"))
TOURIST, GUIDE = "tourist", "guide"
# Each dialogue has one imagined annotator, who makes mistakes at one of these rates.
MISTAKE_RATES = (0.06, 0.12, 0.22)
ROWS_BEFORE_CLOSING = 11


def sample_transcripts(dialogues: int = 300, seed: int = 0) -> pd.DataFrame:
    """Generates labelled dialogues in which the history decides what a reply means.

    The same "okay" or "yes" is `affirm` after a question, `accept` after an offer and
    `acknowledge` after a statement. Sometimes a hesitation comes in between, so that the utterance
    that decides is two back. As in real transcripts, some sentences could mean two things, a few
    labels are rare, and about one row in ten is mislabelled.

    The dialogues are synthetic and model-labelled, so don't quote a score on them.

    Args:
        dialogues: How many dialogues to generate. Each has about 14 utterances.
        seed: The random seed. The same seed gives the same dialogues.

    Returns:
        A table with the columns `dialogue_id`, `speaker`, `text` and `labels`.

    Examples:
        >>> sample_transcripts(20, seed=1).loc[1, ["speaker", "text", "labels"]].tolist()
        ['tourist', 'I came with my partner for history.', 'state_preference']
    """
    rng = random.Random(seed)
    rows = [
        (f"tour-{number:03}", *row)
        for number in range(1, dialogues + 1)
        for row in _Dialogue(rng).play()
    ]
    return pd.DataFrame(rows, columns=["dialogue_id", "speaker", "text", "labels"])


class _Dialogue:
    """Plays out one random dialogue, a scene at a time."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.rows: list[tuple[str, str, str]] = []
        self.fillings = {name: rng.choice(options) for name, options in SCRIPT["fillings"].items()}
        self.mistake_rate = rng.choice(MISTAKE_RATES)

    def play(self) -> list[tuple[str, str, str]]:
        self.opening()
        self.recommendation()
        scenes = [self.enquiry, self.enquiry, self.question, self.offer, self.offer, self.check]
        self.rng.shuffle(scenes)
        while len(self.rows) < ROWS_BEFORE_CLOSING:
            scenes.pop()()
        self.closing()
        return self.rows

    def opening(self) -> None:
        if self.chance(0.6):
            self.say(GUIDE, greet="guide_greet", ask_preference="ask_preference")
            self.say(TOURIST, state_preference="preference")
        else:
            self.say(GUIDE, greet="guide_greet")
            self.say(TOURIST, greet="tourist_greet", ask_recommendation="ask_recommendation")

    def recommendation(self) -> None:
        if self.chance(0.25):
            self.say(GUIDE, recommend="recommend", inform="describe")
        else:
            self.say(GUIDE, recommend="recommend")
            if self.chance(0.4):
                self.say(GUIDE, inform="describe")
        if self.chance(0.12):
            self.say(GUIDE, warn="warn")
        if self.chance(0.5):
            self.reply("acknowledge")

    def enquiry(self) -> None:
        topic = self.rng.choice(["price", "hours", "directions"])
        self.say(TOURIST, **{f"ask_{topic}": f"ask_{topic}"})
        self.say(GUIDE, inform=topic)
        if self.chance(0.07):
            self.say(TOURIST, ask_repeat="ask_repeat")
            self.say(GUIDE, inform=topic)
        if self.chance(0.08):
            self.say(TOURIST, complain="complain")
            self.say(GUIDE, apologise="apologise")
        elif self.chance(0.7):
            self.reply("acknowledge")

    def question(self) -> None:
        self.say(GUIDE, ask_yes_no="ask_yes_no")
        if self.chance(0.75):
            self.reply("affirm")
        else:
            self.reply("deny", "no")
        if self.chance(0.3):
            self.say(GUIDE, acknowledge="yes")

    def offer(self) -> None:
        self.say(GUIDE, offer="offer")
        if self.chance(0.75):
            self.reply("accept")
            self.say(GUIDE, book="book")
        else:
            self.reply("decline", "no")
            self.say(GUIDE, acknowledge="yes")

    def check(self) -> None:
        self.say(TOURIST, ask_yes_no="check")
        self.say(GUIDE, affirm="yes")

    def closing(self) -> None:
        if self.chance(0.7):
            self.say(TOURIST, thank="thank", goodbye="tourist_goodbye")
        else:
            self.say(TOURIST, thank="thank")
        self.say(GUIDE, goodbye="guide_goodbye")

    def reply(self, label: str, kind: str = "yes") -> None:
        """Adds the tourist's short reply, whose words say nothing about its label."""
        if self.chance(0.25):
            self.say(TOURIST, hesitate="hesitate")
        self.say(TOURIST, **{label: kind})

    def say(self, speaker: str, **acts: str) -> None:
        """Adds one utterance. Each keyword is a label, and its value the kind of sentence."""
        text = " ".join(map(self.sentence, acts.values()))
        labels = list(acts)
        if len(labels) > 1 and self.chance(self.mistake_rate):  # the annotator misses one
            labels = [self.rng.choice(labels)]
        mistakes = SCRIPT["mistakes"][speaker]
        written = {mistakes.get(x, x) if self.chance(self.mistake_rate) else x for x in labels}
        self.rows.append((speaker, text, ";".join(sorted(written))))

    def sentence(self, kind: str) -> str:
        text = self.rng.choice(SCRIPT["sentences"][kind]).format(**self.fillings)
        if text.count(" ") > 2 and self.chance(0.2):
            text = f"{self.rng.choice(SCRIPT['openers'])} {text}"
        return text[0].upper() + text[1:]

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability
