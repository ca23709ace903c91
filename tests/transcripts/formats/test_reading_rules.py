"""The rules on headers, names, skipped words, copies, silence and templates."""

import json

import pandas as pd
import pytest

from role_slu import InputError, read_transcripts
from role_slu.transcripts import Layout, parse

TEXTS = ["Good morning to you.", "My kettle is broken.", "When did you buy it?", "Last week."] * 2
NAMES = ["Ann", "Bo"] * 4
TABLE = pd.DataFrame({"speaker": NAMES, "text": TEXTS})
LINES = [f"{name}: {text}" for name, text in zip(NAMES, TEXTS, strict=True)]


def saved(folder, lines, name="a.txt"):
    (path := folder / name).write_text("\n".join(lines), "utf-8")
    return path


def said(path, **options):
    corpus = parse(read_transcripts(path, **options), Layout(**options), False)
    return list(corpus.name), list(corpus.text)


@pytest.mark.parametrize("header", ["Kind,Actor,Text", "Kind,Actor,Said"])
def test_a_later_row_is_no_header_for_its_words(tmp_path, header):
    rows = [f"utterance,{('listener', 'speaker')[n % 2]},{x}" for n, x in enumerate(TEXTS)]
    frame = read_transcripts(saved(tmp_path, [header, *rows], "a.csv"))
    assert (",".join(frame.columns), len(frame)) == (header, 8)


def test_without_speakers_nothing_is_a_name(tmp_path):
    texts = ["What I tell people", "is this.", "Step one: dig.", "Step one: again."]
    path = saved(tmp_path, [f"[00:0{n}.000 --> 00:0{n}.500]  {x}" for n, x in enumerate(texts)])
    assert said(path, speakers="one")[1] == texts


@pytest.mark.parametrize(
    "cover",
    [
        "Ann: the interviewer\nBo: a customer\nRoom: 12\n",
        "**People:**\n- Ann: [site](https://example.org)\n**News:**\n- A story\n",
        "Summary: They talk about a kettle.",
    ],
)
def test_a_cover_page_has_no_speakers(tmp_path, cover):
    assert said(saved(tmp_path, [cover, *LINES])) == (NAMES, TEXTS)


@pytest.mark.parametrize("line", ["Shopping list:", 'Shakespeare: "To be."'])
def test_what_heads_a_list_or_a_quotation_is_text(tmp_path, line):
    names, texts = said(saved(tmp_path, [*LINES[:3], line, *LINES[3:]]))
    assert (names, texts[2]) == (NAMES, f"{TEXTS[2]} {line}")


@pytest.mark.parametrize("line", ["Amount: 40", "Step 1: Unplug it.", "Warning: It gets hot."])
def test_a_name_in_doubt_stops_and_both_answers_work(tmp_path, line):
    path = saved(tmp_path, [*LINES[:3], line, *LINES[3:]])
    with pytest.raises(InputError, match=f"line 4: '{line}'.*--line.*--speakers roles"):
        said(path)
    assert said(path, speakers="roles")[0] == NAMES
    assert said(path, line="{speaker}: {text}")[0][3] == line.partition(":")[0]


@pytest.mark.parametrize(
    "names",
    [["Ann", "Bo", "Ann", "Cy", "Ann", "Bo"], ["Pupil 1", "Bo", "Pupil 1", "Bo", "Pupil 2"]],
    ids=str,
)
def test_a_name_that_comes_once_may_take_a_turn(tmp_path, names):
    path = saved(tmp_path, [f"{name}: {text}" for name, text in zip(names, TEXTS, strict=False)])
    assert said(path)[0] == names


def test_more_than_a_title_is_skipped_only_when_asked(tmp_path):
    path = saved(tmp_path, ["We met.", "It rained.", "We went in.", *LINES])
    with pytest.raises(InputError, match=r"line 1: 'We met\.' may be speech.*--line"):
        said(path)
    assert said(path, line="{speaker}: {text}") == (NAMES, TEXTS)


