"""Real workers, as processes, on the real Kafka and Redis of `make test`."""

import copy
import multiprocessing
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid

import yaml
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from tests.conftest import service
from tests.live import forked
from tests.rig import encode

SIMPLE = {"predictions": {"topic": "p"}, "labels": {"topic": "l", "horizon": "2d"}}


def eventually(check, seconds=90):
    """The first true result of `check`."""
    deadline, used = time.monotonic() + seconds, time.thread_time()
    while not (result := check()):
        assert time.monotonic() < deadline, "it did not happen"
        # A costly check would take the processor from the workers that it waits for.
        time.sleep(min(0.1 + 4 * (time.thread_time() - used), 1))
        used = time.thread_time()
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def get(url):
    """The status and the text. The status is 0 if nothing listens."""
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""


class _Serving:
    """A worker's process, with its `address` and `log`."""

    def prepare(self, folder):
        """Returns its arguments."""
        self.address = f"127.0.0.1:{free_port()}"
        self.log = folder / f"worker-{uuid.uuid4().hex}.log"
        self.log.touch()
        return ["run", "--listen", self.address, "-c", str(folder / "hindwatch.yaml")]

    def get(self, path):
        assert self.poll() is None, self.log.read_text()
        return get(f"http://{self.address}{path}")

    def ready(self):
        eventually(lambda: self.get("/readyz")[0] == 200)
        return self


class Worker(_Serving, subprocess.Popen):
    """Started as a user would."""

    def __init__(self, folder):
        command = [sys.executable, "-m", "hindwatch", *self.prepare(folder)]
        with self.log.open("w") as log:
            super().__init__(command, cwd=folder, stderr=log)


class ForkedWorker(_Serving):
    """Forked from a process that has done the imports, which take most of a short test's time."""

    def __init__(self, folder, change):
        """`change` is called in the new process, before the program."""
        arguments = (self.prepare(folder), str(folder), str(self.log), dict(os.environ), change)
        forking = multiprocessing.get_context("forkserver")
        forking.set_forkserver_preload(["tests.live.forked"])
        self._process = forking.Process(target=forked.run, args=arguments)
        self._process.start()
        self.pid, self.terminate, self.kill = (
            self._process.pid,
            self._process.terminate,
            self._process.kill,
        )

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self._process.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)


class Deployment:
    """Topics are given by short names, which get a prefix of their own."""

    def __init__(self, folder, cli):
        self.folder, self.cli, self.name = folder, cli, f"t{uuid.uuid4().hex[:10]}"
        self.kafka = {"bootstrap.servers": service("KAFKA_BROKERS")}
        self.admin = AdminClient(self.kafka)
        self.processes = []
        spread = {"sticky.partitioning.linger.ms": 0, "topic.metadata.refresh.interval.ms": 1_000}
        unbounded = {"queue.buffering.max.messages": 0, "enable.idempotence": True}
        self.producer = Producer(self.kafka | spread | unbounded)

    def topic(self, short):
        return f"{self.name}-{short}"

    def configure(self, models, **top):
        models = {name: copy.deepcopy(model) for name, model in models.items()}
        for feed in (
            model[kind] for model in models.values() for kind in ("predictions", "labels")
        ):
            feed["topic"] = self.topic(feed["topic"])
        settings = {
            "name": self.name,
            "kafka": {"brokers": service("KAFKA_BROKERS")},
            "redis": service("REDIS_URL"),
            "triggers": {"topic": self.topic("triggers")},
            "models": models,
        }
        (self.folder / "hindwatch.yaml").write_text(yaml.safe_dump(settings | top))

    def create(self, **partitions):
        topics = [NewTopic(self.topic(short), count, 1) for short, count in partitions.items()]
        for created in self.admin.create_topics(topics).values():
            created.result()

    def produce(self, short, events, producer=None, **more):
        producer = producer or self.producer
        for event in events:
            producer.produce(self.topic(short), encode(event), **more)
        assert producer.flush(60) == 0

    def consume(self, short, count):
        """The first `count` records of a topic of one partition."""
        consumer, found = Consumer(self.kafka | {"group.id": uuid.uuid4().hex}), []
        consumer.assign([TopicPartition(self.topic(short), 0, 0)])
        eventually(lambda: found.extend(consumer.consume(count, 0.2)) or len(found) >= count)
        consumer.close()
        return found

    def consume_all(self, short):
        consumer = Consumer(self.kafka | {"group.id": uuid.uuid4().hex})
        end = consumer.get_watermark_offsets(TopicPartition(self.topic(short), 0), 30)[1]
        consumer.close()
        return self.consume(short, end) if end else []

    def worker(self, change=None, forked=True):
        self.processes.append(ForkedWorker(self.folder, change) if forked else Worker(self.folder))
        return self.processes[-1]

    def status(self, model="m"):
        return self.cli("status", "--model", model, "--format", "json").report

    def advance(self, to, model="m"):
        assert self.cli("advance", model, "--to", to).code == 0
        return eventually(lambda: (r := self.status(model))["as_of"] and r["as_of"] >= to and r)

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        for log in self.folder.glob("*.log"):
            print(log.read_text(), file=sys.stderr)
