"""Breaks that meet a rollout, a release, another break, a silence or a nightly batch."""

import numpy as np
import pandas as pd
import pytest

from monitors.times import HOUR
from streams.engine.decide import acknowledge
from tests.rig import day
from tests.streams.inputs.shop import broken, feed, inputs_incidents, replayed, shop, worker

ROWS = shop(22)
LUCK = np.random.default_rng(1).random(100_000)


def outline(report, *keys):
    """With each time as the number of its day."""

    def plain(key, value):
        timed = value and key in ("since", "until", "opened")
        return (pd.Timestamp(value) - day(0)).days if timed else value

    found = inputs_incidents(report)
    return [tuple(plain(key, each[key]) for key in ("field", *keys)) for each in found]


def told(rows, *keys, **more):
    fields = {"version": "version"} if "version" in rows else {}
    return outline(replayed(rows, horizon="90d", predictions={"fields": fields}, **more), *keys)


def nightly(rows):
    return rows.assign(time=day(0, hours=2) + pd.to_timedelta(rows["day"], "D"))


def acknowledged(rows, *days):
    """A worker's report, with an `ack` at the end of each of these days."""
    rig, first = worker(labels={"horizon": "90d"}), 0
    for last in days:
        feed(rig, rows[rows["day"].between(first, last)], days=99).now += 8 * HOUR
        acknowledge(rig.settle().state, None, rig.now)
        first = last + 1
    return feed(rig.settle(), rows[rows["day"] >= first], days=99).report()


@pytest.mark.parametrize(
    ("change", "field"), [({"tenure": np.nan}, "tenure"), ({"other": 12.0}, "score")]
)
def test_a_bug_that_is_rolled_out_over_two_hours_is_told(change, field):
    busy = shop(1, each=864_000, seed=1).head(72_000)
    busy = busy.assign(id=-1 - busy["id"], day=9, time=busy["time"] + pd.Timedelta(days=9))
    busy["hit"] = LUCK[: len(busy)] < np.linspace(0, 1, len(busy))
    rows = pd.concat([ROWS[ROWS["day"] < 9].assign(hit=False), busy], ignore_index=True)
    assert told(broken(rows, "hit", **change), "opened") == [(field, 9)]


