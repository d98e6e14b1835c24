"""The histogram of each cell's scores by class, as a part of its summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from monitors.columns import Array, ratio, sum_by
from monitors.summaries.histogram import NEGATIVE, POSITIVE, Histogram, bin_limits, score_keys
from monitors.summaries.summary import Part
from monitors.tasks.binary.cases import CLASSES, BinaryCases

# It is a half if a bin's scores all differ, and nears 1 if one of them is tied many times. This,
# which is right for three scores, keeps both errors small on simulated scores of each kind.
REACH = 2 / 3


@dataclass(frozen=True)
class Scores(Histogram, Part):
    name = "scores"

    @classmethod
    def of(cls, cases: BinaryCases, sums: Mapping[str, Array]) -> Self:
        key = score_keys(cases.score, cases.rules.probability)
        members = cases.counted_by(key)
        row = cases.row.take(members)
        return cls.of_sorted(
            cases.place.take(members),
            key.take(row),
            cases.positive.take(row),
            cases.weight.take(row),
            cases.square.take(members),
            _limits(sums),
        )

    @classmethod
    def empty(cls, cells: int) -> Self:
        zeros, none = np.zeros(cells, np.int64), np.zeros((0, 2))
        return cls(zeros, zeros, np.zeros(0, np.uint64), none, none, np.zeros(0, bool))

    def of_cells(self, rows: Array, cells: Array) -> Self:
        return self.take(rows)

    @classmethod
    def merged(
        cls, parts: Sequence[Self], places: Sequence[Array], sums: Mapping[str, Array]
    ) -> Self:
        return cls.merge(parts, np.concatenate(places), _limits(sums))

    def average_precision(self) -> Array:
        """The mean, over the positives, of the precision at each one's score.

        Tied scores all count as flagged together, as in scikit-learn. Where a bin holds several
        scores, a share REACH of its other cases is taken to score at least as high as a positive.
        """
        totals = self.weights
        held = np.flatnonzero(self.weight[:, POSITIVE] > 0)  # the other bins add nothing
        cell, positives = self.cells()[held], self.weight[held, POSITIVE]
        negatives_above, positives_above = (
            (1 - below[held] - share[held]) * total[cell]
            for (share, below), total in zip(self.shares, totals.T, strict=True)
        )
        own = np.minimum(self.square[held, POSITIVE] / positives, positives)
        reach = np.where(self.mixed[held], REACH, 1)
        hits = positives_above + own + reach * (positives - own)
        flagged = hits + negatives_above + reach * self.weight[held, NEGATIVE]
        found = sum_by(cell, positives * ratio(hits, flagged), len(totals))
        return np.minimum(ratio(found, totals[:, POSITIVE]).round(13), 1)


def _limits(sums: Mapping[str, Array]) -> Array:
    return bin_limits(np.nan_to_num(sums[CLASSES.name]).min(axis=1))
