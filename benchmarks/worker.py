"""A worker's CPU time on real Kafka and Redis, beside an aiokafka consumer that only reads.

Each is a process of its own, timed from its start to its exit. The worker decodes, joins,
evaluates and decides every window. With --life it also gets the same events a day at a time,
and seals each day by itself. With --features the predictions have so many, and the worker is also
held against consumers that decode them. Run it with `make bench`.
"""

import argparse
import asyncio
import atexit
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack
from functools import cache
from pathlib import Path

DAYS, DELAY_DAYS, DAY_MS = 60, 7, 86_400_000
START = 1_577_836_800_000  # 2020, in milliseconds
CHANNELS = ("web", "app", "store")
PEER_EVENTS = 40_000  # the per-event peer is timed on so many, without its start-up


# A worker that sums up and judges no inputs, to tell what those cost.
WITHOUT_INPUTS = """
import hindwatch.cli, streams.inputs.gathering, streams.worker.worker
streams.inputs.gathering.note = lambda *_: True
streams.worker.worker.judge = lambda *_: False
hindwatch.cli.main()
"""


async def only_read(topics, total, decoder=None):
    from aiokafka import AIOKafkaConsumer

    decode = json.loads
    if decoder == "msgspec":
        from msgspec.json import decode

    async with AIOKafkaConsumer(
        *topics,
        bootstrap_servers=os.environ["KAFKA_BROKERS"],
        group_id=uuid.uuid4().hex,
        auto_offset_reset="earliest",
    ) as consumer:
        while total > 0:
            for records in (await consumer.getmany(timeout_ms=500)).values():
                total -= len(records)
                for record in records if decoder else ():
                    decode(record.value)


def features(count, rows, rng):
    """Half are measurements, a quarter counts and a quarter words."""
    import numpy as np

    words = np.array([f"kind-{n}" for n in range(8)], object)
    kinds = (
        lambda: rng.normal(size=rows).round(4),
        lambda: rng.lognormal(3, 1, rows).round(2),
        lambda: rng.poisson(5, rows),
        lambda: rng.choice(words, rows),
    )
    return {f"f{n}": kinds[n % len(kinds)]() for n in range(count)}


@cache
def feeds_of(count, cohorts, feature_count):
    """The predictions and the labels, each as times and fields."""
    import numpy as np

    rng = np.random.default_rng(0)
    made = np.sort(rng.integers(DAYS * DAY_MS, size=count))
    settled = made + rng.integers(DELAY_DAYS * DAY_MS, size=count)
    score = rng.beta(0.5, 4, count).round(6)
    channel, region = rng.integers(3, size=count), rng.integers(cohorts, size=count)
    label = rng.random(count) < score
    scored = {"score": score, "channel": channel, "region": region}
    return [
        (made, scored | features(feature_count, count, rng)),
        (settled, {"label": label.astype(int)}),
    ]


