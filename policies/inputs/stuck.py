"""The rule by which a feature or the score counts as stuck."""

from functools import cached_property

import numpy as np

from monitors.columns import Array
from monitors.inputs.moments import VARIED
from monitors.inputs.readings import WHOLE
from monitors.inputs.ticks import number_bucket, word_bucket
from monitors.times import DAY
from policies.inputs.blocks import STALE, Gathered
from policies.inputs.record import MEMORY, Blocks
from policies.inputs.rules import CHANGES, SEASONED, Rule


class Stuck(Rule):
    """A field has had one value for far longer than ever, and for more rows than chance allows."""

    change = "stuck"
    LONGER = 3  # times the longest run
    # Rows are not independent, so only one in so many counts. A cohort may have habits of its own.
    ALIKE, ALIKE_IF_NEVER_STILL, ALIKE_IN_A_COHORT = 4, 2, 12
    LONG_SPELLS = 2  # are so many times as long as the chance of staying implies
    UNLIKELY = np.log(1000)
    COMMON = 0.2  # a value with this share may be all that a cohort has on some day

    def __init__(self, now: Gathered, quick: bool) -> None:
        """With `quick`, the score needs no week of history."""
        super().__init__(now)
        record, runs, value = self.record, self.record.cells.runs, self.blocks.constant
        values = self.blocks.rows[:, None] - self.blocks.missing
        self.judged = now.due[:, None] & (values > 0) & ~np.isnan(value)
        self.goes_on = self.judged & (value == runs.value)
        self.observed = self.usual = np.where(value == VARIED, np.nan, value)
        self.rows = values + np.where(self.goes_on, runs.rows, 0)
        self.length = (now.look.end - self.blocks.start)[:, None] + self.goes_on * runs.length
        self.since = np.where(self.goes_on, runs.since, self.blocks.start[:, None])
        constant = self.judged & (value != VARIED)
        self.strength = np.where(self.judged, 1.0 * self.goes_on, np.nan)
        self.sure = np.zeros(value.shape, bool)
        if constant.any():
            ready = now.warm.copy()
            ready[:, 0] |= quick & ((record.groups.key == WHOLE) | record.groups.is_version)
            self.sure = constant & ready & (record.cells.changes >= CHANGES)
            self.sure &= self._outlasts() & self._is_unlikely()
            self.sure &= self.length <= STALE  # what takes longer to show is how things are now
            self.strength[self.sure] = 1

    def _outlasts(self) -> Array:
        """A field such as the hour is the same throughout a tick. If looks are shorter than they
        were, its runs were never seen, so it must stay for as long as a look took.
        """
        runs, fields = self.record.cells.runs, self.record.fields
        longest = np.where(self.observed == runs.longest_value, runs.longest, runs.longest_other)
        slow = 2 * fields.varied <= fields.crowded
        slow[0] = False
        least = np.maximum(longest, longest[WHOLE]) * self.LONGER
        return np.asarray(self.length > np.maximum(least, slow * min(self.record.pace, DAY) / 2))

    @cached_property
    def _share(self) -> Array:
        """Of each block's value, in the whole model."""
        fields, value = self.record.fields, np.nan_to_num(self.observed)
        field, word = np.arange(value.shape[1]), (self.blocks.sized == 0) & (value != 0)
        numbers = np.maximum(fields.numbers, fields.lately)
        return np.where(
            word,
            fields.words[field, word_bucket(value * word)],
            numbers[field, number_bucket(value.astype(np.float32))],
        )

    def _is_unlikely(self) -> Array:
        groups, share = self.record.groups, self._share
        cells = self.record.cells
        restless = (cells.runs.longest == 0) & (cells.blocks >= SEASONED)
        alike = np.where(restless, self.ALIKE_IF_NEVER_STILL, self.ALIKE)
        alike[groups.share <= 0.5] = self.ALIKE_IN_A_COHORT
        share, in_a_tick = share.clip(0.05, 0.9999), self.now.look.rows.mean()
        of_a_tick = in_a_tick / alike * -np.log(share)
        ticks = self.rows / in_a_tick
        further = np.minimum(of_a_tick, self._of_staying(share**in_a_tick, ticks))
        surprise = np.minimum(ticks, 1) * of_a_tick + (ticks - 1).clip(0) * further
        return np.asarray(surprise >= self.UNLIKELY)

    def _of_staying(self, by_chance: Array, ticks: Array) -> Array:
        """The surprise of one more tick. A field such as the weather keeps its value for hours, so
        that is slight until the run is far longer than any spell that it has had.
        """
        fields = self.record.fields
        persistence = fields.persistence(self.now.look.rows.mean())
        persistence = np.where(self.observed == fields.spell_value, 1, persistence)
        persistence *= ticks <= self.LONGER * fields.spell
        staying = (persistence + (1 - persistence) * by_chance).clip(1e-300)
        return np.asarray(-np.log(staying) / self.LONG_SPELLS)

    def excess(self, blocks: Blocks) -> Array:
        return np.asarray(blocks.rows[:, None] * np.isfinite(blocks.constant))

    @property
    def reach(self) -> Array:
        return np.asarray(1.0 * self.sure)

    def began(self, group: int, field: int) -> int:
        return int(self.since[group, field])

    def is_doubtful(self, group: int, field: int, thin: bool) -> bool:
        cohort = group != WHOLE and not self.record.groups.is_version[group]
        return field > 0 and (thin or (cohort and self._share[group, field] >= self.COMMON))

    def learn(self, learning: Array, freely: Array) -> None:
        """A run is learnt once it has ended. One that is accepted is never unlikely again."""
        runs, begins = self.record.cells.runs, self.judged & ~np.isnan(self.observed)
        changed = learning & self.judged & ~self.goes_on
        self.record.cells.changes += changed
        ended = changed & ~np.isnan(runs.value)
        if ended.any():
            length, same = runs.length * ended, runs.value == runs.longest_value
            other = np.where(same, 0, np.minimum(length, runs.longest))
            runs.longest_other = np.maximum(runs.longest_other, other)
            runs.longest_value = np.where(length > runs.longest, runs.value, runs.longest_value)
            runs.longest = np.maximum(runs.longest, length)
        fading = np.exp(-self.now.elapsed * self.now.due[:, None] / (4 * MEMORY))
        runs.longest *= fading
        runs.longest_other *= fading
        np.copyto(runs.value, self.observed, where=self.judged)
        rows = np.where(freely & self.now.warm, -np.inf, self.rows)
        for held, new in ((runs.rows, rows), (runs.length, self.length), (runs.since, self.since)):
            np.copyto(held, new, where=begins, casting="same_kind")
