"""What became of the other cohorts or versions while one was broken. A loss that they have too is
not the break's.
"""

import numpy as np

from monitors.cohorts import Names, cohort_of, version_of
from monitors.columns import Array
from monitors.inputs.readings import FIRST_VERSION
from monitors.summaries.summary import Summary
from policies.inputs.harm import Beside, Usual


def cohort_in(scope: list[int]) -> int:
    return next((group for group in scope if group < FIRST_VERSION), 0)


def version_in(scope: list[int]) -> int:
    return max([FIRST_VERSION, *scope]) - FIRST_VERSION


def overlap(one: int, other: int, names: Names) -> bool:
    """Of two cohorts. Two values of one attribute have no prediction in common."""
    return one == other or not one * other or names.cohorts[one][0] != names.cohorts[other][0]


def with_window(
    beside: Beside | None,
    scope: list[int],
    summary: Summary,
    sums: Array,
    usual: Usual,
    names: Names,
) -> Beside | None:
    """`sums` are those of the summary's cells, which are by version if the scope has one."""
    cohort, version = cohort_in(scope), version_in(scope)
    cohorts, versions = cohort_of(summary.cells), version_of(summary.cells)
    if version:
        rows, before = (cohorts == cohort) & (versions != version) & (versions > 0), [cohort]
    else:
        before = [each for each in usual.cohorts.tolist() if not overlap(each, cohort, names)]
        rows = np.isin(cohorts, before)
    levels = [own for each in before if (own := usual.of(each)) is not None]
    if not rows.any() or not levels:
        return beside
    beside = beside or Beside(np.sum(levels, axis=0), 0 * sums[0])
    return Beside(beside.usual, beside.own + sums[rows].sum(axis=0))