def fill(topics, options, day=None):
    """All the events, or those that come on one day."""
    import msgspec
    import numpy as np
    from confluent_kafka import Producer

    count, kafka = options.predictions, {"bootstrap.servers": os.environ["KAFKA_BROKERS"]}
    feeds = feeds_of(count, options.cohorts, options.features)
    producer = Producer(kafka | {"linger.ms": 50})
    for topic, (times, fields) in zip(topics, feeds[: 1 if options.pending else 2], strict=False):
        rows = np.arange(count) if day is None else np.flatnonzero(times // DAY_MS == day)
        rows = rows[np.argsort(times[rows])]
        stamps = np.datetime_as_string((START + times[rows]).astype("M8[ms]"), timezone="UTC")
        columns = (each[rows].tolist() for each in fields.values())
        for n, (row, at, *values) in enumerate(
            zip(rows.tolist(), stamps.tolist(), *columns, strict=True)
        ):
            if n % 80_000 == 0:
                producer.flush()
            event = {
                "id": f"payment-{row:012}",
                "time": at,
                **dict(zip(fields, values, strict=True)),
            }
            if "region" in event:
                event |= {"channel": CHANNELS[event["channel"]], "region": f"R{event['region']}"}
            producer.produce(topic, msgspec.json.encode(event), event["id"])
    producer.flush()


def new_topics(stack):
    from confluent_kafka.admin import AdminClient, NewTopic

    topics = [f"bench-{uuid.uuid4().hex}" for _ in range(2)]
    admin = AdminClient({"bootstrap.servers": os.environ["KAFKA_BROKERS"]})
    for created in admin.create_topics([NewTopic(topic, 4, 1) for topic in topics]).values():
        created.result()
    stack.callback(lambda: [each.result() for each in admin.delete_topics(topics).values()])
    return topics


def usage(process):
    """CPU seconds, and the most megabytes of memory."""
    used = os.wait4(process.pid, 0)[2]
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def run_workers(
    topics, options, count, folder, settings=None, horizon=30, feeder=None, inputs=True
):
    """Their CPU seconds in all, the largest one's memory, and Redis's CPU seconds and bytes.
    With a `feeder`, the events are sent a day at a time.
    """
    import redis

    from hindwatch import config
    from streams.engine.present import present
    from streams.engine.timekeeper import declare
    from streams.store.redis_store import RedisStore
    from streams.store.state import State
    from streams.wall_clock import now

    path = Path(folder, "hindwatch.yaml")
    model = {
        "predictions": {"topic": topics[0]},
        "labels": {"topic": topics[1], "horizon": f"{horizon}d"},
        "cohorts": ["channel", "region"],
        "max_cohorts": options.cohorts,
        **(settings or {}),
    }
    services = {
        "kafka": {"brokers": "${KAFKA_BROKERS}"},
        "redis": "${REDIS_URL}",
        "listen": "127.0.0.1:0",
    }
    path.write_text(json.dumps({"name": uuid.uuid4().hex, "models": {"m": model}} | services))
    settings = config.load(path)
    state = State(RedisStore(settings.redis, settings.name), "m", settings.models["m"])

    def redis_cpu():
        used = redis.Redis.from_url(settings.redis).info("cpu")
        return used["used_cpu_sys"] + used["used_cpu_user"]

    def until(reached):
        while not reached(present(state, False)):
            assert all(worker.poll() is None for worker in workers), "a worker ended"
            time.sleep(0.2)

    before, end, stored = redis_cpu(), now(), None
    program = ("-m", "hindwatch") if inputs else ("-c", WITHOUT_INPUTS)
    command = [sys.executable, *program, "run", "-c", path]
    workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(count)]
    for worker in workers:
        atexit.register(worker.kill)  # should this process fail
    if options.pending:
        declare(state, 0)  # a pass over everything, that seals nothing
        until(lambda head: head.as_of == 0)
        stored = state.store.size(state.hashes())
    sealing = range(horizon, horizon + DAYS)
    for day in sorted({*range(DAYS + DELAY_DAYS), *sealing}) if feeder else ():
        if day < DAYS + DELAY_DAYS:
            feeder.apply(fill, (topics, options, day))
        declare(state, clock := (START + day * DAY_MS) * 1000)  # a day behind, as by default
        until(lambda head, clock=clock: head.as_of >= clock)
    declare(state, end)
    until(lambda head: head.as_of >= end and not head.pending)
    assert present(state, False).counts.predictions == options.predictions
    for worker in workers:
        atexit.unregister(worker.kill)
        worker.terminate()
    seconds, megabytes = zip(*map(usage, workers), strict=True)
    found = sum(seconds), max(megabytes), redis_cpu() - before, stored
    state.clear()
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--predictions", type=int, default=2_000_000, help="each has a label")
    parser.add_argument(
        "--cohorts", type=int, default=20, help="values of one attribute; another has 3"
    )
    parser.add_argument("--workers", type=int, nargs="+", default=[1])
    parser.add_argument("--pending", action="store_true", help="send no labels, and measure memory")
    parser.add_argument("--horizon", type=int, default=30, help="days")
    parser.add_argument("--life", type=int, nargs="*", default=[], help="horizons, in days")
    parser.add_argument("--peer", action="store_true", help="also time one event at a time")
    parser.add_argument("--features", type=int, default=0, help="of each prediction")
    parser.add_argument("--without-inputs", action="store_true", help="also time such a worker")
    parser.add_argument("--decoder", help=argparse.SUPPRESS)
    parser.add_argument("--only-read", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    events = options.predictions * (1 if options.pending else 2)
    if options.only_read:
        asyncio.run(only_read(options.only_read, events, options.decoder))
        return
    # A process of its own, or its memory would count as that of the processes started later.
    with multiprocessing.Pool(1) as feeder, ExitStack() as stack:
        compare(options, events, feeder, stack)


def compare(options, events, feeder, stack):
    topics = new_topics(stack)
    print(f"Producing {events:,} events", file=sys.stderr)
    feeder.apply(fill, (topics, options))
    reading = [sys.executable, *sys.orig_argv[1:], "--only-read", *topics]
    bare = usage(subprocess.Popen(reading))[0]
    settings = {"features": [f"f{n}" for n in range(options.features)]}

    def show(name, seconds, remark=""):
        print(
            f"| {name} | {seconds / events * 1e6:.2f} | {events / seconds:,.0f} | "
            f"{seconds / bare:.2f} | {remark} |",
            flush=True,
        )

    print("| Process | CPU µs an event | Events a CPU second | Against only reading | |")
    show("aiokafka, only reading", bare)
    for decoder in ("json", "msgspec") if options.features else ():
        show(
            f"aiokafka and {decoder}", usage(subprocess.Popen([*reading, "--decoder", decoder]))[0]
        )
    if options.peer:
        peer = [sys.executable, "-m", "benchmarks.per_event", *topics, str(PEER_EVENTS)]
        show(
            "Faust, one event at a time",
            float(subprocess.check_output(peer)) * events / PEER_EVENTS,
        )
    for count in options.workers:
        with tempfile.TemporaryDirectory() as folder:
            seconds, megabytes, redis, stored = run_workers(
                topics, options, count, folder, settings, options.horizon
            )
        show(f"{count} worker(s)", seconds, f"{megabytes:.0f} MB")
        show("Redis", redis, f"{stored / events:.1f} bytes a prediction" if stored else "")
    if options.without_inputs:
        with tempfile.TemporaryDirectory() as folder:
            seconds, megabytes, *_ = run_workers(
                topics, options, 1, folder, settings, options.horizon, inputs=False
            )
        show("1 worker without input signals", seconds, f"{megabytes:.0f} MB")
    for horizon in options.life:
        with tempfile.TemporaryDirectory() as folder:
            seconds, megabytes, *_ = run_workers(
                new_topics(stack), options, 1, folder, settings, horizon, feeder
            )
        show(f"A day at a time, horizon {horizon}d", seconds, f"{megabytes:.0f} MB")


if __name__ == "__main__":
    main()
