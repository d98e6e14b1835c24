"""The rules by which an input counts as broken. Each holds a block against its own record.

They look for breakage and not for drift, so their margins are wide. docs/concepts/inputs.md says
which streams the constants were set on, and has the figures on others.
"""

from functools import cached_property
from typing import ClassVar, Literal, Protocol

import numpy as np

from monitors.columns import Array, ratio
from monitors.inputs.readings import WHOLE
from monitors.inputs.ticks import TICK
from monitors.times import DAY
from policies.inputs.blocks import RARE, STALE, Gathered
from policies.inputs.record import Blocks, Range

# From the most telling to the least. Where several fit, the first names the break.
Change = Literal["missing", "stuck", "scale", "novel", "jump", "stopped"]
LEAST_AFFECTED = 10  # rows
FEW_ROWS = 200
SURPRISE = 12  # the log-likelihood ratio at which a share is no chance: about 1 in a million
CHANGES = 6  # that a field's value must have had, for its habits to be known
SEASONED = 30  # blocks, after which a record is trusted further
REACH = 0.5  # of a margin, by which a record may move in a day


class Told(Protocol):
    """What a rule measured in a group, before it broke and when it did."""

    usual: float
    broken: float
    level: int


class Rule:
    """Its arrays have a row for each group, and a column for each field that it judges."""

    change: ClassVar[Change]
    strength: Array  # how far past its record, in margins. NaN where it can't be told
    sure: Array  # whether there is evidence enough
    observed: Array
    usual: Array
    level = 0  # which those are of, where a field has several

    def __init__(self, now: Gathered) -> None:
        self.now, self.record, self.blocks = now, now.record, now.record.blocks

    @cached_property
    def alarms(self) -> Array:
        return np.asarray((self.strength >= 1) & self.sure)

    def excess(self, blocks: Blocks) -> Array:
        """How much of the break each of these holds, in a unit that adds up over groups."""
        raise NotImplementedError

    @property
    def reach(self) -> Array:
        """The share of each block's rows that surely are broken."""
        return np.zeros(self.strength.shape)

    def began(self, group: int, field: int) -> int:
        return int(self.blocks.start[group])

    def has_worsened(self, group: int, field: int, told: Told) -> bool:
        """Whether a block is so far past what was told, that this is news."""
        return False

    def is_doubtful(self, group: int, field: int, thin: bool) -> bool:
        """One day's cases may be much alike, so an alarm that this could explain must last into a
        second day. `thin` says that the rows are few, and either a cohort's or of a window that
        is longer than a day.
        """
        return False

    def learn(self, learning: Array, freely: Array) -> None:
        """`freely` is where the record takes whatever comes."""

    def _learn(
        self,
        held: Range,
        value: Array,
        noise: Array | float,
        margin: Array | float,
        masks: tuple[Array, Array],
    ) -> None:
        reach = np.where(masks[1], np.inf, REACH * margin)
        held.learn(np.where(masks[0], value, np.nan), noise, reach, self.now.elapsed)


class _Share(Rule):
    """A share of the rows passes min(2m, (1 + m) / 2) and a margin, where m is its record. A
    cohort is allowed what the whole model has had, and a wider margin.
    """

    MARGIN, OF_A_GROUP, WORSE = 0.1, 0.25, 0.3

    def _judge(self, count: Array, held: Range, least: Array | float, rarest: float) -> None:
        self.held, self.usual = held, held.usual.copy()
        self.observed, rows = count / self.blocks.rows.clip(1)[:, None], self.now.rows
        high = np.maximum(held.high, held.high[WHOLE])
        self.margin = np.minimum(high, (1 - high) / 2) + self.OF_A_GROUP
        self.margin[self.record.groups.share > 0.5] += self.MARGIN - self.OF_A_GROUP
        self.strength = (count / rows - high) / self.margin
        self.sure = self.now.warm & (count >= least) & (self.strength >= 1)
        if self.sure.any():
            self.sure &= rows * _divergence(self.observed, high.clip(rarest, 0.99)) >= SURPRISE

    def excess(self, blocks: Blocks) -> Array:
        return np.asarray(getattr(blocks, self.change) - self.usual * blocks.rows[:, None])

    @property
    def reach(self) -> Array:
        return np.asarray(self.observed - self.held.high)

    def has_worsened(self, group: int, field: int, told: Told) -> bool:
        chance = 2 / np.sqrt(self.now.rows[group, 0])
        return bool(self.observed[group, field] > told.broken + np.maximum(self.WORSE, chance))

    def learn(self, learning: Array, freely: Array) -> None:
        noise = np.sqrt(self.observed * (1 - self.observed) / self.now.rows)
        self._learn(self.held, self.observed, noise, self.margin, (learning, freely))


