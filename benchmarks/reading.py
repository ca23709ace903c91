"""Times each reader on a file of the usual size, and on one ten times as long.

    python benchmarks/reading.py

A reader is linear if the second time is about ten times the first. The files are made up, and some
have the shapes that are hardest to read in linear time. Times are CPU seconds.
"""

import argparse
import json
import logging
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import docx
import pandas as pd

from role_slu import InputError, read_transcripts

NAMES = ("Ann Lee", "Bo")


def talk(rows: int) -> list[dict]:
    return [
        {"speaker": NAMES[n % 2], "text": f"Well, this is what I said in turn {n}."}
        for n in range(rows)
    ]


def table(rows: int) -> pd.DataFrame:
    return pd.DataFrame(talk(rows)).assign(dialogue_id=lambda x: x.index // 50, labels="inform")


def lines(template: str, rows: int) -> str:
    return "".join(
        template.format(**row, n=n % 25 + 1, time=f"{n // 3600:02}:{n // 60 % 60:02}:{n % 60:02}")
        for n, row in enumerate(talk(rows))
    )


def merged_word_table(rows: int, path: Path) -> None:
    document = docx.Document()
    grid = document.add_table(0, 3)
    for number, row in enumerate([{"speaker": "speaker", "text": "text"}, *talk(rows)]):
        cells = grid.add_row().cells
        for cell, text in zip(cells, ("call", *row.values()), strict=True):
            cell.text = text
        if number:
            cells[0]._tc.vMerge = "restart" if number == 1 else "continue"
    document.save(str(path))


def stereo_words(rows: int) -> dict:
    def channel(own: int) -> dict:
        said = (n for n in range(8 * rows) if n // 8 % 2 == own)
        return {
            "alternatives": [{"words": [{"word": "so", "start": n, "end": n + 1} for n in said]}]
        }

    return {"results": {"channels": [channel(0), channel(1)]}}


def text(content: Callable[[int], str]) -> Callable[[int, Path], object]:
    return lambda rows, path: path.write_text(content(rows), "utf-8")


def document(value: Callable[[int], object]) -> Callable[[int, Path], object]:
    return text(lambda rows: json.dumps(value(rows)))


CUE = "{time}.000 --> {time}.500\n{speaker}: {text}\n\n"
# A file's name, its usual number of rows, and what writes it.
FILES: list[tuple[str, int, Callable[[int, Path], object]]] = [
    ("table.csv", 100_000, lambda rows, path: table(rows).to_csv(path, index=False)),
    ("table.parquet", 100_000, lambda rows, path: table(rows).to_parquet(path)),
    ("table.xlsx", 10_000, lambda rows, path: table(rows).to_excel(path, index=False)),
    ("rows.jsonl", 10_000, text(lambda n: table(n).to_json(orient="records", lines=True))),
    ("chats.jsonl", 10_000, text(lambda n: f"{json.dumps({'messages': talk(10)})}\n" * (n // 10))),
    (
        "keyed, half empty.json",
        10_000,
        document(lambda rows: {f"c{n}": talk(n % 2 * 4) for n in range(rows // 2)}),
    ),
    ("stereo words.json", 1_000, document(stereo_words)),
    ("cues.vtt", 1_000, text(lambda rows: lines(CUE, rows))),
    (
        "one line of times.vtt",
        1_000,
        text(lambda n: "00:01.0 --> 00:02.0" + " 00:01:00" * n + " x"),
    ),
    ("typed.txt", 1_000, text(lambda rows: lines("[{time}] {speaker}: {text}\n", rows))),
    ("court.txt", 1_000, text(lambda rows: lines("{n}  {speaker}:  {text}\n", rows))),
    ("one long line.txt", 1_000, text(lambda rows: lines("{speaker}: {text} ", rows))),
    ("talk.cha", 1_000, text(lambda rows: lines("*MOT:\t{text}\n%spa:\t$inform\n", rows))),
    ("merged column.docx", 1_000, merged_word_table),
]


def seconds_to_read(path: Path) -> float:
    started = time.process_time()
    with suppress(InputError):  # a refusal must be quick too
        read_transcripts(path)
    return time.process_time() - started


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    logging.getLogger("role_slu").setLevel(logging.WARNING)
    print("| file | rows | seconds | with ten times the rows |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for name, rows, write in FILES:
            times = []
            for size in (10, rows, 10 * rows):  # the first loads the reader's libraries
                write(size, path := Path(folder, name))
                times.append(seconds_to_read(path))
            print(f"| {name} | {rows:,} | {times[1]:.2f} | {times[2]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
