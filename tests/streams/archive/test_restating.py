"""Events that come after their windows were sealed give the figures that timely ones would."""

import pytest

from streams.archive import restating
from streams.store.state import State
from tests.rig import Rig, day, model, row
from tests.streams.archive.kept import (
    SETTINGS,
    assert_rows,
    damage,
    joined,
    merged,
    rebuild,
    reconfigure,
    send,
)
from tests.streams.store import saved

EVENTS = saved.traffic(range(14), each=12)
LABELS = {"horizon": "3d", "fields": {"revision": "revision"}}
OWN = SETTINGS | {"labels": LABELS, "rolling": 2, "gaps": {"shop": "0"}}


def of_day(feed, number):
    return [each for each in feed if each["id"].startswith(f"{number}-")]


def late_run(archive, late, events=EVENTS):
    rig = Rig(archive=archive, **OWN)
    early = [[e for e in feed if e not in own] for feed, own in zip(events, late, strict=True)]
    send(rig, -1, 15, early)
    rig.send(*([each for each in feed if each["time"] <= day(15)] for feed in late)).turn()
    return rig


@pytest.mark.parametrize("number", [1, 10], ids=["added into the total", "recent"])
@pytest.mark.parametrize("kind", ["labels", "predictions", "corrections"])
def test_late_events_restate_their_windows(tmp_path, kind, number):
    (predictions, labels), wrong = EVENTS, of_day(EVENTS[1], number)
    late, right = ([], wrong), EVENTS
    if kind == "predictions":
        late = of_day(predictions, number), []
    elif kind == "corrections":
        late = [], [each | {"label": not each["label"], "revision": 1} for each in wrong]
        right = predictions, [each for each in labels if each not in wrong] + late[1]
    rig, timely = late_run(tmp_path, late), Rig(**OWN)
    expected = send(timely, -1, 15, right)
    assert rig.report()["metrics"] == expected["metrics"]
    assert any("restated" in note for note in rig.report()["notes"])
    found, expected = (send(each, 15, 30, right) for each in (rig, timely))
    assert (found["metrics"], found["gaps"]) == (expected["metrics"], expected["gaps"])
    assert_rows(joined(tmp_path), merged(right))


@pytest.mark.parametrize("kind", restating.MOST_BYTES)
def test_window_too_large_to_restate_stays_marked(tmp_path, monkeypatch, kind):
    monkeypatch.setitem(restating.MOST_BYTES, kind, 0)
    rig = late_run(tmp_path, (of_day(EVENTS[0], 10)[:4], []))
    for report in (rig.report(), send(rig, 15, 30, EVENTS)):
        assert row(report, "window", start=day(10))["status"] == "incomplete"
        assert not any("restated" in note for note in report["notes"])


def test_total_says_so_when_the_history_is_too_large_to_add_up_again(tmp_path, monkeypatch):
    monkeypatch.setattr(
        restating._Restatement, "_fits", lambda job, first: first > job.history.first
    )
    report = late_run(tmp_path, (of_day(EVENTS[0], 1)[:4], [])).report()
    expected = send(Rig(**OWN), -1, 15, EVENTS)
    assert row(report, "window", start=day(1)) == row(expected, "window", start=day(1))
    assert row(report, "rolling") == row(expected, "rolling")
    assert row(report)["status"] == "incomplete"


def test_restating_keeps_to_a_sample_that_is_smaller_than_the_archives(tmp_path):
    events, late = saved.traffic(range(2), each=24), of_day(EVENTS[0], 1)
    rig = Rig(archive=tmp_path, **SETTINGS)
    send(rig, -1, 6, ([each for each in events[0] if each not in late], events[1]))
    rebuild(rig, sample=0.5)
    rig.send(late).turn()
    expected = send(Rig(**SETTINGS, sample=0.5), -1, 6, events)
    assert rig.report()["metrics"] == expected["metrics"]
    assert len(joined(tmp_path)) == row(expected)["predictions"] < 48


