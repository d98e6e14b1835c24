"""A rebuilt model is the one that would have run under those settings all along."""

import pytest

from monitors.times import microseconds
from streams.archive import rebuild as rebuilding
from streams.deployment import origin
from streams.engine.timekeeper import declare
from streams.errors import InputError
from streams.store.state import State
from tests.rig import Rig, day, model, row, stamp
from tests.streams.archive.kept import (
    EVENTS,
    SETTINGS,
    assert_rows,
    joined,
    merged,
    rebuild,
    reconfigure,
    running,
    send,
    sent,
)
from tests.streams.store import saved

KEYS = ("as_of", "counts", "metrics", "gaps", "policies", "outcomes", "incidents")


def figures(report):
    return {key: report[key] for key in KEYS}


def lose_everything(rig):
    rig.state.store._hashes.clear()
    rig.broker.first.update({at: len(values) for at, values in rig.log.items()})


def test_lost_redis_is_recovered_with_an_empty_kafka_and_no_trigger_is_repeated(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(rebuilding, "JOINED_EVERY", 300)
    settings = saved.EVERYTHING | {"outcomes": {"paid": {"fields": {"value": "label"}}}}
    predictions, labels = saved.traffic(range(16))
    junk = [predictions[0], predictions[1] | {"score": "high"}]
    events = [*predictions, *junk], labels
    rig, steady = Rig(archive=tmp_path, **SETTINGS | settings), Rig(**SETTINGS | settings)
    for each in (rig, steady):
        before = send(each, -1, 15, events)
    assert sent(rig)
    lose_everything(rig)
    rig.worker.decide(rig.state)  # which has yet to notice
    rig.restart()
    rig.turn()
    assert "hindwatch rebuild" in rig.state.refusal
    rebuild(rig, **settings)
    assert figures(rig.report()) == figures(before)
    assert figures(send(rig, 15, 40, events)) == figures(send(steady, 15, 40, events))
    assert [each["id"] for each in sent(rig)] == [each["id"] for each in sent(steady)]
    assert rig.report()["triggers"] == sent(rig)


@pytest.mark.parametrize(
    "change",
    [
        {"labels": {"horizon": "9d"}},
        {"labels": {"horizon": "1d", "missing": "negative"}},
        {"window": "2d", "shards": 2},
        {"cohorts": [{"shop": [0.5]}]},
    ],
    ids=str,
)
def test_new_settings_apply_to_the_history(tmp_path, change):
    rig, fresh = running(tmp_path / "a", 12), running(tmp_path / "b", 12, **change)
    told = sent(rig)
    rig.broker.first.update({at: len(values) for at, values in rig.log.items()})
    assert rebuild(rig, **change).missing == []
    assert figures(rig.report()) == figures(fresh.report())
    assert figures(send(rig, 12, 30)) == figures(send(fresh, 12, 30))
    assert joined(tmp_path / "a").equals(joined(tmp_path / "b"))
    assert sent(rig)[: len(told)] == told
    assert all(
        new["data"]["since"] >= told[-1]["data"]["train_until"] for new in sent(rig)[len(told) :]
    )


def test_late_events_count_after_a_rebuild(tmp_path):
    early = [[each for each in feed if not each["id"].endswith("7")] for feed in EVENTS]
    rig = Rig(archive=tmp_path, **SETTINGS)
    send(rig, -1, 30, early)
    rig.send(*([each for each in feed if each["id"].endswith("7")] for feed in EVENTS)).turn()
    rebuild(rig)
    assert figures(rig.report()) == figures(running(None).report())
    assert_rows(joined(tmp_path), merged())


def test_rebuild_that_is_cut_short_is_refused_by_workers_and_can_be_run_again(
    tmp_path, monkeypatch
):
    rig = running(tmp_path, 6)
    before = rig.report()
    with monkeypatch.context() as patch:
        patch.setattr(rebuilding.announced, "restore", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            rebuild(rig)
    rig.restart()
    rig.turn()
    assert rig.state.refusal
    rebuild(rig)
    assert rig.wait(10) == before


def test_windows_from_before_the_archive_are_not_passed_off_as_whole(tmp_path):
    rig = running(None, 4)
    rig.archive = str(tmp_path)
    rig.restart()
    before = send(rig, 4, 30)
    assert rebuild(rig).lacks_until > 0
    after = rig.report()
    starts = {each["start"] for each in after["metrics"] if each["span"] == "window"}
    assert len(starts) == 4
    assert row(after, "window", start=day(4))["status"] == "incomplete"
    for number in range(5, 8):
        assert row(after, "window", start=day(number)) == row(before, "window", start=day(number))


def test_gap_left_by_a_worker_that_has_no_archive_yet_is_not_passed_off_as_whole(tmp_path):
    rig, whole = Rig(**SETTINGS | {"shards": 2}), running(None).report()
    send(rig, -1, 1)
    old = rig.worker
    del rig.worker  # so that it isn't closed
    rig.archive = str(tmp_path)
    rig.restart()
    new, rig.worker = rig.worker, old
    new.open()
    send(rig, 1, 3.5)
    declare(rig.state, microseconds(day(4.5)))
    old.tick(old.models[0])
    old.evaluate(old.models[0], 0)  # it seals one shard's part of a window
    rig.worker = new
    send(rig, 3.5, 30)
    assert joined(tmp_path).groupby("window", observed=True).size().tolist() == [30] * 7
    rebuild(rig)
    rig.turn()
    found = [each for each in rig.report()["metrics"] if each["span"] == "window"]
    mature = [each for each in found if each["status"] == "mature"]
    assert {each["start"] for each in mature} == {stamp(day(n)) for n in range(4, 8)}
    assert all(each in whole["metrics"] for each in mature)


@pytest.mark.parametrize(("key", "path"), [("censored", "x"), ("amount", "a")])
def test_omitted_field_is_named_beforehand_and_gives_no_wrong_figure(tmp_path, key, path):
    settings, events = {"fields": {key: path}}, saved.traffic(range(3), each=16)
    rig = Rig(archive=tmp_path, **SETTINGS | settings)
    send(rig, -1, 0.5, events)
    rig.state = State(
        rig.state.store, "model", model(**SETTINGS | settings, archive={"omit": [path]})
    )
    rig.restart()
    send(rig, 0.5, 1.5, events)
    assert key in rebuilding.Rebuild(rig.state, rig.now).loss
    rebuild(rig, **settings)
    whole = send(Rig(**SETTINGS | settings), -1, 9, events)
    found = send(rig, 1.5, 9, events)
    assert row(found, "window", start=day(2)) == row(whole, "window", start=day(2))
    if key == "censored":
        assert row(found, "window", start=day(1))["status"] == "incomplete"
        assert joined(tmp_path)["time"].min() == day(2)
    else:
        assert row(whole, "window", start=day(1))["amount_caught"] > 0
        assert row(found, "window", start=day(1))["amount_caught"] is None
        assert row(found)["amount_caught"] is None


FEW = saved.traffic(range(3), each=8)
WEIGHTED = {"fields": SETTINGS["fields"] | {"weight": "w"}}


def loss(rig, **settings):
    changed = State(rig.state.store, "model", model(**SETTINGS | settings), rig.state.archive)
    return rebuilding.Rebuild(changed, rig.now).loss


def test_events_from_before_a_weight_was_mapped_are_rebuilt_as_they_counted_live(tmp_path):
    rig = Rig(archive=tmp_path, **SETTINGS)
    send(rig, -1, 1.5, FEW)
    reconfigure(rig, **WEIGHTED)
    live = send(rig, 1.5, 9, FEW)
    assert loss(rig, **WEIGHTED) == ""
    rebuild(rig, **WEIGHTED)
    assert rig.report()["metrics"] == live["metrics"]


def test_windows_given_up_for_an_omitted_weight_come_back_once_it_is_unmapped(tmp_path):
    rig = Rig(archive=tmp_path, **SETTINGS)
    reconfigure(rig, **WEIGHTED, archive={"omit": ["w"]})
    send(rig, -1, 9, FEW)
    rebuild(rig, **WEIGHTED)
    assert row(rig.report(), "window", start=day(2))["status"] == "incomplete"
    assert any("rebuilt from an archive" in note for note in rig.report()["notes"])
    assert loss(rig) == ""
    rebuild(rig)
    assert rig.report()["metrics"] == send(Rig(**SETTINGS), -1, 9, FEW)["metrics"]
    assert len(joined(tmp_path)) == 24


def test_all_losses_are_named_together_though_nothing_is_omitted_any_more(tmp_path):
    rig, settings = Rig(**SETTINGS), WEIGHTED | {"features": ["c"]}
    send(rig, -1, 0.5, FEW)
    rig.archive = str(tmp_path)
    reconfigure(rig, **settings, archive={"omit": ["a", "c", "shop", "w"]})
    send(rig, 0.5, 9, FEW)
    found = loss(rig, **settings | {"cohorts": ["shop", "new"]})
    assert "kept without predictions.fields.weight;" in found
    assert "whose events the archive lacks" in found
    assert "rest on amount, c, shop, which" in found


def test_trigger_that_new_settings_make_due_is_sent_once(tmp_path):
    rig, limit = running(tmp_path, policies={}), {"limit": {"recall": {"min": 0.99}}}
    assert rebuild(rig, policies=limit).new_triggers == 1
    rig.turn()
    assert rebuild(rig, policies=limit).new_triggers == 0
    rig.turn()
    assert [each["data"]["policy"] for each in sent(rig)] == ["limit"]


@pytest.mark.parametrize("harm", ["task", "damage", "reset"])
def test_rebuild_that_cannot_be_exact_changes_nothing(tmp_path, harm):
    rig, settings = running(tmp_path, 2), {}
    if harm == "task":
        settings = {"task": "regression", "fields": {}}
    elif harm == "damage":
        next(tmp_path.glob("*/*/events/labels/*/*")).write_bytes(b"PAR1")
    else:
        origin.reset(rig.state)
    before = rig.report()
    with pytest.raises(InputError, match=r"were read with binary|is damaged|holds nothing"):
        rebuild(rig, **settings)
    assert rig.report() == before
