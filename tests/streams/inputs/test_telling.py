"""Which changes in the inputs open an incident, where it points, and when it ends."""

import numpy as np
import pytest

from monitors.times import HOUR
from streams.engine.decide import acknowledge
from streams.store.state import State
from tests.rig import day, model, stamp
from tests.streams.inputs.shop import (
    SETTINGS,
    broken,
    events,
    feed,
    inputs_incidents,
    replayed,
    shop,
    worker,
)

ROWS = shop(18)


def told(rows, **more):
    return inputs_incidents(replayed(rows, **{"horizon": "90d"} | more))


def outline(incidents):
    return [tuple(each[k] for k in ("field", "cohort", "since", "until")) for each in incidents]


def on(number, **more):
    return stamp(day(number, **more))


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"basket": np.nan}, "basket", "null or unreadable in 100%"),
        ({"tenure": 7.0}, "tenure", "stuck at 7"),
        ({"basket": ROWS["basket"] * 100}, "basket", "100 times its usual size"),
        ({"device": ROWS["device"].str.upper()}, "device", 'such as "PHONE"'),
        (
            {"device": ROWS["device"].map({"phone": "0", "tablet": "1", "desktop": "2"})},
            "device",
            "new values",
        ),
        ({"other": 12.0}, "score", "went from"),
    ],
)
def test_a_bug_is_told_on_its_day_and_ends_when_it_is_mended(change, field, words):
    [incident] = told(broken(ROWS, "10 <= day < 13", **change))
    assert outline([incident]) == [(field, "all", on(10), on(13))]
    assert incident["opened"] <= on(11)
    assert words in incident["reason"]


def test_a_break_in_one_cohort_names_it_and_is_told_again_the_second_time():
    rows = broken(ROWS, "day in (9, 10, 15) and region == 'B'", tenure=np.nan)
    assert outline(told(rows)) == [
        ("tenure", "region=B", on(9), on(11)),
        ("tenure", "region=B", on(15), on(16)),
    ]


def test_a_break_that_spreads_is_one_incident_unless_that_is_much_later():
    first = broken(ROWS, "day >= 9 and region == 'B'", tenure=np.nan)
    soon, late = (told(broken(first, f"day >= {n}", tenure=np.nan)) for n in (10, 16))
    assert outline(soon) == [("tenure", "all", on(9), None)]
    assert outline(late) == [("tenure", "region=B", on(9), None), ("tenure", "all", on(16), None)]


def test_a_small_category_that_is_renamed_is_told_and_one_that_is_added_is_not():
    rows = ROWS.assign(device=ROWS["device"].mask(ROWS["id"] % 14 == 0, "watch"))
    renamed = broken(rows, "day >= 12 and device == 'watch'", device="wrist")
    assert outline(told(renamed)) == [("device", "all", on(12), None)]
    assert told(broken(rows, "day >= 12 and id % 14 == 1", device="wrist")) == []


def test_in_long_windows_of_thin_traffic_a_stuck_value_must_last_into_a_second_day():
    rows = broken(broken(ROWS.iloc[::4], "day == 9", basket=20.0), "day in (14, 15)", tenure=7.0)
    [incident] = told(rows, window="1w")
    assert (incident["since"], incident["opened"]) == (on(14), on(16))


def test_a_small_cohort_s_break_hides_none_of_the_whole_model():
    rows = shop(40, each=30)
    rows = broken(rows, "day >= 20 and region == 'B' or day == 32", tenure=np.nan)
    rows.loc[rows["day"] == 36, "score"] = 0.5
    assert [(e["field"], e["cohort"], e["opened"]) for e in told(rows)][1:] == [
        ("tenure", "all", on(33)),
        ("score", "all", on(37)),
    ]


def test_a_cohort_that_a_bug_renamed_has_not_stopped_once_that_is_mended():
    rows = shop(52, each=120)
    rows = rows.assign(
        region=rows["region"].mask(rows.eval("9 <= day < 19 and region == 'A'"), "a")
    )
    assert outline(told(rows, features=["region"])) == [("region", "all", on(9), on(19))]


def test_drift_and_the_end_of_a_file_are_shown_and_open_nothing():
    report = replayed(broken(ROWS, "day >= 12", tenure=ROWS["tenure"] + 60), as_of=day(40))
    psi = {r["start"]: r["psi_recent"] for r in report["features"] if r["feature"] == "tenure"}
    assert (report["incidents"], psi[on(11)] < 0.1 < 1 < psi[on(12)]) == ([], True)


def test_a_release_that_moves_the_scores_is_one_incident_that_ends_by_itself():
    rows = ROWS.assign(version=np.where(ROWS["day"] < 10, "v1", "v2"))
    rows = broken(rows, "day >= 10", other=rows["other"] + 8)
    [incident] = told(rows, predictions={"fields": {"version": "version"}})
    assert (incident["field"], incident["version"]) == ("score", "v2")
    assert on(11) <= incident["until"] <= on(12)


