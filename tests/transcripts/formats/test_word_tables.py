"""Tables in Word documents."""

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from role_slu import InputError, read_transcripts

HEADER = ["Speaker", "Utterance"]
ROWS = [["Ann", "Hello"], ["Bo", "Hi"], ["Ann", "Ready?"], ["Bo", "Yes"]]


def document_of(*blocks):
    document = docx.Document()
    for block in blocks:
        if isinstance(block, str):
            document.add_paragraph(block)
            continue
        table = document.add_table(0, len(block[0]))
        for row in block:
            for cell, text in zip(table.add_row().cells, row, strict=True):
                cell.text = text
    return document


def read(tmp_path, document, **options):
    document.save(tmp_path / "a.docx")
    return read_transcripts(tmp_path / "a.docx", **options)


@pytest.mark.parametrize("again", [[], [HEADER]])
def test_a_table_goes_on_after_a_page_break(tmp_path, again):
    document = document_of("Our study.", [HEADER, *ROWS[:2]], "", [*again, *ROWS[2:]], "Page 2")
    assert read(tmp_path, document).to_numpy().tolist() == ROWS


def test_a_title_and_the_header_open_another_conversation(tmp_path):
    frame = read(tmp_path, document_of([HEADER, *ROWS[:2]], "Day 2", [HEADER, *ROWS[2:]]))
    assert frame["transcript_file"].factorize()[0].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("after", ["Ann: one more", "And then we left.", [["1", "Cy", "Wait"]]])
def test_speech_outside_the_table_stops(tmp_path, after):
    with pytest.raises(InputError, match=r"paragraph 2: .* may be speech.*--records tables"):
        read(tmp_path, document_of([HEADER, *ROWS], after))
    frame = read(tmp_path, document_of([HEADER, *ROWS], after), records="tables")
    assert frame.to_numpy().tolist() == ROWS


def test_an_unfamiliar_header_is_no_turn(tmp_path):
    frame = read(tmp_path, document_of([["Who", "What"], *ROWS]))
    assert (list(frame.columns), frame.to_numpy().tolist()) == (["Who", "What"], ROWS)


@pytest.mark.parametrize(("prompt", "label"), [("", "accept"), ("<w:showingPlcHdr/>", "")])
def test_a_drop_down_around_a_cell(tmp_path, prompt, label):
    document = document_of([[*HEADER, "Code", "Note"], ["Ann", "Hello", "accept", "sure"]])
    cell = document.tables[0].cell(1, 2)._tc
    control = f"<w:sdt {nsdecls('w')}><w:sdtPr>{prompt}</w:sdtPr><w:sdtContent/></w:sdt>"
    cell.addprevious(control := parse_xml(control))
    control[1].append(cell)
    assert read(tmp_path, document).to_numpy().tolist() == [["Ann", "Hello", label, "sure"]]


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    document = document_of([["Call", *HEADER], *(["", *row] for row in ROWS)])
    document.tables[0].cell(1, 0).merge(document.tables[0].cell(4, 0)).text = "c1"
    assert read(tmp_path, document)["Call"].tolist() == ["c1"] * 4
