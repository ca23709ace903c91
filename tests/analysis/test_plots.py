"""Timelines, and plots that must fit on paper."""

from dataclasses import replace

import numpy as np
import pytest
from made_up_model import SCHEMA, MadeUpModel, simulated

from role_slu.analysis.counts.plots import GREY, Timeline, plot_rates, plot_ratios
from role_slu.transcripts.schema import PEOPLE

MEETINGS = MadeUpModel.of(replace(SCHEMA, roles=PEOPLE, people=True), speakers="people")


def test_each_speaker_has_a_lane_and_keeps_a_colour():
    frame = simulated(3, length=12)
    frame["speaker"] = [*"ABACABADABAC", *"DCDEDCDADCDE", *"FGHIJKLMNOPQ"]
    analysis = MEETINGS.analyse(frame)
    first, second, crowd = (
        {
            name.split()[0]: colour
            for colour, name in Timeline.of(analysis.tally, n).speakers.items()
        }
        for n in range(3)
    )
    assert len(first) == len(second) == 4
    assert [first[x] for x in "ACD"] == [second[x] for x in "ACD"]
    assert len(crowd) == 11 and crowd["2"] == GREY  # "2 others"
    lanes = analysis.plot_timeline().axes[0].containers
    tops = [(own[0].get_y() + 0.5) % 1 for own in lanes]
    assert len(tops) == 4 and np.diff(tops).min() > lanes[0][0].get_height()


@pytest.mark.parametrize(
    ("step", "axis", "last"),
    [(2, "time, in seconds", 38), (30, "time, in minutes", 9.5), (2000, "table's unit", 38_000)],
)
def test_the_axis_has_its_unit(step, axis, last):
    start = np.arange(20) * step
    frame = simulated(1).assign(start=start, end=start + (2 if step < 1000 else step))
    timeline = Timeline.of(MadeUpModel.of().analyse(frame).tally, 0)
    assert timeline.axis.endswith(axis) and timeline.marks["start"].max() == last


def test_a_tall_plot_comes_in_parts_with_the_same_axis_and_legend():
    frame = simulated(16, length=10)
    frame["site"] = (frame.index // 20).astype(str)
    analysis = MadeUpModel.of().analyse(frame, by="site", ratios=["ask/tell", "tell/ask"])
    grouping = analysis.tally.grouping
    parts = plot_rates(analysis.comparison, grouping, 5)
    assert len(parts) > 1 and all(part.get_figheight() <= 5 for part in parts)
    assert len({part.axes[0].get_xlim() for part in parts}) == 1
    assert all(len(part.legends[0].texts) == 8 for part in parts)
    assert sum(len(part.axes[0].get_yticks()) for part in parts) == 6

    ratios = analysis.ratios[analysis.ratios["level"] != "dialogue"]
    drawn = [x.get_xdata()[0] for axes in plot_ratios(ratios, grouping).axes for x in axes.lines]
    assert drawn == ratios["estimate"].tolist()


def test_the_page_plots_each_tier_and_a_timeline_has_only_the_labels():
    codes = [{"label": x, "parent": "exchange", "definition": ""} for x in ("ask", "tell")]
    analysis = MadeUpModel.of(codebook=codes).analyse(simulated(2))
    assert sorted(Timeline.of(analysis.tally, 0).labels) == ["ask", "tell", "thank"]
    page = analysis._repr_html_()
    assert page.count('alt="Rates of the parents') == page.count('alt="Rates of the labels') == 2
    assert "<h2>Methods</h2>" in page and "40 utterances" in page.partition("Methods</h2>")[2]
