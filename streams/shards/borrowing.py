"""A business outcome joins its events to its model's segments of predictions, and keeps no copy.

The model keeps a segment until each of its outcomes has sealed those windows too.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from monitors.cohorts import OTHER, VERSION_BITS, Names
from monitors.events import Predictions
from streams.segments.manifest import Manifest
from streams.shards.gathering import Source
from streams.shards.shard import Shard
from streams.store.records import Damage, Inventory
from streams.store.state import State


def source(lent: Manifest, shard: Shard, names: Names) -> Source:
    """Each gives codes to cohorts and versions by itself, so they are matched by name. The
    manifest must have been read, so that the names have all of its codes.
    """

    theirs, codes = lent.state.names(), {each: code for code, each in enumerate(names.cohorts)}
    cohorts = np.array(
        [codes.get(each, codes.get((each[0], OTHER), 0)) for each in theirs.cohorts], np.uint16
    )
    versions = np.append(np.uint32(0), names.version_codes(theirs.versions[1:]))

    def recode(rows: Predictions) -> Predictions:
        if (count := len(shard.state.shards)) != len(lent.state.shards):
            rows = rows.take(rows.id[:, 1] % np.uint64(count) == shard.number)
        if (version := rows.version) is not None:
            keyed = version >> VERSION_BITS > 0
            version = np.where(keyed, version, versions[np.where(keyed, 0, version)])
        return replace(rows, cohorts=cohorts[rows.cohorts], version=version)

    return Source(lent, shard.inventory.borrowed, recode)


def needed_from(shard: Shard, seal: int) -> int:
    """The time of the oldest predictions that the model or one of its outcomes may still join."""
    outcomes = shard.state.outcomes.values()
    return min([seal, *(each.sealed for own in outcomes for each in own.progress())])


def lend_bare(own: Manifest, kept_from: int, seal: int, alive: Callable[[float], None]) -> None:
    """An outcome needs no real ids or fields, so what is kept for it alone loses them."""
    for segment in own.segments:
        if segment.carries and not segment.labels and kept_from <= segment.reach < seal:
            own.strip(segment)
            alive(0)


def held_from(outcome: State) -> int:
    """The time of the oldest predictions that its model keeps for it."""
    borrowed = min(each.borrowed_from for each in outcome.inventories())
    return max(borrowed, min(each.sealed for each in outcome.progress()))


def with_losses(inventory: Inventory, lenders: list[Shard], sealed: int) -> Inventory:
    """What the model has lost, its outcome has. So it has what the model dropped while the
    outcome was not configured.
    """
    lost = [each for lender in lenders for each in lender.inventory.damaged if each.predictions]
    kept_from = max((lender.inventory.kept_from for lender in lenders), default=sealed)
    if (needed := max(sealed, inventory.borrowed_from)) < kept_from:
        lost.append(Damage(needed, kept_from - 1))
    return replace(
        inventory, damaged=inventory.damaged + [n for n in lost if n not in inventory.damaged]
    )
