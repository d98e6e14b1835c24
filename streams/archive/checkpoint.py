"""What a rebuild needs of Redis besides the events, copied to the archive.

Every event before a checkpoint's offsets is in the archive. Kafka has to hold only the rest.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from monitors.events import NO_LABELS, NO_PREDICTIONS, Events
from monitors.join.counts import Counts
from monitors.times import NEVER
from streams.archive import events, keeping, tombstones
from streams.archive.files import BATCH_ROWS, CHECKPOINT, Files
from streams.archive.keeping import Keeping
from streams.decoding.carrying import OFFSET, SOURCE, source_code
from streams.segments.in_archive import InArchive
from streams.segments.records import together
from streams.shards.intake import UNFILED
from streams.store.codec import pack, unpack
from streams.store.records import Delivery, Plan, Position
from streams.store.state import State, load
from streams.store.store import Read

# Fields of the model's state that no event gives: what people said, and how the topics were read.
FIELDS = ("meaning", "topics", "configuration", "generation", "retry", "ack", "declaration")


@dataclass(frozen=True)
class Checkpoint:
    plan: Plan = field(default_factory=Plan)
    positions: dict[str, Position] = field(default_factory=dict)
    not_events: Counts = field(default_factory=Counts)
    lost_until: int = NEVER  # Kafka deleted events that windows up to this time may lack
    lacks_until: int = NEVER  # and so the archive does
    fields: dict[str, bytes] = field(default_factory=dict)

    @property
    def offsets(self) -> dict[int, int]:
        return {source_code(name): at.offset for name, at in self.positions.items()}


def stored(state: State) -> Checkpoint | None:
    data = Files(state).get(CHECKPOINT)
    return None if data is None else unpack(data, Checkpoint)


def save(state: State, last: Checkpoint | None = None) -> Checkpoint:
    """The events before the `last` one's offsets are not written again."""
    InArchive(state).check()
    own = state.read("state", ["plan", *FIELDS])
    positions, progress = state.positions(), state.progress()
    counts, lost = sum((each.final for each in progress), Counts()), NEVER
    for deliveries, counted in _waiting(state):
        _keep(state, deliveries, last.offsets if last else {})
        counts = sum((each.counts for each in deliveries if not counted), counts)
        lost = max([lost, *(each.lost_until for each in deliveries)])
    found = Checkpoint(
        load(own, "plan", Plan),
        positions,
        Counts(
            empty_labels=counts.empty_labels,
            rejects=counts.rejects,
            retried=counts.retried,
            unreadable=counts.unreadable,
        ),
        max(lost, *(each.lost_until for each in state.progress())),
        state.get(keeping.FIELD, Keeping).lacks_until,
        {name: own[name] for name in FIELDS if name in own},
    )
    if keeping.is_on(state):
        Files(state).put(CHECKPOINT, pack(found))
    return found


def _waiting(state: State) -> Iterator[tuple[list[Delivery], bool]]:
    """The rows in Redis, a few at a time, and whether they are counted. They move from the inbox to
    the unfiled rows to the archive, so in this order none slips by.
    """
    for slot in state.shards:
        found: list[Delivery] = []
        for name in state.store.fields([Read(slot, "inbox")])[0]:
            [own] = state.store.read([Read(slot, "inbox", [name])])
            found += [unpack(each, Delivery) for each in own.values()]
            if sum(len(each.predictions) + len(each.labels) for each in found) > BATCH_ROWS:
                yield found, False
                found = []
        yield found, False
        [unfiled] = state.store.read([Read(slot, UNFILED)])
        yield [unpack(each, Delivery) for each in unfiled.values()], True


def _keep(state: State, deliveries: list[Delivery], offsets: dict[int, int]) -> None:
    if not deliveries:
        return
    task = state.task
    scored = together(
        [NO_PREDICTIONS, *(d.predictions for d in deliveries)], task.prediction_fields
    )
    labels = together([NO_LABELS, *(d.labels for d in deliveries)], task.label_fields)
    forgotten = tombstones.in_force(state)
    events.keep(state, forgotten.spare(scored.take(_new(scored, offsets))))
    events.keep(state, forgotten.spare(labels.take(_new(labels, offsets))))


def _new(rows: Events, offsets: dict[int, int]) -> np.typing.NDArray[np.bool_]:
    new = np.ones(len(rows), bool)
    for code, offset in offsets.items() if SOURCE in rows.payload else ():
        new &= ~((rows.payload[SOURCE] == code) & (rows.payload[OFFSET] < offset))
    return new
