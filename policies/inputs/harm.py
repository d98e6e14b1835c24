"""Whether the windows of a break were worse than those before it.

The labels did not choose the period, so this is a plain comparison of two means. Windows differ by
more than their sampling error, and that wobble is taken to last a day at least.
"""

from dataclasses import dataclass, field

import numpy as np

from monitors.cohorts import cohort_of
from monitors.columns import Array, ratio
from monitors.slices.finding import rounded
from monitors.summaries.cases import LABELLED
from monitors.summaries.metric import Metric, Totals
from monitors.summaries.summary import Summary
from monitors.tasks.task import Task
from monitors.times import DAY
from monitors.windows import Windows
from policies.episodes.incidents import Shortfall
from policies.lasting import brief_windows

# With n a window's labelled cases, x its figure and v that figure's sampling variance: the sums of
# n, n·x, n·x², n·v, and then of n² and n²·v.
WEIGHT, VALUE, SQUARED, NOISE, WEIGHT_SQUARED, NOISE_SQUARED = COLUMNS = range(6)
POWERS = np.array([1, 1, 1, 1, 2, 2])
MEMORY_WINDOWS, MEMORY_TIME = 28, 7 * DAY  # over which the usual level fades, at least
FADED = 0.01  # cases, under which a cohort is forgotten
MATTERS = 0.05  # of the usual loss: for an AUC of 0.8, a fall of 0.01
FALLEN = 2.0  # standard errors, by which the last windows show that the model had fallen already
SUDDEN, CLEAN = 3.0, 0.25  # standard errors; the share of a loss that is as good as none
FEW_WINDOWS = 4  # a baseline of so many doubles the variance, since its wobble is hardly known


def judged_by(task: Task) -> list[Metric[Totals]]:
    names = task.comparison.metric, "log_loss"
    return [task.by_name[name] for name in names if name in task.by_name]


def window_sums(summary: Summary, task: Task) -> Array:
    """For each cell and each metric that it is judged by, a row of the columns."""
    totals, found = task.totals(summary), []
    for metric in judged_by(task):
        value = metric.values(totals)
        if metric.variance:
            noise = metric.variance(totals)
        else:
            size = metric.size(totals) if metric.size else np.full(len(value), np.nan)
            noise = ratio(value * (1 - value) + ratio(np.ones(len(size)), size), size)
        weight = totals.sum(LABELLED) * np.isfinite(value)
        value, noise = (np.nan_to_num(each, posinf=0) for each in (value, noise))
        found.append(weight * [value**0, value, value**2, noise, weight, weight * noise])
    return np.array(found).transpose(2, 0, 1)


@dataclass
class Usual:
    """Each cohort's sums over the mature windows, which fade slowly and fast."""

    cohorts: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    sums: Array = field(default_factory=lambda: np.zeros(0))  # cohort, pace, metric, column

    def add(self, summary: Summary, own: Array, windows: Windows, broken: bool = False) -> None:
        """A window with broken rows counts only among the last."""
        memory = max(MEMORY_WINDOWS, MEMORY_TIME / windows.width), brief_windows(windows) / 2
        learnt = np.array([not broken, True])[:, None, None]
        fading = (1 - learnt / np.maximum(memory, 1)[:, None, None]) ** POWERS
        cohorts = np.union1d(self.cohorts, cohort_of(summary.cells))
        sums = np.zeros((len(cohorts), len(memory), *own.shape[1:]))
        if len(self.cohorts):
            sums[np.searchsorted(cohorts, self.cohorts)] = self.sums * fading
        sums[np.searchsorted(cohorts, cohort_of(summary.cells))] += own[:, None] * learnt
        kept = sums[:, 0, :, WEIGHT].max(axis=1) > FADED
        self.cohorts, self.sums = cohorts[kept], sums[kept]

    def of(self, cohort: int) -> Array | None:
        """A cohort that is new is held to the whole model."""
        rows = np.flatnonzero(np.isin(self.cohorts, [0, cohort]))
        return self.sums[rows[-1]].copy() if len(rows) else None


@dataclass(frozen=True)
class Beside:
    """The other cohorts or versions, while one is broken."""

    usual: Array
    own: Array


@dataclass(frozen=True)
class Harm:
    evidence: float  # in standard errors. 0 for a loss that is too small to matter
    loss: Shortfall


def harm(
    usual: Array, own: Array, task: Task, windows: Windows, beside: Beside | None = None
) -> Harm | None:
    """By the metric that shows the most, and beyond what the groups `beside` it have lost. None
    if there is nothing to compare.
    """
    long, last, after = (_Level(sums, windows) for sums in (*usual, own))
    metrics, wobble = judged_by(task), long.wobble
    worse = np.array([-1 if metric.better == "higher" else 1 for metric in metrics])
    fallen = worse * (last.mean - long.mean) > FALLEN * np.sqrt(last.variance(wobble))
    before = np.where(fallen, last.mean, long.mean)
    if beside:
        theirs = _Level(beside.own, windows).mean - _Level(beside.usual[0], windows).mean
        level = worse * long.mean + np.fmax(worse * theirs, 0)
        before = worse * np.maximum(worse * before, level)
    variance = after.variance(wobble) + np.where(
        fallen, *(e.variance(wobble) for e in (last, long))
    )
    excess = worse * (after.mean - before)
    if np.isnan(excess).all():
        return None
    evidence = excess / np.sqrt(variance * (1 + FEW_WINDOWS * long.share) + 1e-300)
    evidence = np.where(excess > MATTERS * np.where(worse < 0, 1 - before, before), evidence, 0)
    n = int(np.argmax(np.where(np.isnan(excess), -1, evidence)))
    loss = Shortfall(metrics[n].name, rounded(before[n]), rounded(after.mean[n]))
    return Harm(float(evidence[n]), loss)


def began_later(usual: Array, first: Array, rest: Array, task: Task, windows: Windows) -> bool:
    """Whether a break's first windows were clearly without the loss that the rest have."""
    long, early, late = (_Level(sums, windows) for sums in (usual[0], first, rest))
    worse = np.array([-1 if metric.better == "higher" else 1 for metric in judged_by(task)])
    before, after = (worse * (each.mean - long.mean) for each in (early, late))
    error = np.sqrt(early.variance(long.wobble) + late.variance(long.wobble))
    sudden = after - before > SUDDEN * error
    return bool(sudden.any() and (before < CLEAN * after)[sudden].all())


class _Level:
    """The mean of some windows, for each metric."""

    def __init__(self, sums: Array, windows: Windows) -> None:
        weight = sums[:, WEIGHT]
        self.mean = ratio(sums[:, VALUE], weight)
        self.share = ratio(sums[:, WEIGHT_SQUARED], weight**2)  # 1 over the number of windows
        self.noise = ratio(sums[:, NOISE_SQUARED], weight**2)
        self.a_day = max(DAY / windows.width, 1)
        spread = (ratio(sums[:, SQUARED], weight) - self.mean**2) / np.maximum(1 - self.share, 0.5)
        self.wobble = (spread - ratio(sums[:, NOISE], weight)).clip(0)

    def variance(self, wobble: Array) -> Array:
        return np.asarray(self.noise + wobble * np.minimum(self.share * self.a_day, 1))
