"""A business outcome shares its model's predictions."""

from monitors.times import DAY
from streams.engine.timekeeper import declare
from streams.segments.manifest import Manifest
from streams.store.state import State
from tests.rig import Rig, day, model, row

CHURN = {"churn": {"topic": "closed", "horizon": "20d"}}


def scored(days):
    return [
        {"id": f"{d}-{n}", "time": day(d), "score": 0.5, "label": 1, "shop": "ab"[n % 2]}
        for d in days
        for n in range(10)
    ]


def held(state):
    segments = (each for slot in state.shards for each in Manifest(state, slot).segments)
    return sum(each.rows for each in segments if not each.labels)


def churn_until(rig, number):
    declare(rig.state.outcomes["churn"], int(day(number).timestamp() * 1e6))
    return rig.wait(10)


def test_model_keeps_the_one_copy_until_its_slowest_outcome_has_sealed():
    rig = Rig(outcomes=CHURN, cohorts=["shop"])
    rig.produce("closed", [{"id": f"{d}-1", "time": day(15)} for d in range(5)])
    rig.send(scored(range(5)), scored(range(5))).advance(day(10))
    assert [held(own) for own in rig.state.family] == [50, 0]
    report = churn_until(rig, 24)
    assert [row(report, cohort=f"shop={c}", table="outcomes")["sum"] for c in "ab"] == [0, 4]
    rig.advance(day(11))
    assert held(rig.state) == 10


def test_silent_outcome_is_noted_and_holds_no_real_id(tmp_path):
    rig = Rig(archive=tmp_path, outcomes=CHURN, cohorts=["shop"], shards=1)
    rig.produce("closed", [])
    events = [each | {"id": f"person-{each['id']}"} for each in scored(range(2))]
    for number, noted in ((27, False), (29, True)):
        report = rig.send(events, events).advance(day(number))
        assert any("outcome churn" in note for note in report["notes"]) == noted
        events = []
    for _ in range(2):
        rig.now += 8 * DAY
        rig.turn()
    assert {b"person" in each.read_bytes() for each in tmp_path.rglob("*.segment")} == {False}
    rig.produce("closed", [{"id": "person-0-1", "time": day(15)}])
    rig.consume()
    report = churn_until(rig, 29)
    assert [row(report, cohort=f"shop={c}", table="outcomes")["sum"] for c in "ab"] == [0, 1]
    assert not any("outcome churn" in note for note in report["notes"])


def test_prediction_that_is_late_for_the_model_still_counts_for_a_slower_outcome():
    rig = Rig(outcomes=CHURN)
    rig.produce("closed", [{"id": "0-1", "time": day(15)}])
    rig.send(scored([1]), scored([1])).advance(day(10))
    report = churn_until(rig.send(scored([0])), 30)
    found = row(report, table="outcomes")
    assert (row(report)["predictions"], found["predictions"], found["sum"]) == (10, 20, 1)


def test_windows_that_the_model_dropped_while_its_outcome_was_not_configured_are_incomplete():
    def configure(**settings):
        rig.state = State(rig.state.store, "model", model(**settings))
        rig.restart()

    rig = Rig(outcomes=CHURN)
    rig.produce("closed", [])
    rig.send(scored(range(6)), scored(range(6))).turn()
    configure()
    rig.advance(day(5))
    configure(outcomes=CHURN)
    rows = churn_until(rig, 30)["outcomes"]
    mature = [each["start"][:10] for each in rows if each["span"] == "window" and each["sum"] == 0]
    assert mature == ["2025-01-09", "2025-01-10", "2025-01-11"]
