"""Intake: count the rows in a shard's inbox, and file them. It reads no pending event."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from monitors.events import NO_LABELS, NO_PREDICTIONS, Labels, Predictions, first_seen, named
from monitors.join import maturity, open_windows
from monitors.join.counts import Counts
from monitors.join.marks import marks_of
from monitors.times import NEVER
from monitors.traffic import Traffic
from streams.archive import tombstones
from streams.archive.events import keep
from streams.engine import incomplete
from streams.engine.codes import names_to_seal
from streams.segments.manifest import Manifest
from streams.segments.records import together
from streams.segments.segment import SERIAL
from streams.shards import pacing
from streams.shards.shard import FRESH, Shard, revised
from streams.store.codec import pack, unpack
from streams.store.records import Delivery, Inventory, Plan, Progress
from streams.store.state import State
from streams.store.store import Read

UNFILED = "unfiled"  # the hash of rows that are counted, and too few as yet for segments
MOST_ROWS = 524_288  # taken in one change
READ_AT_ONCE = 8  # deliveries, of up to a batch each
# Rows are filed once they are a hundredth of what is held, within these limits. So with an archive
# Redis holds under a byte for each pending event.
FILED_FROM, FILED_BY = 4_096, 65_536
Joining = Callable[
    [Progress, Inventory], bool
]  # whether a join follows, which needs all rows filed


def take_in(shard: Shard, plan: Plan, now: int, joining: Joining) -> bool:
    """Empty the inbox of what it holds now. False if another worker was quicker."""
    [waiting] = shard.state.store.fields([Read(shard.slot, "inbox")])
    while True:
        manifest = shard.begin()
        deliveries = _take(shard, waiting, manifest)
        progress, inventory, rows = shard.progress, shard.inventory, []
        if deliveries:
            progress, inventory, own = _count(
                shard, _unforgotten(shard.state, _as_one(shard.state, deliveries)), plan, manifest
            )
            rows = [own] if _size(own) else []
        del deliveries
        progress, inventory = _follow(shard.state, progress, inventory, rows, plan, now)
        enough = min(max(inventory.held // 100, FILED_FROM), FILED_BY)
        if inventory.unfiled >= enough or (inventory.unfiled and joining(progress, inventory)):
            inventory = _file(shard, inventory, rows, manifest)
        elif rows:
            manifest.change.put[UNFILED, str(inventory.unfiled)] = pack(rows[0])
        changed = manifest.change.take or (progress, inventory) != (shard.progress, shard.inventory)
        if changed and not shard.commit(manifest, progress, inventory):
            return False
        if not waiting:
            return True


def _take(shard: Shard, waiting: list[str], manifest: Manifest) -> list[Delivery]:
    """Some of the `waiting` deliveries, which leave that list."""
    found: list[Delivery] = []
    rows = 0
    while waiting and rows < MOST_ROWS:
        names = [waiting.pop(0) for _ in waiting[:READ_AT_ONCE]]
        [stored] = shard.state.store.read([Read(shard.slot, "inbox", names)])
        manifest.change.take.extend(("inbox", name) for name in names)
        found += (new := [unpack(each, Delivery) for each in stored.values()])
        rows += sum(map(_size, new))
    return found


def _size(delivery: Delivery) -> int:
    return len(delivery.predictions) + len(delivery.labels)


def _as_one(state: State, deliveries: Sequence[Delivery]) -> Delivery:
    task = state.task
    return Delivery(
        together([NO_PREDICTIONS, *(d.predictions for d in deliveries)], task.prediction_fields),
        together([NO_LABELS, *(d.labels for d in deliveries)], task.label_fields),
        sum((each.counts for each in deliveries), Counts()),
        max((each.lost_until for each in deliveries), default=NEVER),
    )


def _unforgotten(state: State, new: Delivery) -> Delivery:
    gone = tombstones.in_force(state)
    return replace(new, predictions=gone.spare(new.predictions), labels=gone.spare(new.labels))


def _count(
    shard: Shard, new: Delivery, plan: Plan, manifest: Manifest
) -> tuple[Progress, Inventory, Delivery]:
    """All that follows from the new rows alone. Also returns those that are to be kept."""
    state, before, inventory, put = (
        shard.state,
        shard.progress,
        shard.inventory,
        manifest.change.put,
    )
    predictions, labels, received, late = maturity.receive(
        new.predictions, new.labels, before.sealed, state.task, state.rules
    )
    put |= incomplete.noted(state, shard.number, late)
    progress = replace(
        before,
        lost_until=max(before.lost_until, new.lost_until),
        gap=max((each.gap for each in shard.positions.values()), default=NEVER),
        final=before.final + new.counts + received,
        pending=before.pending + Counts(predictions=len(predictions)),
        late=before.late + late.events,
    )
    if (progress.lost_until, progress.gap) != (before.lost_until, before.gap):
        progress = revised(progress)
    inventory = replace(
        inventory, stale=True, unjoined=inventory.unjoined + len(predictions) + len(labels)
    )
    if len(predictions):
        coded = predictions
        if predictions.unnamed is not None or predictions.version is not None:
            coded = named(predictions, names_to_seal(state, max(plan.seal, before.sealed)))
        if not state.replaying:  # where nobody looks before the join
            fresh = [shard.summary(FRESH), open_windows.unjoined(coded, state.rules)]
            put["state", FRESH] = pack(open_windows.added(fresh))
        progress = replace(
            progress,
            first_seen=first_seen(coded, before.first_seen),
            traffic=_traffic(shard, coded),
        )
    if inventory.kept_from < before.sealed:  # a late one may be in time for an outcome
        predictions = new.predictions.take(new.predictions.time >= inventory.kept_from)
    if len(predictions) < len(new.predictions):  # a rebuild counts those too
        keep(state, new.predictions.take(new.predictions.time < before.sealed))
    if state.parent and len(predictions):
        predictions, inventory = _not_borrowed(state.parent, predictions, inventory)
    inventory = replace(inventory, unfiled=inventory.unfiled + len(predictions) + len(labels))
    return progress, inventory, Delivery(predictions, labels, Counts())


def _traffic(shard: Shard, new: Predictions) -> Traffic:
    """The policies need that of every window that they have yet to judge."""
    steps = shard.state.rules.steps
    traffic = Traffic.summed([shard.progress.traffic, Traffic.of(new, steps)])
    return traffic if shard.dropped == NEVER else traffic.between(steps.at(shard.dropped))


def _not_borrowed(
    model: State, rows: Predictions, inventory: Inventory
) -> tuple[Predictions, Inventory]:
    """A business outcome keeps only those that its model had dropped before it was added."""
    own = rows.time < max(each.kept_from for each in model.inventories())
    oldest = int(rows.time[~own].min(initial=inventory.borrowed_from))
    return rows.take(own), replace(inventory, borrowed_from=oldest)


def _follow(
    state: State,
    progress: Progress,
    inventory: Inventory,
    new: list[Delivery],
    plan: Plan,
    now: int,
) -> tuple[Progress, Inventory]:
    """Follow the plan as far as that takes no join."""
    bound = max(plan.bound, progress.bound)
    times = np.concatenate([np.array(inventory.marks, np.int64), *(d.labels.time for d in new)])
    label_times = progress.label_times.update(times, bound, now)
    marks, thinned = marks_of(times, label_times.candidate, state.model.lateness, now)
    after = replace(progress, bound=bound, label_times=label_times)
    thinned |= inventory.thinned
    stale = inventory.stale or (thinned and after != progress)
    if not pacing.join_is_needed(state, progress, inventory, plan):
        after = replace(after, clock=max(plan.clock, progress.clock))
    return after, replace(inventory, marks=marks.tolist(), thinned=thinned, stale=stale)


def _file(shard: Shard, inventory: Inventory, new: list[Delivery], manifest: Manifest) -> Inventory:
    [stored] = shard.state.store.read([Read(shard.slot, UNFILED)])
    manifest.change.take.extend((UNFILED, name) for name in stored)
    rows = _as_one(shard.state, [*(unpack(each, Delivery) for each in stored.values()), *new])
    predictions, labels = keep(shard.state, rows.predictions), keep(shard.state, rows.labels)
    return replace(file(predictions, labels, inventory, manifest), unfiled=0)


def file(
    predictions: Predictions, labels: Labels, inventory: Inventory, manifest: Manifest
) -> Inventory:
    serial = {SERIAL.name: np.full(len(predictions), inventory.serial + 1, np.uint32)}
    manifest.add(replace(predictions, payload=predictions.payload | serial))
    manifest.add(labels)
    held = inventory.held + len(predictions) + len(labels)
    return replace(inventory, serial=inventory.serial + 1, held=held)
