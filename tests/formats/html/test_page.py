"""The report in headless Chromium."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from diarize_rs import Audio, Diarization
from diarize_rs.formats.html import sound
from diarize_rs.formats.html.page import html_report
from diarize_rs.results.transcript import Transcript

RECORDING = Path(__file__).parents[3] / "examples/conversation.opus"
RESULT = Diarization([(1, 6, "Ann"), (5, 12, "Bo"), (20, 20.6, "Ann")], duration=30, name="talk")
WORDS = Transcript([("Good morning.", 1, 5), ("Hello there.", 7, 12), ("Bye.", 20, 20.6)])


@pytest.fixture(scope="module")
def browser(unavailable):
    program = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        program = None
    if not program:
        unavailable("need Chromium and the playwright package")
    with sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report, and fails on a script error or a request for anything else."""
    tab, path, trouble = browser.new_page(offline=True), tmp_path / "report.html", []
    own = (path.as_uri(), "blob:", "data:")
    tab.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
    tab.on("pageerror", trouble.append)
    tab.on("console", lambda message: message.type == "error" and trouble.append(message.text))

    def show(text):
        path.write_text(text, encoding="utf-8")
        tab.goto(path.as_uri())
        return tab

    yield show
    tab.close()
    assert not trouble


def until(tab, condition):
    for _ in range(400):
        if tab.evaluate(condition):
            return
        tab.wait_for_timeout(25)
    pytest.fail(f"never true: {condition}")


def place(tab, lane, time):
    """Where on the canvas a time is, in the middle of a lane."""
    return tab.evaluate(
        """([at, time]) => ({
            x: (time - timeline.start) / timeline.length * byId("lanes").clientWidth,
            y: timeline.lanes[at].top + timeline.lanes[at].height / 2})""",
        [lane, time],
    )


def colour(tab, lane, time, down=0):
    point = place(tab, lane, time)
    pixel = tab.evaluate(
        """({x, y}) => (
            timeline.draw(), [...byId("lanes").getContext("2d").getImageData(x, y, 1, 1).data])""",
        point | {"y": point["y"] + down},
    )
    return f"#{bytes(pixel[:3]).hex()}" if pixel[3] else None


def table(tab, name):
    return [row.split("\t") for row in tab.locator(f"#{name} tr").all_inner_texts()]


def test_turns_figures_and_errors(visit):
    reference = Diarization([(1, 6, "a"), (5, 14, "b"), (20, 20.6, "b")])
    tab = visit(html_report(RESULT, transcript=WORDS, reference=reference))
    assert table(tab, "speakers") == [
        ["Ann", "0:05.6", "44.4%", "0:01.0", "2"],
        ["Bo", "0:07.0", "55.6%", "0:01.0", "1"],
    ]
    # Of 14.6 s of speech, 2 s are missed and 0.6 s confused.
    assert [row[1] for row in table(tab, "errors")[:4]] == ["17.8%", "13.7%", "0.0%", "4.1%"]
    assert [colour(tab, 0, time) for time in (3.1, 9.1)] == ["#2563eb", None]
    errors = [[colour(tab, 4, time, down) for down in (-8, 0, 8)] for time in (3.1, 13.1, 20.3)]
    assert errors == [[None, None, None], ["#f59e0b", None, None], [None, None, "#dc2626"]]
    assert tab.locator(".passage b").all_inner_texts() == ["Ann", "Bo", "Ann"]
    assert tab.is_hidden("#play")


def test_a_click_plays_one_turn_of_a_range(visit):
    tab = visit(html_report(RESULT, Audio(RECORDING, start=10), WORDS))
    tab.click("#lanes", position=place(tab, 0, 20.3))
    until(tab, "player.time === 20.6 && byId('audio').paused")
    first, last = tab.evaluate("[byId('audio').played.start(0), byId('audio').played.end(0)]")
    assert first == pytest.approx(10.07, abs=0.02)
    assert 10.66 < last < 12
    tab.click("text=Hello there.")
    until(tab, "!byId('audio').paused && player.time < 20")


def test_zooming_and_dragging(visit):
    tab = visit(html_report(RESULT))
    before = place(tab, 0, 20.3)
    tab.hover("#lanes", position=before)
    assert tab.inner_text("#tip") == "Ann: 0:20.0 to 0:20.6 (0.6 s)"
    tab.mouse.wheel(0, -400)
    until(tab, "timeline.length < 10")
    assert place(tab, 0, 20.3)["x"] == pytest.approx(before["x"], abs=6)
    start = tab.evaluate("timeline.start")
    tab.mouse.down()
    tab.mouse.move(300, 150)
    tab.mouse.up()
    assert tab.evaluate("timeline.start") > start + 1
    tab.keyboard.press("0")
    assert tab.evaluate("[timeline.start, timeline.length, player.time]") == [0, 30, 0]


def test_names_and_words_stay_text(visit):
    text = "</script></title><!--<script><img src=x> $script &amp; \"Zoë'"
    result = Diarization([(0, 5, text), (6, 7, "__proto__")], name=text)
    tab = visit(html_report(result, transcript=Transcript([(text, 0, 5)]), reference=result))
    for selector in ("h1", "#speakers td", "#labels span", ".passage b", ".cue"):
        assert tab.locator(selector).first.text_content() == text
    assert tab.locator("img").count() == 0


def test_silence(visit):
    tab = visit(html_report(Diarization(()), transcript=Transcript(), reference=Diarization(())))
    assert "No speech detected" in tab.inner_text("#summary")


def test_three_hours_stay_small_and_smooth(visit, monkeypatch):
    # Frames of a constant rate can be repeated, which saves encoding all three hours.
    monkeypatch.setattr(sound, "_LONGEST_CLEAR_SECONDS", 1)
    clip = sound.compress(Audio(RECORDING))
    long = clip._replace(mp3=clip.mp3 * 356)
    monkeypatch.setattr(sound, "compress", lambda audio: long)
    rng = np.random.default_rng(0)
    turns = [(at, at + 1.8, f"S{rng.integers(8)}") for at in range(0, 10_800, 2)]
    words = Transcript([("Some six words are said here.", *turn) for turn in turns])
    reference = Diarization([(start + 0.1, end + 0.1, who) for start, end, who in turns])
    text = html_report(Diarization(turns), RECORDING, words, reference)
    assert len(text) < 31e6

    tab = visit(text)
    milliseconds = tab.evaluate(
        """() => Array.from({length: 15}, () => {
            const start = performance.now();
            timeline.draw();
            return performance.now() - start;
        })"""
    )
    assert min(milliseconds) < 16
    tab.evaluate("timeline.show(10700, 30)")
    lane = tab.evaluate("name => timeline.lanes.findIndex(l => l.name === name)", turns[5355][2])
    tab.click("#lanes", position=place(tab, lane, 10_711))
    until(tab, "player.time > 10710.2 && player.time <= 10711.8")
    assert tab.evaluate("byId('audio').duration") == pytest.approx(len(long.mp3) / 2000, abs=0.1)
    heading = tab.locator(".passage:has(.current) b")
    assert heading.inner_text() in (turns[5355][2], turns[5356][2])
    frame, cue = (tab.locator(name).bounding_box() for name in ("#transcript", ".current"))
    assert frame["y"] <= cue["y"] < frame["y"] + frame["height"]
