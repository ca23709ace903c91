"""Users add files, label, train and count, in any order. No step may give a wrong figure.

After each step, either a command stops, and the user takes the step back, or the checks below hold.
For a longer search: `LOOP_PROJECTS=100 pytest tests/loop`.
"""

import os
from collections import Counter
from contextlib import contextmanager
from itertools import count

import annotator
import pandas as pd
from hypothesis import Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)
from known_talk import CODEBOOK, CODES, SENTENCE_WORDS, Talk, in_turns, names_in
from rote_learner import train_by_rote

import role_slu
from role_slu import Config, InputError, Tagger, read_transcripts
from role_slu.transcripts import parse, read_chunks

PROJECTS, STEPS = int(os.environ.get("LOOP_PROJECTS", 6)), 8
any_one = st.integers(0, 5)  # of the files, counted back from the newest
shares = st.sampled_from([1.0, 0.6, 0.3])


class Project(RuleBasedStateMachine):
    """A folder of transcripts and workbooks, and the latest model."""

    def __init__(self, folder, monkeypatch, outcomes):
        super().__init__()
        self.folder, self.monkeypatch, self.outcomes = folder, monkeypatch, outcomes
        self.numbers = count()
        self.tables, self.workbooks = [], []
        self.sentences = set()  # that the files hold
        self.answered = set()  # the rows to which an annotator gave an answer
        self.tagger = None
        self.holds = {}  # for each role and label with an interval, whether that holds the truth

    @initialize(sparse=st.booleans())
    def start(self, sparse):
        """With `sparse`, an empty cell says that no label applies."""
        self.talk = Talk(sparse)
        train_by_rote(self.monkeypatch, self.talk)
        empty_labels = "none" if sparse else "unlabelled"
        self.config = Config(codebook=CODEBOOK, empty_labels=empty_labels, teacher="none")
        self.add(self.talk.labelled(self.talk.table(4)))
        self.add(self.talk.table(10))
        self.fit(self.files)

    # What users do to their transcripts

    @rule(labelled=st.booleans(), turns=st.booleans(), own_ids=st.booleans())
    def add_a_file(self, labelled, turns, own_ids):
        with self.step():
            table = self.talk.table(3, own_ids)
            table = in_turns(table) if turns else table
            self.add(self.talk.labelled(table) if labelled else table)

    @rule()
    def add_a_file_that_calls_the_roles_otherwise(self):
        with self.step():
            self.add(self.talk.table(2).replace({"guide": "giver", "tourist": "follower"}))
            self.fit(self.files)

    @rule(which=any_one)
    def add_the_same_talk_in_whole_turns(self, which):
        with self.step():
            self.add(in_turns(self.table(which)[1]))

    @rule(which=any_one, corrected=st.booleans())
    def label_a_copy_of_two_dialogues(self, which, corrected):
        with self.step():
            table = self.table(which)[1]
            table = table[table["dialogue_id"].isin(table["dialogue_id"].unique()[:2])].copy()
            if corrected:
                table["text"] = table["text"].str.replace("young.", "old.")
            self.add(self.talk.labelled(table[["dialogue_id", "speaker", "text"]]))

    @precondition(lambda self: not self.talk.sparse)
    @rule(which=any_one)
    def label_every_question_in_a_table(self, which):
        held = {name for name, holds in self.holds.items() if holds}
        with self.step():
            path, table = self.table(which)
            labels = self.talk.labelled(table)["labels"]
            table["labels"] = labels.where(labels.str.contains("ask"), table.get("labels", ""))
            self.write(table, path)
        # These answers are no sample, so they may only narrow an interval towards the truth.
        assert all(self.holds.get(name, True) for name in held), "True labels moved an interval."

    @rule(which=any_one)
    def rename_a_file(self, which):
        with self.step():
            path, _ = self.table(which)
            self.tables[self.tables.index(path)] = path.rename(self.new_path("csv"))

    @rule(which=any_one)
    def split_a_file(self, which):
        with self.step():
            path, _ = self.table(which)
            role_slu.split(self.read([path])).to_csv(path, index=False)

    # What annotators do

    @rule(share=shares, skips=st.booleans(), seed=st.integers(0, 2))
    def label_a_sheet(self, share, skips, seed):
        with self.step():
            sheet = role_slu.sheet(self.read(self.files), CODEBOOK, dialogues=3, seed=seed)
            self.workbooks.append(sheet.save(self.new_path("xlsx")))
            # Where a blank is an answer, nothing can tell it from a row that was skipped.
            self.fill_in(
                self.workbooks[-1], share, skips and not self.talk.sparse, self.talk.sparse
            )

    @rule(share=shares, skips=st.booleans(), seed=st.integers(0, 2))
    def label_a_random_sample(self, share, skips, seed):
        with self.step():
            self.review(120, random=True, seed=seed)
            self.fill_in(self.workbooks[-1], share, skips)

    @rule(share=shares)
    def label_the_doubted_rows(self, share):
        with self.step():
            self.review(30)
            self.fill_in(self.workbooks[-1], share)

    @precondition(lambda self: self.workbooks)
    @rule(which=any_one)
    def finish_a_workbook(self, which):
        with self.step():
            self.fill_in(pick(self.workbooks, which), 1.0)

    @precondition(lambda self: self.workbooks)
    @rule(
        which=any_one,
        edit=st.sampled_from([annotator.correct_typing, annotator.sort_visible_columns]),
    )
    def edit_a_workbook(self, which, edit):
        with self.step():
            edit(pick(self.workbooks, which))

    # Training

    @rule()
    def train_afresh(self):
        with self.step():
            self.fit(self.files)

    @rule(workbooks_alone=st.booleans())
    def train_on_from_the_last_model(self, workbooks_alone):
        with self.step():
            files = self.workbooks if workbooks_alone and self.workbooks else self.files
            self.fit(files, init_from=self.tagger)

    # What must hold

    def check_reading(self, frame):
        """Each sentence is read once, and each answer is on its own row."""
        corpus = parse(frame, self.config, need_labels=False)
        read = Counter(name for text in corpus.text for name in names_in(text))
        assert read == Counter(self.sentences), "A sentence is lost, or is read twice."
        labelled = corpus.take(corpus.labelled)
        for text, labels in zip(labelled.text, labelled.labels["labels"], strict=True):
            assert set(labels) == set(self.talk.labels(text)), "A row has a label that nobody gave."
        assert self.answered <= set(map(names_in, labelled.text)), "An answer is lost."
        return corpus

    def check_analysis(self, table, corpus):
        analysis = self.tagger.analyse(table, trust_roles=True)
        words = analysis.talk["words"].sum()
        assert words == SENTENCE_WORDS * len(self.sentences), "A row is not counted exactly once."
        assert not analysis.agreement["both"].any(), "Agreement comes from a training row."

        truth = Counter(
            (role, label)
            for text in corpus.text
            for role in (self.talk.role(text), "(all)")
            for label in self.talk.labels(text)
        )
        totals = analysis.totals
        assert totals.groupby("role")["rows"].max().drop("(all)").sum() == len(corpus), (
            "A row is not counted exactly once."
        )
        self.holds = {}
        for row in totals.dropna(subset="low").itertuples():
            assert row.low <= row.estimate <= row.high, "An estimate is outside its interval."
            # One true interval in twenty misses, but hardly any by its whole width.
            margin, true = row.high - row.low + 1e-6, truth[row.role, row.label]
            assert row.low - margin <= true <= row.high + margin, f"{row} is far from {true}."
            self.holds[row.role, row.label] = row.low <= true <= row.high
            self.outcomes["intervals"] += row.low < row.high

    def check_model(self, frame):
        if scores := self.tagger.validation:
            assert scores["understanding"]["f1"] == 0, "A score comes from a training row."
        tagged = self.tagger.predict(frame, trust_roles=True)
        for text, cell in zip(tagged["text"], tagged["predicted_labels"], strict=True):
            role, labels = self.talk.role(text), set(cell.split(";")) - {""}
            assert labels <= set(CODES[role]), "A row has another role's label."
            assert role == "guide" or len(labels) <= 1, "A tourist's row has several labels."

    @contextmanager
    def step(self):
        """Checks the project after the step, or takes the step back if a command stops."""
        names = ("tables", "workbooks", "sentences", "answered")
        before = {name: getattr(self, name).copy() for name in names} | {"tagger": self.tagger}
        contents = {path: path.read_bytes() for path in self.files}
        try:
            yield
            frame = self.read(self.files)
            # The command reads in chunks. That is slower, so it is done only now and then.
            chunks = read_chunks(*self.files, layout=self.config)
            self.check_analysis(frame if len(self.files) % 3 else chunks, self.check_reading(frame))
            self.outcomes["steps"] += 1
        except InputError as error:
            note(f"Stopped: {error}")
            self.outcomes["stops"] += 1
            vars(self).update(before)
            for path, content in contents.items():
                path.write_bytes(content)

    # The parts of steps

    @property
    def files(self):
        return [*self.tables, *self.workbooks]

    def new_path(self, ending):
        return self.folder / f"file {next(self.numbers)}.{ending}"

    def read(self, files):
        return read_transcripts(*files, layout=self.config)

    def table(self, which):
        path = pick(self.tables, which)
        return path, pd.read_csv(path, dtype=str, keep_default_na=False)

    def add(self, table):
        self.tables.append(self.new_path("csv"))
        self.write(table, self.tables[-1])

    def write(self, table, path):
        table.to_csv(path, index=False)
        self.sentences |= {name for text in table["text"] for name in names_in(text)}
        if "labels" in table:
            self.answered |= set(map(names_in, table["text"][table["labels"] != ""]))

    def review(self, rows, **options):
        review = self.tagger.review(self.read(self.files), rows, trust_roles=True, **options)
        self.workbooks.append(review.save(self.new_path("xlsx")))

    def fill_in(self, path, share, skips=False, leaves_blanks=False):
        self.answered |= annotator.fill_in(path, self.talk, share, skips, leaves_blanks)

    def fit(self, files, init_from=None):
        self.tagger = Tagger(self.config).fit(self.read(files), init_from=init_from, quiet=True)
        self.check_model(self.talk.table(1))


