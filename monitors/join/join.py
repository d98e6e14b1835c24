"""The join of predictions to their labels, by one sort. Row order changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitors.cohorts import Names
from monitors.columns import Array, key_order, run_starts
from monitors.events import Events, Labels, Predictions
from monitors.fields import Field
from monitors.join.matches import Matches
from monitors.rules import Rules
from monitors.tasks.task import Task
from monitors.times import MINUTE, NEVER
from monitors.windows import Windows

CLOCK_SKEW = 5 * MINUTE  # a label may be stamped this long before its prediction


@dataclass(frozen=True)
class Join:
    # For each prediction that is not a duplicate, in order of id and time:
    row: Array  # its row among the predictions
    entity: Array  # a number for its id
    matches: Matches
    # For each label:
    reach: Array  # the latest prediction time that it joins
    matched: Array

    @property
    def wanted_until(self) -> Array:
        """For each prediction, the furthest reach of any label that joins it."""
        until = np.full(len(self.row), NEVER)
        for first, stop in self.matches.runs:
            found = stop > first
            until[found] = np.maximum(until[found], self.reach[self.matches.order[stop[found] - 1]])
        return until


def join(predictions: Predictions, labels: Labels, task: Task, rules: Rules, names: Names) -> Join:
    entities, by_id = _number(np.concatenate([predictions.id, labels.id]))
    count = len(predictions)
    row = _distinct(predictions, entities[:count], by_id.compress(by_id < count), task, names)
    entity, time = entities[row], predictions.time[row]
    label_entity = entities[count:]
    order = _sort_within(
        by_id.compress(by_id >= count) - count,
        [label_entity],
        [labels.time, *_columns(labels, task.label_fields)],
    )
    label_entity = label_entity[order]
    sorted_labels = _Sorted(label_entity, labels.time[order], len(entities))

    days = Windows(1, "d", rules.windows.zone)
    horizon, skew = (0, 0) if rules.same_row else (rules.horizon, CLOCK_SKEW)
    reach = labels.time + skew
    # A prediction's labels are two runs of the sorted labels: those dated its day, which
    # are stamped midnight, and those in its horizon.
    runs = [sorted_labels.between(entity, time - skew, time + horizon)]
    label_day = days.index(labels.time)
    dated = days.starts(label_day) == labels.time
    if dated.any() and not rules.same_row:
        reach[dated] = days.starts(label_day[dated] + 1) - 1
        midnight = days.starts(days.index(time))
        runs.insert(0, sorted_labels.between(entity, midnight, midnight))

    since = np.maximum(labels.time - horizon, labels.column("floor"))
    sorted_predictions = _Sorted(entity, time, len(entities))
    first, stop = sorted_predictions.between(label_entity, since[order], reach[order])
    matched = np.zeros(len(labels), bool)
    matched[order] = stop > first
    return Join(row, entity, Matches(order, runs), reach, matched)


def furthest_reach(label_times: Array, rules: Rules) -> int:
    """The latest prediction time that any of these labels joins."""
    days, last = Windows(1, "d", rules.windows.zone), int(label_times.max())
    day = days.at(last)
    dated = (label_times == days.start(day)).any()
    return max(last + CLOCK_SKEW, days.end(day) - 1 if dated else NEVER)


def _columns(events: Events, fields: Sequence[Field]) -> list[Array]:
    """The payload, as keys to sort by."""
    held = (each.of(events) for each in fields if each.mapped(events))
    return [column for values in held for column in np.atleast_2d(values.T)]


def _number(ids: Array) -> tuple[Array, Array]:
    """Number the distinct ids from 1, in the order of their hashes. Also returns that row order."""
    order = key_order(ids[:, 0])
    high, low = ids.take(order, axis=0).T
    starts = run_starts(high)
    if (run_starts(low) & ~starts).any():  # two ids share their first 64 bits
        order = np.lexsort(ids.T[::-1])
        starts = run_starts(*ids[order].T)
    numbers = np.empty(len(ids), np.int64)
    numbers[order] = np.cumsum(starts)
    return numbers, order


def _distinct(
    predictions: Predictions, entity: Array, order: Array, task: Task, names: Names
) -> Array:
    """Of predictions with the same id, time and version, keep the one with the lowest score."""
    identity = [entity, predictions.time, predictions.column("version")]
    order = _sort_within(order, identity[:1], identity[1:])
    first = run_starts(*(key[order] for key in identity))
    if not first.all():
        # Every column breaks ties, so that the survivor never depends on who came first.
        others = _columns(predictions, task.prediction_fields)
        order = _sort_within(
            order, identity, [*others, *names.cohort_ranks()[predictions.cohorts].T]
        )
    kept: Array = order[first]
    return kept


def _sort_within(order: Array, sorted_by: list[Array], then_by: list[Array]) -> Array:
    """Refine an order. Most ids occur once, so only the rows that tie are sorted again."""
    starts = run_starts(*(key[order] for key in sorted_by))
    if starts.all():
        return order
    tied = np.flatnonzero(~(starts & np.append(starts[1:], True)))
    rows = order[tied]
    order[tied] = rows[np.lexsort([*(key[rows] for key in then_by[::-1]), np.cumsum(starts)[tied]])]
    return order


class _Sorted:
    """Events in order of id and time."""

    def __init__(self, entity: Array, time: Array, entities: int) -> None:
        self._entity, self._time = entity, time
        self._ends = np.cumsum(np.bincount(entity, minlength=entities + 1))

    def between(self, entity: Array, earliest: Array, latest: Array) -> tuple[Array, Array]:
        """Where each id's events of those times begin, and where they stop."""
        start = self._ends[entity - 1]
        count = self._ends[entity] - start
        # Most ids have one event or none, and need no search.
        time, some = np.append(self._time, 0)[start], count > 0
        first, stop = start + (some & (time < earliest)), start + (some & (time <= latest))
        if len(several := np.flatnonzero(count > 1)):
            keys, own = _keys(self._entity, self._time), entity[several]
            first[several] = np.searchsorted(keys, _keys(own, earliest[several]), "left")
            stop[several] = np.searchsorted(keys, _keys(own, latest[several]), "right")
        return first, stop


def _keys(entity: Array, time: Array) -> Array:
    """numpy orders complex numbers by their two parts, and both are exact below 2^53."""
    keys = np.empty(len(entity), complex)
    keys.real, keys.imag = entity, time
    return keys
