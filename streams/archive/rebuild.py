"""Works a model's state out again from the archive's events, under the present settings.

The events go through the engine of the live workers, a day at a time. Until the end the state
counts as lost, so no worker touches it, and a rebuild that is cut short can be run again.
"""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from monitors.events import NO_LABELS
from monitors.join.counts import Counts
from monitors.join.maturity import sealable
from monitors.times import DAY, NEVER, iso
from streams.archive import announced, checkpoint, events, joined, keeping, kinds
from streams.archive.checkpoint import Checkpoint
from streams.archive.files import BATCH_ROWS, Files, times_in
from streams.archive.keeping import Keeping
from streams.archive.tombstones import Tombstones
from streams.decoding.carrying import kept_features
from streams.decoding.kinds import Poll
from streams.deployment import configuration, meaning, origin
from streams.deployment.configuration import Configuration
from streams.deployment.duty import text_in_force
from streams.deployment.meaning import Meaning
from streams.engine import retry
from streams.engine.decide import decide
from streams.engine.evaluate import Manner, evaluate
from streams.engine.record import admit, delivery, sampled, split
from streams.errors import InputError, UnavailableError
from streams.inputs import gathering
from streams.inputs.judging import Heard, judge
from streams.store.codec import pack
from streams.store.memory_store import MemoryStore
from streams.store.records import Ack, Declaration, Head, Plan, Position
from streams.store.state import State, load
from streams.store.store import Change

KINDS = ("predictions", "labels")
SEALING = ("window", "timezone", "labels.horizon")
JOINED_EVERY = 2_000_000  # events, so that no more is pending than would be live


@dataclass(frozen=True)
class Rebuilt:
    predictions: int
    labels: int
    as_of: int
    lacks_until: int  # the windows up to this time are incomplete or gone
    new_triggers: int
    missing: list[str]  # the fields that some of the events were kept without