@pytest.mark.parametrize("lacking", ["the archive", "a cohort"])
def test_late_label_that_cannot_be_taken_in_holds_up_no_later_window(tmp_path, lacking):
    """A slow label for each day, so that the windows that they may belong to overlap."""
    predictions, labels = saved.traffic(range(9), each=4)
    labels = [each | {"time": p["time"]} for p, each in zip(predictions, labels, strict=True)]
    slow = [each for each in labels if each["id"].endswith("-3")]
    events = predictions, [each for each in labels if each not in slow]
    rig = Rig(archive=tmp_path if lacking == "a cohort" else None, **SETTINGS | {"cohorts": []})
    send(rig, -1, 1.5, events)
    rig.archive, rig.state = str(tmp_path), State(rig.state.store, "model", model(**SETTINGS))
    rig.restart()
    send(rig, 1.5, 13, events)
    for some in (slow[:-1], slow[-1:]):
        rig.send([], some).turn()
    found = [row(rig.report(), "window", start=day(n)) for n in range(9)]
    assert [each["status"] for each in found] == ["incomplete"] * 2 + ["mature"] * 7
    assert [each["labelled"] for each in found[2:]] == [4] * 7
    assert any("been restated with" in note for note in rig.report()["notes"])


def lacking_predictions(archive):
    """Two sealed windows, and a prediction of each that has yet to come."""
    predictions, labels = saved.traffic(range(2), each=4)
    rig = Rig(archive=archive, **SETTINGS)
    send(rig, -1, 6, (predictions[1:-1], labels))
    return rig, [predictions[0], predictions[-1]]


def statuses(rig, windows):
    report = rig.report()
    return [row(report, "window", start=day(n))["status"] for n in range(windows)]


def test_damaged_events_hold_up_only_their_own_window(tmp_path):
    rig, late = lacking_predictions(tmp_path)
    damage(min(tmp_path.glob("*/*/events/predictions/*/*")))
    rig.send(late).turn()
    assert statuses(rig, 2) == ["incomplete", "mature"]


@pytest.mark.parametrize(("batches", "status"), [((3, 1), "mature"), ((3, 3), "incomplete")])
def test_windows_that_cannot_be_restated_fare_as_with_no_archive(tmp_path, batches, status):
    """Late labels may be those of 11 windows of 100 rows. 5% of one window is tolerated."""
    settings = SETTINGS | {"labels": {"horizon": "10d"}, "cohorts": [], "policies": {}}
    predictions, _ = saved.traffic(range(11), each=100)
    labels = [
        {"id": each["id"], "time": each["time"], "label": n < 1050 and n % 2}
        for n, each in enumerate(predictions)
    ]
    events, slow = (predictions, labels[: -sum(batches)]), labels[-sum(batches) :]
    rig = Rig(**settings)
    send(rig, -1, 1.9, events)
    rig.archive = str(tmp_path)
    rig.restart()
    send(rig, 1.9, 23, events)
    for some in (slow[: batches[0]], slow[batches[0] :]):
        rig.send([], some).turn()
    assert statuses(rig, 11) == [status] * 2 + ["mature"] * 9


@pytest.mark.parametrize("fate", ["rolled back", "refused"])
def test_restatement_that_redis_does_not_keep_is_done_again(tmp_path, monkeypatch, fate):
    rig, late = lacking_predictions(tmp_path)
    hashes, commit = rig.state.store._hashes, State.commit
    backup = {key: dict(fields) for key, fields in hashes.items()}
    with monkeypatch.context() as patch:
        if fate == "refused":
            patch.setattr(
                State, "commit", lambda s, c: ("state", "restated") not in c.put and commit(s, c)
            )
        rig.send(late).turn()
    if fate == "rolled back":
        hashes.clear()
        hashes.update(backup)
    rig.send().wait(15)
    assert statuses(rig, 2) == ["mature"] * 2
    assert len(joined(tmp_path)) == 8
    assert not list(tmp_path.glob("*/*/incomplete/*"))


def test_restating_brings_back_no_expired_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("streams.worker.worker.tidy", lambda *_: None)  # the hour isn't over
    rig, late = lacking_predictions(tmp_path)
    reconfigure(rig, archive={"retain": "1d"})
    rig.send(late).turn()
    assert statuses(rig, 2) == ["mature"] * 2
    assert joined(tmp_path)["id"].tolist() == [f"1-{n}" for n in range(4)]