class Missing(_Share):
    """A feature went null or unreadable, or its numbers turned to text."""

    change = "missing"

    def __init__(self, now: Gathered) -> None:
        super().__init__(now)
        self._judge(self.blocks.missing, self.record.cells.missing, LEAST_AFFECTED, 0.01)


class Novel(_Share):
    """Words that were rare or unknown took over. A field such as the month seldom changes, and a
    new value is its nature, which its record has learnt by the time that it is judged.
    """

    change = "novel"
    # A word with this share that has vanished was renamed, if a new one has half as much.
    RENAMED, RENAMED_ROWS = 0.05, 4

    def __init__(self, now: Gathered) -> None:
        super().__init__(now)
        cells = self.record.cells
        self.known = cells.changes[WHOLE] >= CHANGES
        least = np.where(cells.blocks[WHOLE] >= SEASONED, LEAST_AFFECTED / 2, LEAST_AFFECTED)
        self._judge(self.blocks.novel, cells.novel, np.where(self.known, least, np.inf), RARE)
        self.renamed = renamed = self._renamed() & self.known & now.warm[WHOLE]
        self.strength[WHOLE, renamed] = np.maximum(self.strength[WHOLE, renamed], 1)
        self.sure[WHOLE] |= renamed

    def is_doubtful(self, group: int, field: int, thin: bool) -> bool:
        """A few rows of a word that has come before may be one group of customers."""
        fields, bucket, counts = self.now.words
        unseen = counts[(fields == field) & (self.record.fields.words[fields, bucket] == 0)].sum()
        known = 2 * unseen < self.blocks.novel[WHOLE, field] and not self.renamed[field]
        return thin or bool(known and self.blocks.rows[group] < FEW_ROWS)

    def _renamed(self) -> Array:
        """Of each field, whether a new word has the place of one that was in every look."""
        fields, (field, bucket, counts) = self.record.fields, self.now.words
        age = (self.now.look.start - fields.born - 2 * DAY).clip(max=STALE)
        gone = (fields.always >= age[:, None] // TICK) & (fields.words >= self.RENAMED)
        gone[field, bucket] = False
        new, most = fields.words[field, bucket] < RARE, np.zeros(len(gone))
        np.maximum.at(most, field[new], counts[new])
        least = np.where(gone, fields.words, np.inf).min(axis=1) * self.now.present[WHOLE] / 2
        return np.asarray(most >= np.maximum(least, self.RENAMED_ROWS))

    def learn(self, learning: Array, freely: Array) -> None:
        """At first every word is new, so of the warm-up only the last block counts. A word that
        is accepted is rare no more, so its share says nothing of the next.
        """
        for each in vars(self.held).values():
            each[learning & ~self.now.warm] = np.nan
        super().learn(learning & ~(freely & self.now.warm), freely | ~self.known)


class Scale(Rule):
    """The numbers' geometric mean is ten times outside its record, or else is outside it and
    thirty times what it was lately.
    """

    change = "scale"
    OUTSIDE, SUDDEN, AND_OUTSIDE = np.log2(10), np.log2(30), np.log2(2)
    FEW, WITH_FEW = 50, np.log2(50)  # a cohort's numbers, which then must have moved further

    def __init__(self, now: Gathered) -> None:
        super().__init__(now)
        held, sized = self.record.cells.size, self.blocks.sized
        self.observed, self.usual = ratio(self.blocks.magnitude, sized), held.usual.copy()
        self.judged = np.where(
            now.due[:, None] & (2 * sized >= LEAST_AFFECTED), self.observed, np.nan
        )
        beyond, moved = held.beyond(self.judged), np.abs(self.judged - held.usual)
        sudden = np.minimum(moved / self.SUDDEN, beyond / self.AND_OUTSIDE)
        self.strength, self.sure = np.maximum(beyond / self.OUTSIDE, sudden), now.warm.copy()
        few = (sized < self.FEW) & (self.record.groups.key != WHOLE)[:, None]
        self.sure &= ~few | (moved >= self.WITH_FEW)
        self.sure[:, 0] = False  # scores are left to Jump, which knows of releases

    def excess(self, blocks: Blocks) -> Array:
        return np.asarray(blocks.magnitude - self.usual * blocks.sized)

    def has_worsened(self, group: int, field: int, told: Told) -> bool:
        moved = abs(self.judged[group, field] - told.usual)
        return bool(moved > abs(told.broken - told.usual) + self.OUTSIDE)

    def learn(self, learning: Array, freely: Array) -> None:
        self._learn(self.record.cells.size, self.judged, 0, self.OUTSIDE, (learning, freely))


def _divergence(share: Array, usual: Array) -> Array:
    """Kullback-Leibler's, between two chances."""
    share = share.clip(1e-9, 1 - 1e-9)
    return np.asarray(
        share * np.log(share / usual) + (1 - share) * np.log((1 - share) / (1 - usual))
    )