class Rebuild:
    """Nothing is changed until `run`, and all that could refuse it is found before."""

    def __init__(self, model: State, now: int) -> None:
        self.model, self.now, self.files = model, now, Files(model)
        self.has_windows = not origin.is_lost(model) and bool(model.read("state", ["head"]))
        for state in filter(_intact, model.family):
            _check_fixed(state, state.get("meaning", Meaning))
            _save(state)
        if (own := checkpoint.stored(model)) is None:
            raise InputError(f"the archive holds nothing of {model.name} to rebuild it from")
        self.checkpoints = {model.name: own}
        for state in model.outcomes.values():
            self.checkpoints[state.name] = _beside(checkpoint.stored(state) or Checkpoint(), own)
        self.forgotten, self.announced = Tombstones.stored(self.files), announced.stored(model)
        self.days = {(model.name, "predictions"): events.days(self.files, "predictions")}
        self.missing: set[str] = set()
        self.omitted: set[str] = set()  # of those, the ones that the live figures had
        self.decisive: set[str] = set()  # likewise, but without these the figures would be wrong
        self.wrong_until = NEVER  # the last event that was kept without one of those
        self.poll = Poll()
        for state in model.family:
            self.days[state.name, "labels"] = events.days(Files(state), "labels")
            self._check(state)
        self.lacks_until = max(each.lacks_until for each in self.checkpoints.values())
        self.counts, self.newest, self.published = dict.fromkeys(KINDS, 0), NEVER, set[int]()
        self.unjoined = self.unfiled = 0

    @property
    def loss(self) -> str:
        """What it would give up, which someone must agree to. Empty if nothing."""
        losses = []
        if fields := ", ".join(sorted(self.decisive)):
            losses.append(
                f"the figures and joined rows of the windows up to {iso(self.wrong_until)}, whose "
                f"events were kept without {fields}"
            )
        if self.has_windows and self.lacks_until > NEVER:
            losses.append(
                f"the windows up to {iso(self.lacks_until)}, whose events the archive lacks"
            )
        if self.has_windows and (fields := ", ".join(sorted(self.omitted))):
            losses.append(
                f"the figures, incidents and broken windows that rest on {fields}, which "
                "archive.omit has kept out"
            )
        return f"a rebuild of {self.model.name} gives up {'; and '.join(losses)}" if losses else ""

    def run(self, prime: Callable[[State], None], done: Callable[[float], None]) -> Rebuilt:
        for state in self.model.family:
            origin.clear(state)
        for state in self.model.family:
            self._begin(state)
            prime(state)
        kinds.add(self.model, self.poll.kinds)
        days = sorted({day for own in self.days.values() for day in own})
        for number, day in enumerate(days, 1):
            self._read(day)
            if self.unjoined >= JOINED_EVERY:
                self._join(day + DAY - 1)
            done(number / (len(days) + 1))
        self._join(None)
        joined.withdraw_all(self.files, lambda start: start not in self.published, lambda: None)
        new = announced.restore(self.model, self.announced)
        for state in reversed(self.model.family):
            _save(state)
            origin.begin_afresh(state)
        as_of, (predictions, labels) = self.model.get("head", Head).as_of, self.counts.values()
        until = max(self.lacks_until, self.wrong_until)
        return Rebuilt(predictions, labels, as_of, until, new, sorted(self.missing))

    def _check(self, state: State) -> None:
        """That the settings fit the events, and that every file can be read."""
        trial, own = State(MemoryStore(), state.name, state.model), self.checkpoints[state.name]
        _check_fixed(state, load(own.fields, "meaning", Meaning))
        _seed(trial, own)
        meaning.check(trial, state.model)
        for kind in KINDS:
            for paths in self.days.get((state.name, kind), {}).values():
                for table in filter(None, map(Files(state).table, paths)):
                    self.missing |= events.missing(table, kind, state.model)
                    if kind == "predictions":
                        self._check_omitted(table)
                        self.missing |= events.missing_features(table, state.model)
                        self.poll.add(events.features(table, kept_features(state.model)))

    def _check_omitted(self, table: pa.Table) -> None:
        decisive, others = events.omitted(table, self.model.model)
        self.omitted |= others
        if decisive:
            self.decisive |= {f"predictions.fields.{name}" for name in decisive}
            self.wrong_until = max(self.wrong_until, int(times_in(table).max()))

    def _begin(self, state: State) -> None:
        own = self.checkpoints[state.name]
        _seed(state, own)
        meaning.keep(state, state.model)
        lacks_until = max(own.lacks_until, self.checkpoints[self.model.name].lacks_until)
        state.update(keeping.FIELD, Keeping, lambda _: Keeping(True, lacks_until))
        until = max(lacks_until, self.wrong_until)  # which rests on the settings: in no checkpoint
        state.commit(Change(state.slot, put={("state", keeping.GIVEN_UP): pack(until)}))
        state.update("head", Head, lambda _: Head(forgotten=until, lost_until=until))
        state.update(retry.RETRY, retry.Retried, lambda old: replace(old, deliveries=[]))
        if (text := text_in_force(state)) != state.get(configuration.FIELD, Configuration).text:
            configuration.put_in_force(state, state.model, text, self.now)
        state.configure(state.model, state.get(configuration.FIELD, Configuration).past_thresholds)
        rest = delivery(NO_LABELS, own.not_events, own.lost_until)
        state.commit(Change(state.shards[0], put={("inbox", "rebuild"): rest}))

    def _read(self, day: int) -> None:
        for state in self.model.family:
            for kind in KINDS:
                paths = self.days.get((state.name, kind), {}).get(day, [])
                for table in events.read(Files(state), paths, self.forgotten):
                    self._add(
                        state, kind, events.before(table, self.checkpoints[state.name].offsets)
                    )

    def _add(self, owner: State, kind: str, table: pa.Table) -> None:
        if not len(table):
            return
        for state in owner.family if kind == "predictions" else [owner]:
            rows = admit(state, decoded := events.decoded(table, kind, state))
            counted = sampled(rows, np.arange(len(rows)), state)
            state.commit(Change(state.slot, put=gathering.summaries(state, decoded, rows, counted)))
            for slot, own in zip(
                state.shards, split(rows, np.arange(len(rows)), state), strict=True
            ):
                put = {("inbox", uuid.uuid4().hex): delivery(rows.take(own), Counts())}
                state.commit(Change(slot, put=put, grows=True))
        if kind == "predictions":
            self.newest = max(self.newest, int(rows.time.max()))
        self.counts[kind] += len(table) * (owner is self.model)
        self.unjoined, self.unfiled = self.unjoined + len(table), self.unfiled + len(table)
        if self.unfiled >= BATCH_ROWS:
            for state in self.model.family:
                self._evaluate(state, state.get("plan", Plan))

    def _join(self, until: int | None) -> None:
        """All events up to `until` are in, or else all of them."""
        for state in self.model.family:
            plan = self._last_plan(state)
            if until is not None:
                clock = min(plan.clock, until)
                plan = Plan(clock, min(plan.seal, sealable(clock, self.newest, state.rules)))
            else:  # as if it had been declared, so that all is joined
                plan = replace(plan, declaration=plan.declaration + 1)
                state.update("declaration", Declaration, lambda d: replace(d, number=d.number + 1))
            state.commit(Change(state.slot, put={("state", "plan"): pack(plan)}))
            self._judge(state, plan.clock, until is None)
            self._evaluate(state, plan)
            while decide(state):
                pass
        self.published |= joined.publish(self.model, self.model.get("head", Head).decided)
        self.unjoined = 0

    def _judge(self, state: State, clock: int, last: bool) -> None:
        """The inputs, which are taken as acknowledged up to the last `ack`."""
        at = state.get("ack", Ack).at
        judge(state, Heard(self.newest, min(at, self.newest), before_ack=True), self.now)
        judge(state, Heard(self.newest, before_ack=at > clock and not last), self.now)

    def _last_plan(self, state: State) -> Plan:
        own = self.checkpoints[state.name]
        plan, built = replace(own.plan, offsets={}), load(own.fields, "meaning", Meaning)
        if all(built.get(key) == meaning.of_figures(state.model)[key] for key in SEALING):
            return plan
        newest = max((each.newest for each in own.positions.values()), default=NEVER)
        return replace(plan, seal=sealable(plan.clock, newest, state.rules))

    def _evaluate(self, state: State, plan: Plan) -> None:
        manner = Manner(hurried=True, keep=None if state.parent else joined.stage)
        for shard in range(len(state.shards)):
            if not evaluate(state, shard, plan, self.now, manner):
                raise UnavailableError("Redis", f"something else is writing to {state.name}")
        self.unfiled = 0


