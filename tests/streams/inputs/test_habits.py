"""Features whose ordinary ways look like breaks."""

import numpy as np

from tests.streams.inputs.shop import broken, inputs_incidents, replayed, shop

HOURS = shop(60, each=24)
RANDOM = np.random.default_rng(0)


def told(rows, feature, cohorts=(), **more):
    report = replayed(rows, horizon="90d", features=[feature], cohorts=[*cohorts], **more)
    return [(each["field"], each["since"][:10]) for each in inputs_incidents(report)]


def test_the_weekday_is_not_stuck_when_traffic_grows_to_fill_a_look_a_day():
    rows = HOURS[(HOURS["day"] >= 20) | (HOURS["id"] % 2 == 0)]
    assert told(rows.assign(weekday=rows["day"] % 7), "weekday") == []


def test_weather_may_last_a_day_but_the_time_of_day_may_not():
    spells = np.cumsum(HOURS["id"] % 24 == HOURS["day"] * 7 % 20 + 2) % 3
    rows = HOURS.assign(weather=spells, daypart=HOURS["id"] % 24 // 6)
    rows.loc[rows["day"] == 50, ["weather", "daypart"]] = 1
    assert told(rows, "weather") == []
    assert told(rows, "daypart") == [("daypart", "2025-02-25")]
    rows.loc[rows["day"].between(50, 54), "weather"] = 1
    assert told(rows, "weather") == [("weather", "2025-02-25")]


def test_holidays_are_no_new_category_once_they_have_come_again():
    rows = shop(150, each=24)
    off = rows["day"].isin([10, 24, 38, 52, 140, 141])
    assert told(rows.assign(holiday=np.where(off, "yes", "no")), "holiday") == []


def test_a_small_cohort_s_own_word_is_not_new_when_it_turns_rare_in_the_whole():
    rows = shop(100, each=500)
    small = rows["id"] % np.where(rows["day"] < 9, 60, 2_000) < 3 - 2 * (rows["day"] < 9)
    carrier = np.where(small, "small", RANDOM.choice(["a", "b"], len(rows)))
    place = np.where(small & (rows["id"] % 120 > 0), "island", RANDOM.choice(["x", "y"], len(rows)))
    assert told(rows.assign(carrier=carrier, place=place), "place", ["carrier"]) == []


def test_a_weekly_habit_of_some_hours_stays_in_the_record():
    rows = shop(140, each=820)
    assert told(broken(rows, "day % 7 == 6 and id % 820 < 205", tenure=np.nan), "tenure") == []


def test_a_nightly_habit_is_the_same_in_summer_time():
    rows = shop(12, each=5_200)
    rows = rows.assign(day=rows["day"] + 74, time=rows["time"] + np.timedelta64(74, "D"))
    rows["hour"] = rows["time"].dt.tz_convert("Europe/London").dt.hour
    rows = broken(rows[:-220], "hour == 0", tenure=np.nan)
    assert told(rows, "tenure", timezone="Europe/London") == []
