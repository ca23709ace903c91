"""A `.txt` file, or one whose suffix says nothing: subtitles, a script or a delimited table."""

from collections.abc import Iterator
from pathlib import Path

from role_slu.layout import Layout
from role_slu.transcripts.formats.delimited import read_delimited, read_head, table_evidence
from role_slu.transcripts.formats.part import Note, Part
from role_slu.transcripts.formats.script import count_openings, script_parts
from role_slu.transcripts.formats.subtitles import TIMING, read_subtitles
from role_slu.transcripts.formats.text import find_encoding, read_lines


def read_plain(path: Path, layout: Layout, note: Note) -> Iterator[Part]:
    encoding = find_encoding(path, layout.encoding, note)
    if not (head := read_head(path, encoding)):
        return iter(())
    lines = [line.strip() for _, line in head]
    if lines[0].startswith("WEBVTT") or (
        lines[0] == "1" and any(map(TIMING.fullmatch, lines[1:2]))
    ):
        return read_subtitles(path, layout, note)
    matches, agreeing = table_evidence(head, layout)
    is_grid = matches or layout.columns or layout.delimiter or agreeing >= 0.8 * len(lines)
    if matches == 2 or (is_grid and count_openings(lines) * 2 < len(lines)):
        return read_delimited(path, layout, note)
    return script_parts(path, "line", enumerate(read_lines(path, encoding), 1), layout, note)
