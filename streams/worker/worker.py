"""What a worker does for each model, step by step. reader.py brings it the events, steps.py gives
the order, and the agents run them.
"""

import json
import logging
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial

from monitors.times import SECOND, duration
from streams.archive import joined
from streams.archive.archivist import Archivist, tidy
from streams.config.settings import Settings
from streams.deployment.duty import Duty
from streams.engine.decide import decide
from streams.engine.evaluate import Manner, due, evaluate
from streams.engine.timekeeper import Timekeeper
from streams.errors import InputError, RefusedError, UnavailableError
from streams.inputs.judging import judge
from streams.kafka.broker import Broker
from streams.segments.archive import Archive
from streams.segments.known_ids import KnownIds
from streams.shards.resharding import reshard
from streams.shards.upkeep import sweep
from streams.store.records import Plan
from streams.store.state import State
from streams.store.store import Store
from streams.wall_clock import SYSTEM_CLOCK, WallClock
from streams.worker import outbox
from streams.worker.health import Health
from streams.worker.leases import Held, lease
from streams.worker.pulse import Due, Pulse
from streams.worker.reader import Reader

log = logging.getLogger("hindwatch")
REST = 4  # seconds between the turns of a model with a steady feed, or a tenth of `settle`
SWEEP = 3_600  # seconds between sweeps of the archive


