"""The figures of a profile: volume, scores, each feature's shape, and how far that has moved."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from monitors.columns import Array, ratio
from monitors.inputs.histograms import Histograms
from monitors.inputs.profile import (
    FLAGGED,
    NO_PROFILE,
    NULL,
    NUMBER,
    PREDICTIONS,
    SCORE_SUM,
    TEXT,
    UNREADABLE,
    Profile,
    feature_codes,
    series_of,
    subject_of,
    window_of,
)

PERCENTILES = (5, 25, 50, 75, 95)
OF_SCORES = {
    "predictions": "Predictions, as they were received.",
    "flag_rate": "Share of the predictions that were flagged.",
    "mean_score": "Mean score.",
    **{f"score_p{n:02}": f"The scores' {n}th percentile." for n in PERCENTILES},
}
OF_FEATURES = {
    "predictions": "Predictions since the feature was listed.",
    "null_share": "Share of the predictions in which it is absent, null or empty.",
    "unreadable_share": "Share in which it is a list or an object, or is text among numbers.",
    **{f"p{n:02}": f"Its {n}th percentile." for n in PERCENTILES},
    "psi_recent": "Population stability index against the windows before.",
    "js_recent": "Jensen-Shannon distance from the windows before.",
    "psi_baseline": "Population stability index against the baseline file.",
    "js_baseline": "Jensen-Shannon distance from the baseline file.",
}
TOP = 10  # values that are shown
COMPARED = 20  # the reference's commonest words, which get a bin each. Numbers get its deciles
COMMON = 0.05  # of the numbers
EXACT = 2**24  # a larger number has lost digits, so it is not shown as a value
DECILES = [n / 10 for n in range(1, 10)]
LEAST_SHARE = 1e-4  # that PSI takes an empty bin to have
# Among numbers these mean null. Elsewhere they may be a category, as NA is Namibia.
NULL_AMONG_NUMBERS = frozenset(("na", "n.a.", "none", "nil", "-", "--", "?", "."))


@dataclass(frozen=True)
class Shape:
    """One feature in one window."""

    window: int
    feature: str
    numeric: bool
    values: list[float]  # in the order of OF_FEATURES
    top: list[str]
    shares: list[float]  # of those


@dataclass(frozen=True)
class InputFigures:
    groups: Array  # their series
    scores: Array  # a column for each of OF_SCORES
    shapes: list[Shape]

    @classmethod
    def of(
        cls,
        known: Profile,
        windows: range,
        paths: Sequence[str],
        recent: int,
        baseline: Profile | None,
    ) -> "InputFigures":
        """Of these windows. Each one's features are held against so many `recent` ones."""
        own, shapes = known.between(windows.start, windows.stop), []
        count = own.sums[:, PREDICTIONS]
        means = own.sums[:, [FLAGGED, SCORE_SUM]] / count[:, None]
        quantiles = own.scores.quantiles(own.groups, [n / 100 for n in PERCENTILES])
        if paths:
            earlier = (
                known.between(windows.start - n, windows.stop - n).features_later(n)
                for n in range(1, recent + 1)
            )
            shapes = _shapes(own, paths, Profile.merged([NO_PROFILE, *earlier]), baseline)
        return cls(own.groups, np.column_stack([count, means, quantiles]), shapes)

    def within(self, windows: range) -> "InputFigures":
        rows = slice(*np.searchsorted(window_of(self.groups), [windows.start, windows.stop]))
        shapes = [each for each in self.shapes if each.window in windows]
        return InputFigures(self.groups[rows], self.scores[rows], shapes)


def _shapes(
    own: Profile, paths: Sequence[str], before: Profile, baseline: Profile | None
) -> list[Shape]:
    """The baseline's values are all in window 0."""
    windows = own.windows()
    series = series_of(windows[:, None], feature_codes(paths)).ravel()
    kinds = _kinds(own, series)
    usual = kinds + _kinds(before, series)  # so that numbers which turn to text are unreadable
    count, numeric = kinds.sum(axis=1), usual[:, NUMBER] >= usual[:, TEXT]
    spelt = [code for code, name in own.names.items() if name.casefold() in NULL_AMONG_NUMBERS]
    nulls = own.words.take(np.isin(own.words.key, spelt)).totals(series) * numeric
    unreadable = kinds[:, UNREADABLE] + kinds[:, TEXT] * numeric - nulls
    quantiles = own.numbers.quantiles(series, [n / 100 for n in PERCENTILES])
    values = np.column_stack(
        [
            count,
            ratio(kinds[:, NULL] + nulls, count),
            ratio(unreadable, count),
            np.where(numeric[:, None], quantiles, np.nan),
            _distances(own, series, before, series),
            _distances(own, series, baseline or NO_PROFILE, subject_of(series)),
        ]
    )
    tops = _tops(own, series, numeric)
    return [
        Shape(window, path, bool(numeric[n]), values[n].tolist(), *_shares(tops[n], count[n]))
        for n, (window, path) in enumerate(product(windows.tolist(), paths))
        if count[n]
    ]


