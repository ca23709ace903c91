"""Generates conversations between a tourist and a guide from short scenes."""

import random

import pandas as pd

from role_slu.sample.sentences import FILLINGS, OPENERS, SENTENCES

TOURIST, GUIDE = "tourist", "guide"
# The imagined coders slip, as real ones do: a label, and the one that it is mistaken for.
MISTAKEN_FOR = {
    "guide": {
        "inform": "recommend",
        "recommend": "inform",
        "warn": "inform",
        "offer": "ask_yes_no",
        "ask_preference": "ask_yes_no",
        "book": "inform",
        "affirm": "acknowledge",
    },
    "tourist": {
        "accept": "affirm",
        "affirm": "acknowledge",
        "acknowledge": "affirm",
        "decline": "deny",
        "ask_hours": "ask_yes_no",
        "ask_directions": "ask_yes_no",
        "ask_recommendation": "state_preference",
        "complain": "acknowledge",
    },
}
# Each conversation has one coder, who slips on this share of the labels above.
SLIP_RATES = (0.06, 0.12, 0.22)


def sample_transcripts(dialogues: int = 300, seed: int = 0) -> pd.DataFrame:
    """Synthetic, model-labelled conversations in which context decides what a reply means.

    The same "okay" or "yes" is `affirm` after a question, `accept` after an offer and
    `acknowledge` after a statement. Sometimes a hesitation comes in between, so that the turn
    which settles it is two back. As in real transcripts, some sentences could mean two things, a
    few labels are rare, and about one cell in ten is coded differently from the rest.
    """
    rng = random.Random(seed)
    rows = [
        (f"tour-{number:03}", *row)
        for number in range(1, dialogues + 1)
        for row in _Conversation(rng).play()
    ]
    return pd.DataFrame(rows, columns=["dialogue_id", "speaker", "text", "labels"])


class _Conversation:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.rows: list[tuple[str, str, str]] = []
        self.fillings = {name: self.pick(options) for name, options in FILLINGS.items()}
        self.slip_rate = rng.choice(SLIP_RATES)

    def play(self) -> list[tuple[str, str, str]]:
        self.opening()
        self.recommendation()
        scenes = [self.enquiry, self.enquiry, self.question, self.offer, self.offer, self.check]
        self.rng.shuffle(scenes)
        while len(self.rows) < 11:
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
        topic = self.pick("price|hours|directions")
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
        """The tourist's short answer, whose words say nothing about its label."""
        if self.chance(0.25):
            self.say(TOURIST, hesitate="hesitate")
        self.say(TOURIST, **{label: kind})

    def say(self, speaker: str, **acts: str) -> None:
        """Adds one utterance. Each keyword is a label, and its value the kind of sentence."""
        text = " ".join(map(self.sentence, acts.values()))
        self.rows.append((speaker, text, _coded(speaker, list(acts), self.slip_rate, self.rng)))

    def sentence(self, kind: str) -> str:
        text = self.pick(SENTENCES[kind]).format(**self.fillings)
        if text.count(" ") > 2 and self.chance(0.2):
            text = f"{self.pick(OPENERS)} {text}"
        return text[0].upper() + text[1:]

    def pick(self, options: str) -> str:
        return self.rng.choice(options.split("|"))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability


def _coded(speaker: str, labels: list[str], slip_rate: float, rng: random.Random) -> str:
    """The cell that a coder writes. Of two acts in one utterance, one is sometimes missed."""
    if len(labels) > 1 and rng.random() < slip_rate:
        labels = [rng.choice(labels)]
    mistakes = MISTAKEN_FOR[speaker]
    written = {mistakes.get(x, x) if rng.random() < slip_rate else x for x in labels}
    return ";".join(sorted(written))
