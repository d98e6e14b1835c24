"""Kafka, through librdkafka. docs/methods/architecture.md says why not through Faust."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from confluent_kafka import (
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import OffsetSpec

from monitors.columns import Array
from streams.config.settings import Settings
from streams.errors import MissingTopicError, UnavailableError
from streams.kafka import group
from streams.kafka.broker import Fetch, Outgoing, Partition, Resume, UnwritableError
from streams.kafka.browse import browse
from streams.kafka.compaction import Compaction
from streams.kafka.publisher import Publisher
from streams.kafka.topics import TIMEOUT, Topics

BATCH, BATCH_SECONDS = 30_000, 0.5
AT_ONCE = 1_000  # messages, which are sorted out while they are still in the processor's cache
# A batch costs milliseconds whatever its size. So after so many in a row, they gather for longer.
STEADY_BATCHES, STEADY_SECONDS = 8, 2.0
CONSUMER: dict[str, Any] = {
    "partition.assignment.strategy": "roundrobin",
    "session.timeout.ms": 10_000,
    "heartbeat.interval.ms": 1_000,
    "topic.metadata.refresh.interval.ms": 5_000,
    "isolation.level": "read_committed",
    "enable.partition.eof": True,  # tells the offset past a transaction's marker
    "auto.offset.reset": "error",  # never skip events in silence
    "enable.auto.offset.store": False,
    "fetch.queue.backoff.ms": 10,
    "queued.max.messages.kbytes": 16_384,
}


@dataclass
class _Records:
    messages: list[Message] = field(default_factory=list)
    values: list[bytes | None] = field(default_factory=list)

    def add(self, messages: list[Message]) -> None:
        self.messages += messages
        self.values += map(Message.value, messages)

    def offsets(self) -> Array:
        """They rise, so the first and the last show whether there is a gap."""
        ends: list[Any] = [each.offset() for each in self.messages[:1] + self.messages[-1:]]
        if ends and ends[1] - ends[0] == len(self.messages) - 1:
            return np.arange(ends[0], ends[1] + 1)
        return np.fromiter(map(Message.offset, self.messages), np.int64)


class KafkaBroker:
    """`fetch`, `done` and `close` are for one thread at a time. The rest is for any."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._topics = Topics(settings)
        self._compaction = Compaction(self._topics.compacted, self._plain_until)
        self._publishers: dict[frozenset[str], Publisher] = {}  # by the topics that they write
        self.joined, self._in_a_row = False, 0
        self._subscribed: Sequence[str] = []
        self._stamp = self._stamped = ""
        self._assigned: list[Partition] = []
        self._positions: dict[Partition, int] | None = None  # None: `resume` must be asked
        self._earliest: set[Partition] = set()
        self._reading: set[Partition] | None = None

    def prepare(self) -> None:
        self.create([self._settings.trigger_topic, self._settings.dead_letter_topic])
        with suppress(UnwritableError):  # incidents wait in the store, and hold up nothing
            self.create([self._settings.incident_topic])

    def create(self, topics: Iterable[str]) -> None:
        for topic in topics:
            self._topics.create(topic)

    def refusals(self, pretend: bool = False) -> dict[str, str]:
        return self._topics.refusals(pretend)

    def compacted(self, topics: Iterable[str]) -> list[str]:
        return [topic for topic in topics if self._topics.compacted(topic)]

    def end_offsets(self, topics: Sequence[str]) -> dict[Partition, int]:
        partitions: list[Partition] = []
        with self._topics.requests() as admin:
            for topic in topics:
                found = admin.list_topics(topic, timeout=TIMEOUT).topics[topic]
                if found.error:
                    raise UnavailableError("Kafka", f"topic {topic}: {found.error.str()}")
                partitions += [(topic, number) for number in found.partitions]
        return self._offsets(partitions, OffsetSpec.latest())

    def topic_ids(self, topics: Sequence[str]) -> dict[str, str]:
        ids = {}
        with self._topics.requests() as admin:
            asked = TopicCollection(list(topics))
            for topic, reply in (
                admin.describe_topics(asked, request_timeout=TIMEOUT) if topics else {}
            ).items():
                error: Any = reply.exception()
                if error and error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                    raise MissingTopicError(topic)
                if (found := reply.result().topic_id).get_most_significant_bits():
                    ids[topic] = str(found)
        return ids

    def subscribe(self, topics: Sequence[str], stamp: str) -> None:
        self._stamp = stamp
        if topics != self._subscribed:
            with self._topics.requests():
                if topics:
                    self._consumer.subscribe(list(topics), self._on_assign, self._on_revoke)
                else:
                    vars(self).pop("_consumer").close()
            self._subscribed = topics

    def stamps(self, topics: Sequence[str]) -> set[str]:
        with self._topics.requests():
            try:
                return group.stamps(self._onlooker, topics)
            finally:
                self._onlooker.poll(0)  # hands its log lines over

    def being_read(self, topics: Sequence[str]) -> bool:
        with self._topics.requests() as admin:
            return group.being_read(admin, self._settings.name, topics)

    def fetch(self, resume: Resume, paused: Set[Partition] | None = None) -> list[Fetch]:
        with self._topics.requests():
            if self._positions is None:
                try:
                    self._seek(resume)
                except UnavailableError:
                    self._consumer.consume(BATCH, 0)  # stay in the group meanwhile
                    raise
            self._read(set(self._assigned) - (paused or set()))
            seconds = BATCH_SECONDS if self._in_a_row < STEADY_BATCHES else STEADY_SECONDS
            records, ends = self._consume(BATCH if paused is None else BATCH // 5, seconds)
        self._in_a_row = self._in_a_row + 1 if records or ends else 0
        positions = self._positions
        if positions is None:
            return []  # the group rebalanced, so these may be of the assignment before
        fetches = []
        for partition, start in positions.items():
            own, earliest = records.get(partition, _Records()), partition in self._earliest
            if earliest and not own.messages and partition not in ends:
                continue  # what survives in it is not known yet
            offsets = own.offsets()
            end = int(max(start, ends.get(partition, 0), offsets.max(initial=-1) + 1))
            fetches.append(
                Fetch(*partition, start, end, earliest, offsets, own.values, own.messages)
            )
            positions[partition] = end
            self._earliest.discard(partition)
        try:
            return list(map(self._compaction.marked, fetches))
        except UnavailableError:
            self.rewind()
            raise

    def done(self) -> None:
        """Commit to Kafka too, for the stamp and for tools that watch a group's lag."""
        stored = [TopicPartition(*p, at, self._stamp) for p, at in (self._positions or {}).items()]
        if stored:
            with suppress(KafkaException):
                self._consumer.store_offsets(offsets=stored)
                if self._stamped != self._stamp:  # the client commits only offsets that move
                    self._consumer.commit(offsets=stored, asynchronous=True)
                    self._stamped = self._stamp

    def rewind(self) -> None:
        self._positions = None

    def publish(self, records: Sequence[Outgoing]) -> None:
        names = frozenset(record.topic for record in records)
        new = Publisher(self._topics, names, self._settings.kafka.compression)
        self._publishers.setdefault(names, new).publish(records)

    def close(self) -> None:
        if "_consumer" in vars(self):
            self._consumer.close()
        for publisher in self._publishers.values():
            publisher.close()
        self._topics.close()
        if "_onlooker" in vars(self):
            self._onlooker.close()

    @cached_property
    def _onlooker(self) -> Consumer:
        own = {"group.id": self._settings.name, "enable.auto.commit": False}
        return Consumer(self._topics.client(own))

    @cached_property
    def _consumer(self) -> Consumer:
        return Consumer(self._topics.client(CONSUMER | {"group.id": self._settings.name}))

    def _consume(
        self, most: int, seconds: float
    ) -> tuple[dict[Partition, _Records], dict[Partition, int]]:
        """Each partition's records, and the end offsets that were reached."""
        records: defaultdict[Any, _Records] = defaultdict(_Records)
        ends: dict[Partition, int] = {}
        deadline = time.monotonic() + seconds
        for _ in range(0, most, AT_ONCE):
            messages = self._consumer.consume(AT_ONCE, max(deadline - time.monotonic(), 0))
            if self._positions is None:
                break
            full = len(messages) == AT_ONCE
            if any(map(Message.error, messages)):
                ends |= self._notices(message for message in messages if message.error())
                messages = [message for message in messages if not message.error()]
            for topic, of_topic in groupby(messages, Message.topic):
                for number, run in groupby(of_topic, Message.partition):
                    records[topic, number].add(list(run))
            if not full:
                break
        return records, ends

    def _plain_until(self, partition: Partition) -> int | None:
        with browse(self._settings.kafka, self._settings.name) as browser:
            _, end = browser.extents(partition[0])[partition[1]]
            return end if browser.record(*partition, end - 1) else None

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.assign([])  # until `_seek` knows where to start
        self._assigned = [(each.topic, each.partition) for each in partitions]
        self.joined, self._positions, self._stamped = True, None, ""

    def _on_revoke(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self.joined, self._assigned, self._positions = False, [], None

    def _seek(self, resume: Resume) -> None:
        assigned = self._assigned
        wanted = resume(assigned)
        first = self._offsets(assigned, OffsetSpec.earliest())
        for partition, end in self._offsets(assigned, OffsetSpec.latest()).items():
            if wanted[partition] > end:
                raise UnavailableError(
                    "Kafka",
                    f"{partition[0]} partition {partition[1]} ends at offset {end}, but "
                    f"{wanted[partition]} were read. Kafka has lost events, so start the "
                    "topic's models afresh with `hindwatch reset`",
                )
        positions = {partition: max(wanted[partition], first[partition]) for partition in assigned}
        self._earliest = {p for p in assigned if wanted[p] < first[p]}
        self._positions, self._reading = positions, None

    def _read(self, partitions: set[Partition]) -> None:
        """Fetch from these alone, each from its position. What was fetched ahead is dropped."""
        if self._assigned and self._positions and partitions != self._reading:
            self._consumer.assign([TopicPartition(*p, self._positions[p]) for p in partitions])
            self._reading = partitions

    def _notices(self, notices: Iterable[Any]) -> dict[Partition, int]:
        """The end offsets that were reached. Any other error starts a new seek."""
        ends = {}
        for notice in notices:
            error = notice.error()
            if error.code() == KafkaError._PARTITION_EOF:
                ends[notice.topic(), notice.partition()] = notice.offset()
            elif error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:  # `end_offsets` reports that
                self.rewind()
                raise UnavailableError("Kafka", f"topic {notice.topic()}: {error.str()}")
        return ends

    def _offsets(self, partitions: Sequence[Partition], which: Any) -> dict[Partition, int]:
        if not partitions:
            return {}
        with self._topics.requests() as admin:
            asked = {TopicPartition(*partition): which for partition in partitions}
            found = admin.list_offsets(asked, request_timeout=TIMEOUT)
            return {(p.topic, p.partition): reply.result().offset for p, reply in found.items()}