def _intact(state: State) -> bool:
    """Whether Redis has the state that the archive was last kept for, and no older copy of it."""
    if origin.is_lost(state) or not keeping.is_on(state):
        return False
    kept, positions = checkpoint.stored(state) or Checkpoint(), state.positions()
    return all(positions.get(k, Position()).offset >= at.offset for k, at in kept.positions.items())


def _save(state: State) -> None:
    retry.finish(state)
    checkpoint.save(state)
    announced.save(state)


def _check_fixed(state: State, built: Meaning) -> None:
    wanted = meaning.of_figures(state.model)
    differing = [key for key in meaning.OF_EVENTS if built.get(key, wanted[key]) != wanted[key]]
    if state.model.sample > float(built.get("sample", 1)):
        differing.append("sample")
    for key in differing:
        raise InputError(
            f"models.{state.name}.{key} is {wanted[key]}, but the archive's events were read with "
            f"{built[key]}. Change it back, {meaning.AFRESH}"
        )


def _beside(outcome: Checkpoint, model: Checkpoint) -> Checkpoint:
    """An outcome is given its model's predictions, so it has read as far in those."""
    positions = {k: at for k, at in outcome.positions.items() if not k.startswith("predictions/")}
    positions |= {k: at for k, at in model.positions.items() if k.startswith("predictions/")}
    return replace(outcome, positions=positions)


def _seed(state: State, own: Checkpoint) -> None:
    """Store the checkpoint, as of a state that was built with the present settings."""
    built = load(own.fields, "meaning", Meaning) | meaning.of_figures(state.model)
    fields = own.fields | {"meaning": pack(built | {"shards": str(state.wanted_shards)})}
    state.commit(Change(state.slot, put={("state", name): each for name, each in fields.items()}))
    state.locate()
    positions = {("positions", name): pack(at) for name, at in own.positions.items()}
    state.store.commit([Change(slot, put=dict(positions)) for slot in state.shards])
