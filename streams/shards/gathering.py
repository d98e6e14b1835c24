"""Finds the ids that have news, and gathers their pending events, a range of ids at a time.

An id has news if one of its events is new, is passed by the clock, or is in a window that matures.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from monitors.columns import Array
from monitors.events import NO_LABELS, NO_PREDICTIONS, Labels, Predictions
from monitors.fields import Field
from monitors.join.standing import JOINED, NEW
from streams.segments.known_ids import KnownIds
from streams.segments.manifest import ALL_IDS, Ids, Manifest, Piece
from streams.segments.records import PAYLOAD, together
from streams.segments.segment import SERIAL, STANDING, Segment
from streams.shards.hashes import Hashes

RANGE_ROWS = 400_000  # with news, in one range of ids. This bounds a pass's memory
CROWDED, FURTHER_BITS = 3 * RANGE_ROWS, 6  # a range that gathers more is halved, a few times
UNSEEN = Field("(unseen)", "flag", False)  # of a prediction: no join has counted it


@dataclass(frozen=True)
class Passing:
    """The event times that the clock passes."""

    after: int
    until: int

    def meets(self, segment: Segment) -> bool:
        return max(self.after + 1, segment.first) <= min(self.until, segment.last)

    def of(self, times: Array) -> Array:
        return (times > self.after) & (times <= self.until)


@dataclass(frozen=True)
class News:
    everything: bool
    sealed: int
    seal: int
    predictions: Passing
    labels: Passing


@dataclass(frozen=True)
class Source:
    """Segments of predictions: a shard's own, or those of the model that an outcome follows."""

    manifest: Manifest
    seen: int  # the serial of the last filing that was joined
    recode: Callable[[Predictions], Predictions] = lambda rows: rows


@dataclass
class Gathered:
    share: float  # of all ids
    predictions: list[Predictions] = field(default_factory=list)
    labels: list[Labels] = field(default_factory=list)
    places: list[tuple[Segment, Array]] = field(default_factory=list)  # of those labels
    label_times: list[Array] = field(default_factory=list)  # all that are after the candidate
    # The hashes of maturing ids that have open predictions, which were not gathered.
    scored_later: list[Array] = field(default_factory=list)


