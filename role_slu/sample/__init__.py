"""What the sample's speakers can say. `|` separates alternatives; `{name}` is filled in.

Some sentences are listed under two kinds, because their words alone don't settle which they are.
"""

import random

import pandas as pd

FILLINGS = {
    "place": "the night market|the botanic garden|the old fort|the harbour|the science museum"
    "|the zoo|the island|the river cruise|the spice quarter|the hill temple|the art gallery"
    "|the aquarium|the cable car|the lighthouse",
    "interest": "local food|history|nature|shopping|modern art|the sea|photography|music",
    "company": "my family|two friends|my partner|my parents|our children|a colleague",
    "day": "today|tomorrow|on Friday|on Saturday|on Sunday|on Monday|this evening",
    "price": "five|eight|twelve|fifteen|twenty|thirty|9|18",
    "opens": "eight|nine|ten|half past nine|8:30",
    "closes": "five|six|seven|midnight|5:45",
    "minutes": "five|ten|fifteen|twenty|forty|25",
    "transport": "the bus|the tram|the ferry|the metro|a taxi",
}

# What a longer sentence may start with, whatever it means.
OPENERS = "well,|so,|um,|oh,|uh,|and|okay, so|right,|actually,|you know,"

SENTENCES = {
    "guide_greet": "hello.|good morning.|hi there!|good afternoon, and welcome."
    "|welcome to the city!|morning!|hello, come on in.",
    "tourist_greet": "hi.|hello.|good morning.|hello there.|good afternoon.|hi, yes.",
    "ask_preference": "what would you like to see?|what are you interested in?"
    "|what kind of trip do you have in mind?|what do you enjoy doing?|what brings you here?"
    "|are you more into {interest}, or something else?|tell me what you like.",
    "preference": "I'm interested in {interest}.|I'm here with {company}, and we like {interest}."
    "|we love {interest}.|mostly {interest}.|I came with {company} for {interest}."
    "|anything to do with {interest}, really.|we were hoping for some {interest}."
    "|nothing too tiring, maybe {interest}.",
    "ask_recommendation": "what do you recommend?|where should we go {day}?|any suggestions?"
    "|what else is worth seeing?|is there somewhere good for {interest}?|what can we do {day}?"
    "|we were hoping for some {interest}.|we've got no plans {day}.",
    "recommend": "you should see {place}.|I recommend {place}.|you can also do {place}."
    "|try {place} {day}.|don't miss {place}!|if you like {interest}, go to {place}."
    "|how about {place}?|I'd start with {place}.|there's a tour of {place} {day}."
    "|a lot of people like {place}.|have you thought of {place}?",
    "describe": "it's quiet in the morning.|it gets busy at the weekend.|the view is lovely."
    "|most people stay about two hours.|it's very popular with families.|there's a cafe inside."
    "|it was done up last year.|a lot of people like {place}.|it's best in the morning.",
    "warn": "watch your bags there.|be careful, the steps are steep.|it gets busy at the weekend."
    "|they don't take cards, mind.|don't leave it too late.|the queue can be very long.",
    "ask_price": "how much is it?|what does a ticket cost?|is {place} expensive?"
    "|how much do we pay to get in?|what's the entrance fee?|do we have to pay?"
    "|and for the children?|I was wondering about the price.",
    "price": "it's {price} dollars.|tickets cost {price} dollars each.|entry is free {day}."
    "|{price} dollars for adults, and half that for children.|about {price}, I think.|{price}.",
    "ask_hours": "when does it open?|what time does {place} close?|what are the opening hours?"
    "|how late can we stay?|when can we visit?|is it open {day}?|what about {day}?",
    "hours": "it opens at {opens}.|it's open from {opens} until {closes}.|it closes at {closes}."
    "|the last entry is at {closes}.|{opens} to {closes}, most days.|you should go by {opens}.",
    "ask_directions": "how do we get there?|where is {place}?|is it far from here?"
    "|what's the best way to reach {place}?|which way do we go?|can we walk there?"
    "|does {transport} go there?|I can't find {place} on this map.",
    "directions": "it's {minutes} minutes on {transport}.|it's a {minutes}-minute walk."
    "|{transport} stops right outside.|it's just behind the station.|I'd take {transport}."
    "|left at the lights, then straight on.|you can get {transport} from here.",
    "ask_yes_no": "is this your first visit?|are you staying in the centre?|do you have a map?"
    "|have you been to {place}?|do you like {interest}?|are you free {day}?|do you have a car?"
    "|you've got a travel card?|do you need tickets?",
    "offer": "shall I book {place} for you?|I can reserve tickets for {place}, if you like."
    "|would you like me to arrange a tour {day}?|shall I get you a day pass?"
    "|let me call {transport} for you, if you want.|want me to ring them?"
    "|there's a tour of {place} {day}.|do you need tickets?|I could put your name down.",
    "book": "it's booked for you.|done, and here's your ticket.|I've made the reservation."
    "|you're all set for {place}.|there you go.|that's gone through.|you're down for {opens}.",
    "check": "so that's {place} {day}, right?|did you say {place}?|so we go {day}, correct?"
    "|is it open {day}?|can we walk there?|can we pay by card?|{place}, was it?",
    "ask_repeat": "sorry?|pardon?|could you say that again?|sorry, I missed that."
    "|what was that?|did you say {place}?",
    "complain": "that's a bit much.|that's not what the website said.|oh, that's a nuisance."
    "|nobody told us that.|hmm, that's not ideal.|really?",
    "apologise": "I'm sorry about that.|sorry.|I know, I do apologise.|I'm afraid so.",
    "yes": "okay.|okay.|okay.|yes.|yes.|yes.|yeah.|right.|sure.|alright.|mm-hm.|OK.|yep.",
    "no": "no.|no.|not really.|I don't think so.|not this time.|nope.|no, no.",
    "hesitate": "hmm...|let me think.|one moment.|um, just a second.|hang on.|well...|uh...",
    "thank": "thank you.|thanks!|thanks a lot.|that's very helpful.|thank you so much.|cheers."
    "|lovely, thanks.",
    "tourist_goodbye": "goodbye.|bye!|see you.|we'll be off, then.|bye for now.|cheers.",
    "guide_goodbye": "enjoy your stay!|goodbye.|have a good trip.|bye, and have fun.|take care."
    "|you're welcome, bye now.",
}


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
