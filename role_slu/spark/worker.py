"""What runs in an executor's Python process."""

import hashlib
import io
import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile, ZipInfo

import pandas as pd
import pyarrow as pa
from pyspark import TaskContext

import role_slu
from role_slu.transcripts import Chunk

if TYPE_CHECKING:
    from role_slu import Tagger

KEY, PLACE = "role_slu_dialogue", "role_slu_place"  # each row's dialogue, and its name in messages
ARRANGED = {"dialogue": KEY, "order": None, "keep_order": True}  # rows come in spoken order
ENOUGH_TO_CHECK = 200  # rows; among fewer, a partition's ids or speakers may look odd by chance

_loaded: dict[str, "Tagger"] = {}  # the last one used; Spark keeps the process between tasks


def packed(folder: Path) -> tuple[bytes, str]:
    """Returns the export as a zip file without dates, and a digest of that file."""
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            archive.writestr(ZipInfo(file.relative_to(folder).as_posix()), file.read_bytes())
    return buffer.getvalue(), hashlib.sha256(buffer.getbuffer()).hexdigest()


@dataclass(frozen=True)
class PredictionTask:
    """Predicts the labels of one partition.

    It carries the export itself, so executors need no shared disk. Spark broadcasts a large one.
    """

    export: bytes = field(repr=False)
    digest: str
    layout: dict[str, Any]  # for `Tagger.load`
    options: dict[str, Any]  # for `Tagger.predict_chunks`
    read: dict[str, int]  # the positions of the columns that the model reads, by name
    kept: list[int]  # the positions of the columns to give back

    def run(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Yields each batch with its predictions added, holding one batch at a time.

        The user's own columns stay in Arrow, so nothing alters their types or values.
        """
        batches = filter(len, batches)
        if (first := next(batches, None)) is None:
            return
        waiting = deque[pa.RecordBatch]()

        def chunks() -> Iterator[Chunk | pd.DataFrame]:
            for batch in chain([first], batches):
                waiting.append(batch)
                chunk = self._chunk(batch)
                # A plain table has its ids and speakers checked, which a chunk does not.
                yield chunk.frame if batch is first and len(batch) >= ENOUGH_TO_CHECK else chunk

        for labelled in self._tagger().predict_chunks(chunks(), **self.options):
            batch = waiting.popleft()
            result = batch.select(self.kept)
            for place, (_, values) in enumerate(labelled.iloc[:, len(self.read) + 1 :].items()):
                kind = None if values.dtype.kind in "fb" else batch[PLACE].type
                added = pa.array(values.to_numpy(), kind, from_pandas=True)
                result = result.append_column(f"added{place}", added)
            yield result

    def _chunk(self, batch: pa.RecordBatch) -> Chunk:
        columns = {name: batch[x] for name, x in self.read.items()} | {KEY: batch[KEY]}
        frame = pa.table(columns).to_pandas(integer_object_nulls=True, maps_as_pydicts="strict")
        frame.index = pd.Index(batch[PLACE].to_pandas())
        return Chunk(frame, going_on=(frame[KEY] == frame[KEY].iloc[-1]).to_numpy(bool))

    def _tagger(self) -> "Tagger":
        key = f"{self.digest} {self.layout!r}"
        if key not in _loaded:
            if task := TaskContext.get():  # or every worker would start a thread for every core
                os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(task.cpus()))
                os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(task.cpus()))
            _loaded.clear()
            with TemporaryDirectory() as folder, ZipFile(io.BytesIO(self.export)) as archive:
                archive.extractall(folder)
                _loaded[key] = role_slu.Tagger.load(folder, **self.layout | ARRANGED)
        return _loaded[key]
