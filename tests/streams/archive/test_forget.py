"""A forgotten id is in no file, and the model goes on as if it had never been seen."""

import numpy as np
import pyarrow.parquet as pq
import pytest

from streams.archive.files import Files
from streams.archive.forget import forget, hashes_of
from streams.archive.tombstones import Tombstones
from streams.errors import InputError
from tests.rig import Rig, day, model
from tests.streams.archive.kept import EVENTS, SETTINGS, assert_rows, joined, merged, rebuild, send
from tests.streams.store.saved import between

GONE = {EVENTS[0][number]["id"]: f"person-{number}" for number in (3, 130, 160)}
NAMED = [[each | {"id": GONE.get(each["id"], each["id"])} for each in feed] for feed in EVENTS]
OTHERS = [[each for each in feed if each["id"] not in GONE] for feed in EVENTS]


def traces(folder):
    marks = [b"person-", *(each.tobytes() for each in hashes_of([*GONE.values()], model()))]
    for path in (each for each in folder.rglob("*") if each.is_file()):
        data = path.read_bytes()
        if path.suffix == ".parquet":
            cells = (cell for own in pq.read_table(path).to_pydict().values() for cell in own)
            data = b"".join(c if isinstance(c, bytes) else str(c).encode() for c in cells)
        if path.parent.name != "forgotten" and any(mark in data for mark in marks):
            yield path.relative_to(folder).parts[2]


def erase(rig):
    return forget(rig.state, hashes_of([*GONE.values()], rig.state.model), rig.worker._clock)


def test_mature_pending_and_unread_rows_are_erased(tmp_path):
    rig = Rig(archive=tmp_path, **SETTINGS, outcomes={"paid": {"fields": {"value": "label"}}})
    send(rig, -1, 5, NAMED)
    rig.send(*(between(feed, 5, 30) for feed in NAMED))  # still in the inbox
    assert set(traces(tmp_path)) == {"events", "joined", "pending"}
    erased = erase(rig)
    assert list(traces(tmp_path)) == []
    assert erased["joined"] == 1
    assert erase(rig) == {"joined": 0, "pending": 0, "events": 0}
    counts = rig.advance(day(30))["counts"]
    assert (counts["predictions"], counts["duplicates"]) == (len(EVENTS[0]) - 2, 0)
    assert_rows(joined(tmp_path), merged(OTHERS))


def test_rows_that_kafka_has_yet_to_give_reach_no_file(tmp_path):
    rig = Rig(archive=tmp_path, **SETTINGS, outcomes={"paid": {"fields": {"value": "label"}}})
    send(rig, -1, 0.001, NAMED)
    erase(rig)
    rig.send(*(between(feed, 0.001, 5) for feed in NAMED))
    rig.restart()  # whose checkpoint writes what is in the inbox
    assert list(traces(tmp_path)) == []
    rig.advance(day(5))
    assert send(rig, 5, 30, NAMED)["counts"]["predictions"] == len(OTHERS[0])
    assert list(traces(tmp_path)) == []


def test_rows_stay_out_when_kafka_is_read_again(tmp_path):
    rig = Rig(archive=tmp_path, **SETTINGS)
    rig.turn()
    hashes = rig.state.store._hashes
    backup = {key: dict(fields) for key, fields in hashes.items()}
    send(rig, -1, 30, NAMED)
    erase(rig)
    hashes.clear()
    hashes.update(backup)
    rig.send().advance(day(30))
    assert_rows(joined(tmp_path), merged(OTHERS))
    assert rebuild(rig).predictions == len(OTHERS[0])


def test_forgotten_ids_share_one_file_where_each_has_its_latest_time(tmp_path):
    files = Files(Rig(archive=tmp_path).state)
    for name, until in [("a", 5), ("b", 7), ("a", 9), ("a", 3)]:
        Tombstones(hashes_of([name], model()), np.array([until])).store(files)
    assert [pq.read_table(each).num_rows for each in tmp_path.glob("*/*/forgotten/*")] == [2]
    found = Tombstones.stored(files).cover(
        hashes_of([*"aabbc"], model()), np.array([9, 10, 7, 8, 0])
    )
    assert found.tolist() == [True, False, True, False, False]


def test_id_of_several_parts_is_a_json_array():
    ids = {"id": ["shop", "n"]}
    parts = model(ids, {"fields": ids})
    first, second = hashes_of(['["a", 7]', '["a","7"]'], parts).tolist()
    assert first == second
    with pytest.raises(InputError, match=r'\["shop","n"\]'):
        hashes_of(["a,7"], parts)
