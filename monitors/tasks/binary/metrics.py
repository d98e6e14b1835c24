"""The binary task's metrics. JSON, Prometheus, tables and the reference docs all read this table.

A metric that needs a new sum names it in `sums`, and nothing else has to change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from monitors.columns import Array, ratio
from monitors.intervals import Z, logit_interval, wilson
from monitors.summaries.cases import LABELLED
from monitors.summaries.metric import NOT_NEGATIVE, PROVISIONAL, SHARE, Metric, ends
from monitors.tasks.binary.cases import (
    AMOUNTS,
    FN,
    FP,
    LOG_LOSSES,
    SELECTION,
    TN,
    TP,
    BinaryCases,
    BinarySum,
    are_probabilities,
)
from monitors.tasks.binary.fields import AMOUNT
from monitors.tasks.binary.scores import Scores
from monitors.tasks.binary.totals import BinaryTotals
from monitors.tasks.labelling import LABELLING

BinaryMetric = Metric[BinaryTotals]
CALIBRATION_BINS = 20
LARGEST_SCORE = 1e100  # a rank score past this has no mean, since its sums could overflow


def _mean(
    name: str,
    help: str,
    value: Callable[[BinaryCases], Array],
    applies: Callable[[BinaryCases], bool] = lambda _: True,
    **more: Any,
) -> BinaryMetric:
    """The weighted mean, over the judged predictions, of a value that each has."""
    total = BinarySum(name, lambda c: c.total(c.weight * value(c)), applies=applies)
    return Metric(name, help, lambda t: ratio(t.sum(total), t.weight), sums=(total,), **more)


def _share(name: str, help: str, hits: list[int], misses: list[int], **more: Any) -> BinaryMetric:
    return Metric(
        name,
        help,
        lambda t: t.share(hits, misses),
        size=lambda t: t.size(hits, misses),
        range=SHARE,
        **more,
    )


def _with_interval(metric: BinaryMetric) -> list[BinaryMetric]:
    """Wilson's for a share, and else a normal one on the log scale."""

    def interval(t: BinaryTotals) -> tuple[Array, Array]:
        value = metric.formula(t)
        if metric.size:
            return wilson(value, metric.size(t))
        assert metric.variance
        enough = np.where(t.effective.min(axis=1) >= 2, value, np.nan)
        margin = np.exp(Z * ratio(np.sqrt(metric.variance(t)), enough))
        return value / margin, value * margin

    part = None if metric.size else Scores
    return [metric, *ends(metric.name, f"{metric.name}'s", interval, part)]


def _amount(name: str, help: str, entry: int) -> BinaryMetric:
    return Metric(name, help, lambda t: t.sum(AMOUNTS)[:, entry], field=AMOUNT)


def _balanced_variance(t: BinaryTotals) -> Array:
    halves = [
        ratio(t.share(*c) * (1 - t.share(*c)), t.size(*c)) for c in (([TP], [FN]), ([TN], [FP]))
    ]
    return np.asarray((halves[0] + halves[1]) / 4)


def _auc_interval(t: BinaryTotals) -> tuple[Array, Array]:
    return logit_interval(*t.auc)


def _miscalibration(c: BinaryCases) -> Array:
    edges = np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1]
    bins = sum((c.score >= edge).view(np.uint8) for edge in edges)  # far quicker than digitize
    return c.table(np.asarray(bins), CALIBRATION_BINS, c.weight * (c.score - c.positive))


_LABELLED_FLAGGED = BinarySum("labelled_flagged", lambda c: c.total(c.joined.labelled & c.flagged))
_MISCALIBRATION = BinarySum(
    "miscalibration", _miscalibration, (CALIBRATION_BINS,), are_probabilities
)

