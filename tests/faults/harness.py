"""Feeds workers a seeded stream on a Kafka and a Redis of their own, and breaks things.

Each fault delivers the next days of the stream. Afterwards the live report must be `replay`'s.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import redis
from confluent_kafka import Producer
from confluent_kafka.admin import NewPartitions

from hindwatch import config
from hindwatch.commands.options import stored_state
from streams.engine.evaluate import due
from streams.engine.present import present
from streams.errors import UnavailableError
from streams.store.records import Plan
from streams.wall_clock import now
from tests.faults.victim import become
from tests.live.deployment import Deployment, eventually
from tests.rig import day, stamp

ROOT = Path(__file__).parents[2]
MODEL = {
    "predictions": {"topic": "p", "fields": {"version": "v"}},
    "labels": {"topic": "l", "horizon": "3d", "lateness": "2d"},
    "gaps": {"shop": "0"},
    "policies": {"loss": {}, "early": {}, "gap": {}, "schedule": {"every": 2}},
    "shards": 4,
}
SHIFT = 8 * 3_600  # events come three times a day, so that there are few early steps to take
WRITES = [
    "dead letter",
    "arrival",
    "first shard",
    "later shard",
    "filing",
    "seal",
    "window",
    "trigger",
    "drop",
    "publishing",
    "sent",
]
STEPS = [f"{moment} {what}" for what in WRITES for moment in ("before", "after")]


class Services:
    def __init__(self, home):
        self.home = home
        self.addresses = dict(line.split("=", 1) for line in self.run("up").split())
        self.redis = redis.Redis.from_url(self.addresses["REDIS_URL"])

    def run(self, verb):
        environment = os.environ | {"HINDWATCH_SERVICES": str(self.home)}
        return subprocess.check_output(
            [ROOT / "scripts/services", verb], env=environment, text=True
        )

    def kill(self, name):
        pid = int((self.home / f"{name}.pid").read_text())
        os.kill(pid, signal.SIGKILL)
        eventually(
            lambda: (
                b"-"
                not in subprocess.run(
                    ["ps", "-o", "args=", "-p", str(pid)], capture_output=True
                ).stdout
            )
        )
        (self.home / f"{name}.log").unlink()  # so that `up` waits for the new one


class Harness:
    def __init__(self, live: Deployment, services, seed):
        self.live, self.services, self.seed = live, services, seed
        self.today, self.workers, self.calm = 0, [], False
        self.labels_due, self.sent = defaultdict(list), {"p": [], "l": []}
        live.configure({"m": MODEL}, settle="1s")
        live.create(p=3, l=2)

    def next_day(self):
        """A day's predictions, with a duplicate and a bad one, and the labels that come on it."""
        rng, number = np.random.default_rng([self.seed, self.today]), self.today
        self.today += 1
        score, luck, hour, delay = rng.random((4, 300))
        positive = luck < (score if self.calm or number // 12 % 2 == 0 else 0.5)
        canary = (np.arange(300) % 5 == 0) & (3 <= number < 9)
        score = np.where(canary, 1 - score, score)
        start, predictions = int(day(number).timestamp()), []
        for n in range(300):
            at = start + 1_800 + int(hour[n] * 3) * SHIFT
            key, came = f"{number}-{n}", at + int(delay[n] * 10.5) * SHIFT
            version = "canary" if canary[n] else number // 24
            predictions.append(
                {"id": key, "time": at, "score": score[n], "shop": n % 3, "v": version}
            )
            self.labels_due[number + (came - start) // 86_400].append(
                {"id": key, "time": came, "label": bool(positive[n])}
            )
        extra = [predictions[0], predictions[1] | {"score": "high"}]
        return predictions + extra, self.labels_due.pop(number, [])

    def deliver(self, predictions=(), labels=(), producer=None):
        for topic, events in (("p", predictions), ("l", labels)):
            self.live.produce(topic, events, producer)
            self.sent[topic] += events

    def days(self, count):
        for _ in range(count):
            self.deliver(*self.next_day())

    def start(self, step="never", sent="SIGKILL", member=""):
        self.workers.append(self.live.worker(partial(become, step, sent, member)))
        return self.workers[-1]

    def stop_all(self):
        for worker in self.workers:
            if worker.poll() is None:
                worker.ready().terminate()
                assert worker.wait(60) == 0
        self.workers = []

    def caught_up(self):
        if not any(worker.poll() is None for worker in self.workers):
            self.start()

        def labels():
            with suppress(UnavailableError):
                return present(state, False).counts.labels

        state = self.state()
        eventually(lambda: labels() == len(self.sent["l"]), 120)

    def state(self):
        return stored_state(config.load(self.live.folder / "hindwatch.yaml"), "m")

    def clock_has_settled(self):
        """Wait until the workers have taken the clock as far as they think that the labels
        allow, and have acted on it. A clock that would move too far has then done so.
        """
        self.caught_up()
        state = self.state()

        def settled():
            plan, shards = state.get("plan", Plan), state.progress()
            times, head = [shard.label_times for shard in shards], present(state)
            waits = plan.strays or plan.lateness or plan.awaited  # so the clock stops short
            return (
                plan.bound >= max(each.newest for each in times) - state.model.lateness
                and all(shard.bound >= plan.bound for shard in shards)
                and (waits or plan.clock >= max(each.candidate for each in times))
                and not due(state, plan, now())
                and head.as_of >= plan.clock
                and head.decided >= plan.seal
            )

        eventually(settled, 120)

    def until(self, happened):
        """Let days pass until it has happened, once the newest worker has started."""
        deadline, worker = time.monotonic() + 120, self.workers[-1]
        eventually(lambda: "Watching" in worker.log.read_text())
        while not happened():
            assert time.monotonic() < deadline, self.workers[-1].log.read_text()
            self.days(1)
            time.sleep(0.5)

    def kills(self, steps):
        self.stop_all()
        self.days(8)
        for step in steps:
            victim = self.start(step, member="victim")
            self.until(lambda victim=victim: victim.poll() is not None)
            assert victim.poll() == -signal.SIGKILL, victim.log.read_text()

    def zombie(self):
        self.stop_all()
        zombie = self.start(
            random.Random(self.seed).choice(["before later shard", "before seal"]), "SIGSTOP"
        )
        self.until(
            lambda: b"T" in subprocess.check_output(["ps", "-o", "stat=", "-p", str(zombie.pid)])
        )
        self.start()
        self.days(3)
        self.caught_up()  # which takes the zombie's session to time out
        zombie.send_signal(signal.SIGCONT)

    def workers_and_partitions_come_and_go(self):
        for _ in range(3):
            self.start()
            self.days(1)
        count = len(self.live.admin.list_topics().topics[self.live.topic("p")].partitions)
        self.live.admin.create_partitions([NewPartitions(self.live.topic("p"), count + 2)])[
            self.live.topic("p")
        ].result()
        self.days(2)
        self.caught_up()
        self.days(1)
        self.stop_all()

    def kafka_restarts(self):
        self.caught_up()
        self.days(2)
        self.services.kill("kafka")
        self.services.run("up")

    def redis_restarts(self):
        self.caught_up()
        self.days(2)
        self.services.kill("redis")
        self.days(1)
        self.services.run("up")

    def redis_rolls_back(self):
        self.caught_up()
        data, snapshot = self.services.home / "redis", self.services.home / "snapshot"
        shutil.copytree(data, snapshot)
        self.days(5)
        self.caught_up()
        self.services.kill("redis")
        shutil.rmtree(data)
        snapshot.rename(data)
        self.services.run("up")

    def redis_fills(self):
        self.caught_up()
        self.services.redis.config_set("maxmemory", 1)
        self.days(2)
        eventually(
            lambda: any(
                "maxmemory" in w.get("/readyz")[1] for w in self.workers if w.poll() is None
            )
        )
        self.services.redis.config_set("maxmemory", 0)

    def transactions_abort(self):
        producer = Producer(self.live.kafka | {"transactional.id": self.live.name})
        producer.init_transactions(60)
        predictions, labels = self.next_day()
        producer.begin_transaction()
        self.deliver(predictions, labels, producer)
        producer.commit_transaction()
        producer.begin_transaction()
        self.live.produce("p", [each | {"score": 0} for each in predictions], producer)
        self.live.produce("l", labels, producer)
        producer.abort_transaction()

    def labels_stop_then_catch_up(self):
        backlog = [self.next_day() for _ in range(7)]
        for predictions, _ in backlog:
            self.deliver(predictions)
        self.deliver(labels=[backlog[-1][1].pop()])  # one fresh label comes first
        self.clock_has_settled()
        for _, labels in backlog:
            self.deliver(labels=labels)

    def predictions_are_held_up(self):
        """The early steps that pass meanwhile lack them, so it is done while the model is well."""
        self.calm = True
        self.days(10)
        backlog = [self.next_day() for _ in range(8)]
        for _, labels in backlog:
            self.deliver(labels=labels)
        self.clock_has_settled()
        self.stop_all()  # with so short a `settle`, a slow producer would look like the end
        for predictions, _ in backlog:
            self.deliver(predictions)

    FAULTS = (
        zombie,
        workers_and_partitions_come_and_go,
        kafka_restarts,
        redis_restarts,
        redis_rolls_back,
        redis_fills,
        transactions_abort,
        labels_stop_then_catch_up,
    )

    def check(self, *more):
        self.days(2)
        self.caught_up()
        end = stamp(day(self.today))
        live = self.live.advance(end)
        for topic, events in self.sent.items():
            Path(f"{topic}.jsonl").write_text("\n".join(map(json.dumps, events)))
        files = ["--predictions", "p.jsonl", "--labels", "l.jsonl", "--as-of", end]
        replayed = self.live.cli("replay", *files, "--format", "json").report
        for event, own in zip(replayed["triggers"], live["triggers"], strict=False):
            event["data"] |= {k: v for k, v in own["data"].items() if k == "training_data"}
        for key in ("counts", "triggers", "metrics", "gaps", *more):
            assert live[key] == replayed[key], key
        assert {"loss", "schedule"} <= {event["data"]["policy"] for event in live["triggers"]}

        def on_topic(short, identify, expected):
            return {identify(message) for message in self.live.consume_all(short)} == expected

        eventually(
            lambda: on_topic(
                "triggers", lambda m: m.value().decode(), set(map(json.dumps, live["triggers"]))
            )
        )
        bad = {json.dumps(event) for event in self.sent["p"] if event["score"] == "high"}
        assert on_topic("dead-letters", lambda m: m.value().decode(), bad)
        return live