def test_a_version_takes_over_the_record_of_the_one_that_served_last():
    daily = broken(ROWS, "day >= 20", other=12.0).assign(version=ROWS["day"])
    assert told(daily, "since") == [("score", 20)]
    moved = broken(ROWS, "day >= 10", other=ROWS["other"] + 8)
    assert told(moved.assign(version=(ROWS["day"] - 6).clip(0) // 4), "version") == [("score", "1")]


def test_a_break_outlasts_the_version_that_it_came_with():
    rows = broken(ROWS, "day >= 10", tenure=np.nan).assign(version=ROWS["day"] // 5)
    assert told(rows, "version", "since", "until") == [("tenure", "all", 10, None)]


@pytest.mark.parametrize("bug", [lambda _: 0.5, lambda score: 1 - score])
def test_the_day_that_accepts_a_release_accepts_nothing_else(bug):
    rows = broken(ROWS, "day >= 10", other=ROWS["other"] + 8).assign(version=ROWS["day"] >= 10)
    rows["score"] = rows["score"].mask(rows["day"] >= 12, bug(rows["score"]))
    assert told(rows, "since") == [("score", 10), ("score", 12)]


def test_an_open_incident_hides_no_other_break():
    rows = broken(ROWS, "day >= 10 and region == 'B'", tenure=np.nan)
    assert told(broken(rows, "day in (11, 12)", other=12.0), "cohort", "since") == [
        ("tenure", "region=B", 10),
        ("score", "all", 11),
    ]
    rows = broken(broken(ROWS, "day >= 10", other=ROWS["other"] - 4), "day >= 18", other=12.0)
    assert told(rows, "since") == [("score", 10), ("score", 18)]
    rows = ROWS.assign(small=ROWS["id"] % 17 == 0, web=ROWS["id"] % 6 == 0)
    rows = broken(rows, "day >= 10 and small or day >= 18 and web", tenure=np.nan)
    assert told(rows, "cohort", "since", cohorts=["small", "web"]) == [
        ("tenure", "small=true", 10),
        ("tenure", "web=true", 18),
    ]


def test_a_cohort_s_nulls_do_not_explain_that_all_scores_are_stuck():
    rows = broken(shop(22, each=40), "day >= 20 and region == 'B'", tenure=np.nan)
    rows.loc[rows["day"] == 20, "score"] = 0.5
    assert sorted(told(rows, "cohort")) == [("score", "all"), ("tenure", "region=B")]


def test_an_old_doubt_does_not_date_a_break_in_nightly_batches():
    rows = broken(
        nightly(shop(22, 600)), "day == 12 and region == 'B' or day == 20", device="phone"
    )
    assert told(rows, "since") == [("device", 20)]


def test_ack_on_a_friday_holds_for_monday_s_batch():
    rows = broken(nightly(ROWS[ROWS["day"] % 7 < 5]), "day >= 11", tenure=np.nan)
    assert outline(acknowledged(rows, 11), "since") == [("tenure", 11)]


def test_what_is_accepted_twice_is_a_pattern():
    rows = broken(shop(29, 100), "day >= 12 and day % 7 >= 5", tenure=np.nan)
    assert outline(acknowledged(rows, 12, 19), "since") == [("tenure", 12), ("tenure", 19)]


def test_a_smoke_test_long_before_the_traffic_is_no_pause_in_it():
    trial = ROWS.head(1).assign(id=-1, time=day(-10), day=-10)
    rows = pd.concat([trial, ROWS[~ROWS["day"].isin([15, 16])]])
    assert told(rows, "since", "until") == [("volume", 15, 17)]


def test_the_first_sunday_off_is_no_silence_to_a_worker_either():
    rig = feed(worker(labels={"horizon": "90d"}), ROWS[ROWS["day"] < 6], days=6)
    rig.now += 12 * HOUR
    assert outline(rig.settle().report()) == []


def test_a_silence_hides_no_break_just_before_it():
    rows = shop(12, each=1_000)
    rows = broken(rows, "10_000 <= id < 10_100", tenure=np.nan).query("not 10_100 <= id < 10_220")
    assert sorted(told(rows, "since")) == [("tenure", 10), ("volume", 10)]


@pytest.mark.parametrize("hour", [0, 6, 18])
def test_the_cohort_is_named_whenever_its_break_begins(hour):
    rows = shop(12, each=1_000)
    rows = broken(rows, f"region == 'B' and id >= 10_000 + {hour} / 24 * 1_000", basket=np.nan)
    assert told(rows, "cohort") == [("basket", "region=B")]


def test_a_bug_in_a_nightly_job_is_not_told_every_night():
    rows = broken(shop(18, each=1_000), "10 <= day < 15 and id % 1_000 < 250", tenure=np.nan)
    assert told(rows, "since", "until") == [("tenure", 10, 10), ("tenure", 11, 14)]


def test_a_quantity_with_a_wide_daily_cycle_that_shrinks_to_nothing_has_jumped():
    rows = shop(12, each=1_000)
    demand = (100 - 70 * np.cos(rows["id"] / 1_000 * 2 * np.pi)) * np.exp(rows["other"] / 4)
    rows = rows.assign(label=demand, score=demand.mask(rows["day"] >= 10, demand / 1_000))
    assert told(rows, "opened", task="regression") == [("score", 10)]


def test_one_of_thirty_classes_that_takes_over_is_told():
    classes, fields = [f"c{n}" for n in range(30)], {"score": None, "decision": "label"}
    taken = (ROWS["day"] >= 10) & (ROWS["id"] % 10 > 0)
    rows = ROWS.assign(label=np.where(taken, "c21", np.take(classes, ROWS["id"] * 7 % 30)))[:4_800]
    settings = {"task": "multiclass", "classes": classes, "predictions": {"fields": fields}}
    [incident] = inputs_incidents(replayed(rows, horizon="90d", **settings))
    assert 'the share of "c1" or "c21" went from' in incident["reason"]
