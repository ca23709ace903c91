"""Subtitles, scripts, Word and CHAT, laid out as the tools that write them do."""

import docx
import pytest
from docx.oxml import OxmlElement

from role_slu import InputError
from role_slu.transcripts import read_transcripts

TALK = [
    ["Ann Lee", "Hello. The thing is: we open at 10:30"],
    ["Bo", "12"],
    ["Ann Lee", "Is 3 < 4 & 5 > 2?"],
    ["Bo", "Yes."],
]
STARTS = [1, 4, 62, 3600]
CLOCKS = ["00:00:01", "00:00:04", "00:01:02", "01:00:00"]
SHORT = ["0:01", "0:04", "1:02", "1:00:00"]


def laid_out(template, top="", bottom=""):
    turns = enumerate(zip(TALK, CLOCKS, SHORT, strict=True), 1)
    return (
        top
        + "".join(
            template.format(n=n, who=who, text=text, clock=clock, short=short)
            for n, ((who, text), clock, short) in turns
        )
        + bottom
    )


def read(tmp_path, name, content, **options):
    path = tmp_path / name
    if name.endswith(".docx"):
        document = docx.Document()
        for paragraph in content.split("\n\n"):
            document.add_paragraph(paragraph)
        document.save(path)
    else:
        path.write_text(content, "utf-8", newline="")
    return read_transcripts(path, **options)


def talk(frame):
    return frame[["speaker", "text"]].to_numpy().tolist()


SUBTITLES = {
    "teams.vtt": laid_out(
        "a1-b2/{n}-0\n{clock}.000 --> {clock}.500\n<v {who}>{text}</v>\n\n", "WEBVTT\n\n"
    ),
    "zoom.vtt": laid_out(
        "{n}\r\n{clock}.000 --> {clock}.500\r\n{who}: {text}\r\n\r\n", "WEBVTT\r\n\r\n"
    ),
    "styled.vtt": laid_out(
        "NOTE sure: 0.9\n\n{short}.000 --> {short}.500 line:0\n<v.loud {who}><i>{text}</i>\n\n",
        "\ufeffWEBVTT\nKind: captions\n\nSTYLE\n::cue { color: red }\n\n",
    ),
    "whisperx.srt": laid_out("{n}\n{clock},000 --> {clock},500\n[{who}]: {text}\n\n"),
    "tight.srt": laid_out("{n}\n{clock},000 --> {clock},500\n{who}: {text}\n"),
    "two lines.srt": laid_out("{n}\n{clock},000 --> {clock},500\n{who}:\n{text}\n\n"),
    "brackets.srt": laid_out("{n}\n{clock},000 --> {clock},500\n[{who}] {text}\n\n"),
    "meet.vtt": laid_out("{clock}.000 --> {clock}.500\n({who})\n{text}\n\n", "WEBVTT\n\n"),
    "webex.vtt": laid_out(
        '{n} "{who}" (77)\n{clock}.000 --> {clock}.500\n{text}\n\n', "WEBVTT\n\n"
    ),
    "highlighted.srt": laid_out(
        "{n}\n{clock},000 --> {clock},200\n[{who}]: <u>{text}</u>\n\n"
        "{n}\n{clock},200 --> {clock},500\n[{who}]: {text}\n\n"
    ),
    "renamed.txt": laid_out("{n}\n{clock},000 --> {clock},500\n{who}: {text}\n\n"),
}


@pytest.mark.parametrize("name", SUBTITLES)
def test_subtitles(tmp_path, name):
    frame = read(tmp_path, name, SUBTITLES[name])
    assert list(frame.columns) == ["dialogue_id", "speaker", "text", "start", "end", "cue"]
    assert talk(frame) == TALK
    assert frame["start"].tolist() == STARTS
    assert frame["end"].tolist() == [start + 0.5 for start in STARTS]
    assert frame["cue"].tolist() == [1, 2, 3, 4]


def test_cues_with_two_speakers_or_none(tmp_path):
    cues = ["- Ann: Fish &amp; chips\nor rice?\n- Bo: Rice.", "And one thing: no salt.", ""]
    content = "".join(f"00:0{n}.000 --> 00:09.000\n{cue}\n\n" for n, cue in enumerate(cues))
    frame = read(tmp_path, "a.vtt", content, speaker="who")
    assert frame[["who", "text", "cue"]].to_numpy().tolist() == [
        ["Ann", "Fish & chips or rice?", 1],
        ["Bo", "Rice.", 1],
        ["", "And one thing: no salt.", 2],
    ]


