"""What is usual for each field in each group, and the rows that are gathered to be held against it.

A group's rows are gathered over looks into a *block*, until they are enough to judge.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar

import numpy as np

from monitors.columns import Array
from monitors.inputs.readings import FIRST_VERSION
from monitors.inputs.ticks import NUMBER_BUCKETS, SCORE, WORD_BUCKETS, places_of
from monitors.times import DAY

# An extreme that doesn't come again fades towards the usual value at this pace. It is so slow that
# a monthly pattern stays in the record.
MEMORY = 180 * DAY
USUAL = 3 * DAY  # over which the usual value is an average
REGAINED = 0.25  # of its width, that a record may take back at once: over a month's fading
FEW_TICKS = 5  # that are taken not to have persisted
T = TypeVar("T")


def _filled(shape: tuple[int, ...], value: float = 0) -> Array:
    return np.full(shape, value, np.float32)


@dataclass
class Range:
    """NaN until a value is learnt."""

    low: Array
    high: Array
    usual: Array
    faded: Array  # how much of its width has, lately

    @classmethod
    def blank(cls, *shape: int) -> "Range":
        return cls(*(_filled(shape, np.nan) for _ in range(4)))

    def beyond(self, value: Array) -> Array:
        return np.asarray(np.maximum(value - self.high, self.low - value))

    def learn(self, value: Array, noise: Array | float, reach: Array, elapsed: Array) -> None:
        """A value that is NaN isn't learnt. An end takes back what has faded, and else moves by no
        more than `reach` in a day, or the record would keep up with a break that is rolled out.
        """
        faded, known = np.fmax(self.faded, 0), ~np.isnan(value)
        reach = faded + reach * np.minimum(elapsed / DAY, 1)
        highest, lowest = self.high + reach, self.low - reach
        above, below = np.fmin(value - noise, highest), np.fmax(value + noise, lowest)
        value = np.fmax(np.fmin(value, highest), lowest) + 0 * value
        usual = np.where(np.isnan(self.usual), value, self.usual)
        usual += (value - usual) * -np.expm1(-elapsed / USUAL)
        fading = np.exp(-elapsed / MEMORY)
        high = np.fmax(usual + (self.high - usual) * fading, np.maximum(above, usual))
        low = np.fmin(usual + (self.low - usual) * fading, np.minimum(below, usual))
        width = high - low
        faded = np.minimum(faded + (self.high - self.low) - width, REGAINED * width)
        for held, new in zip(vars(self).values(), (low, high, usual, faded), strict=True):
            np.copyto(held, new, where=known, casting="same_kind")


@dataclass
class Runs:
    """Blocks in a row that have one and the same value. Their lengths are times."""

    value: Array  # of the present run, or NaN
    rows: Array
    length: Array
    since: Array
    longest: Array
    longest_value: Array
    longest_other: Array  # of those with any other value

    @classmethod
    def blank(cls, *shape: int) -> "Runs":
        none, zero, since = _filled(shape, np.nan), _filled(shape), np.zeros(shape, np.int64)
        return cls(none, zero, zero.copy(), since, zero.copy(), none.copy(), zero.copy())


@dataclass
class Cells:
    """A row for each group, and a column for each field."""

    blocks: Array  # that were learnt
    changes: Array  # those in which the value changed
    missing: Range  # the share of the rows
    size: Range  # the mean binary exponent of the numbers that aren't 0
    novel: Range  # the share of the rows that have a rare word
    runs: Runs

    @classmethod
    def blank(cls, *shape: int) -> "Cells":
        missing, size, novel = (Range.blank(*shape) for _ in range(3))
        return cls(_filled(shape), _filled(shape), missing, size, novel, Runs.blank(*shape))


@dataclass
class Blocks:
    """Each group's rows since it was last judged, as in Moments."""

    start: Array
    rows: Array
    levels: Array
    squares: Array
    missing: Array
    sized: Array
    magnitude: Array
    novel: Array
    constant: Array

    @classmethod
    def blank(cls, groups: int, fields: int, levels: int) -> "Blocks":
        shapes = [(groups,), (groups, levels), (groups,), *[(groups, fields)] * 4]
        columns = [*map(np.zeros, shapes), _filled((groups, fields), np.nan)]
        return cls(np.zeros(groups, np.int64), *columns)


@dataclass
class Groups:
    key: Array  # sorted
    born: Array  # the start of the day of its first row
    seen: Array  # the end of the last look that had one
    judged: Array  # the end of its last block
    ordinary: Array  # its blocks whose levels were as they should be
    share: Array  # of the traffic, lately
    absent: Array  # the model's rows since then
    longest_absence: Array
    levels: Range  # the mean score, and each decision's share
    spread: Range  # the score's standard deviation

    @classmethod
    def blank(cls, key: Array, time: int, levels: int) -> "Groups":
        times = [np.full(len(key), time) for _ in range(3)]
        counts = [np.zeros(len(key)) for _ in range(4)]
        ranges = {"levels": Range.blank(len(key), levels), "spread": Range.blank(len(key))}
        return cls(key, *times, *counts, **ranges)  # type: ignore[arg-type]

    @property
    def is_version(self) -> Array:
        return self.key >= FIRST_VERSION


