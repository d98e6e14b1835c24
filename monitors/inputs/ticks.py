"""What the rules for broken inputs need to know of each group in each tick of event time.

All of it merges, so neither the order of arrival nor the cut of the batches changes it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from monitors.columns import Array, group_rows
from monitors.inputs.moments import Moments, added_up, narrowed
from monitors.inputs.readings import GROUP_BITS, WHOLE, Outputs, Readings, group_of
from monitors.times import MINUTE
from monitors.windows import Windows

TICK = 5 * MINUTE
SCORE = ""  # stands for the model's output among the fields. No feature has that path
# Values are counted by hash, so unique text can't flood anything.
NUMBER_BITS, WORD_BITS, FIELD_BITS = 4, 10, 10
NUMBER_BUCKETS, WORD_BUCKETS = 1 << NUMBER_BITS, 1 << WORD_BITS
SCRAMBLE = np.uint32(0x98D9_3E91)  # under which -1, 0.5, and 0 to 5 share no bucket
MOST_CLASSES = 20  # whose shares of the decisions are followed apart. More share those levels
NO_NUMBER = 255  # the exponent of a float that is NaN or infinite
WORD_VALUES = 1 << 24  # a word stands as its hash, in as many bits as a float holds exactly


@dataclass(frozen=True)
class Ticks:
    fields: tuple[str, ...]  # SCORE, and then the features
    keys: Array  # of the cells, sorted: a tick's number, and then a group
    moments: Moments
    numbers: Array  # for each cell of the whole model, field and bucket: how many
    words: Array  # sorted: a cell's key, and then a field and a bucket
    word_counts: Array

    @classmethod
    def of(cls, readings: Readings, width: int) -> "Ticks":
        tick, features = readings.time // width, readings.features
        numbers = np.vstack([_output(readings.outputs), features.numbers]) + np.float32(0)  # no -0
        each_row = _each_row(numbers, readings)
        keys, moments, words, counts = [], [], [], []
        for group in readings.groups:
            (ticks, groups), cell = group_rows([tick, group])
            real = groups >= 0
            own = ticks << GROUP_BITS | groups
            keys.append(own[real])
            moments.append(each_row.summed(cell, len(own)).take(real))
            if group is readings.groups[WHOLE]:
                spread = _spread(numbers, cell, len(own))
            for field, said in features.words.items():
                has = np.flatnonzero((said.index >= 0) & (group >= 0))
                (cells, places), pair = group_rows([cell[has], said.index[has]])
                words.append(word_key(own[cells], field + 1, word_bucket(said.codes[places])))
                counts.append(np.bincount(pair))
        fields = (SCORE, *features.paths)
        return _tidy(fields, keys, moments, spread, words, counts)

    @classmethod
    def merged(cls, parts: Sequence["Ticks"], fields: tuple[str, ...]) -> "Ticks":
        parts = [each.with_fields(fields) for each in parts]
        return _tidy(
            fields,
            [each.keys for each in parts],
            [each.moments for each in parts],
            np.concatenate([each.numbers for each in parts]),
            [each.words for each in parts],
            [each.word_counts for each in parts],
        )

    @cached_property
    def whole(self) -> Array:
        """The cells of the whole model, of which each tick has one."""
        return np.flatnonzero(group_of(self.keys) == WHOLE)

    @cached_property
    def ticks(self) -> Array:
        return self.keys[self.whole] >> GROUP_BITS

    def between(self, first: int, stop: int) -> Self:
        """From tick `first` on, and before tick `stop`."""
        ends = np.array([first, stop])
        cells, words = (slice(*each.searchsorted(ends)) for each in self._each_tick)
        return replace(
            self,
            keys=self.keys[cells],
            moments=self.moments.take(cells),
            numbers=self.numbers[slice(*np.searchsorted(self.ticks, ends))],
            words=self.words[words],
            word_counts=self.word_counts[words],
        )

    def renumbered(self, number: Callable[[Array], Array]) -> "Ticks":
        """Ticks that get the same number become one."""

        def changed(keys: Array, bits: int) -> Array:
            return number(keys >> bits) << bits | keys & (1 << bits) - 1

        keys = changed(self.keys, GROUP_BITS)
        words = changed(self.words, GROUP_BITS + FIELD_BITS + WORD_BITS)
        return _tidy(self.fields, [keys], [self.moments], self.numbers, [words], [self.word_counts])

    def with_fields(self, fields: tuple[str, ...]) -> "Ticks":
        """A feature that was not listed then has no missing value and no other."""
        if fields == self.fields:
            return self
        own, source = self.moments, places_of(fields, self.fields)
        target = places_of(self.fields, fields)[word_field(self.words)]

        def columns(values: Array, absent: float) -> Array:
            found = values[:, source]
            found[:, source < 0] = absent
            return found

        moments = replace(
            own,
            missing=columns(own.missing, 0),
            sized=columns(own.sized, 0),
            magnitude=columns(own.magnitude, 0),
            constant=columns(own.constant, np.nan),
        )
        words = word_key(word_cell(self.words), target, word_bucket(self.words))[target >= 0]
        counts = self.word_counts[target >= 0]
        return _tidy(fields, [self.keys], [moments], columns(self.numbers, 0), [words], [counts])

    @cached_property
    def _each_tick(self) -> tuple[Array, Array]:
        """Of the cells, and of the words."""
        return self.keys >> GROUP_BITS, word_cell(self.words) >> GROUP_BITS


def tick_width(windows: Windows) -> int:
    """No tick lies in two windows."""
    return int(np.gcd(TICK, windows.width))


def places_of(wanted: Sequence[str], among: Sequence[str]) -> Array:
    places = {name: place for place, name in enumerate(among)}
    return np.array([places.get(name, -1) for name in wanted], np.int64)


def number_bucket(numbers: Array) -> Array:
    bits = numbers.view(np.uint32)
    found: Array = (bits ^ bits >> 16) * SCRAMBLE >> 32 - NUMBER_BITS
    return found


def word_key(cell: Array, field: Array | int, bucket: Array) -> Array:
    key: Array = (cell << FIELD_BITS | field) << WORD_BITS | bucket
    return key


def word_cell(words: Array) -> Array:
    return words >> FIELD_BITS + WORD_BITS


def word_field(words: Array) -> Array:
    return words >> WORD_BITS & (1 << FIELD_BITS) - 1


def word_bucket(words: Array) -> Array:
    """Of a word's key, its code or its value."""
    return words.astype(np.int64, copy=False) & WORD_BUCKETS - 1