class Gathering:
    def __init__(
        self, sources: Sequence[Source], news: News, candidate: int, carry: bool, known: KnownIds
    ) -> None:
        """The labels are the first source's. `carry`: maturing rows bring their carried columns."""
        self._own, self._news, self._candidate = sources[0].manifest, news, candidate
        self._known = known
        self._carry, self._windows = carry, self._own.state.rules.windows
        self._labels = [each for each in self._own.segments if each.labels]
        self._sources = [
            (
                source,
                [s for s in source.manifest.segments if not s.labels and s.last >= news.sealed],
            )
            for source in sources
        ]
        self._standings: dict[str, tuple[Segment, Array]] = {}
        self._restated: set[str] = set()

    @property
    def held(self) -> list[Segment]:
        return [*self._labels, *(each for _, own in self._sources for each in own)]

    def ranges(self) -> Iterator[Gathered]:
        """In order of the ids."""
        rows = sum(each.rows for each in self._labels if self._has_news(each))
        for source, segments in self._sources:
            rows += sum(each.rows for each in segments if self._has_news(each, source.seen))
        bits = (max(rows - 1, 0) // RANGE_ROWS).bit_length()
        self._known.keep(self._own.slot, {each.name for each in self.held}, bits)
        waiting = ALL_IDS.split(bits)
        while waiting:
            ids = waiting.pop(0)
            if found := self._gather(ids, CROWDED if ids.bits < bits + FURTHER_BITS else np.inf):
                yield found
            else:
                waiting[:0] = ids.split(1)

    def tables(self, found: Gathered) -> tuple[Predictions, Labels]:
        task = self._own.state.task
        tables = (
            together([NO_PREDICTIONS, *found.predictions], [*task.prediction_fields, UNSEEN]),
            together([NO_LABELS, *found.labels], [*task.label_fields, STANDING]),
        )
        found.predictions, found.labels = [], []
        return tables

    def restate(self, found: Gathered, standing: Array) -> None:
        start = 0
        for segment, rows in found.places:
            own, start = standing[start : start + len(rows)], start + len(rows)
            if segment.standings and ((held := self._standing(segment))[rows] != own).any():
                held[rows] = own
                self._restated.add(segment.name)

    def restated(self) -> Iterator[Segment]:
        for name in self._restated:
            segment, standing = self._standings[name]
            yield segment.with_standing(standing)

    def _has_news(self, segment: Segment, seen: int = 0) -> bool:
        news = self._news
        if segment.labels:
            return news.everything or segment.new or news.labels.meets(segment)
        maturing = segment.first < news.seal and news.seal > news.sealed
        return (
            news.everything or maturing or segment.serial > seen or news.predictions.meets(segment)
        )

    def _gather(self, ids: Ids, most: float) -> Gathered | None:
        """None if that would be more than `most` rows."""
        labels = [
            (piece, self._labels_with_news(piece))
            for piece in self._own.read([s for s in self._labels if self._has_news(s)], ids)
        ]
        predictions = [
            (source, piece, self._predictions_with_news(piece, source.seen))
            for source, segments in self._sources
            for piece in source.manifest.read(
                [each for each in segments if self._has_news(each, source.seen)], ids
            )
        ]
        of_labels = Hashes(labels, ids)
        of_any = Hashes([*labels, *((piece, mask) for _, piece, mask in predictions)], ids)
        found, rows = Gathered(0.5**ids.bits), 0
        for piece, mask in labels:
            rows += self._add_labels(found, piece, of_any.among(piece.hashes, mask))
        for source, piece, mask in predictions:
            rows += self._add_predictions(found, source, piece, of_any.among(piece.hashes, mask))
        quiet = [each for each in self._labels if not self._has_news(each)]
        for piece, hits in self._read(self._own, quiet, ids, of_any):
            if (rows := rows + self._add_labels(found, piece, hits)) > most:
                return None
        # A label concerns any of its id's predictions. A prediction, only those of its window.
        maturing = Hashes([(piece, self._maturing(piece)) for _, piece, _ in predictions], ids)
        for source, segments, beside in self._without_news:
            quiet = [s for s in segments if s.name in beside or of_labels.any or maturing.any]
            for piece, hits in self._read(source.manifest, quiet, ids, of_any):
                found.scored_later.append(piece.hashes[maturing.within(piece.hashes, hits)])
                if piece.segment.name not in beside:
                    hits = of_labels.within(piece.hashes, hits)
                if (rows := rows + self._add_predictions(found, source, piece, hits)) > most:
                    return None
        return found

    def _read(
        self, manifest: Manifest, segments: list[Segment], ids: Ids, wanted: Hashes
    ) -> Iterator[tuple[Piece, Array]]:
        """With their rows of wanted ids. One that is known to have none is not read, unless its
        label times count.
        """
        shard, hits = self._own.slot, dict[str, Array]()
        for segment in segments:
            if (hashes := self._known.of(shard, segment, ids)) is not None:
                hits[segment.name] = wanted.among(hashes)
        needed = [
            s for s in segments if s.name not in hits or len(hits[s.name]) or self._is_timely(s)
        ]
        for piece in manifest.read(needed, ids):
            self._known.add(shard, piece, ids)
            rows = hits.get(piece.segment.name)
            yield piece, wanted.among(piece.hashes) if rows is None else rows

    def _is_timely(self, segment: Segment) -> bool:
        return segment.labels and segment.last > self._candidate

    @cached_property
    def _without_news(self) -> list[tuple[Source, list[Segment], set[str]]]:
        """Each source's segments of predictions, and which share a window with one that has."""

        def windows(segments: list[Segment]) -> Array:
            times = np.array([(each.first, each.last) for each in segments], np.int64)
            return self._windows.index(times.ravel()).reshape(-1, 2)

        sources = self._sources
        busy = windows([s for at, own in sources for s in own if self._has_news(s, at.seen)])
        found = []
        for source, segments in sources:
            quiet = [each for each in segments if not self._has_news(each, source.seen)]
            own = windows(quiet)
            meets = ((own[:, :1] <= busy[:, 1]) & (own[:, 1:] >= busy[:, 0])).any(axis=1)
            found.append((source, quiet, {quiet[n].name for n in np.flatnonzero(meets)}))
        return found

    def _labels_with_news(self, piece: Piece) -> Array:
        mask = np.full(len(piece.records), self._news.everything)
        if piece.segment.new:
            mask |= self._standing(piece.segment)[piece.start : piece.start + len(mask)] == NEW
        if self._news.labels.meets(piece.segment) and not mask.all():
            mask |= self._news.labels.of(piece.column("time"))
        return mask

    def _predictions_with_news(self, piece: Piece, seen: int) -> Array:
        news, mask = self._news, piece.column(PAYLOAD + SERIAL.name) > seen
        if not mask.all():
            time = piece.column("time")
            mask |= news.everything | (time < news.seal) | news.predictions.of(time)
        return mask

    def _maturing(self, piece: Piece) -> Array:
        if self._news.seal <= max(self._news.sealed, piece.segment.first):
            return np.zeros(len(piece.records), bool)
        return piece.column("time") < self._news.seal

    def _standing(self, segment: Segment) -> Array:
        if segment.name not in self._standings:
            self._standings[segment.name] = segment, segment.standing()
        return self._standings[segment.name][1]

    def _add_labels(self, found: Gathered, piece: Piece, rows: Array) -> int:
        segment = piece.segment
        if self._is_timely(segment):
            found.label_times.append(piece.column("time"))
        if len(rows):
            labels, places = piece.events(Labels, rows), piece.start + rows
            labels.payload[STANDING.name] = (
                self._standing(segment)[places]
                if segment.standings
                else np.full(len(rows), JOINED, np.int8)
            )
            found.labels.append(labels)
            found.places.append((segment, places))
        return len(rows)

    def _add_predictions(self, found: Gathered, source: Source, piece: Piece, rows: Array) -> int:
        if piece.segment.first < self._news.sealed:
            rows = rows[piece.column("time")[rows] >= self._news.sealed]
        if len(rows):
            events = piece.events(Predictions, rows)
            payload = dict(events.payload)
            payload[UNSEEN.name] = payload.pop(SERIAL.name) > source.seen
            if self._carry and piece.segment.first < self._news.seal:
                payload |= source.manifest.carried(piece, rows)
            found.predictions.append(source.recode(replace(events, payload=payload)))
        return len(rows)
