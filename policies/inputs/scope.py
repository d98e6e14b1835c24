"""Finds the narrowest cohort and version that hold a break."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from monitors.cohorts import OTHER, OTHER_VERSION, Names
from monitors.columns import Array
from monitors.inputs.readings import FIRST_VERSION, WHOLE, named
from monitors.times import DAY
from policies.inputs.blocks import Gathered
from policies.inputs.record import Blocks

HOLDS = 0.8  # of a break's excess
ELSEWHERE = 0.25  # of its rate in the group that holds it, at the most
NEARLY_ALL = 0.9  # of the traffic: such a group stands for the whole model
YOUNG = 2 * DAY  # from the start of a version's first day


@dataclass(frozen=True)
class Layout:
    """What a record's groups are, row by row."""

    keys: Array
    attributes: Array  # a number for each, and one for the versions
    mixed: Array  # (other), whose members change
    order: Array  # of their names, which no order of arrival changes

    @classmethod
    def of(cls, keys: Array, names: Names) -> "Layout":
        cohorts = [names.cohorts[key] if key < FIRST_VERSION else None for key in keys.tolist()]
        attributes = np.unique(
            [f"={each[0]}" if each else "" for each in cohorts], return_inverse=True
        )
        mixed = np.array([each is not None and each[1] == OTHER for each in cohorts])
        order = np.unique([repr(named(key, names)) for key in keys.tolist()], return_inverse=True)
        return cls(keys, attributes[1], mixed | (keys == FIRST_VERSION + OTHER_VERSION), order[1])


def locate(
    alarms: Array, excess: Callable[[Blocks], Array], now: Gathered, layout: Layout
) -> tuple[list[int], list[int]]:
    """The rows of the groups that hold it, and of those in which it must be gone again."""
    groups, share = now.record.groups, now.present / now.present[WHOLE]
    widest: int = min(
        np.flatnonzero(alarms).tolist(), key=lambda row: (-share[row], layout.order[row])
    )
    if alarms[WHOLE] or share[widest] >= NEARLY_ALL:
        widest = WHOLE if alarms[WHOLE] else widest
        own = np.nan_to_num(excess(now.fresh))  # since the groups' blocks began at other times
        part = (own / (own[widest] or np.inf)).clip(max=1)
        apart = (1 - part) * share <= ELSEWHERE * part * (1 - share)
        holding = apart & (share < 1) & (now.warm[:, 0] | groups.is_version)
        holding |= is_young(now) & (share >= NEARLY_ALL)
        watched = [int(widest)]
    else:
        own = np.nan_to_num(excess(now.record.blocks))
        own *= np.sign(own[widest])
        totals = np.bincount(layout.attributes, own * alarms)
        part, holding = own / totals.max(), alarms
        share = groups.share
        watched = np.flatnonzero(alarms & (layout.attributes == totals.argmax())).tolist()
    holding = holding & (part >= HOLDS) & ~layout.mixed
    scope = [
        int(min(rows, key=lambda row: (share[row], layout.order[row])))
        for kind in (~groups.is_version, groups.is_version)
        if len(rows := np.flatnonzero(holding & kind))
    ]
    watched = [row for row in scope if alarms[row]] or watched
    outlasting = alarms[WHOLE] and groups.is_version[watched].any()  # versions come and go
    return scope, [*watched, WHOLE] if outlasting else watched


def is_young(now: Gathered) -> Array:
    groups = now.record.groups
    return np.asarray(groups.is_version & (now.record.blocks.start < groups.born + YOUNG))
