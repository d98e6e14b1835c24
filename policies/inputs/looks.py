"""When the inputs are judged. A *look* comes at the end of a tick, sooner the busier the model is.

Where the looks fall depends on the predictions' times alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from monitors.columns import Array
from monitors.inputs.ticks import Ticks, tick_width
from monitors.windows import Windows

LEAST_ROWS = 20  # for a look at the end of a window or a day
# With so many rows since the last look, the next comes at the end of a quarter of a day, or of a
# tick. A look costs as much as reading 200 events.
FOR_A_QUARTER, FOR_A_TICK = 200, 2_500


@dataclass(frozen=True)
class Look:
    start: int  # of its first tick that has rows
    end: int
    closing: bool  # a window or a day ends with it
    summary: Ticks  # all its ticks as one
    rows: Array  # of each of its ticks
    values: Array  # and each field's only value in it, as in Moments


def closes(times: Array, windows: Windows) -> Array:
    """The end of each time's window, or of its day if that is sooner."""
    days = Windows.of("1d", windows.zone)
    ends: Array = np.minimum(*(grid.starts(grid.index(times) + 1) for grid in (windows, days)))
    return ends


def looks(ticks: Ticks, until: int, windows: Windows) -> Iterator[Look]:
    """Those that end by `until`, before which no more predictions are expected."""
    width, whole = tick_width(windows), ticks.whole
    times, rows = ticks.ticks * width, ticks.moments.rows[whole]
    closing, quarters = closes(times, windows), Windows.of("6h", windows.zone)
    ends = np.stack([closing, quarters.starts(quarters.index(times) + 1), times + width])
    if not (spans := list(_spans(times, rows, ends, until))):
        return
    bounds, values = np.ravel(spans), ticks.moments.constant[whole]
    pooled = ticks.between(0, bounds[-1] // width).renumbered(
        lambda tick: np.searchsorted(bounds, tick * width, "right")
    )
    for n, (start, end) in enumerate(spans):
        own = slice(*np.searchsorted(times, [start, end]))
        closed, summary = bool(end == closing[own][-1]), pooled.between(2 * n + 1, 2 * n + 2)
        yield Look(start, end, closed, summary, rows[own], values[own])


def _spans(times: Array, rows: Array, ends: Array, until: int) -> Iterator[tuple[int, int]]:
    """`ends` has those of each tick's window or day, of its quarter and of itself. A few rows that
    were left over from an earlier window would only blur a look that has enough without them.
    """
    before, first, closing = np.append(0, rows.cumsum(dtype=np.int64)), 0, ends[0]
    needed = np.array([LEAST_ROWS, FOR_A_QUARTER, FOR_A_TICK])
    ends = np.pad(ends, ((0, 0), (1, 1)), constant_values=until + 1)
    while (
        end := ends[range(len(ends)), np.searchsorted(before, before[first] + needed)].min()
    ) <= until:
        stop = int(np.searchsorted(times, end))
        own = max(int(np.searchsorted(closing, closing[stop - 1])), first)
        yield int(times[own if before[stop] - before[own] >= LEAST_ROWS else first]), int(end)
        first = stop
