"""How often the intervals of `analyse` hold the truth, and how far its estimates are from it.

    python benchmarks/counts.py DATA [CORPUS ...] [--folder FOLDER] [--split valid] [--draws 20]

DATA has a folder of train, valid and test tables for each corpus. A model is trained on 1,000 rows
of each, and validated on 250. Models and results are kept in FOLDER, so a run can be resumed.

Each draw makes a new table from the corpus's dialogues, taken with replacement, and codes 400 of
its rows as `review --random` would ask. Totals and overall ratios are judged against that table's
own. The other figures are judged against the dialogues that it was drawn from, since their
intervals claim to hold for other such dialogues too. An estimate's error is from the table's own
share, beside that of the model with no sample.

Only training and tagging need TensorFlow. The simulation reads the probabilities that FOLDER keeps.

For the agreement between coders, the corpus's labels are one coder's, and the others' are drawn
from the model's probabilities.
"""

import argparse
import pickle
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import pandas as pd
from scipy import sparse
from subsets import RUN, subset

from role_slu.analysis.counts.findings import Findings
from role_slu.analysis.counts.tally import Tally
from role_slu.analysis.labelling import sum_by
from role_slu.analysis.reliability import agreement_of, icc
from role_slu.analysis.review.random_sample import draw, record_labelled
from role_slu.config import Config
from role_slu.saving.manifest import Manifest
from role_slu.transcripts import read_splits

CORPORA = ["maptask", "swda", "persuasion", "dihana", "ami"]
ROWS, MOST_TABLE_ROWS, CODED_DIALOGUES = 400, 8_000, 10
RARE = 0.025  # of the rows: ten in a sample
LARGE = 0.05  # a true difference of shares that should be found
AGREEMENT = ("agreement", "f1", "kappa", "alpha")


@dataclass(frozen=True)
class Case:
    """Groups of dialogues, and how their rows get coded."""

    tally: Tally  # wholly coded
    pools: tuple[np.ndarray, ...]  # the dialogues that each group's are drawn from
    sizes: tuple[int, ...] = (1, 1)  # of the groups, in proportion
    coder: str = "finishes"


def tagged_versions(data: Path, name: str, folder: Path, split: str) -> dict[str, Tally]:
    """The table as its model tags it, as it tags recognised text, and as another model does."""
    from role_slu import Tagger

    def model(corpus: str) -> Tagger:
        if not (path := folder / f"{corpus}-1000").exists():
            train, valid, *_ = read_splits(data / corpus)
            Tagger().fit(subset(train, 1000), subset(valid, 250), quiet=True).save(path)
        return Tagger.load(path)

    def tally(tagger: Tagger, frame: pd.DataFrame) -> Tally:
        return tagger.analyse(frame, trust_roles=True).tally

    train, valid, test, _ = read_splits(data / name)
    table, own = in_short_dialogues(test if split == "test" else valid), model(name)
    bare = table["text"].str.lower().str.replace(r"[^\w\s']", "", regex=True)
    typed, heard = tally(own, table), tally(own, table.assign(text=table.get("asr_text", bare)))

    # Each label of the next corpus's model stands for the one that it most often meets here.
    other = model(CORPORA[(CORPORA.index(name) + 1) % len(CORPORA)])
    roles = np.array(other.manifest.schema.roles)

    def foreign(frame: pd.DataFrame) -> np.ndarray:
        speaker = roles[frame["speaker"].factorize(sort=True)[0] % len(roles)]
        return tally(other, frame.assign(speaker=speaker, labels="")).scores

    known = subset(train, 1000)
    meets = foreign(known).T @ tally(own, known).truth.toarray()[:, : own.manifest.schema.n_labels]
    scores = foreign(table) @ np.eye(len(typed.labels), dtype=np.float32)[meets.argmax(axis=1)]
    return {"typed": typed, "heard": heard, "foreign": with_scores(typed, scores)}


def in_short_dialogues(frame: pd.DataFrame) -> pd.DataFrame:
    part = frame.groupby("dialogue_id").cumcount() // RUN
    return frame.assign(dialogue_id=frame["dialogue_id"] + "-" + part.astype(str))


def with_scores(tally: Tally, scores: np.ndarray) -> Tally:
    chosen = sparse.csr_array(np.eye(scores.shape[1], dtype=bool)[scores.argmax(axis=1)])
    return replace(tally, scores=scores.astype(np.float32), chosen=chosen)


