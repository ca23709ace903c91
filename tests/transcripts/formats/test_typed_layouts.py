"""Typed transcripts and subtitles read back as themselves, or stop with the way to read them."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from role_slu import InputError, read_transcripts

TALK = [
    ("Ann Lee", "Is the shop open today?"),
    ("Bo", "Yes"),
    ("Ann Lee", "Then I'll come at 4, if I may."),
    ("Bo", "15"),
    ("Bo", "That is the number - on the door."),
    ("Ann Lee", "Thank you."),
]


def laid_out(template, talk=TALK):
    return "".join(
        template.format(n=n, who=who, text=text, time=f"00:10:{n + 10}", end=f"00:10:{n + 11}")
        for n, (who, text) in enumerate(talk, 1)
    )


def saved(folder, content, suffix=".txt"):
    (path := Path(folder, "call" + suffix)).write_text(content, "utf-8")
    return path


def said(path, **options):
    frame = read_transcripts(path, **options)
    return list(zip(frame["speaker"], frame["text"], strict=True))


KNOWN = [
    (".txt", "{who}: {text}\n"),
    (".txt", "- {who}: {text} #{time}-4#\n"),
    (".txt", "[{time}] {who}: {text}\n"),
    (".txt", "{who} ({time}): {text}\n\n"),
    (".txt", "{n:2}      {who}:  {text}\n"),
    (".txt", "[{who}] {text}\n\n"),
    (".txt", "{who}\n{text}\n\n"),
    (".txt", "{who}\n[{time}] - {text}\n\n"),
    (".txt", "{who}\n{time}\n{text}\n"),
    (".txt", "{who}\n  2:10 PM\n{text}\n\n"),
    (".txt", "[{time}] **{who}:** {text}\n\n"),
    (".txt", "{n}\t[{time}] {who}: {text}\n"),
    (".txt", "2024-03-12 {time} From {who} to Everyone:\n\t{text}\n\n"),
    (".txt", "{who}  {time}\n{text}\n\n"),
    (".txt", "{time} --> {end}\n{who}\n{text}\n\n"),
    (".txt", "3/12/24, 9:15\u202fp.\u202fm. - {who}: {text}\n"),
    (".txt", "12.3.2024 klo 9.15 - {who}: {text}\n"),
    (".txt", "2024/3/12 \u4e0b\u53489:15 - {who}: {text}\n"),
    (".txt", "[09:15, 12/03/2024] {who}: {text}\n"),
    (".srt", "{n}\n{time},000 --> {end},000\n{who}: {text}\n\n"),
    (".srt", "{n}\n\n{time},000 --> {end},000\n\n[{who}] {text}\n\n"),
    (".vtt", "{time}.000 --> {end}.000\n<v {who}>{text}</v>\n\n"),
    (".vtt", "{time}.000 --> {end}.000\n<v {who}>{who}: {text}\n\n"),
]
WORDS = st.sampled_from(["yes", "No", "caf\u00e9", "12", "it's", "well,", "\u597d", "a & b", "Bo"])
TEXTS = st.builds("{}{}".format, st.lists(WORDS, min_size=1).map(" ".join), st.sampled_from(".?"))
NAMES = st.permutations(["Ann Lee", "Bo", "SPEAKER_00", "Dr. \u00d6z", "MR. O'NEIL"])


@pytest.mark.parametrize(("suffix", "template"), KNOWN)
@settings(max_examples=8)
@given(names=NAMES, texts=st.lists(TEXTS, min_size=6, max_size=12))
def test_a_transcript_in_a_known_layout_reads_back_as_itself(suffix, template, names, texts):
    talk = [(names[n % 3], text) for n, text in enumerate(texts)]
    with tempfile.TemporaryDirectory() as folder:
        assert said(saved(folder, laid_out(template, talk), suffix)) == talk


@pytest.mark.parametrize(
    ("template", "line"),
    [
        ("{who} - {text}\n", "{speaker} - {text}"),
        ("<{who}> {text}\n", "<{speaker}> {text}"),
        ("[{time}] <{who}> {text}\n", "[{time}] <{speaker}> {text}"),
        ("{who}    {time}    {text}\n", "{speaker}    {time}    {text}"),
        ("#{n} {who}: {text}\n", "#{} {speaker}: {text}"),
        ("{n}.5 {n}.75 {who}: {text}\n", "{start} {end} {speaker}: {text}"),
        ("Mar 12, 2024 9:15 PM - {who}: {text}\n", "{time} - {speaker}: {text}"),
        ("### {who}\n{text}\n\n", "### {speaker}"),
        ("{who}, [12.03.2024 {time}]\n{text}\n\n", "{speaker}, [{time}]"),
        ("{who} \u2014 Today at {time}\n{text}\n", "{speaker} \u2014 Today at {time}"),
        ("2024-03-12 {time} {who}\n{text}\n\n", "2024-{} {time} {speaker}"),
    ],
)
def test_another_layout_stops_and_a_template_reads_it(tmp_path, template, line):
    path = saved(tmp_path, laid_out(template))
    with pytest.raises(InputError, match="--line"):
        said(path)
    assert said(path, line=line) == TALK


def test_a_cover_s_names_don_t_take_the_talk_of_an_unknown_layout(tmp_path):
    with pytest.raises(InputError, match="--line"):
        said(saved(tmp_path, "Host: Ann Lee.\nGuest: Bo.\n" + laid_out("{who} - {text}\n")))


def test_a_template_fills_columns_and_other_lines_go_on(tmp_path):
    path = saved(
        tmp_path, "Title\n7|0:05 Ann Lee says Hello [greet]\nthere\n8|0:09 Bo says No []\n"
    )
    frame = read_transcripts(path, line="{}|{time} {speaker} says {text} [{labels}]")
    assert frame[["speaker", "text", "start", "labels"]].to_numpy().tolist() == [
        ["Ann Lee", "Hello there", 5, "greet"],
        ["Bo", "No", 9, ""],
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{speaker} > {text}", "no line fits.*The first lines are 'Ann Lee: Is"),
        ("{who}: {what}", "neither"),
        ("{speaker: {text}", "is not a template"),
    ],
)
def test_a_wrong_template(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        read_transcripts(saved(tmp_path, laid_out("{who}: {text}\n")), line=line)


def test_a_courts_pages(tmp_path, capsys):
    lines = [line for who, text in TALK for line in (f"{who}:  {text[:2]}", text[2:])]
    pages = [lines[start : start + 6] for start in (0, 6)]
    content = "".join(
        f"\f  Official\n\n{number + 7:30}\n"
        + "".join(f"{n:2}  {line}\n\n" for n, line in enumerate(page, 1))
        for number, page in enumerate(pages)
    )
    found = said(saved(tmp_path, content))
    assert [(x, text.replace(" ", "")) for x, text in found] == [
        (who, text.replace(" ", "")) for who, text in TALK
    ]
    assert "('Official') and 1 more: skipped" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("A: Hi.\nB: Yo.\nA: So?\nPolice officer: Stop.", "A|B|A|Police officer"),
        ("Q.  Where?\nA.  Here.\nMR. LEE:  Objection.\nQ.  When?", "Q|A|MR. LEE|Q"),
        ("S0: Hi. //S1: Yes // Sit.\nS1: OK.\nS0: So. S1: Well.", "S0|S1|S0|S1|S0|S1"),
        ("[S_0]: Hi.\nYes.\n[S_1]: OK.\n[S_0]: So.", "S_0||S_1|S_0"),
        ("[0:01] A: Hi.\n[0:02] Yes.\n[0:03] B: OK.", "A||B"),
        ("Ann\nHi.\nSit down.\n\nBo\nOK\n\nAnn\nSo.", "Ann|Ann|Bo|Ann"),
        ("Ann  0:01\nHi.\nBo: Yes.\nBo  0:04\nOK.\nAnn  0:09\nSo.", "Ann|Bo|Bo|Ann"),
        ("Age: 44\nDate: May\nHost: Welcome.\nA: Hi\nB: Yo\nA: So\nLinks:\nours", "Host|A|B|A"),
        ("Guests:\nAnn\n\nSponsor:\nus\n\nA: Hi\nB: Yo\nA: So\nB: No", "A|B|A|B"),
    ],
)
def test_one_persons_words_are_never_anothers(tmp_path, content, expected):
    assert "|".join(who for who, _ in said(saved(tmp_path, content))) == expected


def test_a_line_like_a_name_that_joins_a_turn_is_noted(tmp_path, capsys):
    log = "1/2/24, 10:15 - Ann: My bill.\nAmount: 40\nBo: so he wrote\n1/2/24, 10:16 - Bo: Oh.\n"
    assert said(saved(tmp_path, log)) == [
        ("Ann", "My bill. Amount: 40 Bo: so he wrote"),
        ("Bo", "Oh."),
    ]
    assert "line 1: in this turn, the words before the colon" in capsys.readouterr().err


def test_much_speech_above_the_first_name_stops(tmp_path):
    content = "So we went there and then we came back again.\n" * 30 + "A: Hi\nB: Yo\n"
    with pytest.raises(InputError, match=r"line 1: 'So we went.*may be speech"):
        read_transcripts(saved(tmp_path, content))


def cues(*texts):
    times = (f"00:00:{n:02}.000 --> 00:00:{n + 1:02}.000" for n in range(len(texts)))
    return "WEBVTT\n\n" + "".join(f"{x}\n{text}\n\n" for x, text in zip(times, texts, strict=True))


def test_rolling_captions_give_each_line_once(tmp_path):
    rolling = cues(" \nso<c> we</c>", "so we\n ", "so we\nyes", "yes\n ", "yes\nyes", "yes\n ")
    frame = read_transcripts(saved(tmp_path, rolling, ".vtt"), speakers="one")
    assert frame["text"].tolist() == ["so we", "yes", "yes"]


def test_small_flaws_in_cues_refuse_nothing(tmp_path, capsys):
    content = cues("<v >(pause)", "<v A>A:", "<v A>[00:00:02]", "<v A>One\n\ntwo", "", "<v B>No")
    path = saved(tmp_path, content.replace("00:00:06.000", "00:00:04.900"), ".vtt")
    assert said(path) == [("A", "One two"), ("B", "No")]
    assert "ends before it starts" in capsys.readouterr().err


def test_older_teams_pads_no_milliseconds(tmp_path):
    path = saved(tmp_path, "WEBVTT\n\n0:0:3.90 --> 0:0:3.740\n<v A>It is 2.5</v>\n", ".vtt")
    assert read_transcripts(path).to_numpy()[0, 2:5].tolist() == ["It is 2.5", 3.09, 3.74]


def test_a_line_of_many_times_is_refused(tmp_path):
    path = saved(tmp_path, "00:01.000 --> 00:02.000" + " 00:01:00" * 500 + " x\nA: Hi\n", ".vtt")
    with pytest.raises(InputError, match=r"line 1: the time .* can't be read"):
        read_transcripts(path)


def test_no_chat_code_stays_in_the_text(tmp_path):
    content = (
        "@Begin\n*MOT:\twe &*CHI:yes had ice+cream \u201e no ?\n*CHI:\twww .\n"
        "*MOT:\tone \x151000_2000\x15\n\ttwo . \x152000_3500\x15\n@End\n"
    )
    frame = read_transcripts(saved(tmp_path, content, ".cha"))
    assert frame["text"].tolist() == ["we had ice cream no?", "", "one two."]
    assert frame.loc[2, ["start", "end"]].tolist() == [1, 3.5]


def test_a_court_s_questions_need_no_dot_and_its_headings_are_nobody(tmp_path):
    lines = ["BY MS. LEE:", "Q Where were you?", "A At home.", "THE COURT: Go on.", "Q Alone?"]
    assert said(saved(tmp_path, "\n".join([*lines, "A Yes.", "A friend came later."]))) == [
        *(("Q", "Where were you?"), ("A", "At home."), ("THE COURT", "Go on.")),
        *(("Q", "Alone?"), ("A", "Yes. A friend came later.")),
    ]
