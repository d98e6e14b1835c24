"""`hindwatch export`."""

from pathlib import Path

import pandas as pd
import pytest
import yaml

from hindwatch.files.export import Export
from hindwatch.files.replay import replay
from streams.archive import restating
from streams.archive.forget import forget, hashes_of
from streams.segments.manifest import Manifest
from streams.store.memory_store import MemoryStore
from streams.store.state import State
from tests.conftest import service
from tests.rig import Rig, day, encode, model
from tests.streams.archive.kept import EVENTS, assert_rows, joined, merged, send
from tests.streams.store import saved

MODEL = {
    "predictions": {"topic": "p", "fields": {"amount": "a"}},
    "labels": {"topic": "l", "horizon": "3d"},
    "cohorts": ["shop"],
}
FILES = "--predictions", "p.jsonl", "--labels", "l.jsonl", "--as-of", "2025-03-01"


def write(events=EVENTS, **labels):
    own = MODEL | {"labels": MODEL["labels"] | labels}
    Path("hindwatch.yaml").write_text(
        yaml.safe_dump({"redis": service("REDIS_URL"), "models": {"m": own}})
    )
    for name, feed in zip("pl", events, strict=True):
        Path(f"{name}.jsonl").write_bytes(b"\n".join(map(encode, feed)))


def test_files_give_the_labelled_rows_of_a_span(cli):
    write()
    span = "--since", "2025-01-07", "--until", "2025-01-09T00:10Z"
    said = cli("export", "m", "--out", "rows.parquet", *FILES, *span, "--format", "json").json
    rows = merged()[lambda r: (r["time"] >= day(1)) & (r["time"] < day(3, minutes=10))]
    found = pd.read_parquet("rows.parquet")
    assert list(found) == ["id", "time", "score", "label", "label_time", "amount", "shop"]
    assert_rows(found, rows.dropna())
    assert (said["rows"], said["unlabelled"]) == (len(found), rows["label"].isna().sum())


def test_missing_label_is_0_where_that_is_what_it_means(cli):
    write(missing="negative")
    assert cli("export", "m", "--out", "rows.csv", *FILES).code == 0
    found = pd.read_csv("rows.csv", parse_dates=["time", "label_time"])
    assert_rows(found, merged().fillna({"label": 0}))


def test_csv_holds_no_formula(cli):
    ids = ["=1+1", "-7", "a,\nb"]
    write([[{"id": each, "time": day(0), "score": 0.5, "label": 1} for each in ids]] * 2)
    assert cli("export", "m", "--out", "rows.csv", *FILES).code == 0
    assert set(pd.read_csv("rows.csv")["id"]) == {"'=1+1", "-7", "a,\nb"}


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["export", "m", "--out", "rows.csv"], "Set `archive:` in hindwatch.yaml"),
        (["export", "m", "--out", "rows.txt", *FILES], "must end in .parquet or .csv"),
        (["export", "m", "--out", "no/rows.csv", *FILES], "No such file or directory"),
        (["export", "m", "--out", "rows.csv", "--predictions", "none.csv"], "none.csv"),
        (["forget", "m", "7"], "Set `archive:`"),
        (["rebuild", "m"], "Set `archive:`"),
    ],
)
def test_what_cannot_be_done_says_why_and_leaves_no_file(cli, arguments, advice):
    write()
    done = cli(*arguments)
    assert (done.code, advice in done.err) == (2, True), done.err
    assert not list(Path().glob("*rows*"))


def test_files_leave_out_the_windows_from_before_the_labels_began(tmp_path):
    predictions, labels = saved.traffic(range(20), each=100)
    for name, feed in ("p", predictions), ("l", [e for e in labels if e["time"] > day(10)]):
        (tmp_path / f"{name}.jsonl").write_bytes(b"\n".join(map(encode, feed)))
    files, labels = (
        (tmp_path / "p.jsonl", tmp_path / "l.jsonl"),
        {"horizon": "3d", "missing": "negative"},
    )
    report = replay("m", model(labels=labels), *files, None)["models"][0]
    status = {e["start"][:10]: e["status"] for e in report["metrics"] if e["span"] == "window"}
    job = Export(tmp_path / "rows.parquet")
    job.from_files("m", model(labels=labels, retain=5), *files, None)
    assert job.incomplete == [*status.values()].count("incomplete") > 3
    found = pd.read_parquet(job.out)["time"].dt.strftime("%F").value_counts().to_dict()
    assert found == {start: 100 for start, each in status.items() if each == "mature"}


def test_archive_knows_an_incomplete_window_until_it_is_restated(tmp_path, monkeypatch):
    rig = Rig(
        archive=tmp_path, labels={"horizon": "3d"}, cohorts=["shop"], shards=1, features=["c"]
    )
    late = [each for each in EVENTS[0] if each["id"] in ("2-1", "2-2")]
    send(rig, -1, 30, ([each for each in EVENTS[0] if each not in late], EVENTS[1]))
    with monkeypatch.context() as patch:
        patch.setitem(restating.MOST_BYTES, "predictions", 0)
        rig.send(late[:1]).turn()
    others = merged()[lambda rows: rows["time"].dt.day != day(2).day]
    assert_rows(joined(tmp_path), others)
    for store in (rig.state.store, MemoryStore()):
        job = Export(tmp_path / "rows.parquet", with_unlabelled=True)
        job.from_archive(State(store, "model", rig.state.model, rig.state.archive))
        assert job.incomplete == 1
        assert_rows(found := pd.read_parquet(job.out), others)
        assert found["c"].notna().all()
    assert forget(rig.state, hashes_of(["2-3"], rig.state.model), rig.worker._clock)["joined"] == 1
    rig.send(late[1:]).turn()
    assert_rows(joined(tmp_path), merged()[lambda rows: rows["id"] != "2-3"])
    assert not list(tmp_path.glob("*/*/incomplete/*"))


def test_incomplete_window_is_set_apart_though_its_figures_are_dropped_at_once(tmp_path):
    rig = Rig(archive=tmp_path, labels={"horizon": "3d"}, cohorts=["shop"], shards=1, retain=2)
    rig.send(*EVENTS).turn()
    segments = Manifest(rig.state, rig.state.shards[0]).segments
    next(tmp_path.rglob(f"{next(each for each in segments if each.labels).name}.*")).unlink()
    rig.advance(day(30))
    job = Export(tmp_path / "rows.parquet", with_unlabelled=True)
    job.from_archive(rig.state)
    assert job.incomplete == 1
    assert_rows(pd.read_parquet(job.out), merged()[lambda rows: rows["time"] >= day(1)])
