"""The joined rows, as other programs find them."""

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError

from monitors.times import MINUTE
from streams.archive.files import Files
from streams.errors import InputError, UnavailableError
from streams.segments.archive import Archive
from streams.store.state import State
from tests.rig import Rig, day, model
from tests.streams.archive.kept import (
    EVENTS,
    SETTINGS,
    assert_rows,
    damage,
    joined,
    merged,
    rebuild,
    reconfigure,
    running,
    send,
    sent,
)


def test_pandas_and_duckdb_read_the_rows_where_a_trigger_says_they_are(tmp_path):
    rig = running(tmp_path, 6)
    assert_rows(joined(tmp_path), merged()[lambda rows: rows["time"] < day(3)])
    send(rig, 6, 30)
    [folder] = {event["data"]["training_data"] for event in sent(rig)}
    found = duckdb.read_parquet(f"{folder}/*/*.parquet", union_by_name=True).to_arrow_table()
    assert_rows(found.to_pandas(), merged())
    assert found.column_names == [
        *("id", "time", "score", "label", "label_time"),
        *("version", "amount", "shop", "id_hash"),
    ]
    assert not list(tmp_path.glob("*/*/staged/*"))


def test_training_data_is_a_url_that_opens_whatever_the_model_is_named(tmp_path):
    rig = Rig(archive=tmp_path.as_uri(), **SETTINGS)
    rig.state = State(rig.state.store, "Fraud.v2 é%41", rig.state.model)
    rig.restart()
    send(rig, -1, 30)
    assert_rows(pd.read_parquet(sent(rig)[0]["data"]["training_data"]), merged())


class KilledError(BaseException):  # a worker would contain any other
    pass


def test_a_kill_around_any_write_leaves_each_row_once(tmp_path, monkeypatch):
    """Each worker gets one write further than the one before it."""
    rig, budget = Rig(archive=tmp_path, **SETTINGS | {"shards": 2}), [0]
    rig.turn()

    def mortal(owner, name, counts=lambda *_: True):
        work = getattr(owner, name)

        def step(*args):
            budget[0] -= counts(*args)
            if budget[0] == 0 and counts(*args):
                raise KilledError
            return work(*args)

        monkeypatch.setattr(owner, name, step)

    def touches_rows(_, changes):
        return any(h == "staged" or f == "keeping" for c in changes for h, f in [*c.put, *c.drop])

    events = [feed[:32:8] + feed[32:64:8] for feed in EVENTS]
    rig.send(*events)
    mortal(Archive, "write")
    mortal(Archive, "delete")
    mortal(type(rig.state.store), "commit", touches_rows)
    for writes in range(1, 100):
        budget[0] = writes
        try:
            rig.advance(day(30))
            break
        except KilledError:
            rig.now += MINUTE
            rig.restart()
    budget[0] = -1
    assert writes > 8
    assert_rows(joined(tmp_path), merged(events))
    assert rebuild(rig).predictions == 8


@pytest.mark.parametrize("moment", ["open", "staged"])
def test_redis_that_rolls_back_leaves_each_row_once(tmp_path, moment):
    rig = running(tmp_path, 5)
    if moment == "staged":  # sealed, and not yet decided
        rig.worker.decide = lambda _: None
        send(rig, 5, 7)
        rig.restart()
    hashes = rig.state.store._hashes
    backup = {key: dict(fields) for key, fields in hashes.items()}
    send(rig, 7 if moment == "staged" else 5, 30)
    hashes.clear()
    hashes.update(backup)
    rig.send().advance(day(30))
    assert_rows(joined(tmp_path), merged())


def test_rows_and_events_expire_by_the_models_clock(tmp_path):
    rig = Rig(archive=tmp_path, **SETTINGS)
    kept_for = rig.state.model.archive.model_copy(update={"retain": "3d"})
    rig.state = State(rig.state.store, "model", rig.state.model.changed(archive=kept_for))
    rig.restart()
    send(rig, -1, 30)
    assert_rows(joined(tmp_path), merged()[lambda rows: rows["time"] >= day(5)])
    days = sorted(each.name for each in tmp_path.glob("*/*/events/predictions/*"))
    assert days == [f"{day(n):%F}" for n in (5, 6, 7)]


def test_omitted_fields_are_in_no_file(tmp_path):
    rig = Rig(archive=tmp_path, **SETTINGS)
    rig.state = State(rig.state.store, "model", model(**SETTINGS, archive={"omit": ["id", "shop"]}))
    rig.restart()
    rig.send([{"id": "secret-1", "time": day(0), "score": 0.5, "shop": "secret-2"}])
    report = rig.advance(day(30))
    assert "shop=secret-2" in {each["cohort"] for each in report["metrics"]}
    assert joined(tmp_path)["id"].isna().tolist() == [True]
    for path in (each for each in tmp_path.rglob("*") if each.is_file()):
        text = str(pq.read_table(path).to_pydict()) if path.suffix == ".parquet" else ""
        assert b"secret" not in path.read_bytes() + text.encode()


