"""Makes sealed windows incomplete once too many of their events have come late.

Each shard keeps a running table of its late events. `decide` holds their sum against the windows'
own counts whenever it grows, and whenever windows close.
"""

from dataclasses import dataclass, replace

import numpy as np

from monitors.cohorts import cohort_of, version_of, window_of
from monitors.columns import Array
from monitors.join.late import NONE_LATE, PREDICTIONS, LateEvents, in_doubt
from monitors.summaries.figures import NO_FIGURES, Figures, declare
from monitors.summaries.summary import Summary
from streams.store.codec import pack, unpack
from streams.store.records import Closed, Head, LateTally, Progress
from streams.store.state import State
from streams.store.store import Field, Read

RESTATED = "restated"  # a field of the state: the late events that their windows now count
POSITIVE_CASES = "positive_cases"  # unweighted. It is stored with the figures, and not reported
declare(POSITIVE_CASES, outcome=False)


def noted(state: State, shard: int, new: LateEvents) -> dict[Field, bytes]:
    """What a pass stores, so that its shard's table has these late events too."""
    if not len(new):
        return {}
    [stored] = state.store.read([Read(state.shards[shard], "state", ["late"])])
    return {("state", "late"): pack(LateEvents.merged([table(stored), new]))}


def measured(state: State, mature: Summary) -> Figures:
    figures = state.task.measure(mature)
    positives = {POSITIVE_CASES: state.task.positive_cases(mature)}
    return replace(figures, columns=figures.columns | positives)


def without(closed: Closed, windows: Array) -> Closed:
    """With no outcome metrics for those of the `windows` that it holds."""
    window = window_of(closed.figures.cells)
    late = np.isin(window, windows)
    if not late.any():
        return closed
    gone = set(closed.figures.cells[late].tolist())
    differences = {
        key: {cell: each for cell, each in own.items() if cell not in gone}
        for key, own in closed.differences.items()
    }
    return replace(
        closed,
        figures=closed.figures.without_outcomes(late),
        differences=differences,
        late=sorted({*closed.late, *window[late].tolist()}),
    )


@dataclass(frozen=True)
class Review:
    tally: LateTally
    closed: Array  # the windows that were mature until now
    closing: Array  # those of the closing windows that never will be


def review(
    state: State, head: Head, progress: list[Progress], closing: Figures, put: dict[Field, bytes]
) -> Review:
    """Find the windows that are newly in doubt, and rewrite the stored ones in `put`."""
    events, none = sum(each.late for each in progress), np.zeros(0, np.int64)
    if not events or (events == head.late.events and not len(closing.cells)):
        return Review(head.late, none, none)
    late = LateEvents.merged([table(each) for each in state.read_shards("state", ["late"])])
    new = late.since(table(state.read("state", ["late"])))
    if len(new):
        put["state", "late"] = pack(late)
    predictions = int(late.counts[:, PREDICTIONS].sum())
    owed = late.since(table(state.read("state", [RESTATED]), RESTATED))
    touched = np.append(new.first, window_of(closing.cells[:1]))
    if not len(touched) or not (owed.last >= touched.min()).any():
        return Review(replace(head.late, events=events), none, none)

    late, owed = (each.take(each.last >= touched.min()) for each in (late, owed))
    stored = _closed_from(state, int(late.first.min()))
    figures = Figures.concat([NO_FIGURES, *(each.figures for each in stored.values()), closing])
    sizes = _sizes(figures)
    # Restating some of an event's windows clears those, and is no evidence against the others.
    doubted = np.intersect1d(in_doubt(late, *sizes), in_doubt(owed, *sizes))
    marked = [none]
    for name, closed in stored.items():
        if len(own := np.intersect1d(doubted, _mature(state, closed))):
            put["windows", name] = pack(without(closed, own))
            marked.append(own)
    closing_now = np.intersect1d(doubted, window_of(closing.cells))
    found = np.concatenate([*marked, closing_now]).tolist()
    lasting = any(each.kind == "labels" for each in head.incidents.open)
    extent = [*found, *head.late.latest] if lasting or not found else found
    tally = LateTally(
        events=events,
        predictions=predictions,
        windows=head.late.windows + len(found),
        latest=(min(extent), max(extent)) if extent else (),
    )
    return Review(tally, np.concatenate(marked), closing_now)


def table(stored: dict[str, bytes], name: str = "late") -> LateEvents:
    return unpack(stored[name], LateEvents) if name in stored else NONE_LATE


def _closed_from(state: State, window: int) -> dict[str, Closed]:
    """The stored runs that hold this window or later ones, in order."""
    firsts = sorted(map(int, state.store.fields([state.hash("windows")])[0]))
    names = [str(n) for n in firsts[max(int(np.searchsorted(firsts, window, "right")) - 1, 0) :]]
    stored = state.read("windows", names) if names else {}
    return {name: unpack(stored[name], Closed) for name in names if name in stored}


def _mature(state: State, closed: Closed) -> Array:
    windows = np.setdiff1d(window_of(closed.figures.cells), np.array(closed.late, np.int64))
    return windows[state.rules.windows.starts(windows) > closed.lost_until]


def _sizes(figures: Figures) -> tuple[Array, Array]:
    """The windows, and the predictions, labels and positives that each has counted."""
    whole = figures.take((version_of(figures.cells) == 0) & (cohort_of(figures.cells) == 0))
    columns = [whole[name] for name in ("predictions", "labelled", POSITIVE_CASES)]
    return window_of(whole.cells), np.nan_to_num(np.stack(columns, axis=1))