TEAMS_TOP = "Meeting Recording\n\nJune 3, 2026, 4:00PM\n\n1h 1m 6s\n\nBo started transcription\n\n"
TIMED = {
    "teams": laid_out("\n{who}   {short}\n{text}\n\n", TEAMS_TOP, "Bo stopped transcription"),
    "older teams": laid_out("{clock}.0 --> {clock}.500\n{who}\n{text}\n\n"),
    "otter": laid_out("{who}  {short}  \n{text}\n\n", bottom="Transcribed by https://otter.ai\n"),
    "one space": laid_out("{who} {short}\n{text}\n\n"),
    "zoom captions": laid_out("[{who}] {clock}\n{text}\n\n"),
    "zoom chat": laid_out("{clock} From {who} to Everyone:\n\t{text}\n"),
    "older zoom chat": laid_out("{clock}\t From  {who} : {text}\n"),
    "word": laid_out("{clock} {who}\n\n{text}\n\n", "Audio file\n\ncall.m4a\n\nTranscript\n\n"),
    "time first": laid_out("[{clock}] {who}: {text}\n", "Date: 3 June\nDuration: 45 minutes\n\n"),
    "time after": laid_out("{who} ({short}): {text}\n"),
    "time after colon": laid_out("{who}: ({short})\n{text}\n\n"),
    "time above": laid_out("{clock}\n\n{who}: {text}\n\n"),
    "tabs": laid_out("{clock}\t{who}:\t{text}\n"),
}
UNTIMED = {
    "plain": laid_out("{who}: {text}\n"),
    "titled": laid_out("{who}:\t{text}\n\n", "Interview 4\nDate: 3 June\n\n"),
    "wrapped": laid_out("{who}: {text}\n").replace("Hello. ", "Hello.\n"),
    "numbered": laid_out("{n}. {who}: {text}\n"),
    "name above": laid_out("{who}:\n{text}\n\n"),
    "bold": laid_out("**{who}:** {text}\n"),
    "full width": laid_out("{who}\uff1a{text}\n"),
}


@pytest.mark.parametrize("suffix", [".txt", ".docx"])
@pytest.mark.parametrize("style", TIMED | UNTIMED)
def test_scripts(tmp_path, style, suffix):
    frame = read(tmp_path, f"007{suffix}", (TIMED | UNTIMED)[style])
    assert talk(frame) == TALK
    assert set(frame["dialogue_id"]) == {"007"}
    assert list(frame.get("start", [])) == (STARTS if style in TIMED else [])


def test_a_script_with_a_comma_on_each_line_is_no_table(tmp_path):
    frame = read(tmp_path, "a.txt", "Lee, Ann: Hi, text\nBo: Well, no, thanks\n")
    assert talk(frame) == [["Lee, Ann", "Hi, text"], ["Bo", "Well, no, thanks"]]


def test_sounds_in_brackets_are_not_speakers(tmp_path):
    cues = ["[music] Welcome.", "Sit down.", "(laughs) Thanks."]
    content = "".join(f"00:0{n}.000 --> 00:09.000\n{cue}\n\n" for n, cue in enumerate(cues))
    assert read(tmp_path, "a.vtt", content, speakers="one")["text"].tolist() == cues


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("12/03/2024, 10:15 -", "12/03/2024, 10:15"),
        ("[12.03.24, 9:15:01\u202fPM]", "12.03.24, 9:15:01\u202fPM"),
        ("2024-03-12 10:15:01,250", "2024-03-12 10:15:01,250"),
        ("[2024-03-12T10:15:01Z]", "2024-03-12T10:15:01Z"),
    ],
)
def test_a_logs_dates_are_kept_as_written(tmp_path, written, kept):
    frame = read(tmp_path, "a.txt", f"{written} Ann: Hello\n{written} Bo: Note: hi\n")
    assert talk(frame) == [["Ann", "Hello"], ["Bo", "Note: hi"]]
    assert frame["time"].tolist() == [kept, kept]


def test_times_in_seconds(tmp_path):
    frame = read(tmp_path, "a.txt", "[0.00s -> 2.50s] A: Hello\n[2.50 - 64.10] B: Hi\n")
    assert frame.to_numpy()[:, 1:].tolist() == [
        ["A", "Hello", 0, 2.5],
        ["B", "Hi", 2.5, 64.1],
    ]


def test_a_time_within_a_turn_is_no_speaker(tmp_path):
    frame = read(tmp_path, "a.txt", "A (00:00):\nOne.\n\n(00:30):\nTwo.\n\nB (00:45):\nOK\n")
    assert frame.to_numpy()[:, 1:].tolist() == [["A", "One. Two.", 0], ["B", "OK", 45]]


def test_a_name_in_lower_case_that_comes_once(tmp_path):
    frame = read(tmp_path, "a.txt", "the doctor: Hello\nthe nurse: Wait\nthe doctor: Bye\n")
    assert frame["speaker"].tolist() == ["the doctor", "the nurse", "the doctor"]


