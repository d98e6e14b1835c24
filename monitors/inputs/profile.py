"""The distributions that are shown: each group's scores, and each feature, by window."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitors.columns import Array, group_rows, sum_by
from monitors.inputs.histograms import MOST_BINS, NO_HISTOGRAMS, NOTHING, Counted, Histograms
from monitors.inputs.readings import Features, Readings, code_of

# A series is a window, and then a group or a feature's code.
SUBJECT_BITS = 30
PREDICTIONS, FLAGGED, SCORE_SUM = range(3)  # the columns of a group's sums
NULL, UNREADABLE, NUMBER, TEXT = range(4)  # the keys of a feature's kinds


@dataclass(frozen=True)
class Profile:
    groups: Array  # their series, sorted
    sums: Array  # NaN where the model has no flag, or no score
    scores: Histograms
    kinds: Counted  # how many of each feature's values are of each kind
    numbers: Histograms
    words: Counted  # the commonest, by their codes
    names: dict[int, str]  # of those codes

    @classmethod
    def of(cls, readings: Readings, window: Array) -> "Profile":
        own = _of_scores(readings, window)
        if not readings.features.paths:
            return own
        features = cls.merged([NO_PROFILE, _of_features(readings.features, window)])
        return replace(features, groups=own.groups, sums=own.sums, scores=own.scores)

    @classmethod
    def merged(cls, parts: Sequence["Profile"]) -> "Profile":
        """Past MOST_BINS words in a window, a word's count may be too low."""
        if len(parts) == 1:
            return parts[0]
        parts = [NO_PROFILE, *parts]
        groups, row = np.unique(np.concatenate([p.groups for p in parts]), return_inverse=True)
        words = Counted.summed([each.words for each in parts]).commonest(MOST_BINS)
        return cls(
            groups,
            sum_by(row, np.concatenate([each.sums for each in parts]), len(groups)),
            Histograms.merged([each.scores for each in parts]),
            Counted.summed([each.kinds for each in parts]),
            Histograms.merged([each.numbers for each in parts]),
            words,
            _names_in(words, {code: name for each in parts for code, name in each.names.items()}),
        )

    def windows(self) -> Array:
        return np.unique(window_of(self.groups))

    def between(self, first: int, stop: int) -> "Profile":
        """From window `first` on, and before window `stop`."""

        ends = series_of(np.array([first, stop]), 0)

        def rows(series: Array) -> slice:
            return slice(*series.searchsorted(ends))

        own = self._each(lambda table: table.take(rows(table.series)) if len(table.key) else table)
        groups, names = rows(self.groups), _names_in(own.words, self.names)
        return replace(own, groups=self.groups[groups], sums=self.sums[groups], names=names)

    def features_later(self, windows: int) -> "Profile":
        """The features alone, as if their values had come so many windows later."""
        own = replace(self, groups=NO_PROFILE.groups, sums=NO_PROFILE.sums, scores=NO_HISTOGRAMS)
        return own._each(lambda table: replace(table, series=table.series + series_of(windows, 0)))

    def _each(self, change: Callable[[Counted], Counted]) -> "Profile":
        scores, numbers = (
            Histograms(change(each.bins), change(each.coarse))
            for each in (self.scores, self.numbers)
        )
        kinds, words = change(self.kinds), change(self.words)
        return replace(self, scores=scores, kinds=kinds, numbers=numbers, words=words)


NO_PROFILE = Profile(
    NOTHING.series, np.zeros((0, 3)), NO_HISTOGRAMS, NOTHING, NO_HISTOGRAMS, NOTHING, {}
)


def series_of(window: Array | int, subject: Array | int) -> Array:
    return np.asarray(np.asarray(window, np.int64) << SUBJECT_BITS | subject)


def window_of(series: Array) -> Array:
    return series >> SUBJECT_BITS


def subject_of(series: Array) -> Array:
    return series & (1 << SUBJECT_BITS) - 1


def feature_codes(paths: Sequence[str]) -> Array:
    """They rest on the path alone, so the list of features may change."""
    return subject_of(np.array(list(map(code_of, paths)), np.int64))


def _of_scores(readings: Readings, window: Array) -> Profile:
    said, nothing, ways = readings.outputs, np.full(len(window), np.nan), len(readings.groups)
    flagged = nothing if said.decision is None or said.classes else said.decision
    # Sums of 32-bit numbers are exact in 64 bits, so their order doesn't show.
    score = (nothing if said.score is None else said.score).astype(np.float32)
    group, flagged, score = (
        np.concatenate(readings.groups),
        *(np.tile(each, ways) for each in (flagged, score)),
    )
    (windows, groups), cell = group_rows([np.tile(window, ways), group])
    sums = np.stack([np.bincount(cell, each) for each in (None, flagged, score)], 1, dtype=float)
    series, real = series_of(windows, groups.clip(0)), groups >= 0
    score[group < 0] = np.nan
    scores = Histograms.of(series, cell, score)
    return replace(NO_PROFILE, groups=series[real], sums=sums[real], scores=scores)


def _of_features(features: Features, window: Array) -> Profile:
    (windows,), place = group_rows([window])
    kinds, numbers, words, names = [], [], [], dict[int, str]()
    for field, code in enumerate(feature_codes(features.paths).tolist()):
        series, own = series_of(windows, code), features.numbers[field]
        kind = np.isinf(own) * np.uint8(UNREADABLE) + np.isfinite(own) * np.uint8(NUMBER)
        numbers.append(Histograms.of(series, place, own))
        if said := features.words.get(field):
            has = np.flatnonzero(said.index >= 0)
            kind[has] = TEXT
            (at, word), pair = group_rows([place[has], said.index[has]])
            words.append(Counted(series[at], said.codes[word], np.bincount(pair)))
            names |= dict(zip(said.codes.tolist(), said.names, strict=True))
        counts = np.bincount(place * 4 + kind)
        found = np.flatnonzero(counts)
        kinds.append(Counted(series[found // 4], (found % 4).astype(np.uint32), counts[found]))
    bins, coarse = ([getattr(each, name) for each in numbers] for name in ("bins", "coarse"))
    return replace(
        NO_PROFILE,
        kinds=Counted.concat(kinds),
        numbers=Histograms(Counted.concat(bins), Counted.concat(coarse)),
        words=Counted.concat([NOTHING, *words]),
        names=names,
    )


def _names_in(words: Counted, names: dict[int, str]) -> dict[int, str]:
    return {code: names[code] for code in np.unique(words.key).tolist()}
