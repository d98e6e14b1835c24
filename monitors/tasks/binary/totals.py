"""What the metrics' formulas share, worked out once for a summary's cells."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from monitors.columns import Array, ratio
from monitors.summaries.metric import Totals
from monitors.summaries.repeats import Repeats
from monitors.summaries.summary import Summary
from monitors.tasks.binary.cases import CLIP, CONFUSION, SQUARES
from monitors.tasks.binary.scores import Scores


class BinaryTotals(Totals):
    def __init__(self, summary: Summary) -> None:
        super().__init__(summary)
        self.scores = summary.part(Scores) or Scores.empty(len(summary.cells))
        self.tn, self.fp, self.fn, self.tp = self.sum(CONFUSION).T
        self.weight = self.tn + self.fp + self.fn + self.tp

    def share(self, hits: list[int], misses: list[int]) -> Array:
        """The share that some cells of the confusion table have, beside others."""
        table = self.sum(CONFUSION)
        return ratio(table[:, hits].sum(axis=1), table[:, hits + misses].sum(axis=1))

    def size(self, hits: list[int], misses: list[int]) -> Array:
        """How many independent, equally weighted cases give such a share the same variance."""
        table = self.sum(CONFUSION)
        squares = self.sum(SQUARES) * np.repeat(self.inflation, 2, axis=1)
        hit, miss, hit2, miss2 = (
            t[:, c].sum(axis=1) for t in (table, squares) for c in (hits, misses)
        )
        exact = ratio(hit * miss, miss**2 * hit2 + hit**2 * miss2)
        size: Array = (hit + miss) ** 2 * np.where(hit * miss > 0, exact, ratio(1, hit2 + miss2))
        return size

    def mean_variance(self, loss: Callable[[Array], Array]) -> Array:
        """The variance of a mean loss, which is a function of the chance given to the outcome."""
        histogram = self.scores
        losses = [loss(chance) for chance in self._chances]
        summed = sum(histogram.totals(histogram.weight[:, n] * losses[n]) for n in (0, 1))
        mean = histogram.each_bin(ratio(summed, self.weight))
        spread = [
            histogram.totals(histogram.square[:, n] * (losses[n] - mean) ** 2) for n in (0, 1)
        ]
        return ratio((np.stack(spread, axis=1) * self.inflation).sum(axis=1), self.weight**2)

    @cached_property
    def _chances(self) -> list[Array]:
        """What each bin's score gives to a negative, and to a positive."""
        score = self.scores.scores(probability=True)
        return [np.clip(chance, CLIP, 1) for chance in (1 - score, score)]

    @cached_property
    def inflation(self) -> Array:
        repeats, cells = self.summary.part(Repeats), len(self.summary.cells)
        return repeats.inflation(cells) if repeats else np.ones((cells, 2))

    @cached_property
    def effective(self) -> Array:
        """How many independent, equally weighted cases each class is worth (Kish, 1965)."""
        histogram = self.scores
        squares = histogram.totals(histogram.square) * self.inflation
        return ratio(histogram.weights**2, squares)

    @cached_property
    def auc(self) -> tuple[Array, Array]:
        """The AUC and its variance."""
        auc, shares = self.scores.auc
        unbiased = ratio(self.effective, np.round(self.effective - 1, 9))
        return auc, (shares * self.inflation * unbiased).sum(axis=1)