@dataclass
class Fields:
    """Of the whole model, with a row for each field."""

    born: Array
    rows: Array  # that the shares rest on
    numbers: Array  # each bucket's share
    lately: Array  # the same, of the last days
    words: Array
    always: Array  # for how many ticks' time each bucket of words has been in every look
    crowded: Array  # ticks with several rows
    varied: Array  # those with several values
    steady: Array  # ticks with one value
    stayed: Array  # those whose next tick had just that value too
    spell: Array  # the most of them in a row
    spell_value: Array

    @classmethod
    def blank(cls, count: int, time: int) -> "Fields":
        numbers, words = (count, NUMBER_BUCKETS), (count, WORD_BUCKETS)
        shares = map(_filled, [(count,), numbers, numbers, words])
        always, ticks = np.zeros(words, np.uint16), (_filled((count,)) for _ in range(6))
        return cls(np.full(count, time), *shares, always, *ticks)  # type: ignore[call-arg]

    @property
    def numeric(self) -> Array:
        return np.asarray(self.numbers.sum(axis=1) > self.words.sum(axis=1))

    def persistence(self, rows: float) -> Array:
        """How much likelier than by chance a tick of so many rows repeats the last: 0 to 1."""
        alike = (self.numbers**2).sum(axis=1) + (self.words**2).sum(axis=1)
        chance = self.steady * alike.clip(0, 1) ** rows
        return np.asarray((self.stayed - chance).clip(0) / (self.steady - chance + FEW_TICKS))


@dataclass(frozen=True)
class Excerpt:
    """Some fields' record, as it once stood."""

    keys: Array
    paths: tuple[str, ...]
    cells: Cells
    levels: Range


@dataclass
class Record:
    paths: tuple[str, ...]
    groups: Groups
    fields: Fields
    cells: Cells
    blocks: Blocks
    pace: float = 0.0  # the usual length of a look

    @classmethod
    def blank(cls, paths: tuple[str, ...], levels: int, time: int) -> "Record":
        return cls(
            paths,
            Groups.blank(np.zeros(0, np.int64), time, levels),
            Fields.blank(len(paths), time),
            Cells.blank(0, len(paths)),
            Blocks.blank(0, len(paths), levels),
        )

    def keep(self, keys: Array, time: int) -> None:
        """Have just these groups. A new version starts from the record of the one that leads."""
        old, shape = self.groups, (len(keys), len(self.paths))
        levels, known = old.levels.usual.shape[1], np.isin(keys, old.key)
        source = np.where(known, np.searchsorted(old.key, keys), -1)
        heirs = source.copy()
        if old.is_version.any():
            serving = old.is_version & (old.seen == old.seen[old.is_version].max())
            heirs[~known & (keys >= FIRST_VERSION)] = np.argmax(serving * (1 + old.share))
        self.cells = _copied(Cells.blank(*shape), self.cells, heirs)
        self.blocks = _copied(Blocks.blank(*shape, levels), self.blocks, source)
        self.groups = groups = _copied(Groups.blank(keys, time, levels), old, source)
        groups.levels = _copied(groups.levels, old.levels, heirs)
        groups.spread = _copied(groups.spread, old.spread, heirs)

    def watch(self, paths: tuple[str, ...], time: int) -> None:
        """Have just these fields. New ones are learnt from `time` on."""
        source, shape = places_of(paths, self.paths), (len(self.groups.key), len(paths))
        self.paths = paths
        self.fields = _copied(Fields.blank(len(paths), time), self.fields, source)
        self.cells = _copied(Cells.blank(*shape), self.cells, source, axis=1)
        self.blocks = Blocks.blank(*shape, self.blocks.levels.shape[1])

    def excerpt(self, paths: set[str | None]) -> Excerpt:
        columns = [n for n, path in enumerate(self.paths) if path in paths]
        cells = each_array(lambda held: held[:, columns], self.cells)
        cells.runs.value[:] = np.nan  # the run that goes on is not to be learnt
        levels = each_array(np.copy, self.groups.levels)
        return Excerpt(self.groups.key, tuple(self.paths[n] for n in columns), cells, levels)

    def restore(self, old: Excerpt) -> None:
        """Unlearn what those fields have done since."""
        keys, columns = self.groups.key, places_of(self.paths, old.paths)
        rows = np.where(np.isin(keys, old.keys), np.searchsorted(old.keys, keys), -1)

        def copy(target: Array, held: Array) -> Array:
            target[np.ix_(rows >= 0, columns >= 0)] = held[rows[rows >= 0]][
                :, columns[columns >= 0]
            ]
            return target

        each_array(copy, self.cells, old.cells)
        if SCORE in old.paths:
            _copied(self.groups.levels, old.levels, rows)


def each_array(change: Callable[..., Array], *tables: T) -> T:
    """Tables of one kind, as one whose arrays are `change` of theirs."""
    first: Any = tables[0]
    if not is_dataclass(first):
        return change(*tables)  # type: ignore[return-value]
    parts = {
        f.name: each_array(change, *(getattr(t, f.name) for t in tables)) for f in fields(first)
    }
    return replace(first, **parts)  # type: ignore[type-var, return-value]


def _copied(new: T, old: T, source: Array, axis: int = 0) -> T:
    """`source` has the place in the old table of each of the new one's rows, or -1."""

    def copy(target: Array, held: Array) -> Array:
        target.swapaxes(0, axis)[source >= 0] = held.swapaxes(0, axis)[source[source >= 0]]
        return target

    return each_array(copy, new, old)
