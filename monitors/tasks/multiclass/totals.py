"""What the multiclass metrics share, and the tables by class."""

from functools import cached_property

import numpy as np

from monitors.columns import Array, ratio, sum_by
from monitors.intervals import wilson
from monitors.summaries.figures import Figures
from monitors.summaries.means import inflation_of
from monitors.summaries.metric import Totals
from monitors.summaries.summary import Summary
from monitors.tasks.multiclass.cases import DETAILED_CLASSES
from monitors.tasks.multiclass.parts import (
    DECIDED,
    HITS,
    SQUARES,
    SUPPORT,
    Classes,
    Confusion,
    has_details,
)
from monitors.tasks.multiclass.scores import ClassScores

CONFUSION_ENTRIES = (DETAILED_CLASSES + 1) ** 2  # the heaviest are reported
_NO_ROWS = np.zeros(0, np.int64)


class MulticlassTotals(Totals):
    """Its columns have a value for each row of `classes`: one class in one cell."""

    def __init__(self, summary: Summary) -> None:
        super().__init__(summary)
        self.classes = summary.part(Classes) or Classes(_NO_ROWS, _NO_ROWS, np.zeros((0, 5)))
        self.hits, self.support, self.decided = self.classes.sums[:, [HITS, SUPPORT, DECIDED]].T
        self.recall = ratio(self.hits, self.support)
        self.f1 = ratio(2 * self.hits, self.support + self.decided)

    @cached_property
    def size(self) -> Array:
        """How many independent, equally weighted cases each class's are worth."""
        inflation = inflation_of(self)[self.classes.row]
        return ratio(self.support**2, self.classes.sums[:, SQUARES] * inflation)

    @cached_property
    def auc(self) -> Array:
        """Each class against the rest. (other) has no score, and so none."""
        if not (scores := self.summary.part(ClassScores)):
            return np.full(len(self.classes), np.nan)
        table = np.array([each.auc() for each in scores.classes])
        table = np.vstack([table, np.full(table.shape[1], np.nan)])
        lacking = self.summary.lacks(ClassScores)[self.classes.row]
        return np.where(lacking, np.nan, table[self.classes.key, self.classes.row])

    def macro(self, values: Array) -> Array:
        """For each cell, the mean over the classes that have a value."""
        return ratio(self._total(np.nan_to_num(values)), self._total(np.isfinite(values)))

    def balanced_variance(self) -> Array:
        """Half a hit and half a miss keep a class of a few cases from seeming to be certain."""
        recall = (self.recall * self.size + 0.5) / (self.size + 1)
        each = ratio(recall * (1 - recall), self.size)
        return ratio(self.macro(each), self._total(np.isfinite(each)))

    def by_class(self, classes: int) -> Figures:
        low, high = wilson(self.recall, self.size)
        columns = {
            "class": self.classes.key,
            "support": self.support,
            "precision": ratio(self.hits, self.decided),
            "recall": self.recall,
            "recall_low": low,
            "recall_high": high,
            "f1": self.f1,
            "auc": self.auc,
        }
        cells = self.summary.cells[self.classes.row]
        return Figures(cells, columns).take(has_details(cells, classes))

    def confusion(self) -> Figures:
        """Of the whole model."""
        table = self.summary.part(Confusion) or Confusion(_NO_ROWS, _NO_ROWS, np.zeros(0))
        table = table.take(self.summary.cells[table.row] == 0)
        share = table.sums / np.bincount(table.label, table.sums)[table.label]
        columns = {"label": table.label, "decision": table.decision, "count": table.sums}
        heaviest = np.sort(np.argsort(-table.sums, kind="stable")[:CONFUSION_ENTRIES])
        return Figures(self.summary.cells[table.row], columns | {"share": share}).take(heaviest)

    def _total(self, values: Array) -> Array:
        return sum_by(self.classes.row, values, len(self.summary.cells))
