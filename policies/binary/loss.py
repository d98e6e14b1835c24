"""`loss`: the model got worse, overall or in a cohort.

Log loss can grow in two ways, and each has its streams: the scores stop meaning what they
meant (the calibration's level and slope), or they rank worse (the AUC). Rank scores have the
second alone. Further streams never alarm, but tell harm from a harmless change.
"""

from dataclasses import dataclass, field

import numpy as np
from pydantic import PositiveFloat

from monitors.cohorts import cohort_of
from monitors.columns import Array, ratio
from monitors.summaries.cases import LABELLED, PREDICTIONS
from monitors.summaries.histogram import POSITIVE
from monitors.summaries.summary import Summary, merge
from monitors.tasks.binary.cases import LOG_LOSSES
from monitors.tasks.binary.totals import BinaryTotals
from policies.binary import calibration
from policies.binary.calibration import Curves
from policies.binary.harm import (
    AUC,
    LEVEL,
    LOG_LOSS,
    PLACEMENT,
    POSITIVE_RATE,
    SLOPE,
    TESTED,
    excuse_of,
    finding_of,
    harm_of,
)
from policies.binary.skill import RANKING, skill_alarms
from policies.cusum.adaptive import KEY_BITS, MARGIN, Adaptive
from policies.cusum.chart import Chart, Estimates, bounded_mean_third
from policies.cusum.scan import EVERY_RUN, scan_runs
from policies.cusum.textbook import Rule
from policies.policy import Alarm, Context, Course, Evidence

EFFECTS = np.array([0.2, 0.15, 0.2, 0.2, 0.03, 0.03, 0.001, 0.001, 0.001])
EXPECTED, OBSERVED = 5, 10  # a block ends with so many cases of the rarer class
# A cohort's past fades by FADE a block, and counts for so many cases of the rarer class at most.
FADE, MOST_CASES = 0.9, 500
# A change in the AUC matters at this share of its distance from 1, since a good model has less
# to lose, but no smaller change than the least.
AUC_EFFECT_SHARE, LEAST_AUC_EFFECT = 0.2, 0.005
METRICS = {LOG_LOSS: "log_loss", POSITIVE_RATE: "positive_rate"}


class LossSettings(Rule):
    reference: float | None = None
    scale: PositiveFloat = 1.0


@dataclass(frozen=True)
class Cohort:
    """What is remembered of a cohort. Sums fade, so that they follow the model."""

    curve: tuple[float, ...] = (np.nan, 1.0, 0.0, 1.0)
    cases: tuple[float, ...] = (0.0, 0.0)  # of each class
    spread: tuple[float, ...] = (0.0, 0.0)  # their placements' squared deviations
    ranked: float = 0.0  # the AUC, times the positives


@dataclass(frozen=True)
class _Usual:
    """The sums of `Cohort` as columns, with a row for each cohort of a block. Variances come from
    these, since a small block's own move with its value.
    """

    cases: Array
    spread: Array
    ranked: Array

    @classmethod
    def of(cls, known: list[Cohort], size: Array, auc: Array, auc_variances: Array) -> "_Usual":
        """The cohorts' past, faded, and a new block with `size` cases of each class."""
        capped = [np.minimum(1, MOST_CASES / max(min(each.cases), 1)) for each in known]
        fade = FADE * np.array(capped)[:, None]
        return cls(
            fade * [each.cases for each in known] + size,
            fade * [each.spread for each in known] + np.nan_to_num(auc_variances) * size**2,
            fade[:, 0] * [each.ranked for each in known] + np.nan_to_num(auc) * size[:, POSITIVE],
        )

    @property
    def auc(self) -> Array:
        return np.asarray((self.ranked + 0.5) / (self.cases[:, POSITIVE] + 1))

    def cohort(self, row: int, curves: Curves) -> Cohort:
        curve = tuple(float(column[row]) for column in vars(curves).values())
        cases, spread = tuple(self.cases[row].tolist()), tuple(self.spread[row].tolist())
        return Cohort(curve, cases, spread, float(self.ranked[row]))