def test_a_clock_that_starts_again_keeps_the_file_s_order(tmp_path):
    path = saved(tmp_path, [f"[{n % 4}:00] {line}" for n, line in enumerate(LINES)])
    assert said(path) == (NAMES, TEXTS)


def test_a_line_that_nearly_fits_joins_no_other_turn(tmp_path):
    template, lines = "{speaker}|{text}|{labels}", ["Ann|Hello.|greet", "Bo|Hi.|", "Ann|So.|ask"]
    assert said(saved(tmp_path, [*lines, "Bo|Yes."]), line=template)[0] == NAMES[:4]
    timed = [f"0:0{n} {line}" for n, line in enumerate(lines)]
    with pytest.raises(InputError, match=r"line 4: .*nearly fits"):
        said(saved(tmp_path, [*timed, "Bo|Yes.|agree"]), line="{time} " + template)


def test_captions_whose_last_line_grows(tmp_path):
    shown = ["so w", "so we go", "so we go\nto th", "so we go\nto the shop", "to the shop\nnow"]
    cues = [f"00:0{n}.000 --> 00:0{n + 1}.000\n{text}\n" for n, text in enumerate(shown)]
    texts = said(saved(tmp_path, cues, "a.vtt"), speakers="one")[1]
    assert texts == ["so we go", "to the shop", "now"]


def test_sheets_with_the_same_talk_are_joined_or_stop(tmp_path):
    def workbook(**second):
        with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
            TABLE.assign(move="ask").to_excel(writer, sheet_name="one", index=False)
            TABLE.assign(**second).to_excel(writer, sheet_name="two", index=False)
        return tmp_path / "a.xlsx"

    frame = read_transcripts(workbook(topic="kettle"))
    assert frame[["move", "topic"]].to_numpy().tolist() == [["ask", "kettle"]] * 8
    with pytest.raises(InputError, match="--coder transcript_file"):
        read_transcripts(workbook(move="tell"))
    assert said(workbook(move="tell"), coder="transcript_file")[1] == TEXTS


def test_two_equal_channels_are_read_once(tmp_path):
    phrases = [{"channel": n, "text": text} for n in (0, 1) for text in TEXTS]
    path = saved(tmp_path, [json.dumps({"combinedPhrases": [], "phrases": phrases})], "a.json")
    assert said(path, speakers="alternate")[1] == TEXTS


def test_a_vendor_is_known_by_any_result_and_untimed_channels_keep_their_order(tmp_path):
    results = [
        {"alternatives": [{"transcript": x}], "channelTag": n % 2 + 1} for n, x in enumerate(TEXTS)
    ]
    path = saved(tmp_path, [json.dumps({"results": [{"languageCode": "en"}, *results]})], "a.json")
    assert said(path) == (["1", "2"] * 4, TEXTS)


@pytest.mark.parametrize(
    "silent",
    [
        {"totalBilledTime": "4s"},
        {"text": "", "words": [], "utterances": None},
        {"results": [{"languageCode": "en"}]},
        {"messages": [], "speakers": [], "id": 2},
        {"error": "no speech was found"},
    ],
    ids=str,
)
def test_a_file_or_a_record_that_says_nothing_is_skipped(tmp_path, silent, capsys):
    records = [json.dumps({"messages": TABLE.to_dict("records")}), json.dumps(silent)]
    assert said(saved(tmp_path, records, "a.jsonl")) == (NAMES, TEXTS)
    saved(tmp_path, records[1:], "b.json")
    assert said(tmp_path) == (NAMES, TEXTS)
    assert "b.json: skipped" in capsys.readouterr().err


def test_the_id_may_be_a_column_with_a_usual_name_for_speakers(tmp_path):
    path = saved(
        tmp_path, ["Role,Utterance", *(line.replace(": ", ",") for line in LINES)], "a.csv"
    )
    frame = read_transcripts(path, dialogue="Role")
    assert (frame["Role"].tolist(), frame["Utterance"].tolist()) == (NAMES, TEXTS)