def test_scores_that_break_after_a_release_or_a_feature_are_a_break_of_their_own():
    rows = ROWS.assign(version=np.where(ROWS["day"] < 10, "v1", "v2"))
    [incident] = told(
        broken(rows, "day >= 11", other=12.0), predictions={"fields": {"version": "version"}}
    )
    assert incident["until"] is None
    rows = broken(broken(ROWS, "9 <= day < 14", tenure=np.nan), "day >= 12", other=12.0)
    assert outline(told(rows)) == [("tenure", "all", on(9), on(14)), ("score", "all", on(12), None)]


def test_cohorts_and_versions_that_are_mapped_no_more_have_not_stopped_and_hide_nothing():
    rows = broken(ROWS[ROWS["day"] < 14].assign(version="v1"), "day >= 13", other=12.0)
    rig = feed(worker(fields={"version": "version"}), rows[rows["day"] < 10], days=10)
    rig.state = State(rig.state.store, "model", model(**SETTINGS | {"cohorts": [], "shards": 1}))
    rig.restart()
    report = feed(rig, rows[rows["day"] >= 10], days=10).report()
    assert outline(inputs_incidents(report)) == [("score", "all", on(13), None)]


@pytest.mark.parametrize("value", [np.nan, 7.0, ROWS["tenure"] * 100], ids=["null", "7", "x100"])
def test_a_break_that_was_accepted_and_then_mended_is_told_the_second_time(value):
    rows = broken(ROWS, "9 <= day < 13 or day >= 16", tenure=value)
    rig = feed(worker(labels={"horizon": "90d"}), rows[rows["day"] < 11], days=11)
    acknowledge(rig.state, None, rig.now)
    report = feed(rig, rows[rows["day"] >= 11], days=99).report()
    assert [each["since"] for each in inputs_incidents(report)] == [on(9), on(16)]


def test_ack_makes_a_break_the_norm():
    rows = broken(ROWS, "day >= 10", tenure=np.nan)
    rig = feed(worker(labels={"horizon": "90d"}), rows[rows["day"] < 12], days=12)
    assert outline(inputs_incidents(rig.report())) == [("tenure", "all", on(10), None)]
    acknowledge(rig.state, None, rig.now)
    [incident] = inputs_incidents(feed(rig, rows[rows["day"] >= 12], days=3).report())
    assert on(11, hours=23) < incident["until"] <= on(12)


def test_a_worker_tells_that_predictions_have_stopped_and_a_replay_agrees_once_they_are_back():
    rows = ROWS[(ROWS["day"] < 10) | (ROWS["day"] == 12)]
    rig = feed(worker(labels={"horizon": "90d"}), rows[rows["day"] < 10], days=10)
    rig.now += 12 * HOUR
    assert outline(inputs_incidents(rig.settle().report())) == [("volume", "all", on(10), None)]
    report = feed(rig, rows[rows["day"] == 12]).report()
    assert outline(inputs_incidents(report)) == [("volume", "all", on(10), on(12))]
    assert inputs_incidents(report) == told(rows)


def test_a_later_silence_hides_no_break_from_a_replay():
    rows = broken(ROWS[~ROWS["day"].isin([14, 15])], "day == 10", tenure=np.nan)
    assert outline(told(rows)) == [
        ("tenure", "all", on(10), on(11)),
        ("volume", "all", on(14), on(16)),
    ]


def test_a_backfill_that_pauses_has_not_stopped():
    rig = worker(labels={"horizon": "90d"})
    rig.now += 14 * 24 * HOUR
    assert feed(rig, ROWS[ROWS["day"] < 10], days=10).settle().report()["incidents"] == []
    rig.now += HOUR
    assert outline(rig.settle().report()["incidents"]) == [("volume", "all", on(10), None)]


def test_neither_the_order_of_arrival_nor_a_redelivery_changes_anything():
    rows = broken(ROWS[ROWS["day"] < 13], "day == 10 and region == 'C'", basket=0.5)
    rig, expected = worker(labels={"horizon": "90d"}, shards=2), replayed(rows, horizon="90d")
    rig.now += 13 * 24 * HOUR
    for n, part in rows.sample(frac=1, random_state=0).groupby(np.arange(len(rows)) % 3):
        rig.produce("predictions", events(part), partition=n)
    rig.record(rig.fetch(("predictions", 1), 0, 500))
    rig.consume()
    rig.record(rig.fetch(("predictions", 1), 0, 900))
    report = rig.settle().report()
    assert [each["field"] for each in report["incidents"]] == ["basket"]
    for name in ("incidents", "inputs", "features"):
        assert report[name] == expected[name]


def test_constant_scores_are_told_within_ten_minutes_at_ten_a_second():
    rows = shop(1, each=864_000).head(36_000)[["id", "time", "score"]]
    rows.loc[rows["time"] >= day(0, minutes=41), "score"] = 0.25
    rig = worker(features=[], cohorts=[])
    rig.now += HOUR
    [incident] = rig.send(events(rows)).settle().report()["incidents"]
    assert incident["field"] == "score"
    assert on(0, minutes=41) < incident["opened"] <= on(0, minutes=51)