@dataclass
class Loss(Adaptive[LossSettings]):
    name = "loss"
    section = LossSettings
    share = 2
    judges_quality = True

    chart: Chart = field(default_factory=lambda: Chart.empty(len(EFFECTS)))
    pending: Summary | None = None  # the blocks that are not full yet
    opened: dict[int, int] = field(default_factory=dict)  # their first windows
    cohorts: dict[int, Cohort] = field(default_factory=dict)

    @classmethod
    def selected_by(cls, settings: LossSettings) -> bool:
        return not settings.textbook

    def prime(self, baseline: Evidence, context: Context) -> None:
        block = baseline.summary.take(
            BinaryTotals(baseline.summary).effective.min(axis=1) >= OBSERVED
        )
        if len(block.cells):
            rows = self.chart.rows(cohort_of(block.cells) << KEY_BITS)
            self.chart.prime(rows, *self._estimate(block, context))

    def step(
        self, evidence: Evidence, context: Context, settings: LossSettings, rate: float
    ) -> list[Alarm]:
        self.count(evidence.window, evidence.cohorts)
        length = self.block_windows(evidence.window, context)
        block, first = self._full_blocks(evidence, length)
        if not len(first):
            return []
        rows = self.chart.rows(cohort_of(block.cells) << KEY_BITS)
        self.chart.add(rows, *self._estimate(block, context), first, evidence.window)
        scan = scan_runs(self.chart, rows, TESTED, context.windows_a_day)
        thresholds = self.thresholds(rows, rate * length)
        statistics = harm_of(scan, context).max(axis=(1, 2))
        keys = self.chart.keys[rows].tolist()
        self.readings |= zip(
            keys, zip(statistics.tolist(), thresholds.tolist(), strict=True), strict=True
        )
        moved = np.flatnonzero(scan.evidence.max(axis=(1, 2)) > thresholds)
        found = (self._judge(int(rows[n]), float(thresholds[n]), context) for n in moved)
        return [alarm for alarm in found if alarm] + skill_alarms(self.chart, rate * length)

    def course(self, alarm: Alarm, windows: range, context: Context) -> Course:
        if alarm.kind == "skill":
            return RANKING.course(self.chart, windows)
        return super().course(alarm, windows, context)

    def drop_pending(self, window: int) -> None:
        self.opened = {code: first for code, first in self.opened.items() if first > window}
        if self.pending:
            kept = np.isin(cohort_of(self.pending.cells), list(self.opened))
            self.pending = self.pending.take(kept) if kept.any() else None

    def _full_blocks(self, evidence: Evidence, length: int) -> tuple[Summary, Array]:
        held = merge([self.pending, evidence.summary]) if self.pending else evidence.summary
        codes = cohort_of(held.cells).tolist()
        first = np.array([self.opened.setdefault(code, evidence.window) for code in codes])
        cases = np.nan_to_num(BinaryTotals(held).effective)
        usual = np.array([self.cohorts.get(code, Cohort()).cases for code in codes])
        expected = cases.sum(axis=1) * ratio(usual.prod(axis=1), usual.sum(axis=1) ** 2)
        full = (expected >= EXPECTED) | (cases.min(axis=1) >= OBSERVED)
        full &= evidence.window - first + 1 >= length
        self.pending = None if full.all() else held.take(~full)
        self.opened = {
            code: self.opened[code] for code, done in zip(codes, full, strict=True) if not done
        }
        return held.take(full), first[full]

    def _estimate(self, block: Summary, context: Context) -> tuple[Estimates, Array]:
        """Every stream's estimate, and the smallest change in it that matters."""
        totals, codes = BinaryTotals(block), cohort_of(block.cells).tolist()
        known = [self.cohorts.get(code, Cohort()) for code in codes]
        curves = Curves(*np.array([each.curve for each in known]).T)
        fit = Estimates(*np.full((3, len(codes), AUC), np.nan))
        if context.rules.probability:
            fit, curves = calibration.estimate(totals.scores, totals.inflation, curves)
        auc, shares = totals.scores.auc
        size = np.nan_to_num(totals.effective)
        usual = _Usual.of(known, size, auc, shares * totals.inflation)
        self.cohorts |= {code: usual.cohort(row, curves) for row, code in enumerate(codes)}
        streams = [fit, _auc_stream(auc, size, usual)]
        streams += _untested_streams(totals, streams[-1], size, usual)
        effect = np.tile(EFFECTS, (len(codes), 1))
        effect[:, AUC] = effect[:, PLACEMENT] = np.clip(
            AUC_EFFECT_SHARE * (1 - usual.auc), LEAST_AUC_EFFECT, EFFECTS[AUC]
        )
        return Estimates.side_by_side(streams), effect

    def _judge(self, row: int, threshold: float, context: Context) -> Alarm | None:
        """Say what a change in a cohort amounts to."""
        scan = scan_runs(self.chart, np.array([row]), slice(None), context.windows_a_day)
        evidence = scan.evidence[0, TESTED]
        harm = harm_of(scan, context)[0]
        alarming = harm.max() > threshold
        stream, run = map(
            int, np.unravel_index(np.argmax(harm if alarming else evidence), harm.shape)
        )
        at = (0, stream, run)
        excuse = excuse_of(scan, stream, run, context) if alarming else "improved"
        dated = scan_runs(
            self.chart, np.array([row]), slice(None), context.windows_a_day, EVERY_RUN
        )
        run = int(np.argmax(dated.fit[0, [LEVEL, SLOPE, AUC, LOG_LOSS]].sum(axis=0)))
        metric, finding = finding_of(dated, run, context)
        alarm = Alarm(
            cohort=int(self.chart.keys[row] >> KEY_BITS),
            metric=context.task.comparison.metric if metric == AUC else METRICS[metric],
            baseline=float(dated.before[0, metric, run]),
            observed=float(dated.after[0, metric, run]),
            statistic=float(harm.max()),
            threshold=threshold,
            since=int(dated.since[0, run]),
            finding=finding,
            excuse=excuse,
            marks=self.alarm_marks(row, scan, at),
            margin=MARGIN,
        )
        if excuse == "improved":
            self.adopt(row, scan, at, threshold)
        return alarm if alarming else None


