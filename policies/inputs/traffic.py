"""The rules that judge a group's predictions themselves: what the model says, and how many come."""

import numpy as np

from monitors.columns import Array
from monitors.inputs.readings import WHOLE
from monitors.times import DAY, HOUR
from policies.inputs.blocks import STALE, WARM_UP, Gathered
from policies.inputs.record import Blocks
from policies.inputs.rules import SEASONED, Rule, Told


class Jump(Rule):
    """The mean score, the flag rate or a class's share is far outside its record: by the record's
    own width, and by most of a standard deviation of the single predictions.

    Where there are versions, each is judged by itself and the whole model is not, and nor are
    cohorts while the traffic moves between versions. So a slow release is one change.
    """

    change = "jump"
    WIDTHS, DEVIATIONS, LEAST_DEVIATIONS = 1.0, 0.75, 0.25
    BEYOND_DOUBT = 3.0  # widths
    ORDINARY = 0.25  # margins outside its record
    NEW = 6 * DAY  # for a release to be suspected, told and accepted
    ROUNDING = 1e-5  # of a level, which the record keeps in 32 bits
    ERRORS = 5  # standard errors, by which it must be outside as well
    SHRUNK = 0.9  # of the way from its record to 0, which is a jump however wide that record is
    MOVING = 0.1  # of the traffic

    def __init__(self, now: Gathered, deliberate: bool, mixed: Array) -> None:
        """`deliberate` says that the threshold has just been changed."""
        super().__init__(now)
        groups, rows = self.record.groups, np.maximum(self.blocks.rows, 1)[:, None]
        held, self.levels = groups.levels, self.blocks.levels / rows
        self.spread = np.sqrt(
            np.maximum(self.blocks.squares / rows[:, 0] - self.levels[:, 0] ** 2, 0)
        )
        after = _deviations(self.levels, self.spread)
        before = _deviations(held.usual, groups.spread.usual)
        self.noise, width = after / np.sqrt(now.rows), held.high - held.low
        width = np.fmax(width, width[WHOLE] * ~groups.is_version[:, None])
        width[:, 1:] = width[:, 1:].max(axis=1, keepdims=True, initial=0)  # any class may swing so
        width *= 1 + SEASONED / np.maximum(self.record.cells.blocks[:, :1], 1)
        deviations = np.maximum(self.DEVIATIONS * after, self.LEAST_DEVIATIONS * before)
        least = np.maximum(self.WIDTHS * width, self.ROUNDING * np.abs(self.levels) + 1e-12)
        self.margin = np.maximum(np.minimum(deviations, self.DEVIATIONS * before), least)
        beyond = held.beyond(self.levels + 0 * now.rows)
        if self.levels.shape[1] == 1:  # a quantity, whose unit may shrink
            nearest = np.maximum(held.low, -held.high)
            shrunk = (nearest > 0) & (np.abs(self.levels) < nearest)
            self.margin = np.where(shrunk, np.fmin(self.margin, self.SHRUNK * nearest), self.margin)
            width = np.where(np.abs(self.levels) < (1 - self.SHRUNK) * nearest, 0, width)
        strength = beyond / self.margin
        self.strength = strength.max(axis=1, keepdims=True)
        self.changing = self._changing(deliberate, mixed)[:, None]
        self.sure, self.usual_levels = np.zeros(self.strength.shape, bool), held.usual.copy()
        if (strength >= 1).any():  # which is rare, and all else is of alarms
            clear = beyond * np.sqrt(rows) >= self.ERRORS * np.maximum(before, after)
            self.which = np.nan_to_num(strength * clear).argmax(axis=1)  # the level that moved most
            alarming = (strength >= 1) & clear
            self.sure = alarming.any(axis=1, keepdims=True) & now.warm[:, :1] & ~self.changing
            self.far = (alarming & (beyond >= self.BEYOND_DOUBT * width)).any(axis=1)
            self.level = int(self.which[np.argmax(self.sure[:, 0] * rows[:, 0])])
        own = slice(self.level, self.level + 1)
        self.observed, self.usual = self.levels[:, own], self.usual_levels[:, own]

    def excess(self, blocks: Blocks) -> Array:
        return np.asarray(blocks.levels[:, [self.level]] - self.usual * blocks.rows[:, None])

    def has_worsened(self, group: int, field: int, told: Told) -> bool:
        """It has jumped again, either way, and by more than at first."""
        moved = abs(self.levels[group, told.level] - told.broken) + 0 * self.now.rows[group, 0]
        return bool(moved > abs(told.broken - told.usual) + self.margin[group, told.level])

    def is_doubtful(self, group: int, field: int, thin: bool) -> bool:
        return thin or not self.far[group]

    def _changing(self, deliberate: bool, mixed: Array) -> Array:
        groups, present = self.record.groups, self.now.present
        moved = np.abs(present / present[WHOLE] - groups.share) * groups.is_version * (present > 0)
        changing = ~groups.is_version & (moved.max() > self.MOVING + 1.5 / np.sqrt(present[WHOLE]))
        changing[WHOLE] = 2 * present[groups.is_version & ~mixed].sum() > present[WHOLE]
        return np.asarray(changing | deliberate)

    def learn(self, learning: Array, freely: Array) -> None:
        """A new version's range is that of its predecessor, moved to where it has turned out."""
        groups, learning, freely = self.record.groups, learning[:, :1], freely[:, :1]
        held, elapsed = groups.levels, self.now.elapsed[:, 0]
        groups.ordinary += (learning & (self.strength < self.ORDINARY))[:, 0]
        young = groups.is_version & (self.blocks.start < groups.born + self.NEW)
        if (
            moved := young & (learning & freely & self.now.warm[:, :1] & (self.strength > 0))[:, 0]
        ).any():
            shift = (self.levels - held.usual)[moved]
            for each in (held.low, held.high, held.usual):
                each[moved] += shift
        self._learn(held, self.levels, self.noise, self.margin, (learning, freely | self.changing))
        spread = np.where(learning[:, 0], self.spread, np.nan)
        groups.spread.learn(spread, 0, np.where(freely[:, 0], np.inf, groups.spread.high), elapsed)