def pick(paths, which):
    return paths[-1 - which % len(paths)]


def test_no_order_of_steps_gives_a_wrong_figure(tmp_path_factory, monkeypatch):
    outcomes = Counter()
    run_state_machine_as_test(
        lambda: Project(tmp_path_factory.mktemp("project"), monkeypatch, outcomes),
        # A failure has few steps as it is, and shrinking it takes many minutes.
        settings=settings(
            max_examples=PROJECTS, stateful_step_count=STEPS, phases=[Phase.generate]
        ),
    )
    assert outcomes["steps"] > outcomes["stops"], "Most steps must go through."


def test_the_manuals_way_never_stops_and_ends_with_intervals(tmp_path, monkeypatch):
    project = Project(tmp_path, monkeypatch, Counter())
    project.start(sparse=True)
    project.label_a_sheet(share=0.6, skips=False, seed=1)
    project.train_afresh()
    project.label_a_random_sample(share=1.0, skips=False, seed=0)
    assert project.tagger.validation
    assert project.outcomes["intervals"]
    assert not project.outcomes["stops"]


def test_questions_that_are_labelled_after_the_draw_move_no_interval_away(tmp_path, monkeypatch):
    project = Project(tmp_path, monkeypatch, Counter())
    project.start(sparse=False)
    project.label_a_random_sample(share=1.0, skips=False, seed=0)
    assert project.holds["guide", "ask"]
    project.label_every_question_in_a_table(which=0)
    assert project.holds["guide", "ask"]
    assert not project.outcomes["stops"]


def test_rows_that_a_review_taught_are_not_scored_when_they_are_labelled_again(
    tmp_path, monkeypatch
):
    project = Project(tmp_path, monkeypatch, Counter())
    project.start(sparse=False)
    project.label_the_doubted_rows(share=1.0)
    project.train_on_from_the_last_model(workbooks_alone=True)
    project.train_on_from_the_last_model(workbooks_alone=True)
    assert project.tagger.validation is None
    project.workbooks.clear()
    path, table = project.table(0)
    project.write(project.talk.labelled(table), path)
    project.train_on_from_the_last_model(workbooks_alone=False)
    assert project.tagger.validation["utterances"] == len(table) - 30
    assert not project.outcomes["stops"]


def test_a_corrected_copy_under_another_id_does_not_validate_its_original(tmp_path, monkeypatch):
    project = Project(tmp_path, monkeypatch, Counter())
    project.start(sparse=False)
    copy = project.table(1)[1]
    copy["dialogue_id"] += " again"
    copy.loc[::12, "text"] = copy["text"].str.replace(".", " there.")
    project.add(copy)
    project.fit(project.files)
    assert project.tagger.validation