def _auc_stream(auc: Array, size: Array, usual: _Usual) -> Estimates:
    """DeLong's variance, from the placements' usual spread. A uniform one's is its prior."""
    of_one_case = (usual.spread + 1 / 12) / np.maximum(usual.cases - 1, 1)
    third = bounded_mean_third(usual.auc[:, None], of_one_case, size).sum(axis=1)
    return Estimates(auc, ratio(of_one_case, size).sum(axis=1), third)


def _untested_streams(
    totals: BinaryTotals, auc: Estimates, size: Array, usual: _Usual
) -> list[Estimates]:
    """PLACEMENT to POSITIVE_RATE. They never alarm, so rough variances and no skew will do."""
    share = ratio(totals.tp + totals.fn, totals.weight)
    usual_share = usual.cases[:, POSITIVE] / usual.cases.sum(axis=1)
    binomial = usual_share * (1 - usual_share) / size.sum(axis=1)
    placement = (1 - share) * auc.value + share / 2
    log_loss = ratio(totals.sum(LOG_LOSSES), totals.weight)
    coverage = totals.sum(LABELLED) / totals.sum(PREDICTIONS)
    return [
        Estimates(placement, auc.variance * (1 - usual_share) ** 2, 0 * auc.value),
        Estimates(log_loss, binomial * (1 + np.log(1 / usual_share - 1) ** 2), 0 * size[:, 0]),
        Estimates(coverage, 0.01 / totals.sum(PREDICTIONS), 0 * coverage),
        Estimates(share, binomial, 0 * share),
    ]