class Worker:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        broker: Broker,
        prime: Callable[[State], None] = lambda _: None,
        clock: WallClock = SYSTEM_CLOCK,
    ) -> None:
        self._clock = clock
        self.settings, self.broker, self.health = settings, broker, Health()
        archive = Archive(settings.archive, settings.name) if settings.archive else None
        self.models = [
            State(store, name, model, archive) for name, model in settings.models.items()
        ]
        self.states = [state for model in self.models for state in model.family]
        self.announcer = outbox.Announcer(settings, broker, clock)
        settle = duration(settings.settle)
        self.timekeepers = {state.name: Timekeeper(state, broker, settle) for state in self.states}
        self.store = store
        self.duties: dict[str, Duty] = {}
        for model in self.models:
            for state in model.family:
                parent = self.duties.get(model.name)
                self.duties[state.name] = Duty(state, self.states, broker, clock, prime, parent)
        self._archivists = {state.name: Archivist() for state in self.states}
        self.pulse = Pulse(self.duties, store, clock, min(REST, settle / SECOND / 10))
        self.reader = Reader(settings, store, broker, self.duties, self.pulse, self.health, clock)
        self._undone: set[str] = set()  # the models whose last turn may have left work
        self._unannounced = {state.name for state in self.models}  # may have incidents to send
        self._swept: dict[str, float] = {}
        self._known = KnownIds()

    def open(self) -> None:
        """A worker whose file fits none of its models' state has nothing to do, and ends."""
        for duty in self.duties.values():
            duty.review()
        refusals = [self.duties[state.name].refusal for state in self.models]
        if refusals[0] and all(each and each.reason == "settings" for each in refusals):
            raise refusals[0]

    def close(self) -> None:
        working = [duty.state for duty in self.duties.values() if duty.working]
        with suppress(UnavailableError, InputError):
            for duty in self.duties.values():
                duty.leave()
            for state in working:
                with self.duties[state.name].containing("save"):
                    self._archivists[state.name].close(state)
        self.broker.close()

    def refusals(self) -> list[str]:
        """Why it watches no model at all, if that is so."""
        found = [duty.refusal for duty in self.duties.values()]
        return sorted(set(map(str, found))) if all(found) else []

    def on_duty(self, state: State) -> State | None:
        """The model as it is configured now, for one step, if this worker is to work on it."""
        return copy(state) if self.duties[state.name].on() else None

    def look(self) -> Due:
        """Which models to attend to now."""
        troubled, now = bool(self.health.problems()), self._clock.now()
        unfinished = {
            name
            for name, keeper in self.timekeepers.items()
            if troubled or keeper.is_due(now) or not self.duties[name].settled
        }
        unfinished |= {state.name for state in self.states if self.reader.has_backlog(state)}
        try:
            due = self.pulse.take(unfinished | self._undone)
        except UnavailableError:
            for keeper in self.timekeepers.values():
                keeper.interrupt()
            raise
        self._unannounced.update(due.rounds)
        return due

    def tick(self, state: State) -> None:
        if not self.on_duty(state) or state.resharding:
            self.timekeepers[state.name].interrupt()
            return
        with self._timekeeper(state) as timekeeper:
            timekeeper.tick(self._clock.now())
            if self.reader.room.overflows and self.reader.behind(state):
                timekeeper.catch_up()

    def due(self, state: State) -> list[int]:
        if not self.on_duty(state):
            return []
        hurried = self.reader.has_backlog(state)
        shards = due(state, state.get("plan", Plan), self._clock.now(), hurried)
        (self._undone.add if shards or state.resharding else self._undone.discard)(state.name)
        return random.sample(shards, len(shards))  # so that workers don't queue for the same one

    def evaluate(self, state: State, shard: int) -> None:
        plan = state.get("plan", Plan)
        # Asked after the plan is read, so that none is carried out under settings older than it.
        if not (configured := self.on_duty(state)):
            return
        state = configured
        if shard >= len(state.shards):  # it has just been resharded
            return
        # An outcome's pass reads its model's segments, so the two take turns.
        with lease(state.parent or state, f"evaluate {shard}", self._clock) as held:
            if held:
                keep = None if state.parent else joined.stage
                alive = self._alive(held, f"evaluate {state.name}")
                manner = Manner(self.reader.has_backlog(state), alive, keep, self._known)
                evaluate(state, shard, plan, self._clock.now(), manner)

    def decide(self, state: State) -> None:
        if not (configured := self.on_duty(state)):
            if (duty := self.duties[state.name]).refusal and duty.owes_events:
                self._send_triggers(state)
            return
        state, archivist = configured, self._archivists[state.name]
        with lease(state, "decide", self._clock) as mine:
            if not mine:
                self._undone.add(state.name)
                return
            heard = self.timekeepers[state.name].watermark.heard
            if judge(state, heard, self._clock.now(), mine.renew):
                self._unannounced.add(state.name)
            while decide(state):
                mine.renew()
                self._unannounced.add(state.name)
            alive = partial(self._alive(mine, f"decide {state.name}"), 0)
            archivist.keep_up(state, self._clock.now(), alive)
            if self._send_triggers(state):
                archivist.keep_up(state, self._clock.now(), alive)
            if archivist.take_in_late(state, self._clock, alive):
                decide(state)

    def maintain(self, state: State) -> None:
        """Move the model to the number of shards that is wanted, and sweep the archive."""
        if not (configured := self.on_duty(state)):
            return
        duty = self.duties[state.name]
        if configured.resharding:
            with lease(configured, "reshard", self._clock) as held:
                if held:
                    reshard(configured, duty.lock, self._alive(held, f"maintain {state.name}"))
            state.locate()
        elif self._clock.monotonic() > self._swept.get(state.name, -SWEEP) + SWEEP:
            self._known.forget(state.former_shards)
            sweep(configured, self._clock.now())
            if configured.archive:
                with lease(state.parent or state, "archive", self._clock) as held:
                    if held:
                        alive = partial(self._alive(held, f"maintain {state.name}"), 0)
                        tidy(configured, self._clock.now(), alive)
            self._swept[state.name] = self._clock.monotonic()

    def announce(self) -> None:
        duties = (self.duties[state.name] for state in self.models)
        self.announcer.announce([duty for duty in duties if duty.owes_events], self._unannounced)

    def measure_lag(self, state: State) -> None:
        self.duties[state.name].survey()
        if not self.on_duty(state):
            self.reader.forget_lag(state)
            return
        with self._timekeeper(state) as timekeeper:
            self.reader.note_lag(state, timekeeper.end_offsets())

    def _send_triggers(self, state: State) -> bool:
        sent = outbox.send(state, self.broker, self.settings.trigger_topic)
        for event in sent:
            log.info("Trigger for %s: %s", state.name, json.loads(event)["data"]["reason"])
        return bool(sent)

    def _alive(self, held: Held, activity: str) -> Callable[[float], None]:
        """A long step that is getting on keeps its lease, and is no stall."""

        def alive(_: float) -> None:
            held.renew()
            self.health.began(activity)

        return alive

    @contextmanager
    def _timekeeper(self, state: State) -> Iterator[Timekeeper]:
        try:
            yield self.timekeepers[state.name]
        except UnavailableError:
            self.timekeepers[state.name].interrupt()
            raise
        except RefusedError:  # a topic was replaced since the last survey
            self.duties[state.name].survey()
            self.duties[state.name].review()