def _output(outputs: Outputs) -> Array:
    said = outputs.decision if outputs.score is None else outputs.score
    return np.asarray(said, np.float32)


def _levels(outputs: Outputs, count: int) -> Array:
    """The score, and then the flag or a column for each class."""
    columns = [np.zeros(count) if outputs.score is None else outputs.score]
    if outputs.decision is not None and not outputs.classes:
        columns.append(outputs.decision)
    elif outputs.decision is not None:
        level = outputs.decision % MOST_CLASSES
        columns += [level == each for each in range(min(outputs.classes, MOST_CLASSES))]
    return np.stack(columns, axis=1, dtype=float)


def _each_row(numbers: Array, readings: Readings) -> Moments:
    """Each prediction as a cell of its own."""
    exponent = (numbers.view(np.uint32) >> 23).astype(np.uint8)
    missing = exponent == NO_NUMBER
    sized = ~missing & (exponent > 0)
    values = np.where(missing, np.float32(np.nan), numbers)
    for field, said in readings.features.words.items():
        has = np.flatnonzero(said.index >= 0)
        missing[field + 1, has] = False
        values[field + 1, has] = (said.codes % WORD_VALUES)[said.index[has]]
    levels, count = _levels(readings.outputs, numbers.shape[1]), numbers.shape[1]
    by_field = missing.view(np.uint8), sized.view(np.uint8), exponent * sized, values
    columns = (each.T for each in by_field)
    return Moments(np.ones(count, np.uint8), levels, levels[:, 0] ** 2, *columns)


def _spread(numbers: Array, tick: Array, ticks: int) -> Array:
    first, found = tick * NUMBER_BUCKETS, []
    for own in numbers:
        places, finite = first + number_bucket(own), np.isfinite(own)
        places = places if finite.all() else places.take(np.flatnonzero(finite))
        counts = np.bincount(places, minlength=ticks * NUMBER_BUCKETS)
        found.append(narrowed(counts).reshape(ticks, NUMBER_BUCKETS))
    return np.stack(found, axis=1)


def _tidy(
    fields: tuple[str, ...],
    keys: Sequence[Array],
    moments: Sequence[Moments],
    numbers: Array,
    words: Sequence[Array],
    word_counts: Sequence[Array],
) -> Ticks:
    """Sort the cells and the words, and add up those that are the same."""
    cells = np.concatenate(keys)
    distinct, summed = Moments.concat(moments).by(cells)
    _, numbers = added_up(cells[group_of(cells) == WHOLE], numbers)
    none = np.zeros(0, np.int64)
    said = added_up(np.concatenate([none, *words]), np.concatenate([none, *word_counts]))
    return Ticks(fields, distinct, summed, numbers, *said)