METRICS: tuple[BinaryMetric, ...] = (
    *PROVISIONAL,
    Metric(
        "coverage_flagged",
        "Share of the flagged predictions that have a label.",
        lambda t: ratio(t.sum(_LABELLED_FLAGGED), t.sum(SELECTION)[:, 2:].sum(axis=1)),
        sums=(_LABELLED_FLAGGED,),
        range=SHARE,
        outcome=False,
    ),
    Metric(
        "coverage_unflagged",
        "Share of the other predictions that have a label.",
        lambda t: ratio(
            t.sum(LABELLED) - t.sum(_LABELLED_FLAGGED), t.sum(SELECTION)[:, :2].sum(axis=1)
        ),
        range=SHARE,
        outcome=False,
    ),
    *LABELLING,
    Metric("tp", "Positives that were flagged.", lambda t: t.tp, count=True),
    Metric("fp", "Negatives that were flagged.", lambda t: t.fp, count=True),
    Metric("tn", "Negatives that were not flagged.", lambda t: t.tn, count=True),
    Metric("fn", "Positives that were not flagged.", lambda t: t.fn, count=True),
    *_with_interval(
        _share(
            "accuracy", "Share of decisions that were right.", [TP, TN], [FP, FN], better="higher"
        )
    ),
    Metric(
        "balanced_accuracy",
        "Mean of the two classes' accuracies.",
        lambda t: (t.share([TP], [FN]) + t.share([TN], [FP])) / 2,
        better="higher",
        range=SHARE,
        variance=_balanced_variance,
    ),
    *_with_interval(
        _share("precision", "Share of the flagged that were positive.", [TP], [FP], better="higher")
    ),
    *_with_interval(
        _share("recall", "Share of the positives that were flagged.", [TP], [FN], better="higher")
    ),
    *_with_interval(
        _share("fpr", "Share of the negatives that were flagged.", [FP], [TN], better="lower")
    ),
    Metric(
        "f1",
        "Harmonic mean of precision and recall.",
        lambda t: ratio(2 * t.tp, 2 * t.tp + t.fp + t.fn),
        better="higher",
        range=SHARE,
        size=lambda t: t.size([TP], [FP, FN]),
    ),
    _share("positive_rate", "Share of the outcomes that were positive.", [TP, FN], [TN, FP]),
    _share("flag_rate", "Share of the judged predictions that were flagged.", [TP, FP], [TN, FN]),
    _mean(
        "mean_score",
        "Mean score of the judged predictions. If calibrated, it is the positive rate.",
        lambda c: np.where(np.abs(c.score) < LARGEST_SCORE, c.score, np.nan),
        needs="scores",
    ),
    Metric(
        "auc",
        "Area under the ROC curve. Ties count one half.",
        lambda t: t.auc[0],
        part=Scores,
        better="higher",
        range=SHARE,
        variance=lambda t: t.auc[1],
        needs="scores",
    ),
    *ends("auc", "the AUC's", _auc_interval, Scores),
    Metric(
        "average_precision",
        "Area under the curve of precision against recall.",
        lambda t: t.scores.average_precision(),
        needs="scores",
        part=Scores,
        better="higher",
        range=SHARE,
    ),
    *_with_interval(
        Metric(
            "log_loss",
            "Mean log loss, with scores kept 1e-9 from 0 and 1.",
            lambda t: ratio(t.sum(LOG_LOSSES), t.weight),
            better="lower",
            range=NOT_NEGATIVE,
            variance=lambda t: t.mean_variance(lambda chance: -np.log(chance)),
            needs="probabilities",
        )
    ),
    *_with_interval(
        _mean(
            "brier",
            "Mean squared error of the scores.",
            lambda c: (c.score - c.positive) ** 2,
            are_probabilities,
            better="lower",
            range=SHARE,
            variance=lambda t: t.mean_variance(lambda chance: (1 - chance) ** 2),
            needs="probabilities",
        )
    ),
    Metric(
        "ece",
        "Expected calibration error, over 20 bins of equal width.",
        lambda t: ratio(np.abs(t.sum(_MISCALIBRATION)).sum(axis=1), t.weight),
        sums=(_MISCALIBRATION,),
        needs="probabilities",
        better="lower",
        range=SHARE,
    ),
    _amount("amount_caught", "Amount of the positives that were flagged.", TP),
    _amount("amount_missed", "Amount of the positives that were not flagged.", FN),
    _amount("amount_flagged_wrongly", "Amount of the negatives that were flagged.", FP),
    Metric(
        "share_recovered",
        "Share of the positives' amount that was flagged.",
        lambda t: ratio(t.sum(AMOUNTS)[:, TP], t.sum(AMOUNTS)[:, [FN, TP]].sum(axis=1)),
        better="higher",
        range=SHARE,
        field=AMOUNT,
    ),
    Metric(
        "effective_positives",
        "Independent positives that recall rests on, given weights and repeated ids.",
        lambda t: t.size([TP], [FN]),
    ),
    Metric(
        "effective_negatives",
        "Independent negatives that the FPR rests on, given weights and repeated ids.",
        lambda t: t.size([FP], [TN]),
    ),
)
BY_NAME = {metric.name: metric for metric in METRICS}