def cases(versions: dict[str, Tally]) -> dict[str, Case]:
    typed, heard = versions["typed"], versions["heard"]
    shuffled = np.random.default_rng(0).permutation(len(typed.dialogues))
    halves = shuffled[::2], shuffled[1::2]
    label = np.argsort(-typed.truth.sum(axis=0))[1]
    has_label = typed.truth[:, [label]].toarray().ravel()
    by_share = np.argsort(-np.bincount(typed.dialogue, has_label) / np.bincount(typed.dialogue))
    extremes = by_share[: len(by_share) // 2], by_share[len(by_share) // 2 :]
    mixed = np.where(np.isin(typed.dialogue, halves[0])[:, None], heard.scores, typed.scores)
    sure = typed.scores**4
    # Where the label is commonest, the text is recognised, and the model seldom sees that label.
    blind = heard.scores / np.where(np.arange(len(typed.labels)) == label, 4, 1)
    blind /= blind.sum(axis=1, keepdims=True)
    blind = np.where(np.isin(typed.dialogue, extremes[0])[:, None], blind, typed.scores)
    differing, in_turn = with_scores(typed, blind), extremes * 8
    return {
        "ordinary": Case(typed, halves),
        "typed against recognised": Case(with_scores(typed, mixed), halves),
        "grouped by a true share": Case(typed, extremes),
        "another domain's model": Case(versions["foreign"], halves),
        "overconfident": Case(with_scores(typed, sure / sure.sum(axis=1, keepdims=True)), halves),
        "a group of a tenth": Case(typed, extremes, sizes=(1, 9)),
        "stops half way": Case(typed, halves, coder="stops"),
        "skips the hardest 5%": Case(typed, halves, coder="skips"),
        "two draws": Case(typed, halves, coder="two draws"),
        "ten whole dialogues": Case(typed, halves, coder="dialogues"),
        "skips one label": Case(typed, halves, coder="skips a label"),
        "one label coded later": Case(typed, halves, coder="then a label"),
        "doubted rows coded later": Case(typed, halves, coder="then doubted rows"),
        "2 groups whose errors differ": Case(differing, extremes),
        "8 groups": Case(typed, (shuffled,) * 8, (1,) * 8),
        "8 groups whose errors differ": Case(differing, in_turn[:8], (1,) * 8),
        "15 groups": Case(typed, (shuffled,) * 15, (1,) * 15),
        "15 groups whose errors differ": Case(differing, in_turn[:15], (1,) * 15),
    }


def table_of(tally: Tally, groups: list[np.ndarray]) -> Tally:
    """These dialogues, which may repeat, in their groups."""
    dialogues, starts = np.concatenate(groups), np.searchsorted(tally.dialogue, np.arange(10**5))
    rows = np.concatenate([np.arange(starts[x], starts[x + 1]) for x in dialogues])
    said = tally.utterances.iloc[rows].reset_index(drop=True)
    hashes = np.random.default_rng(0).integers(2**32, size=len(rows), dtype=np.uint32)  # new ids
    return replace(
        tally,
        **{x: getattr(tally, x)[rows] for x in ("uses", "labelled", "truth", "chosen", "scores")},
        dialogue=np.repeat(np.arange(len(dialogues)), np.diff(starts)[dialogues]),
        utterances=said.assign(trained=False, hash=hashes),
        dialogues=pd.DataFrame({"id": np.arange(len(dialogues))}),
        grouping=pd.Series(
            np.repeat(list(ascii_lowercase[: len(groups)]), list(map(len, groups))),
            dtype="category",
            name="by",
        ),
    )


def partly_coded(table: Tally, coder: str, label: int, random: np.random.Generator) -> Tally:
    """`label` is the one that some coders skip, and others look for after the draw."""
    coded, draws = np.zeros(len(table.dialogue), bool), []
    group, role = table.grouping.cat.codes.to_numpy()[table.dialogue], table.utterances["role"]
    has_label = table.truth[:, [label]].toarray().ravel()
    sureness, hashes = table.scores.max(axis=1), table.utterances["hash"].to_numpy()
    plan = [(group, ROWS)]
    if coder == "dialogues":
        coded = np.isin(table.dialogue, random.permutation(len(table.dialogues))[:CODED_DIALOGUES])
        plan = []
    elif coder == "two draws":  # the first knows nothing of the groups
        plan = [(0, ROWS // 2), (group, ROWS // 2)]
    elif coder.startswith("then"):  # these must be told from the rows that are coded later
        coded = (table.dialogue == 0) | (random.random(len(coded)) < 0.02)
    for number, (by, rows) in enumerate(plan):
        stratum = by * len(table.roles) + role.to_numpy()
        drawn = draw(table.dialogue, stratum, ~coded, rows, random).assign(
            draw=number,
            number=range(rows),
            unlabelled_rows=(~coded).sum(),
            labelled_before=record_labelled(table.dialogue, hashes, coded, ~coded),
        )
        done = drawn.index[: rows // 2] if coder == "stops" else drawn.index
        if coder == "skips":
            done = done[np.argsort(sureness[done])[rows // 20 :]]
        elif coder == "skips a label":
            done = done[~has_label[done]]
        coded[done] = True
        draws.append(drawn.assign(answered=drawn.index.isin(done)))
    if coder == "then a label":
        coded |= has_label
    elif coder == "then doubted rows":
        coded[np.argsort(sureness + coded)[:ROWS]] = True
    truth = sparse.csr_array(table.truth * coded[:, None])
    truth.eliminate_zeros()
    drawn = pd.concat(draws) if draws else table.drawn
    return replace(table, labelled=table.labelled & coded[:, None], truth=truth, drawn=drawn)


def true_figures(table: Tally, ratios: dict) -> dict[tuple, float]:
    """Totals and ratios, straight from the corpus's labels."""
    truth, role = table.truth.toarray().astype(float), table.utterances["role"].to_numpy()
    found = {("ratios", name): ratio_of(truth.sum(axis=0), *x) for name, x in ratios.items()}
    for who, rows in [("(all)", role >= 0), *((table.roles[x], role == x) for x in set(role))]:
        for label, count in zip(table.labels, truth[rows].sum(axis=0), strict=True):
            found["totals", who, label] = count
    return found


def true_odds_ratios(table: Tally) -> dict[tuple, np.ndarray]:
    truth, role = table.truth.toarray().astype(float), table.utterances["role"].to_numpy()
    firsts, found = np.flatnonzero(np.diff(table.dialogue) == 0), {}
    for one, other in set(zip(role[firsts], role[firsts + 1], strict=True)):
        rows = firsts[(role[firsts] == one) & (role[firsts + 1] == other)]
        x, y = truth[rows], truth[rows + 1]
        with np.errstate(all="ignore"):
            odds = (x.T @ y) * ((1 - x).T @ (1 - y)) / (x.T @ (1 - y)) / ((1 - x).T @ y)
        found[table.roles[one], table.roles[other]] = odds
    return found


def ratio_of(counts: np.ndarray, above: list[int], below: list[int]) -> float:
    return counts[above].sum() / counts[below].sum()


def judged(found: Findings, true: dict, pool: Findings) -> Iterator[tuple]:
    """Each figure's kind, whether its label is rare, its true value, and its bounds."""
    for x in found.totals.itertuples():
        count = true["totals", x.role, x.label]
        yield "totals", count < RARE * x.rows, count, x.low, x.high
        if x.role == "(all)" and x.label == true["chosen label"]:
            yield "the chosen label's total", False, count, x.low, x.high
    shares = {(x.by, x.role, x.label): x for x in pool.comparison.itertuples()}
    for x in found.comparison.itertuples():
        real = shares[x.by, x.role, x.label]
        yield "shares", real.share < RARE, real.share, x.share_low, x.share_high
        rare = min(real.share, real.share - real.difference) < RARE
        yield "differences", rare, real.difference, x.difference_low, x.difference_high
    ratios = {(x.ratio, x.by): x for x in pool.ratios.query("level == 'group'").itertuples()}
    for x in found.ratios[found.ratios["level"] != "dialogue"].itertuples():
        if x.level == "all":
            yield "ratios", False, true["ratios", x.ratio], x.low, x.high
            continue
        real = ratios[x.ratio, x.by]
        yield "groups' ratios", False, real.estimate, x.low, x.high
        yield "ratios' differences", False, real.difference, x.difference_low, x.difference_high


def judged_besides(found: Findings, pool: Findings, pooled: dict) -> Iterator[tuple]:
    """The same for odds ratios and agreement, of which each table has many."""
    column = {label: number for number, label in enumerate(found.tally.labels)}
    for x in found.transitions.dropna(subset="low").itertuples():
        odds = pooled[x.from_role, x.to_role][column[x.from_label], column[x.to_label]]
        yield "odds ratios", False, odds, x.low, x.high
    agreement = {x["label"]: x for x in pool.agreement.to_dict("records")}
    for x in found.agreement.to_dict("records"):
        for name in AGREEMENT:
            yield name, False, agreement[x["label"]][name], x[f"{name}_low"], x[f"{name}_high"]


def errors(found: Findings, table: Tally, pool: Findings) -> dict[str, pd.Series]:
    """Of each group's share, in points, with and without the sample; and what was found."""
    group, role = table.grouping.to_numpy()[table.dialogue], table.utterances["role"].to_numpy()
    rows = [group.astype(str), np.array(table.roles)[role]]
    true, unchecked = (
        pd.DataFrame(x, columns=table.labels).groupby(rows).mean().stack()
        for x in (table.truth.toarray(), table.scores)
    )
    own, real = (x.comparison.set_index(["by", "role", "label"]) for x in (found, pool))
    true, unchecked, real = (x.reindex(own.index) for x in (true, unchecked, real))
    common, large = real["share"] >= RARE, real["difference"].abs() >= LARGE
    sign = np.sign(real["difference"])
    excludes_zero = (own["difference_low"] * sign > 0) & (own["difference_high"] * sign > 0)
    error, model_error = (100 * (x - true).abs() for x in (own["share"], unchecked))
    accurate = pool.agreement.query("f1 > 0.6")["label"]
    totals = found.totals.query("role == '(all)'").set_index("label")
    overall, models = (pd.Series(x.mean(axis=0), table.labels) for x in (table.truth, table.scores))
    return {
        "error": error[common],
        "no sample": model_error[common],
        "rare: error": error[~common],
        "rare: no sample": model_error[~common],
        "totals: error": 100 * (totals["share"] - overall).abs()[overall >= RARE],
        "totals: no sample": 100 * (models - overall).abs()[overall >= RARE],
        "% zero": 100 * (own["share"] == 0)[true >= RARE],
        "% with interval": 100 * own["share_low"].notna(),
        "% found": 100 * excludes_zero[large],
        "% clear": 100 * (excludes_zero & own["clear"])[large],
        "worth": totals["worth"][totals.index.isin(accurate)],
    }


def measured(case: Case, draws: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The intervals' coverage, and the means of `errors`."""
    tally, random = case.tally, np.random.default_rng(0)
    shares = tally.truth.sum(axis=0) / len(tally.dialogue)
    a, b, c, d = np.argsort(-shares)[:4]
    label = np.argmin(np.where(shares < 0.1, 0.1 - shares, 1))  # the commonest under 10%
    ratios = {
        f"{tally.labels[c]}/{tally.labels[b]}": ([c], [b]),
        f"{tally.labels[d]}/({tally.labels[a]}+{tally.labels[d]})": ([d], [a, d]),
    }
    manifest = Manifest(Config(), tally.schema, {})
    size = len(tally.dialogues) * MOST_TABLE_ROWS / len(tally.dialogue)
    size = min(size, len(tally.dialogues)) if len(case.pools) == 2 else size
    sizes = np.rint(size * np.array(case.sizes) / sum(case.sizes)).astype(int)
    # The groups stand in the pool as they do in a table, so that agreement is that of the same mix.
    pool = Findings(table_of(tally, list(map(np.tile, case.pools, case.sizes))), manifest, ratios)
    pooled = true_odds_ratios(pool.tally)
    figures, means = [], defaultdict(list)
    for number in range(draws):
        table = table_of(tally, list(map(random.choice, case.pools, sizes)))
        coded = partly_coded(table, case.coder, label, random)
        found = Findings(coded, manifest, ratios, coded_at_random=case.coder == "dialogues")
        true = true_figures(table, ratios) | {"chosen label": tally.labels[label]}
        figures += judged(found, true, pool)
        if number % 4 == 0 and len(case.pools) == 2:  # they are slow, and don't depend on groups
            figures += judged_besides(found, pool, pooled)
        for name, values in errors(found, table, pool).items():
            means[name] += values.dropna().tolist()
    held = coverage(pd.DataFrame(figures, columns=["kind", "rare", "true", "low", "high"]))
    means = {name: pd.Series(x, dtype=float).agg(["mean", "size"]) for name, x in means.items()}
    return held, pd.DataFrame(means).T.rename_axis("kind")


def icc_errors(tally: Tally, draws: int) -> pd.DataFrame:
    """How far the ICC of a few dialogues is from that of all, for the common labels."""
    random, size = np.random.default_rng(0), len(tally.dialogues)
    common = tally.truth.sum(axis=0) >= RARE * len(tally.dialogue)
    counts = [sum_by(tally.dialogue, x, size)[:, common] for x in (tally.truth, tally.scores)]
    counts = np.stack(counts, axis=-1)
    found = {
        dialogues: np.ravel(
            [icc(counts[random.choice(size, dialogues)]) - icc(counts) for _ in range(draws)]
        )
        for dialogues in (5, 10, 20, 30, 50)
    }
    return pd.DataFrame(found).abs()


def between_coders(tally: Tally, coders: int, dialogues: int, draws: int) -> pd.DataFrame:
    """The first coder has every row. A third or later one leaves out half of them."""
    random, size = np.random.default_rng(0), len(tally.dialogue)
    scores = tally.scores / tally.scores.sum(axis=1, keepdims=True, dtype=float)
    answers = [tally.truth.toarray(), *(random.multinomial(1, scores) for _ in range(coders - 1))]
    cells = pd.Series([(label,) for label in tally.labels])
    pool = pd.concat(
        pd.DataFrame(
            {
                "row": np.arange(size),
                "dialogue": tally.dialogue,
                "coder": coder,
                "cell": cells[given.argmax(axis=1)].to_numpy(),
            }
        ).sample(frac=1 if coder < 2 else 0.5, random_state=coder)
        for coder, given in enumerate(answers)
    )

    def agreement(ids: np.ndarray) -> pd.DataFrame:
        given = pd.DataFrame({"dialogue": ids}).reset_index(names="copy").merge(pool)
        given["utterance"] = given["copy"] * size + given["row"]
        return agreement_of(given, np.arange(len(ids)).repeat(size)).set_index("label")

    true, figures = agreement(np.arange(len(tally.dialogues))), []
    for _ in range(draws):
        found = agreement(random.choice(len(tally.dialogues), dialogues))
        for name in found.columns.intersection(AGREEMENT):
            bounds = {"low": found[f"{name}_low"], "high": found[f"{name}_high"]}
            figures.append(
                pd.DataFrame({"kind": name, "rare": False, "true": true[name], **bounds})
            )
    return coverage(pd.concat(figures))


def coverage(figures: pd.DataFrame) -> pd.DataFrame:
    """For each kind of figure, how many intervals there were, and the share that held."""
    figures = figures.dropna()
    holds = figures["true"].between(figures["low"] - 1e-4, figures["high"] + 1e-4)
    return figures.assign(holds=holds).groupby(["kind", "rare"])["holds"].agg(["mean", "size"])


def kept(path: Path, make, *arguments):
    if not path.exists():
        path.write_bytes(pickle.dumps(make(*arguments)))
    return pickle.loads(path.read_bytes())


def mean_by(table: pd.DataFrame, rows: list[str]) -> pd.DataFrame:
    table = table.assign(total=table["mean"] * table["size"])
    sums = table.groupby([*rows, "kind"], sort=False)[["total", "size"]].sum()
    return (sums["total"] / sums["size"]).unstack(sort=False)


def show(table: pd.DataFrame, decimals: int) -> None:
    print("\n" + table.round(decimals).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--folder", type=Path, default=Path("counts"))
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    parser.add_argument("--draws", type=int, default=20)
    args = parser.parse_args()
    args.folder.mkdir(exist_ok=True)
    results, means, iccs = {}, {}, []
    for name in args.corpora:
        stem = f"{name}-{args.split}"
        options = args.data, name, args.folder, args.split
        versions = kept(args.folder / f"{stem}.pickle", tagged_versions, *options)
        for number, (title, case) in enumerate(cases(versions).items()):
            path = args.folder / f"{stem}-{number}-{args.draws}.pickle"
            results[title, name], means[title, name] = kept(path, measured, case, args.draws)
        iccs.append(icc_errors(versions["typed"], 200))
        for coders, dialogues in ((2, 10), (2, 30), (4, 10)):
            path = args.folder / f"{stem}-{coders}x{dialogues}-{args.draws}.pickle"
            options = versions["typed"], coders, dialogues, args.draws
            title = f"{coders} coders, {dialogues} dialogues"
            results[title, name] = kept(path, between_coders, *options)
    held, means = (pd.concat(x, names=["case", "corpus"]).reset_index() for x in (results, means))
    for rows in ("case", "corpus"):
        show(100 * mean_by(held, ["rare", rows]), 1)
        show(mean_by(means, [rows]), 2)
    each = held[held["size"] >= args.draws].groupby(["rare", "kind"])["mean"]
    show(100 * each.agg(["min", "max"]), 1)
    show(mean_by(means[means["case"] == "ordinary"], ["corpus"])[["worth"]], 2)
    print("\nThe error of an ICC, by the number of dialogues")
    show(pd.concat(iccs).describe(percentiles=[0.92, 0.95]), 2)


if __name__ == "__main__":
    main()
