"""What the clock knows of how events arrive.

`record` leaves a note of each batch. The recent notes show whether a backfill is under way. Older
ones are folded into each feed's record of disorder, from which its lateness is learnt.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitors.events import Labels
from monitors.join.clock import Arrival
from monitors.join.disorder import NO_DISORDER, Disorder, along_partition, behind_clock
from monitors.times import DAY, HOUR, NEVER
from streams.decoding.batches import Batch
from streams.kafka.broker import Fetch
from streams.store.codec import pack, unpack
from streams.store.records import Front, Plan
from streams.store.state import State, load, source
from streams.store.store import Change, Read

KINDS = ("predictions", "labels")


def period(state: State) -> int:
    return min(DAY, max(state.rules.horizon, HOUR))


def note(state: State, kind: str, fetches: Sequence[Fetch], batch: Batch, now: int) -> None:
    """So that the clock knows of all that the offsets will say was read."""
    events, valid = batch.decoded.events, np.flatnonzero(batch.decoded.valid)
    if not len(valid):
        return
    names = [f"front {source(kind, fetch.topic, fetch.partition)}" for fetch in fetches]
    stored = state.read("state", ["plan", *names])
    reached = load(stored, "plan", Plan).reached.get(kind, NEVER)
    labels = isinstance(events, Labels)
    positive = state.task.positives(events) if isinstance(events, Labels) else None
    cuts = np.searchsorted(batch.fetch[valid], np.arange(1, len(fetches)))
    parts, put = [], {}
    for name, fetch, own in zip(names, fetches, np.split(valid, cuts), strict=True):
        front = load(stored, name, Front)
        rows = own[batch.offset[own] >= front.offset]  # a batch that is read again is no disorder
        if len(rows):
            times = events.time[rows]
            marked = np.zeros(len(rows), bool) if positive is None else positive[rows]
            seen, time = along_partition(times, marked, front.time, period(state))
            late = behind_clock(times, marked, reached, state.model.lateness, period(state))
            parts += [seen, late]
            put["state", name] = pack(Front(fetch.end, time))
    arrival = Arrival.of(events.time[valid], labels, now, Disorder.merged(parts))
    put["arrivals", uuid.uuid4().hex] = pack(arrival)
    state.commit(Change(state.slot, put=put, grows=True))


@dataclass(frozen=True)
class Arrivals:
    recent: list[Arrival]  # what was recorded within the last `settle`
    disorder: dict[str, Disorder] | None  # of each feed, if it was asked for


def notes_of(state: State, known: dict[str, Arrival]) -> dict[str, Arrival]:
    """A note never changes, so those that are `known` are not read again."""
    [names] = state.store.fields([state.hash("arrivals")])
    new = state.read("arrivals", [name for name in names if name not in known])
    kept = {name: known[name] for name in names if name in known}
    return kept | {name: unpack(each, Arrival) for name, each in new.items()}


def read(
    state: State, notes: dict[str, Arrival], sealed: int, now: int, settle: int, disorder: bool
) -> Arrivals:
    """Old notes are folded some at a time, since that rewrites the records."""
    recent = [each for each in notes.values() if each.at >= now - settle]
    folding = any(each.at < now - settle - settle // 2 for each in notes.values())
    if not folding and not disorder:
        return Arrivals(recent, None)
    # After the notes: one that another worker folds meanwhile counts twice, and is never missed.
    fields = {kind: f"disorder {kind}" for kind in KINDS}
    [stored] = state.store.read([Read(state.slot, "state", list(fields.values()))])

    def with_notes(kind: str, added: list[Arrival]) -> Disorder:
        held = unpack(stored[fields[kind]], Disorder) if fields[kind] in stored else NO_DISORDER
        own = (each.disorder for each in added if each.labels == (kind == "labels"))
        return Disorder.merged([held, *filter(None, own)])

    if folding:
        old = {name: each for name, each in notes.items() if each.at < now - settle}
        folded = {kind: with_notes(kind, list(old.values())) for kind in KINDS}
        expect = {("state", name): stored.get(name) for name in fields.values()}
        put = {
            ("state", fields[kind]): pack(own.pruned(sealed, period(state)))
            for kind, own in folded.items()
        }
        state.commit(Change(state.slot, expect, put, [("arrivals", name) for name in old]))
    return Arrivals(recent, {kind: with_notes(kind, list(notes.values())) for kind in KINDS})
