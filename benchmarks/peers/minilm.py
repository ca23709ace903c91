"""Peer: all-MiniLM-L6-v2, fine-tuned in PyTorch on each utterance with the three before it.

    python benchmarks/peers/minilm.py DATA --labels act --labels attributes -o OUT

DATA holds train, valid and test tables. OUT receives valid.csv and test.csv, with a predicted_X
column for each label column X, and timings.json. The epoch and thresholds are chosen on valid.
"""

import argparse
import copy
import json
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer
from torch.nn import functional

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
CONTEXT, MAX_TOKENS, BATCH, LEARNING_RATE = 3, 128, 32, 1e-4
THRESHOLDS = np.arange(0.2, 0.71, 0.05)


class Group:
    """One label column: a softmax where every row has one label, else a sigmoid a label."""

    def __init__(self, cells: pd.Series) -> None:
        self.column = str(cells.name)
        self.single = not cells.str.contains(";").any()
        self.binarizer = MultiLabelBinarizer().fit(cells.str.split(";"))
        self.names = self.binarizer.classes_

    def targets(self, frame: pd.DataFrame) -> np.ndarray:
        return self.binarizer.transform(frame[self.column].str.split(";")).astype("float32")

    def loss(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        if self.single:
            return functional.cross_entropy(logits, targets)
        total = functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
        return total / len(logits)

    def decode(self, logits: torch.Tensor, threshold: float) -> np.ndarray:
        best = logits == logits.max(dim=1, keepdim=True).values
        return (best if self.single else best | (logits.sigmoid() > threshold)).numpy()


class Classifier(torch.nn.Module):
    """Reads the pair (utterance, context) and classifies the mean of the utterance's tokens."""

    def __init__(self, groups: Sequence[Group]) -> None:
        super().__init__()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
        self.encoder = transformers.AutoModel.from_pretrained(MODEL)
        self.sizes = [len(group.names) for group in groups]
        width = self.encoder.config.hidden_size
        self.head = torch.nn.Sequential(
            torch.nn.Dropout(0.1), torch.nn.Linear(width, sum(self.sizes))
        )

    def forward(self, rows: pd.DataFrame) -> tuple[torch.Tensor, ...]:
        batch = self.tokenizer(
            list(rows["turn"]),
            list(rows["context"]),
            padding=True,
            truncation=True,
            max_length=MAX_TOKENS,
            return_token_type_ids=True,
            return_tensors="pt",
        )
        states = self.encoder(**batch).last_hidden_state
        own = (batch["attention_mask"] * (1 - batch["token_type_ids"])).unsqueeze(-1)
        return self.head((states * own).sum(1) / own.sum(1)).split(self.sizes, dim=1)

    @torch.no_grad()
    def logits(self, frame: pd.DataFrame) -> list[torch.Tensor]:
        """Each group's logits for a whole table, batched by length to keep padding small."""
        self.eval()
        order = np.argsort(frame["length"].to_numpy())
        parts = [self(frame.iloc[order[at : at + 64]]) for at in range(0, len(order), 64)]
        return [torch.cat(group)[np.argsort(order)] for group in zip(*parts, strict=True)]


def read(folder: Path, split: str, context: int = CONTEXT) -> pd.DataFrame:
    """A table, with each row's own turn and its earlier turns, latest first."""
    frame = pd.read_csv(next(folder.glob(f"{split}.csv*")), dtype=str, keep_default_na=False)
    frame["turn"] = frame["speaker"] + ": " + frame["text"]
    turns = frame.groupby("dialogue_id")["turn"]
    earlier = [turns.shift(distance, fill_value="") for distance in range(1, context + 1)]
    rows = zip(frame["turn"], *earlier, strict=True)
    frame["context"] = [" [SEP] ".join(filter(None, before)) for _, *before in rows]
    frame["length"] = frame["turn"].str.len() + frame["context"].str.len()
    return frame


def shuffled_batches(lengths: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Random batches of rows of like length."""
    order = random.permutation(len(lengths))
    pools = np.split(order, range(BATCH * 50, len(order), BATCH * 50))
    order = np.concatenate([pool[np.argsort(lengths[pool])] for pool in pools])
    for start in random.permutation(range(0, len(order), BATCH)):
        yield order[start : start + BATCH]


def validate(
    model: Classifier, groups: Sequence[Group], valid: pd.DataFrame
) -> tuple[float, float]:
    """The best pooled F1 over the thresholds, and its threshold."""
    valid = valid[valid["text"] != ""]
    pairs = list(zip(groups, model.logits(valid), strict=True))
    truth = np.hstack([group.targets(valid) for group in groups])

    def score(threshold: float) -> float:
        chosen = np.hstack([group.decode(logits, threshold) for group, logits in pairs])
        return float(f1_score(truth, chosen, average="micro"))

    return max((score(threshold), round(float(threshold), 2)) for threshold in THRESHOLDS)


def run(
    data: Path,
    columns: Sequence[str],
    output: Path,
    epochs: int = 3,
    seed: int = 0,
    rate: float = LEARNING_RATE,
    context: int = CONTEXT,
) -> dict:
    """Trains, writes the predictions and timings under `output`, and returns the timings."""
    started, started_cpu = time.perf_counter(), time.process_time()
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    train, valid, test = (read(data, split, context) for split in ("train", "valid", "test"))
    train = train[train["text"] != ""]
    groups = [Group(train[column]) for column in columns]
    targets = [torch.from_numpy(group.targets(train)) for group in groups]

    model = Classifier(groups)
    steps = epochs * -(-len(train) // BATCH)
    optimizer = torch.optim.AdamW(model.parameters(), rate, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    best: dict = {"valid_f1": -1.0}
    epoch_seconds = []
    for epoch in range(1, epochs + 1):
        wall, cpu = time.perf_counter(), time.process_time()
        model.train()
        for rows in shuffled_batches(train["length"].to_numpy(), random):
            outputs = zip(groups, model(train.iloc[rows]), targets, strict=True)
            losses = [group.loss(logits, truth[rows]) for group, logits, truth in outputs]
            torch.stack(losses).sum().backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        f1, threshold = validate(model, groups, valid)
        epoch_seconds.append({"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu})
        print(f"epoch {epoch}: valid F1 {f1:.4f}, {epoch_seconds[-1]}", file=sys.stderr, flush=True)
        if f1 > best["valid_f1"]:
            best = {"valid_f1": f1, "epoch": epoch, "threshold": threshold}
            weights = copy.deepcopy(model.state_dict())
    model.load_state_dict(weights)
    trained, trained_cpu = time.perf_counter(), time.process_time()

    output.mkdir(parents=True, exist_ok=True)
    for split, frame in (("valid", valid), ("test", test)):
        for group, logits in zip(groups, model.logits(frame), strict=True):
            chosen = group.decode(logits, best["threshold"])
            frame[f"predicted_{group.column}"] = [";".join(group.names[row]) for row in chosen]
        frame.filter(regex="^predicted_").to_csv(output / f"{split}.csv", index=False)
    finished = time.perf_counter()

    timings = {
        **best,
        "threads": torch.get_num_threads(),
        "epoch_seconds": epoch_seconds,
        "train_wall_seconds": trained - started,
        "train_cpu_seconds": trained_cpu - started_cpu,
        "predict_wall_seconds": finished - trained,
        "predict_cpu_seconds": time.process_time() - trained_cpu,
        "predict_utterances_per_second": (len(valid) + len(test)) / (finished - trained),
    }
    (output / "timings.json").write_text(json.dumps(timings, indent=2) + "\n")
    return timings


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the corpus folder")
    parser.add_argument("--labels", action="append", help="a label column; repeatable")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print(run(args.data, args.labels or ["labels"], args.output, args.epochs, args.seed))
