"""Gathers each look into its groups' blocks, and learns what is usual of the whole model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from monitors.columns import Array
from monitors.inputs.moments import VARIED
from monitors.inputs.readings import WHOLE, group_of
from monitors.inputs.ticks import TICK, word_bucket, word_cell, word_field
from monitors.times import DAY, HOUR
from monitors.windows import Windows
from policies.inputs.looks import LEAST_ROWS, Look
from policies.inputs.record import MEMORY, USUAL, Blocks, Record

WARM_UP = 7 * DAY - HOUR  # so that the record has a whole week, even one that lost an hour
LEAST_BLOCKS = 5
ROWS_BEFORE_CLOSING = 100  # for a block that ends neither a window nor a day
STALE = 30 * DAY  # a block that is still too small by then is given up
FORGOTTEN = 90 * DAY  # after which a group with no rows loses its record
BUSY_PAST = 90 * DAY
RARE = 0.002  # the share under which a word is novel. Each bucket of unique text has half that
RARE_IN_A_GROUP, UNSEEN = 0.05, 1e-9
NO_NUMBERS = 0.005  # their share, under which numbers in a field of text are new values
SETTLING = 3 * DAY  # for which a novel word must keep coming, until it is usual


@dataclass
class Gathered:
    """The record with a look's rows in its blocks. All arrays have a row for each group."""

    record: Record
    look: Look
    present: Array  # the look's own rows

    @classmethod
    def of(cls, record: Record, look: Look, days: Windows) -> "Gathered":
        keys, groups = group_of(look.summary.keys), record.groups
        kept = groups.key[groups.seen > look.start - FORGOTTEN]
        wanted = np.array(sorted({*keys.tolist(), *kept.tolist()}))
        if not np.array_equal(wanted, groups.key):
            record.keep(wanted, days.floor(look.start))
        rows = np.searchsorted(wanted, keys)
        _add(record, look, rows)
        return cls(record, look, np.bincount(rows, look.summary.moments.rows, len(wanted)))

    @cached_property
    def due(self) -> Array:
        """Where rows come in a nightly batch no look ends a day, so an older block is as good."""
        blocks, look = self.record.blocks, self.look
        closing = look.closing | (blocks.start < look.start - DAY + HOUR)
        least = np.where(closing, LEAST_ROWS, ROWS_BEFORE_CLOSING)
        return np.asarray(blocks.rows >= np.minimum(least, self.present[WHOLE]))

    @cached_property
    def rows(self) -> Array:
        """Of each block, as a column. NaN if it is too small as yet, so nothing is made of it."""
        return np.where(self.due, self.record.blocks.rows, np.nan)[:, None]

    @cached_property
    def elapsed(self) -> Array:
        """Since each group's last block, as a column. A long pause counts as a day."""
        since = np.maximum(self.record.groups.judged, self.record.blocks.start - DAY)
        return np.asarray(self.look.end - since)[:, None]

    @cached_property
    def warm(self) -> Array:
        """Whether each field has a record in each group. Versions take theirs over."""
        groups, start = self.record.groups, self.record.blocks.start[:, None]
        born = np.where(groups.is_version, groups.born[WHOLE], groups.born)
        first = np.maximum(born[:, None], self.record.fields.born)
        return np.asarray((start >= first + WARM_UP) & (self.record.cells.blocks >= LEAST_BLOCKS))

    @cached_property
    def fresh(self) -> Blocks:
        """The look's own rows, without those that the blocks had gathered before it."""
        record, keys = self.record, group_of(self.look.summary.keys)
        blank = Blocks.blank(len(self.present), len(record.paths), record.blocks.levels.shape[1])
        _add(replace(record, blocks=blank), self.look, np.searchsorted(record.groups.key, keys))
        return blank

    @cached_property
    def words(self) -> tuple[Array, Array, Array]:
        """The whole model's in this look: each one's field, bucket and count."""
        summary = self.look.summary
        whole = group_of(word_cell(summary.words)) == WHOLE
        own = summary.words[whole]
        return word_field(own), word_bucket(own), summary.word_counts[whole]

    def learn_fields(self, learning: Array, freely: Array) -> None:
        """Both say it of each field. The shares are averages over the rows, with a long memory."""
        own, look, summary = self.record.fields, self.look, self.look.summary
        elapsed, rows = float(self.elapsed[WHOLE, 0]), self.present[WHOLE]
        values = (rows - summary.moments.missing[WHOLE]) * learning
        # A busy past must not outweigh a quiet present for long.
        most = np.where(values > 0, values * BUSY_PAST / elapsed, np.inf)
        own.rows[:] = np.minimum(own.rows * np.exp(-elapsed / MEMORY), most) + values
        rests_on = np.where(own.rows > 0, own.rows, np.inf)
        rate, each_row = (values / rests_on)[:, None], (learning / rests_on)[:, None]
        own.numbers += summary.numbers[0] * each_row - rate * own.numbers
        seen = summary.numbers[0] / np.maximum(values, 1)[:, None] - own.lately
        own.lately += seen * (values > 0)[:, None] * -np.expm1(-elapsed / USUAL)
        if len(summary.words):
            self._learn_words(rate, each_row[:, 0], freely, elapsed)
        self._learn_ticks(learning)
        lately = max(-np.expm1(-elapsed / STALE), 1 / (1 + self.record.cells.blocks[WHOLE, 0]))
        self.record.pace += float(lately) * (look.end - look.start - self.record.pace)

    def _learn_ticks(self, learning: Array) -> None:
        """How a field moves from tick to tick is learnt of the looks in which it does move."""
        own, look = self.record.fields, self.look
        own.crowded += learning * np.count_nonzero(look.rows > 1)
        own.varied += learning * (look.values == VARIED).sum(axis=0)
        moving = learning & (look.summary.moments.constant[WHOLE] == VARIED)
        steady = np.isfinite(look.values[:-1]) & moving
        own.steady += steady.sum(axis=0)
        if (stayed := steady & (look.values[1:] == look.values[:-1])).any():
            running = stayed.cumsum(axis=0)
            spells = 1 + running - np.maximum.accumulate(running * ~stayed)
            own.stayed += running[-1]
            longer = np.flatnonzero(spells.max(axis=0) > own.spell)
            ends = spells.argmax(axis=0)[longer]
            own.spell[longer], own.spell_value[longer] = (
                spells[ends, longer],
                look.values[ends, longer],
            )

    def _learn_words(self, rate: Array, each_row: Array, freely: Array, elapsed: float) -> None:
        shares, always = self.record.fields.words, self.record.fields.always
        field, bucket, counts = self.words
        before, longer = shares[field, bucket], always[field, bucket] + elapsed // TICK
        returning = (before > 0) & (always[field, bucket] == 0)  # as a holiday does
        always[each_row > 0] = 0
        learnt = each_row[field] > 0
        always[field[learnt], bucket[learnt]] = longer[learnt].clip(max=STALE // TICK)
        shares *= 1 - rate
        after = shares[field, bucket] + counts * each_row[field]
        slowly = np.minimum(after, before + RARE * elapsed / SETTLING)
        at_once = np.maximum(after, np.minimum(counts / self.present[WHOLE], 2 * RARE))
        warm = self.warm[WHOLE, field]  # until then every word counts for what it is
        held = np.where(
            freely[field], at_once, np.where((before < RARE) & ~returning, slowly, after)
        )
        shares[field, bucket] = np.where(warm, held, after)

    def close(self) -> None:
        """Note who was there, and begin new blocks."""
        groups, blocks, look = self.record.groups, self.record.blocks, self.look
        there, rows = self.present > 0, self.present[WHOLE]
        lately = there * -np.expm1((groups.seen - look.end) / USUAL)
        groups.share += lately * (self.present / (groups.absent + rows) - groups.share)
        groups.absent = np.where(there, 0, groups.absent + rows)
        groups.seen = np.where(there, look.end, groups.seen)
        over = self.due | (blocks.start < look.end - STALE)
        groups.judged = np.where(over, look.end, groups.judged)
        for sums in vars(blocks).values():
            sums[over] = np.nan if sums is blocks.constant else 0


def _add(record: Record, look: Look, rows: Array) -> None:
    blocks, summary, new = record.blocks, look.summary, look.summary.moments
    blocks.start[blocks.rows == 0] = look.start
    for name in ("rows", "levels", "squares", "missing", "sized", "magnitude"):
        getattr(blocks, name)[rows] += getattr(new, name)
    low, high = (each(blocks.constant[rows], new.constant) for each in (np.fmin, np.fmax))
    blocks.constant[rows] = np.where(low < high, VARIED, low)
    known = record.fields
    textual = (known.numbers.sum(axis=1) < NO_NUMBERS) & (known.words.sum(axis=1) > 0.5)
    blocks.novel[rows] += (new.rows[:, None] - new.missing.astype(float)) * textual
    if len(summary.words):
        group = np.searchsorted(record.groups.key, group_of(word_cell(summary.words)))
        field, counts = word_field(summary.words), summary.word_counts.astype(float)
        # What is rare in the whole model may be all that a small cohort ever has.
        least = np.minimum(RARE, RARE_IN_A_GROUP * record.groups.share[group]).clip(UNSEEN)
        rare = record.fields.words[field, word_bucket(summary.words)] < least
        numeric = record.fields.numeric[field]  # in which text is as good as missing
        np.add.at(blocks.novel, (group, field), counts * (1 * (rare & ~numeric) - textual[field]))
        np.add.at(blocks.missing, (group, field), counts * numeric)
