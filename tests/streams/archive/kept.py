"""A model with an archive, stepped by hand, and what pandas makes of its events."""

import json

import pandas as pd

from streams.archive.rebuild import Rebuild
from streams.store.state import State
from tests.rig import Rig, day, model
from tests.streams.store import saved
from tests.streams.store.saved import between

EVENTS = saved.traffic(range(8), each=30)
SETTINGS = {
    "fields": {"version": "v", "amount": "a"},
    "labels": {"horizon": "3d"},
    "cohorts": ["shop"],
    "shards": 1,
    "policies": {"schedule": {"every": 2}},
}


def send(rig, first, last, events=EVENTS):
    return rig.send(*(between(feed, first, last) for feed in events)).advance(day(last))


def running(archive, until=30, **settings):
    rig = Rig(archive=archive, **SETTINGS | settings)
    send(rig, -1, until)
    return rig


def rebuild(rig, **settings):
    """As the command does it, with the worker stopped. Then a new one starts."""
    rig.worker.close()
    changed = model(**SETTINGS | settings)
    done = Rebuild(State(rig.state.store, "model", changed, rig.state.archive), rig.now).run(
        lambda _: None, lambda _: None
    )
    rig.state = State(rig.state.store, "model", changed)
    rig.restart()
    return done


def sent(rig):
    return [json.loads(each.value) for each in rig.broker.topics.get("retraining-triggers", [])]


def merged(events=EVENTS, horizon="3D"):
    """Each prediction's id, time, score, label, label time and shop, by a plain merge."""
    predictions, labels = (pd.DataFrame(feed) for feed in events)
    rows = predictions.merge(labels.rename(columns={"time": "label_time"}), on="id", how="left")
    for name in ("time", "label_time"):
        rows[name] = pd.to_datetime(rows[name], utc=True)
    in_time = rows["label_time"] <= rows["time"] + pd.Timedelta(horizon)
    rows["label"] = rows["label"].astype(float).where(in_time)
    rows["label_time"] = rows["label_time"].where(in_time)
    return plain(rows)


def plain(rows):
    rows = rows[["id", "time", "score", "label", "label_time", "shop"]].sort_values("id")
    times = dict.fromkeys(("time", "label_time"), "datetime64[us, UTC]")
    return rows.astype({"id": str, "label": float, "shop": str} | times).reset_index(drop=True)


def assert_rows(found, expected):
    pd.testing.assert_frame_equal(plain(found), expected.reset_index(drop=True))


def joined(folder):
    return pd.read_parquet(folder / "hindwatch/model/joined")


def reconfigure(rig, **settings):
    rig.state = State(rig.state.store, "model", model(**SETTINGS | settings))
    rig.restart()


def damage(path, where="page"):
    data = bytearray(path.read_bytes())
    if where == "page":
        data[60] ^= 1
    else:
        footer = -8 - int.from_bytes(data[-8:-4], "little")
        data[footer : footer + 16] = b"\xff" * 16
    path.write_bytes(data)
