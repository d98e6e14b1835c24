"""When the whole model's predictions have stopped: for far longer than any pause on its record."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from monitors.columns import Array
from monitors.times import DAY, MINUTE, NEVER
from policies.inputs.blocks import WARM_UP
from policies.inputs.record import MEMORY

LEAST, LONGER = 15 * MINUTE, 3  # times the longest pause
EXPECTED = 100  # predictions that would have come, at the mean rate
SHORT = 3 * DAY  # pauses up to this long are a stream's rhythm. With longer ones it has none


@dataclass
class Pauses:
    first: int = NEVER  # the start of the first day, or of the first tick after a trial
    last: int = NEVER  # the end of the newest tick with predictions
    rows: int = 0
    longest: float = 0.0
    longest_at: int = 0

    def limit(self) -> int | None:
        """How long a pause from `last` on may be. None if any may."""
        if self.last < self.first + WARM_UP - max(self._longest, DAY) or self._longest > SHORT:
            return None
        expected = EXPECTED * (self.last - self.first) / self.rows
        limit = int(max(LEAST, LONGER * self._longest, expected) // MINUTE * MINUTE)
        return limit if self.last + limit >= self.first + WARM_UP else None

    def follow(self, starts: Array, rows: Array, width: int) -> Iterator[tuple[int, int, int]]:
        """Take the ticks that are new. Yields each silence's start, its limit and its end."""
        rows, starts = rows[starts >= self.last], starts[starts >= self.last]
        if not len(starts):
            return
        ends = np.append(starts[0] if self.last == NEVER else self.last, starts + width)
        running = self.rows + np.append(0, rows.cumsum(dtype=np.int64))
        for n in np.flatnonzero(LONGER * (starts - ends[:-1]) > LEAST).tolist():
            self.last, self.rows, pause = int(ends[n]), int(running[n]), int(starts[n] - ends[n])
            if self._was_a_trial(pause):
                self.first, self.longest, running = int(starts[n]), 0.0, running - self.rows
                continue
            limit = self.limit() if pause > max(LEAST, LONGER * self._longest) else None
            if limit is not None and pause > limit:
                yield self.last, limit, int(starts[n])
                pause = limit // 2  # so that the next outage is told too, and a habit is learnt
            self.learn(pause)
        self.last, self.rows = int(ends[-1]), int(running[-1])

    def _was_a_trial(self, pause: int) -> bool:
        """Whether all that came before a pause was a smoke test, which says nothing of the feed."""
        return self.last < self.first + 2 * DAY and pause > (DAY if self.rows < EXPECTED else SHORT)

    def learn(self, pause: int) -> None:
        if pause > self._longest:
            self.longest, self.longest_at = float(pause), self.last

    @property
    def _longest(self) -> float:
        return self.longest * 2 ** ((self.longest_at - self.last) / MEMORY) if self.longest else 0
