"""The inputs' record and incidents outlast a change of shards, and a rebuild."""

import numpy as np
import pandas as pd

from streams.config.features import MOST_FEATURES
from streams.store.state import State
from tests.rig import day, model, stamp
from tests.streams.archive.kept import rebuild
from tests.streams.inputs.shop import (
    SETTINGS,
    broken,
    feed,
    inputs_incidents,
    replayed,
    shop,
    worker,
)

ROWS = broken(shop(16, each=100), "day in (9, 10, 14)", tenure=np.nan)
LONG = {"labels": {"horizon": "90d"}}


def assert_like_replay(report):
    expected = replayed(ROWS, horizon="90d")
    assert len(expected["incidents"]) == 2
    for name in ("incidents", "inputs", "features"):
        assert report[name] == expected[name]


def ended(rig):
    rig.now = max(rig.now, int(day(16, hours=1).timestamp()) * 1_000_000)
    return rig.settle().report()


def test_shards_change_in_the_middle_of_a_break():
    rig = feed(worker(**LONG), ROWS[ROWS["day"] < 10], days=10)
    rig.state = State(rig.state.store, "model", model(**SETTINGS | LONG | {"shards": 3}))
    rig.restart()
    rig.wait(20)
    assert len(rig.state.shards) == 3
    assert_like_replay(ended(feed(rig, ROWS[ROWS["day"] >= 10], days=99)))


def test_a_rebuild_in_the_middle_of_a_break_knows_the_record(tmp_path):
    rig = feed(worker(archive=tmp_path, **LONG), ROWS[ROWS["day"] < 10], days=10)
    rebuild(rig, **SETTINGS | LONG | {"gaps": {}, "fields": None})
    assert_like_replay(ended(feed(rig, ROWS[ROWS["day"] >= 10], days=99)))


def test_the_last_of_the_most_features_is_named():
    rows, names = shop(10, each=40), [f"f{n}" for n in range(MOST_FEATURES)]
    values = np.random.default_rng(0).lognormal(size=(len(rows), len(names)))
    values[rows["day"] == 9, -1] *= 100
    rows = pd.concat([rows, pd.DataFrame(values, columns=names)], axis=1)
    report = replayed(rows, horizon="90d", features=names, cohorts=[])
    assert [(e["field"], e["since"]) for e in inputs_incidents(report)] == [
        (names[-1], stamp(day(9)))
    ]