def test_a_log_in_a_terminals_colours(tmp_path):
    frame = read(tmp_path, "a.txt", "\x1b[32mbot: Hi\x1b[0m\n\x1b[1;34muser\x1b[0m: Hello\n")
    assert talk(frame) == [["bot", "Hi"], ["user", "Hello"]]


def test_a_table_with_a_colon_on_each_line_is_no_script(tmp_path):
    frame = read(tmp_path, "a.txt", "A|Note: one|x\nB|At 10:30|y\nA|So: go|x\n")
    assert talk(frame) == [["A", "Note: one"], ["B", "At 10:30"], ["A", "So: go"]]


def test_under_a_heading_a_colon_or_a_time_is_text(tmp_path):
    content = "Ann  0:01\nWarning: see you Monday 10:30\nBo  0:04\n10:30\nAnn  0:09\nOK 11:00\n"
    texts = read(tmp_path, "a.txt", content)["text"].tolist()
    assert texts == ["Warning: see you Monday 10:30", "10:30", "OK 11:00"]


def test_lines_without_speakers_can_be_asked_for(tmp_path):
    frame = read(tmp_path, "a.txt", "Hello there.\nHi, you.\n", speakers="alternate")
    assert frame["text"].tolist() == ["Hello there.", "Hi, you."]


@pytest.mark.parametrize("header", [[], [["Speaker", "Text"]]])
def test_a_word_table_with_a_tracked_insertion(tmp_path, header):
    document = docx.Document()
    table = document.add_table(0, 2)
    for row in header + TALK:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    run, insertion = cell.paragraphs[0].runs[0]._r, OxmlElement("w:ins")
    run.addprevious(insertion)
    insertion.append(run)
    document.save(tmp_path / "a.docx")
    assert talk(read_transcripts(tmp_path / "a.docx").rename(columns=str.lower)) == TALK


def test_chat(tmp_path):
    content = (
        "@UTF8\n@Begin\n@Participants:\tMOT Mother, CHI Target_Child\n"
        "*MOT:\tlook, is that\n\ta dog ? \x151000_2500\x15\n%spa:\t$point $ask\n@Comment:\tbarks\n"
        "*CHI:\t&-uh <a dog> [/] a dog &=laughs +...\n%com:\tpoints\n*CHI:\t0 .\n@End\n"
    )
    frame = read(tmp_path, "a.cha", content).drop(columns="dialogue_id")
    assert frame.fillna(-1).to_dict("list") == {
        "speaker": ["MOT", "CHI", "CHI"],
        "text": ["look, is that a dog?", "uh a dog a dog...", ""],
        "start": [1, -1, -1],
        "end": [2.5, -1, -1],
        "spa": ["point;ask", "", ""],
        "com": ["", "points", ""],
    }


CUE = "1\n00:00:01,000 --> 00:00:02,000\nAnn: Hi\n\n2\n"
FAULTS = [
    ("nobody.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\nHi\n", "line 3: no speaker.*--speakers"),
    (
        "letter.srt",
        CUE + "00:0x:03,000 --> 00:00:04,000\nBo: Yo\n",
        "line 6: the time .* can't be read",
    ),
    (
        "sixty.srt",
        CUE + "00:00:03,000 --> 00:00:64,000\nBo: Yo\n",
        "line 6: the time .* can't be read",
    ),
    ("half.srt", CUE + "00:00:03,000 -->\nBo: Yo\n", "line 6: the time .* can't be read"),
    ("untimed.srt", CUE + "Bo: Yo\n", "line 5.*in no cue"),
    ("nobody.txt", "\nHello there.\nHi, you.\n", "line 2: no speaker"),
    ("nobody.docx", "Hello there.", "paragraph 1: no speaker"),
    ("sixty.txt", "[0:01] Ann: Hi\n[0:75] Bo: Yo\n", "line 2: the time '0:75' can't be read"),
    ("stray.cha", "@Begin\n*MOT:\thi .\nhello\n", "line 3: 'hello' may be speech"),
]


@pytest.mark.parametrize(("name", "content", "message"), FAULTS, ids=[x[0] for x in FAULTS])
def test_faults_name_the_file_and_line(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}, {message}"):
        read(tmp_path, name, content)


def test_a_recording_saved_in_several_formats_is_read_once(tmp_path, capsys):
    read(tmp_path, "call.vtt", SUBTITLES["zoom.vtt"])
    read(tmp_path, "call.srt", SUBTITLES["tight.srt"])
    read(tmp_path, "call.txt", UNTIMED["plain"])
    read(tmp_path, "codebook.docx", "How we code questions.", speakers="one")
    assert talk(read_transcripts(tmp_path)) == TALK
    notes = capsys.readouterr().err
    assert "call.srt and 1 more: skipped a copy" in notes
    assert "codebook.docx: skipped" in notes
