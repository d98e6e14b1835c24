import json
import re
from pathlib import Path

import pandas as pd
from confluent_kafka import Producer, TopicPartition

from tests.live.deployment import SIMPLE, eventually
from tests.rig import day, row, stamp


def events(days, each=10, **more):
    return [
        {
            "id": f"{d}-{n}",
            "time": stamp(day(d, seconds=n)),
            "score": n / each,
            "label": n % 2,
            **more,
        }
        for d in days
        for n in range(each)
    ]


def test_files_that_were_sent_mature_without_advance(live):
    live.configure({"m": SIMPLE | {"cohorts": ["shop.city"]}}, settle="2s")
    pd.DataFrame(events(range(10))).assign(**{"shop.city": "Porto"}).to_csv("e.csv")
    files = ["--predictions", "e.csv", "--labels", "e.csv"]
    assert live.cli("send", *files, "--format", "json").json == {"predictions": 100, "labels": 100}
    worker = live.worker(forked=False)
    report = eventually(lambda: (r := live.status())["as_of"] == stamp(day(8, seconds=9)) and r)
    replayed = live.cli("replay", *files, "--as-of", report["as_of"], "--format", "json").report
    assert row(report, cohort="shop.city=Porto") == row(replayed, cohort="shop.city=Porto")
    worker.terminate()
    assert worker.wait(30) == 0


def test_bad_events_go_whole_to_the_dead_letter_topic(live):
    live.configure({"m": SIMPLE})
    live.create(p=1, l=1)
    bad = [b"\xff not json", None, b'{"id": 1, "time": "2025-01-06", "score": NaN}', b"x" * 999_000]
    live.produce("p", [*events([0]), *bad, *events([1])], key=b"key", headers=[("trace", b"abc")])
    live.worker()
    report = live.advance("2025-02-01")
    assert report["rejects"] == {"not_json": 2, "tombstone": 1, "bad_score": 1}
    assert report["counts"]["predictions"] == 20
    letters = live.consume("dead-letters", 4)
    assert [(letter.key(), letter.value()) for letter in letters] == [
        (b"key", each) for each in bad
    ]
    headers = {
        name.removeprefix("__connect.errors."): v.decode() for name, v in letters[2].headers()
    }
    assert (
        headers.items()
        >= {
            "trace": "abc",
            "topic": live.topic("p"),
            "partition": "0",
            "offset": "12",
            "exception.message": "score NaN is not a finite number",
        }.items()
    )


def test_models_share_a_topic_and_one_added_later_reads_it_all(live):
    stamped = {
        "predictions": {"topic": "q", "fields": {"time": "$timestamp"}},
        "labels": SIMPLE["labels"],
    }
    live.configure({"m": SIMPLE})
    live.create(p=2, q=1, l=3)
    live.produce("p", events(range(3)))
    live.produce(
        "q",
        events([1]),
        timestamp=int(day(0, hours=1).timestamp() * 1000),
        producer=Producer(live.kafka | {"compression.type": "zstd"}),
    )
    live.produce("l", events(range(3)))
    first = live.worker()
    before = live.advance("2025-02-01")
    first.terminate()
    first.wait()
    live.configure({"m": SIMPLE, "a {b}": stamped})
    live.worker()
    added = live.advance("2025-02-01", "a {b}")
    assert (row(added, "window", start=day(0))["labelled"], added["counts"]["unmatched"]) == (
        10,
        20,
    )
    assert live.status() == before


def test_aborted_events_are_not_read_and_a_last_marker_does_not_hold_the_clock(live):
    live.configure({"m": SIMPLE})
    live.create(p=1, l=1)
    producer = Producer(live.kafka | {"transactional.id": live.name})
    producer.init_transactions()
    for number, finish in enumerate([producer.commit_transaction, producer.abort_transaction]):
        producer.begin_transaction()
        live.produce("p", events([number]), producer)
        finish()
    live.worker()
    assert live.advance("2025-02-01")["counts"]["predictions"] == 10