def test_id_that_is_omitted_later_is_not_written_again_by_a_rebuild(tmp_path):
    rig = Rig(archive=tmp_path, **SETTINGS)
    scored = [{"id": f"secret-{n}", "time": day(n), "score": 0.5} for n in (0, 3)]
    rig.send(scored).advance(day(5))
    old = {*tmp_path.rglob("*.segment")}
    rebuild(rig, archive={"omit": ["id"]})
    assert joined(tmp_path)["id"].isna().tolist() == [True]
    new = {*tmp_path.rglob("*.segment")} - old
    assert {b"secret" in each.read_bytes() for each in new} == {False}


def test_pandas_finds_new_columns_whichever_file_comes_first(tmp_path):
    rig = running(tmp_path, 6, cohorts=[], fields={"version": "v"})
    rig.state = State(rig.state.store, "model", model(**SETTINGS, archive={"retain": "7d"}))
    rig.restart()
    for first, last, oldest in ((6, 10, 0), (10, 30, 1)):
        send(rig, first, last)
        found = joined(tmp_path)
        assert found["time"].min() == day(oldest)
        new = found[found["time"] > day(6)]
        assert (len(new) > 0, new[["shop", "amount"]].notna().all(axis=None)) == (True, True)


def test_windows_expire_and_the_next_is_widened_with_no_listing(tmp_path, monkeypatch):
    rig = running(tmp_path, 6, cohorts=[])
    reconfigure(rig, archive={"retain": "3d"})
    rig.turn()
    listed, under = [], Files.under
    monkeypatch.setattr(Files, "under", lambda f, folder: listed.append(folder) or under(f, folder))
    for oldest in (1, 2):
        send(rig, oldest + 5, oldest + 6)
        found = joined(tmp_path)
        assert (found["time"].min(), "shop" in found) == (day(oldest), True)
    assert not {"joined", "incomplete"} & {*listed}


@pytest.mark.parametrize("where", ["page", "footer"])
def test_damaged_first_file_holds_up_no_trigger_and_is_widened_once_restored(
    tmp_path, caplog, where
):
    rig = running(tmp_path, 4, cohorts=[])
    [path] = tmp_path.glob("*/*/joined/*/*")
    sound = path.read_bytes()
    damage(path, where)
    reconfigure(rig)
    send(rig, 4, 6)
    assert len(sent(rig)) == 1
    assert f"{path.parent.name}/rows.parquet is damaged" in caplog.text
    path.write_bytes(sound)
    send(rig, 6, 7)
    assert "shop" in joined(tmp_path)


@pytest.mark.parametrize("path", ["shpo", "score"])
def test_a_field_that_cannot_be_omitted_is_refused(path):
    with pytest.raises(ValidationError, match=rf"archive\.omit: .*{path}"):
        model(**SETTINGS, archive={"omit": [path]})


def test_classes_id_parts_and_clashing_names_get_columns(tmp_path):
    ids = {"id": ["shop", "n"]}
    settings = {"task": "multiclass", "classes": ["a", "b"], "cohorts": ["Label", "window"]}
    rig = Rig(archive=tmp_path, fields=ids, labels={"fields": ids}, **settings)
    case = {"shop": "x,y", "n": 7, "time": day(0, hours=5)}
    rig.send(
        [case | {"score": [0.25, 0.75], "Label": "l", "window": "w"}],
        [case | {"time": day(0), "label": "b"}],  # a date, so before its prediction
    ).advance(day(30))
    [row] = pq.read_table(tmp_path / "hindwatch/model/joined").drop(["id_hash"]).to_pylist()
    assert row == {
        **{"id": '["x,y","7"]', "time": case["time"], "score": [0.25, 0.75], "label": "b"},
        **{"label_time": day(0), "shop": "x,y", "n": "7", "predictions_Label": "l"},
        **{"predictions_window": "w", "window": "20250106T000000Z"},
    }


def test_no_trigger_is_sent_before_its_rows_are_there(tmp_path):
    rig = running(tmp_path, 2)
    (blocked := tmp_path / "hindwatch/model/joined").touch()
    with pytest.raises(UnavailableError):
        send(rig, 2, 30)
    assert not sent(rig)
    blocked.unlink()
    rig.wait(20)
    assert sent(rig)
    assert_rows(joined(tmp_path), merged())


def test_file_of_a_later_format_is_refused(tmp_path):
    rig = running(tmp_path, 2)
    path = next(tmp_path.glob("*/*/events/*/*/*"))
    pq.write_table(pq.read_table(path).replace_schema_metadata({"hindwatch.format": "9"}), path)
    with pytest.raises(InputError, match="format 9"):
        rebuild(rig)


@pytest.mark.parametrize(
    ("location", "address"),
    [
        ("s3://key:secret@bucket/a/?endpoint_override=x", "s3://bucket/a/name/p"),
        ("abfss://box@account.dfs.example/a", "abfss://box@account.dfs.example/a/name/p"),
    ],
)
def test_an_address_has_no_key(location, address):
    assert Archive(location, "name").address("p") == address