def _deviations(levels: Array, of_score: Array) -> Array:
    shares = levels[:, 1:].clip(0, 1)
    return np.column_stack([of_score, np.sqrt(shares * (1 - shares))])


class Stopped(Rule):
    """A cohort has had no predictions while the rest went on. Versions are meant to stop, and so
    are the values of an attribute that keeps getting new ones, such as campaigns. Nor is a newcomer
    missed that stayed for under a month, as the name that a bug gave a cohort does.
    """

    change = "stopped"
    LONGER = 3  # times its longest absence, counted in the model's rows
    EXPECTED, LEAST_SHARE, LEAST_TIME = 200, 0.01, HOUR

    def __init__(self, now: Gathered, attributes: Array) -> None:
        super().__init__(now)
        self.listed = np.bincount(attributes, now.present)[attributes] > 0  # else it is removed
        groups, gone = self.record.groups, (now.present == 0) & self.listed
        self.absent = (groups.absent + now.present[WHOLE]) * gone
        self.strength, self.usual = gone[:, None] * 1.0, groups.share[:, None].copy()
        self.observed = 0 * self.usual
        sure = (self.absent * groups.share >= self.EXPECTED) & ~groups.is_version
        if sure.any():
            newcomer = groups.born > groups.born[WHOLE] + WARM_UP
            late = newcomer & (groups.born > now.look.end - STALE)
            churning = attributes[late & (groups.share >= self.LEAST_SHARE / 10)]
            sure &= (groups.share >= self.LEAST_SHARE) & ~np.isin(attributes, churning)
            sure &= self.absent > self.LONGER * groups.longest_absence
            sure &= now.look.end - groups.seen >= self.LEAST_TIME
            sure &= groups.seen >= groups.born + np.where(newcomer, STALE, WARM_UP)
        self.sure = sure[:, None]

    def excess(self, blocks: Blocks) -> Array:
        return self.strength * self.usual

    def began(self, group: int, field: int) -> int:
        return int(self.record.groups.seen[group])

    def learn(self, learning: Array, freely: Array) -> None:
        groups = self.record.groups
        groups.absent *= self.listed
        back = learning[:, 0] & (self.now.present > 0)
        groups.longest_absence = np.maximum(groups.longest_absence, groups.absent * back)
        groups.share[freely[:, 0] & (self.absent > 0)] = 0