def test_first_start_on_a_topic_that_lost_its_beginning(live):
    live.configure({"m": SIMPLE})
    live.create(p=1, l=1)
    for topic in "pl":
        live.produce(topic, events(range(4)))
    for deleted in live.admin.delete_records([TopicPartition(live.topic("p"), 0, 15)]).values():
        deleted.result()
    live.worker()
    report = live.advance("2025-02-01")
    assert [r["status"] for r in report["metrics"][:3]] == ["incomplete", "mature", "mature"]
    assert row(report)["predictions"] == 20


def test_cohort_that_has_gone_leaves_no_series_and_its_name_stays_text(live):
    live.configure({"m": SIMPLE | {"cohorts": ["shop"], "rolling": 2}})
    live.create(p=1, l=1)
    odd = '<b>"\\\n'
    for topic in "pl":
        live.produce(topic, events([0], shop=odd) + events([1, 2], shop="kept"))
    worker = live.worker()
    live.advance(stamp(day(3)))
    assert (
        r'hindwatch_cohort_auc{attribute="shop",model="m",span="window",value="<b>\"\\\n"} 0.6'
        in worker.get("/metrics")[1]
    )
    assert "shop=&lt;b&gt;" in worker.get("/?model=m")[1]
    live.advance(stamp(day(5)))
    exposition = worker.get("/metrics")[1]
    assert set(re.findall('value="(.*?)"}', exposition)) == {"kept"}
    assert "NaN" not in exposition
    assert (
        row(json.loads(worker.get("/api/report")[1])["models"][0], cohort=f"shop={odd}")["auc"]
        == 0.6
    )


def test_worker_waits_for_a_users_topic_and_never_creates_it(live):
    live.configure({"m": SIMPLE})
    live.create(p=1)
    worker = live.worker()
    eventually(lambda: f"topic {live.topic('l')}" in worker.get("/readyz")[1])
    assert live.status()["as_of"] is None
    assert live.topic("l") not in live.admin.list_topics().topics
    live.create(l=1)
    live.produce("l", events([0]))
    worker.ready()
    assert live.advance("2025-02-01")["counts"]["labels"] == 10


def test_advance_refuses_the_future_and_reset_starts_afresh(live):
    live.configure({"m": SIMPLE})
    assert live.cli("advance", "m", "--to", "2999-01-01").code == 2
    assert "No worker is running" in live.cli("advance", "m", "--to", "2025-01-01").out
    config = Path("hindwatch.yaml")
    config.write_text(config.read_text().replace("horizon: 2d", "horizon: 3d"))
    assert "hindwatch reset" in live.cli("status").err
    assert live.cli("reset", "m", "--yes").code == 0
    assert live.status()["horizon"] == "3d"


def test_topic_that_was_created_anew_is_not_read_from_the_old_offset(live):
    live.configure({"m": SIMPLE})
    live.create(p=1, l=1)
    live.produce("p", events([0]))
    first = live.worker()
    eventually(lambda: live.status()["counts"]["predictions"] == 10)
    first.terminate()
    first.wait()
    live.admin.delete_topics([live.topic("p")])[live.topic("p")].result()
    live.create(p=1)
    live.produce("p", events([1, 2]))
    second = live.worker()
    eventually(lambda: "created anew" in second.get("/readyz")[1])
    assert live.status()["counts"]["predictions"] == 10


def test_reset_waits_for_no_worker_and_the_topics_are_then_read_anew(live):
    live.configure({"m": SIMPLE})
    live.create(p=1, l=1)
    live.produce("p", events([0]))
    worker = live.worker()
    live.advance("2025-02-01")
    assert "stop them all" in live.cli("reset", "m", "--yes").err
    worker.terminate()
    worker.wait()
    assert live.cli("reset", "m", "--yes").code == 0
    assert live.status()["counts"]["predictions"] == 0
    live.worker()
    assert live.advance("2025-02-01")["counts"]["predictions"] == 10
