"""A worker's reading: which partitions it fetches, from where, and the recording of each batch."""

import time
from collections.abc import Mapping, Sequence

from streams.config.settings import Settings
from streams.decoding.decode import Reject
from streams.deployment.duty import Duty
from streams.engine import record
from streams.engine.backlog import BACKLOG, PRESSURE, Backlog, Room
from streams.errors import FullError, UnavailableError
from streams.kafka import dead_letters
from streams.kafka.broker import Broker, Fetch, Partition
from streams.segments.archive import SERVICE
from streams.store.records import Position
from streams.store.state import State, partition_of
from streams.store.store import Store
from streams.wall_clock import WallClock
from streams.worker.health import Health
from streams.worker.pulse import Pulse

PAUSE = 5  # seconds without reading, after the archive was last found down
NEARLY_FULL = 0.7  # of Redis's memory
IDLE = 0.5  # seconds between looks, while every model is refused
QUIET = 3  # seconds between checks that the store still has what was recorded


class Reader:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        broker: Broker,
        duties: Mapping[str, Duty],
        pulse: Pulse,
        health: Health,
        clock: WallClock,
    ) -> None:
        self._settings, self._store, self._broker, self._duties = settings, store, broker, duties
        self._pulse, self._health, self._clock = pulse, health, clock
        self.lag: dict[tuple[str, str], int] = {}  # by model and kind
        self.ends: dict[str, dict[str, int]] = {}  # as last seen, by model and source
        self._backlogs: dict[str, dict[str, int]] = {}  # where each model's ends, by source
        self.room = Room()
        self._reading: list[Duty] = []  # the models that the broker's positions are for
        self._assigned: set[Partition] = set()
        self._checked, self._short, self._paused_until = 0.0, False, 0.0

    def fetch(self) -> list[Fetch]:
        if not self._subscribe():
            self._health.member(True)
            time.sleep(IDLE)
            return []
        self._health.member(self._broker.joined)
        fullness = self._store.fullness()
        self._short = fullness > PRESSURE
        unread = self._backlogs or not self.lag or sum(self.lag.values()) > BACKLOG
        self.room.look(fullness, bool(unread) or not self._health.up("Redis"))
        if fullness > NEARLY_FULL and self._any_behind():
            time.sleep(0.2)  # for the passes to make room, which is cheaper than a refused batch
        fetches = self._broker.fetch(self._resume, self.paused())
        if self._clock.monotonic() > self._checked + QUIET:
            self._checked = self._clock.monotonic()
            return fetches
        return [fetch for fetch in fetches if fetch.end > fetch.start or fetch.earliest]

    def record(self, fetches: Sequence[Fetch]) -> bool:
        """Whether all is stored. If not, the broker goes back to the stored offsets."""
        try:
            stored = [self._record(duty, fetches) for duty in self._duties.values()]
        except UnavailableError as fault:
            self.room.overflows |= isinstance(fault, FullError)
            self._broker.rewind()
            raise
        if all(stored):
            self._broker.done()
        else:
            self._broker.rewind()
        return all(stored)

    def send_dead_letters(self, model: str, rejects: list[tuple[Fetch, int, Reject]]) -> None:
        topic = self._settings.dead_letter_topic
        dead_letters.send(self._broker, dead_letters.dead_letters(topic, model, rejects))

    def note_lag(self, state: State, ends: dict[str, int]) -> None:
        """A backlog lasts until all of it is read, since its last part too may not fit in Redis."""
        name, positions = state.name, state.positions()
        read = {each: positions.get(each, Position()).offset for each in ends}
        unread = {each: max(end - read[each], 0) for each, end in ends.items()}
        self.ends[name] = ends
        for kind in record.topics(state):
            self.lag[name, kind] = sum(n for each, n in unread.items() if each.startswith(kind))
        if sum(unread.values()) > BACKLOG:
            self._backlogs[name] = ends
        elif all(read.get(each, end) >= end for each, end in self._backlogs.get(name, {}).items()):
            self._backlogs.pop(name, None)

    def forget_lag(self, state: State) -> None:
        self._backlogs.pop(state.name, None)
        for kind in record.topics(state):
            self.lag.pop((state.name, kind), None)

    def has_backlog(self, state: State) -> bool:
        return state.name in self._backlogs

    def behind(self, state: State) -> bool:
        """Whether Redis is short of memory with a backlog still to come. A feed that is merely
        busy keeps to the clock's usual rule, however full Redis is.
        """
        return self._short and (self.has_backlog(state) or not self._health.up("Redis"))

    def paused(self) -> set[Partition] | None:
        """While the archive is down, events wait in Kafka, and don't pile up in Redis."""
        if not self._health.up(SERVICE):  # a step that another worker has seems to succeed
            self._paused_until = self._clock.monotonic() + PAUSE
        if self._clock.monotonic() < self._paused_until:
            return self._assigned
        return self._ahead() if self._any_behind() else None

    def _any_behind(self) -> bool:
        return any(self.behind(duty.state) for duty in self._duties.values())

    def _ahead(self) -> set[Partition]:
        """The partitions that every model that reads them would have wait."""
        waiting, wanted = set(), set()
        for duty in self._reading:
            with duty.containing("read"):
                state = duty.state
                backlog = Backlog(state, state.positions(), self.ends.get(state.name, {}))
                ahead = backlog.ahead()
                waiting |= set(map(partition_of, ahead))
                wanted |= set(map(partition_of, backlog.ends.keys() - ahead))
        return waiting - wanted

    def _subscribe(self) -> bool:
        """Read the topics of the models on duty, if any. One that comes back to them has missed
        batches, so the broker goes back to the stored offsets.
        """
        if (reading := [duty for duty in self._duties.values() if _reads(duty)]) != self._reading:
            self._reading = reading
            self._broker.rewind()
        # A model that only waits for a new configuration keeps its topics, which saves a rebalance.
        admitted = [duty for duty in self._duties.values() if not duty.refusal]
        wanted = sorted({topic for duty in admitted for topic in duty.topics})
        self._broker.subscribe(wanted, admitted[0].stamp if admitted else "")
        return bool(wanted)

    def _record(self, duty: Duty, fetches: Sequence[Fetch]) -> bool:
        if duty.state.name in self._pulse.asleep:  # so the store still has what it had
            fetches = [each for each in fetches if each.end > each.start or each.earliest]
        if not any(each.topic in duty.topics for each in fetches):
            return True
        with duty.lock, duty.containing("record"):
            return not _reads(duty) or record.record(
                duty.state, fetches, self._clock.now(), self.send_dead_letters
            )
        return True  # it is refused now, and will resume from its own offsets

    def _resume(self, partitions: Sequence[Partition]) -> dict[Partition, int]:
        """A partition that no model on duty reads starts at its end."""
        self._pulse.wake()
        self._assigned = set(partitions)
        needed: dict[Partition, int] = {}
        for duty in self._reading:
            duty.survey()
            duty.review()
            if duty.working:
                with duty.containing("resume"):
                    own = record.resume(duty.state, partitions)
                    needed |= {each: min(at, needed.get(each, at)) for each, at in own.items()}
        ends = self._broker.end_offsets(sorted({p[0] for p in partitions if p not in needed}))
        return {each: needed[each] if each in needed else ends[each] for each in partitions}


def _reads(duty: Duty) -> bool:
    """Shards that are being moved take no events."""
    return duty.on() and not duty.state.layout.target
