"""Champion against challenger, on the predictions that both scored, in a form that merges.

The AUCs come from a histogram of each. Their covariance comes from the pairs with the smallest
id hashes, which is a sample that merges too.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitors.cohorts import (
    OTHER_VERSION,
    VERSION_BITS,
    Names,
    cell,
    cohort_of,
    reported_version,
    version_of,
    window_of,
)
from monitors.columns import Array, Table, optional, order_by, run_starts, sum_by
from monitors.delong import Difference, paired
from monitors.events import Predictions
from monitors.join.joined import Joined
from monitors.summaries.histogram import Histogram, bin_limits, score_keys
from monitors.summaries.summary import Part
from monitors.tasks.binary.cases import BinaryCases
from monitors.tasks.binary.fields import CHALLENGER
from monitors.times import HOUR

SAMPLE = np.array([4_096, 8_192])  # negatives and positives, of each cell
PER_ID = 1_024  # pairs of one id in a cell and class, so that `anonymous` can't grow without end
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # a product with it spreads times evenly (Knuth)
FIELD = 0  # the contest of the `challenger` field. Others are two versions' codes, side by side
TOGETHER = HOUR  # two versions scored the same case if they did so within this time
RIVALS, MOST = 3, 256  # other versions of one case; pairs of versions in one summary


@dataclass(frozen=True)
class Pairs(Table):
    stratum: Array  # twice the cell, plus the class
    id: Array
    scores: Array  # the champion's and the challenger's
    weight: Array
    draw: Array  # a hash of its time, by which an id's pairs are sampled
    stands_for: Array | None = optional(1.0)  # how many pairs

    def smallest(self) -> "Pairs":
        """Each id is kept with its whole weight, or not at all."""
        rows = self.take(order_by(self.stratum, self.id))
        number = np.cumsum(run_starts(rows.stratum, rows.id))
        first = np.maximum.accumulate(np.where(run_starts(rows.stratum), number, 0))
        return rows.take(number - first < SAMPLE[rows.stratum & 1])._thinned()

    def _thinned(self) -> "Pairs":
        """Of sorted pairs. Those that are kept of a busy id share its weight evenly."""
        starts = run_starts(self.stratum, self.id)
        group = np.cumsum(starts) - 1
        busy = (np.bincount(group) > PER_ID)[group]
        if not busy.any():
            return self
        weight, stands_for = (
            np.where(busy, np.bincount(group, column)[group] / PER_ID, column)
            for column in (self.weight, self.column("stands_for"))
        )
        rank = np.arange(len(self)) - np.flatnonzero(starts)[group]
        kept = np.lexsort((*self.scores.T, self.draw, group))[rank < PER_ID]
        return replace(self, weight=weight, stands_for=stands_for).take(kept)


@dataclass(frozen=True)
class Contest:
    cells: Array
    classes: Array  # the numbers of negatives and positives
    champion: Histogram
    challenger: Histogram
    pairs: Pairs

    @classmethod
    def of(cls, window: Array, cohorts: Array, pairs: Pairs) -> "Contest":
        """From pairs whose stratum is their class."""
        codes = np.column_stack([np.zeros(len(window), np.int64), cohorts])
        row, column = np.nonzero((codes > 0) | (np.arange(codes.shape[1]) == 0))
        cells, group = np.unique(cell(window[row], 0, codes[row, column]), return_inverse=True)
        pairs = pairs.take(row)
        sides = pairs.stratum[:, None] == [0, 1]
        classes, weight = sum_by(group, sides, len(cells)), sides * pairs.weight[:, None]
        limits = bin_limits(classes.min(axis=1))
        one, other = (
            Histogram.of_rows(group, score_keys(s, False), weight, weight, limits)
            for s in pairs.scores.T
        )
        return cls(
            cells, classes, one, other, replace(pairs, stratum=2 * group + pairs.stratum).smallest()
        )

    @classmethod
    def merge(cls, parts: Sequence["Contest"]) -> "Contest":
        cells, group = np.unique(
            np.concatenate([part.cells for part in parts]), return_inverse=True
        )
        groups = np.split(group, np.cumsum([len(part.cells) for part in parts])[:-1])
        classes = sum_by(group, np.concatenate([part.classes for part in parts]), len(cells))
        limits = bin_limits(classes.min(axis=1))
        pairs = [part._moved(own) for part, own in zip(parts, groups, strict=True)]
        return cls(
            cells,
            classes,
            Histogram.merge([part.champion for part in parts], group, limits),
            Histogram.merge([part.challenger for part in parts], group, limits),
            Pairs.concat(pairs).smallest(),
        )

    def take(self, wanted: Array) -> "Contest":
        rows = np.flatnonzero(wanted)
        pairs = self._moved(np.cumsum(wanted) - 1).take(wanted[self.pairs.stratum >> 1])
        return Contest(
            self.cells[rows],
            self.classes[rows],
            self.champion.take(rows),
            self.challenger.take(rows),
            pairs,
        )

    def timeless(self) -> "Contest":
        return replace(self, cells=cohort_of(self.cells))

    def differences(self) -> dict[int, Difference]:
        """By cell. NaN where a class is missing."""
        difference = self.challenger.auc[0] - self.champion.auc[0]
        bounds = np.searchsorted(self.pairs.stratum, 2 * np.arange(len(self.cells) + 1))
        found = {}
        for n, (key, (negatives, positives)) in enumerate(
            zip(self.cells.tolist(), self.classes.tolist(), strict=True)
        ):
            own, variance = self.pairs.take(slice(bounds[n], bounds[n + 1])), np.nan
            if negatives and positives:
                y = own.stratum & 1
                _, parts = paired(own.scores[:, 0], own.scores[:, 1], y > 0, own.weight, own.id)
                variance = parts @ (np.bincount(y, own.column("stands_for")) / self.classes[n])
            found[key] = Difference(
                float(difference[n].round(12)),
                float(np.sqrt(variance).round(12)),
                positives,
                negatives,
            )
        return found

    def _moved(self, cell_of: Array) -> Pairs:
        stratum = self.pairs.stratum
        return replace(self.pairs, stratum=cell_of[stratum >> 1] << 1 | stratum & 1)


@dataclass(frozen=True)
class Contests(Part):
    name = "contests"
    by_cell = False

    by_key: dict[int, Contest]  # FIELD, or two versions' codes

    @classmethod
    def of(cls, cases: BinaryCases) -> "Contests | None":
        """The rows are in order of window, id and time. Those of weight 0 are not judged."""
        predictions, found = cases.predictions, {}
        for key, rows, rival in _pairings(cases):
            if len(rows):
                pairs = Pairs(
                    cases.positive[rows].astype(np.int64),
                    predictions.id[rows, 0],
                    np.column_stack([cases.score[rows], rival]),
                    cases.weight[rows],
                    (predictions.time[rows].astype(np.uint64) * GOLDEN >> np.uint64(32)).astype(
                        np.uint32
                    ),
                )
                found[key] = Contest.of(cases.joined.window[rows], predictions.cohorts[rows], pairs)
        return cls(found) if found else None

    @classmethod
    def merged(
        cls, parts: Sequence["Contests"], places: Sequence[Array], sums: Mapping[str, Array]
    ) -> "Contests":
        keys = {key for part in parts for key in part.by_key}
        return cls({k: Contest.merge([p.by_key[k] for p in parts if k in p.by_key]) for k in keys})

    def of_cells(self, rows: Array, cells: Array) -> "Contests | None":
        kept = {key: own.take(np.isin(own.cells, cells[rows])) for key, own in self.by_key.items()}
        kept = {key: own for key, own in kept.items() if len(own.cells)}
        return Contests(kept) if kept else None

    def timeless(self) -> "Contests":
        return Contests({key: own.timeless() for key, own in self.by_key.items()})

    def folded(self, moved: Callable[[Array], Array]) -> "Contests | None":
        """(other) is no one version, so it is in no contest."""
        kept = {}
        for key, own in self.by_key.items():
            both = np.array(divmod(key, 1 << VERSION_BITS))[:, None]
            versions = version_of(moved(cell(window_of(own.cells), both, 0)))
            if (named := (versions != OTHER_VERSION).all(axis=0)).any():
                kept[key] = replace(own, cells=moved(own.cells)).take(named)
        return Contests(kept) if kept else None


def sides(key: int, names: Names, first_seen: dict[int, int]) -> tuple[str, str, int]:
    """The champion's name and the challenger's, and -1 if the contest has them the other way.
    Of two versions, the champion is the one that was seen first.
    """
    if key == FIELD:
        return "score", "challenger", 1
    stored = list(divmod(key, 1 << VERSION_BITS))
    ordered = sorted(stored, key=lambda code: (first_seen.get(code, 0), names.versions[code]))
    return names.versions[ordered[0]], names.versions[ordered[1]], 1 if ordered == stored else -1


def scored_together(predictions: Predictions, joined: Joined) -> tuple[Array, Array]:
    """The pairs of rows in which two versions scored one case, the lower code first. The rows of
    one id and window are together, in order of time.
    """
    version, ones, others = reported_version(predictions.column("version")), [], []
    for gap in range(1, RIVALS + 1):
        one = np.flatnonzero(joined.entity[:-gap] == joined.entity[gap:])
        other = one + gap
        same = (version[one] != version[other]) & (joined.window[one] == joined.window[other])
        same &= predictions.time[other] - predictions.time[one] <= TOGETHER
        ones.append(np.where(version[one] < version[other], one, other)[same])
        others.append(np.where(version[one] < version[other], other, one)[same])
    return np.concatenate(ones), np.concatenate(others)


def _pairings(cases: BinaryCases) -> Iterator[tuple[int, Array, Array]]:
    """Each contest, with the champion's rows and the challenger's scores."""
    predictions, joined, judged = cases.predictions, cases.joined, cases.weight > 0
    if CHALLENGER.mapped(predictions):
        rows = np.flatnonzero(judged & np.isfinite(CHALLENGER.of(predictions)))
        yield FIELD, rows, CHALLENGER.of(predictions)[rows]
    if predictions.version is None:
        return
    version = reported_version(predictions.version)
    one, other = scored_together(predictions, joined)
    same = judged[one] & judged[other] & (cases.positive[one] == cases.positive[other])
    same &= (version[one] != OTHER_VERSION) & (version[other] != OTHER_VERSION)
    one, other = one[same], other[same]
    keys = version[one] << VERSION_BITS | version[other]
    distinct, counts = np.unique(keys, return_counts=True)
    for key in distinct[np.argsort(-counts)[:MOST]].tolist():
        yield key, one[keys == key], cases.score[other[keys == key]]
