"""Other kinds of Redis, and a Redis that is too small or may evict."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import redis

from hindwatch import config
from hindwatch.commands.options import stored_state
from streams.engine.present import present
from streams.store.state import CLUSTER_SHARDS
from tests.live.deployment import SIMPLE, eventually, free_port
from tests.live.test_worker import events

ROOT = Path(__file__).parents[2]
MODEL = SIMPLE | {"gaps": {"shop": "0"}, "policies": {"schedule": {"every": 3}}}


def server(live, *options, program="redis-server", config=None):
    port = free_port()
    folder = live.folder / str(port)
    folder.mkdir()
    (folder / "conf").write_text(config or "")
    command = [program, "conf", "--bind", "127.0.0.1", "--port", str(port), *map(str, options)]
    live.processes.append(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL))
    client = redis.Redis("127.0.0.1", port)
    eventually(
        lambda: subprocess.run(
            ["redis-cli", "-p", str(port), "ping"], capture_output=True
        ).stdout.startswith((b"PONG", b"NOAUTH"))
    )
    client.port, client.process = port, live.processes[-1]
    return client


def feed(live, days):
    sent = [event | {"shop": n % 3} for n, event in enumerate(events(days, 60))]
    with open("all.jsonl", "a") as file:
        file.writelines(f"{json.dumps(event)}\n" for event in sent)
    for topic in "pl":
        live.produce(topic, sent)


def assert_like_replay(live, end="2025-12-01"):
    files = ["--predictions", "all.jsonl", "--labels", "all.jsonl", "--as-of", end]
    assert live.advance(end) == live.cli("replay", *files, "--format", "json").report


def test_four_workers_on_a_cluster_of_three_nodes(live):
    nodes = [
        server(live, "--cluster-enabled", "yes", "--cluster-port", free_port()) for _ in range(3)
    ]
    addresses = [f"127.0.0.1:{node.port}" for node in nodes]
    subprocess.run(
        ["redis-cli", "--cluster", "create", *addresses, "--cluster-yes"],
        check=True,
        capture_output=True,
    )
    live.configure({"m": MODEL}, redis=f"redis+cluster://{addresses[0]}")
    live.create(p=4, l=3)
    workers = [live.worker() for _ in range(4)]
    workers[-1].ready()
    feed(live, range(10))
    live.advance("2025-12-01")
    # Sums are added shard by shard, so the last digits agree only with as many as a cluster gets.
    model = MODEL | {"shards": CLUSTER_SHARDS}
    live.configure({"m": model}, redis=f"redis+cluster://{addresses[0]}")
    assert_like_replay(live)
    assert all(node.dbsize() for node in nodes)
    assert "hindwatch_redis_bytes{" in workers[0].get("/metrics")[1]


def test_sentinel_failover_to_a_replica_that_is_behind(live):
    master = server(live, "--repl-diskless-sync-delay", 0)
    replica = server(live, "--replicaof", "127.0.0.1", master.port)
    eventually(lambda: replica.info("replication")["master_link_status"] == "up")
    watch = f"sentinel monitor main 127.0.0.1 {master.port} 1\n"
    watch += "sentinel down-after-milliseconds main 2000\n"
    sentinel = server(live, "--sentinel", config=watch)
    live.configure({"m": MODEL}, redis=f"redis+sentinel://127.0.0.1:{sentinel.port}/main")
    live.create(p=2, l=2)
    live.worker().ready()
    feed(live, range(4))
    eventually(
        lambda: live.status()["counts"]["labels"] == 240 and sentinel.sentinel_slaves("main")
    )
    replica.config_set("masterauth", "wrong")  # so that it hears no more
    replica.client_kill_filter(_type="master")
    feed(live, range(4, 8))
    eventually(lambda: live.status()["counts"]["labels"] == 480)
    master.process.kill()
    eventually(lambda: replica.info("replication")["role"] == "master")
    eventually(lambda: live.cli("status").code == 0)
    assert_like_replay(live)


def test_valkey(live):
    program = subprocess.check_output([ROOT / "scripts/valkey"], text=True).strip()
    live.configure({"m": MODEL}, redis=f"redis://127.0.0.1:{server(live, program=program).port}")
    live.create(p=2, l=2)
    live.worker()
    feed(live, range(8))
    assert_like_replay(live)


def test_redis_that_may_evict_is_not_written_to(live):
    client = server(live, "--maxmemory-policy", "allkeys-lru")
    live.configure({"m": MODEL}, redis=f"redis://127.0.0.1:{client.port}")
    live.create(p=1, l=1)
    feed(live, range(4))
    worker = live.worker()
    eventually(lambda: "set it to noeviction" in worker.get("/readyz")[1])
    assert live.status()["counts"]["labels"] == 0
    client.config_set("maxmemory-policy", "volatile-lru")  # which spares keys that don't expire
    assert_like_replay(live)


def test_backlog_ten_times_the_free_memory_whose_labels_begin_a_month_late(live):
    client, days, each, labels_from = server(live), 150, 5_000, 30
    model = SIMPLE | {
        "score": "rank",
        "rolling": 1,
        "shards": 2,
        "predictions": {"topic": "p", "fields": {"weight": "w", "amount": "a"}},
    }
    live.configure({"m": model}, redis=f"redis://127.0.0.1:{client.port}")
    live.create(p=3, l=2)
    rng = np.random.default_rng(0)
    with open("all.jsonl", "wb") as scored, open("labels.jsonl", "wb") as settled:
        for number in range(days):
            rows = enumerate(rng.random((each, 2)).tolist(), number * each)
            line = b'{"id": %d, "time": %d, "score": %.2f, "label": %d, "w": %f, "a": %f}'
            lines = [
                line % (n, 1_736_121_600 + n * 86_400 // each, p, u < p, 1 + u, p)
                for n, (p, u) in rows
            ]
            for topic, file in (("p", scored), ("l", settled))[: 1 + (number >= labels_from)]:
                live.produce(topic, lines)
                file.write(b"\n".join(lines) + b"\n")
    backlog = each * (days * 48 + (days - labels_from) * 25)  # bytes, were it all pending
    client.config_set("maxmemory", client.info("memory")["used_memory"] + backlog // 10)
    live.worker()
    state = stored_state(config.load(live.folder / "hindwatch.yaml"), "m")
    eventually(lambda: present(state, False).counts.labels == each * (days - labels_from), 450)
    files = ["--predictions", "all.jsonl", "--labels", "labels.jsonl", "--as-of", "2025-12-01"]
    report, replayed = (
        live.advance("2025-12-01"),
        live.cli("replay", *files, "--format", "json").report,
    )
    assert (report["counts"], report["triggers"]) == (replayed["counts"], [])
    for row, expected in zip(report["metrics"], replayed["metrics"], strict=True):
        assert row == pytest.approx(expected)
