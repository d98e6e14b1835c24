"""Pending events in a folder."""

import pytest

from hindwatch.report.report import model_report
from monitors.times import DAY
from streams.engine.evaluate import Manner, evaluate
from streams.errors import UnavailableError
from streams.segments.archive import Archive
from streams.segments.manifest import Manifest
from streams.segments.records import CARRIED
from streams.store.records import Plan
from streams.store.state import State
from streams.store.store import Read
from tests.rig import Rig, day, model
from tests.streams.store import saved
from tests.streams.store.saved import between

EVENTS = saved.traffic(range(14))
SETTINGS = saved.EVERYTHING | {"shards": 1}


def send(rig, first, last):
    return rig.send(*(between(feed, first, last) for feed in EVENTS)).advance(day(last))


def anywhere(report):
    """Without the address of its rows."""
    for event in report["triggers"]:
        event["data"].pop("training_data", None)
    return report


def files(folder):
    return sorted(folder.rglob("*.segment"))


def in_redis(rig):
    return rig.state.store.size([Read(slot, "segments") for slot in rig.state.shards])


@pytest.fixture(scope="module")
def expected():
    return send(Rig(**SETTINGS), -1, 30)


def test_archive_that_is_added_to_a_running_model_takes_its_events_out_of_redis(tmp_path, expected):
    rig = Rig(**SETTINGS)
    send(rig, -1, 11)
    assert in_redis(rig)
    rig.archive = str(tmp_path)
    rig.restart()
    rig.turn()
    assert files(tmp_path)
    assert not in_redis(rig)
    assert anywhere(send(rig, 11, 30)) == expected


@pytest.mark.parametrize("fault", ["unmounted", "not a folder", "not set"])
def test_archive_that_is_down_pauses_the_worker_and_loses_nothing(tmp_path, expected, fault):
    home, away = tmp_path / "archive", tmp_path / "away"
    rig = Rig(archive=home, **SETTINGS)
    send(rig, -1, 11)
    home.rename(away)
    if fault == "not a folder":
        home.touch()
    rig.archive = None if fault == "not set" else rig.archive
    rig.restart()
    with pytest.raises(UnavailableError, match="The archive is unavailable") as caught:
        send(rig, 11, 30)
    rig.worker.health.failed("evaluate model", caught.value)
    assert rig.worker.reader.paused() == set(rig.log)
    home.unlink(missing_ok=True)
    away.rename(home)
    rig.archive = str(home)
    rig.restart()
    assert anywhere(rig.wait(10)) == expected


@pytest.mark.parametrize("harm", ["deleted", "cut short", "one bit"])
@pytest.mark.parametrize(("labels", "lost"), [(False, [4]), (True, [0, 1, 2, 3, 4])])
def test_lost_segment_makes_its_own_windows_incomplete(tmp_path, expected, harm, labels, lost):
    rig = Rig(archive=tmp_path, **SETTINGS)
    rig.send(*EVENTS).turn()
    segments = Manifest(rig.state, rig.state.shards[0]).segments
    [path] = tmp_path.rglob(f"{[s for s in segments if s.labels == labels][4].name}.*")
    data = path.read_bytes()
    path.unlink()
    if harm != "deleted":
        path.write_bytes(data[:20] if harm == "cut short" else bytes([data[0] ^ 1]) + data[1:])

    def windows(report):
        whole = (r for r in report["metrics"] if r["cohort"] == r["version"] == "all")
        return [each for each in whole if each["span"] == "window"]

    found, right = windows(rig.advance(day(30))), windows(expected)
    assert [n for n, each in enumerate(found) if each["status"] == "incomplete"] == lost
    assert [(found[n]["predictions"], found[n]["recall"]) for n in lost] == [(40, None)] * len(lost)
    assert found[5:] == right[5:]


def test_redis_that_rolls_back_finds_its_segments_until_a_week_has_passed(tmp_path, expected):
    rig = Rig(archive=tmp_path, **SETTINGS)
    send(rig, -1, 11)
    hashes = rig.state.store._hashes
    backup = {key: dict(fields) for key, fields in hashes.items()}
    send(rig, 11, 30)
    for _ in range(2):
        rig.now += 3 * DAY
        rig.turn()
    hashes.clear()
    hashes.update(backup)
    report = anywhere(rig.send().advance(day(30)))
    assert report["incidents"].pop(0)["field"] == "volume"  # for those six days
    assert report == expected
    for _ in range(2):
        rig.now += 8 * DAY
        rig.turn()
    assert len(files(tmp_path)) == len(Manifest(rig.state, rig.state.shards[0]).segments)


@pytest.mark.parametrize("name", ["..", "../../up", "/etc/x", "a\\..\\b", "~2E~2E", "é" * 300])
def test_no_name_leads_out_of_the_archive(tmp_path, name):
    rig = Rig(archive=tmp_path / "in" / "archive", shards=1)
    rig.state = State(rig.state.store, name, rig.state.model)
    rig.restart()
    rig.send(EVENTS[0]).turn()
    assert model_report(rig.state)["counts"]["predictions"] == len(EVENTS[0])
    assert {path.parents[2] for path in files(tmp_path)} == {tmp_path / "in/archive/hindwatch"}


def test_sealing_is_given_each_prediction_once_with_its_real_id(tmp_path):
    rig, kept = Rig(archive=tmp_path, labels={"horizon": "9d"}, shards=1), []
    predictions, labels = EVENTS
    for start in range(6):  # enough filings to be compacted
        rig.send(predictions[start::6], labels[start::6]).turn()
    rig.send(predictions[:50])

    def keep(state, scored, joined, change):
        columns = scored.payload[f"{CARRIED}id"], scored.payload["score"], joined.payload["label"]
        kept.extend(zip(*(each.tolist() for each in columns), strict=True))

    state = State(rig.state.store, "model", model(labels={"horizon": "9d"}, shards=1))
    state.archive = Archive(str(tmp_path), "hindwatch")
    assert evaluate(state, 0, Plan(rig.now, rig.now - 9 * DAY), rig.now, Manner(keep=keep))
    pairs = zip(predictions, labels, strict=True)
    assert sorted(kept) == sorted((p["id"], p["score"], label["label"]) for p, label in pairs)
