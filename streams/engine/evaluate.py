"""Evaluate: one pass over a shard. It takes in what is new, and joins if that is needed or cheap.

Each part of a pass is one change, so a pass that is cut short is carried on by the next.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass

from streams.segments.known_ids import KnownIds
from streams.segments.manifest import DamagedError
from streams.shards import pacing, upkeep
from streams.shards.intake import take_in
from streams.shards.joining import Join
from streams.shards.sealing import Keep
from streams.shards.shard import Shard
from streams.shards.upgrade import upgrade
from streams.store.records import Inventory, Plan, Progress
from streams.store.state import State, load
from streams.store.store import Read


@dataclass(frozen=True)
class Manner:
    hurried: bool = False  # a backlog is being read, so what can wait does
    alive: Callable[[float], None] = lambda _: None  # hears of each share of a long join
    keep: Keep | None = None  # is given the joined rows of each window that is sealed
    known: KnownIds | None = None  # what a worker remembers from one join to the next


USUAL = Manner()


def due(state: State, plan: Plan, now: int, hurried: bool = False) -> list[int]:
    """The shards for which a pass would change something."""
    inboxes = state.store.fields([Read(shard, "inbox") for shard in state.shards])
    found = []
    for number, stored in enumerate(state.read_shards("state", ["progress", "inventory"])):
        done, inventory = load(stored, "progress", Progress), load(stored, "inventory", Inventory)
        if (
            inboxes[number]
            or stored.keys() == {"progress"}  # of format 1
            or (plan.clock > done.clock or plan.bound > done.bound)
            or (done.label_times.due is not None and done.label_times.due <= now)
            or _joining(state, done, inventory, plan, now, hurried)
            or (_untidy(state, inventory) and not hurried)
        ):
            found.append(number)
    return found


def evaluate(state: State, number: int, plan: Plan, now: int, manner: Manner = USUAL) -> bool:
    """Carry out the plan. False if the shard is not ready, or another worker was quicker."""
    while True:
        try:
            return _evaluate(Shard(state, number), plan, now, manner)
        except DamagedError as error:
            owner, slot = error.manifest.state, error.manifest.slot
            if not upkeep.write_off(Shard(owner, owner.shards.index(slot)), error.segment):
                return False


def _evaluate(shard: Shard, plan: Plan, now: int, manner: Manner) -> bool:
    def joining(progress: Progress, inventory: Inventory) -> bool:
        return _joining(shard.state, progress, inventory, plan, now, manner.hurried)

    if not _ready(shard, plan.offsets) or not take_in(shard, plan, now, joining):
        return False
    while joining(shard.progress, shard.inventory):
        lenders = _lenders(shard)
        if not all(_has_filed(each, plan, now) for each in lenders):
            return False
        known = manner.known or KnownIds(room=0)
        if not Join(shard, lenders, plan, now, manner.keep, known).run(manner.alive):
            return False
    if _untidy(shard.state, shard.inventory) and not manner.hurried:
        upkeep.compact(shard, manner.alive)
    return True


def _ready(shard: Shard, offsets: dict[str, int]) -> bool:
    if shard.closed or not shard.has_read(offsets):
        return False
    return not shard.of_format_1 or upgrade(shard)


def _joining(
    state: State, progress: Progress, inventory: Inventory, plan: Plan, now: int, hurried: bool
) -> bool:
    paid_for = not hurried and pacing.join_is_paid_for(inventory, now)
    return paid_for or pacing.join_is_needed(state, progress, inventory, plan)


def _untidy(state: State, inventory: Inventory) -> bool:
    elsewhere = inventory.held > 0 and inventory.archived != (state.archive is not None)
    return elsewhere or inventory.compacted < inventory.serial


def _lenders(shard: Shard) -> list[Shard]:
    """For an outcome, its model's shard of the same ids, or all while one of them is resharded."""
    if shard.state.parent is None:
        return []
    model = copy(shard.state.parent)
    alike = len(model.shards) == len(shard.state.shards)
    return [Shard(model, n) for n in ([shard.number] if alike else range(len(model.shards)))]


def _has_filed(lender: Shard, plan: Plan, now: int) -> bool:
    """Have the model file all the predictions that its outcome's plan needs."""
    offsets = {name: at for name, at in plan.offsets.items() if name.startswith("predictions/")}
    return _ready(lender, offsets) and take_in(lender, Plan(), now, lambda *_: True)