def _kinds(profile: Profile, series: Array) -> Array:
    return profile.kinds.counts(series, np.tile(np.arange(4), (len(series), 1)))


def _tops(own: Profile, series: Array, numeric: Array) -> list[list[tuple[int, str]]]:
    """The commonest words of text features, and of any feature its numbers if those are few."""
    found: dict[int, list[tuple[int, str]]] = {each: [] for each in series.tolist()}
    words, bins = own.words.among(series[~numeric]).commonest(TOP), own.numbers.bins
    for at, code, count in zip(*(c.tolist() for c in vars(words).values()), strict=True):
        found[at].append((count, own.names[code]))
    distinct = np.searchsorted(bins.series, series, "right") - np.searchsorted(bins.series, series)
    few = series[((distinct <= TOP) | ~numeric) & (own.numbers.coarse.totals(series) == 0)]
    values = own.numbers.edges[0].astype(np.float32)
    for row in np.flatnonzero(np.isin(bins.series, few) & (np.abs(values) <= EXACT)).tolist():
        written = np.format_float_positional(values[row], trim="-")
        found[int(bins.series[row])].append((bins.count[row], written))
    return list(found.values())


def _shares(counts: list[tuple[int, str]], total: int) -> tuple[list[str], list[float]]:
    """Unique text has no commonest values, and may be personal."""
    top = sorted(counts, key=lambda each: (-each[0], each[1]))[:TOP]
    top = [] if len(top) == TOP and top[0][0] == 1 else top
    return [name for _, name in top], [float(count / total) for count, _ in top]


def _distances(own: Profile, series: Array, reference: Profile, of_reference: Array) -> Array:
    """PSI, and the Jensen-Shannon distance in base 2, over the reference's bins."""
    if not len(reference.kinds):
        return np.full((len(series), 2), np.nan)
    limits = _limits(reference.numbers, of_reference)
    common = reference.words.commonest(COMPARED)
    rows = np.searchsorted(common.series, of_reference)[:, None] + np.arange(COMPARED)
    listed = rows < np.searchsorted(common.series, of_reference, "right")[:, None]
    words = np.append(common.key, 0)[np.where(listed, rows, -1)]

    def shares(profile: Profile, series: Array) -> Array:
        kinds, below = _kinds(profile, series), profile.numbers.up_to(series, limits)
        numbers = np.diff(below, prepend=0, append=kinds[:, [NUMBER]]).clip(0)
        said = profile.words.counts(series, words) * listed
        rest = kinds[:, TEXT] - said.sum(axis=1), kinds[:, NULL] + kinds[:, UNREADABLE]
        return ratio(np.column_stack([numbers, said, *rest]), kinds.sum(axis=1)[:, None])

    p, q = shares(own, series), shares(reference, of_reference)
    floored = np.maximum(p, LEAST_SHARE), np.maximum(q, LEAST_SHARE)
    psi = ((floored[0] - floored[1]) * np.log(floored[0] / floored[1])).sum(axis=1)
    divergence = (_entropy((p + q) / 2) - (_entropy(p) + _entropy(q)) / 2).clip(0)
    return np.column_stack([psi, np.sqrt(divergence)])


def _limits(numbers: Histograms, series: Array) -> Array:
    """The deciles. One that is a common value gets a bin to itself, or else a flag would have all
    its values in one.
    """
    deciles = np.nan_to_num(numbers.quantiles(series, DECILES))
    below = np.nextafter(deciles.astype(np.float32), np.float32(-np.inf))
    tied = numbers.up_to(series, deciles) - numbers.up_to(series, below)
    common = tied >= COMMON * numbers.bins.totals(series)[:, None]
    return np.sort(np.hstack([deciles, np.where(common, below, deciles)]))


def _entropy(shares: Array) -> Array:
    return np.asarray(-(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=1))
