"""The report's notes on why the clock waits, and on what came too late."""

from monitors.cohorts import window_of
from monitors.times import DAY, HOUR, MINUTE, NEVER, iso
from streams.engine.incomplete import RESTATED, table
from streams.shards.borrowing import held_from
from streams.store.records import Declaration, Head, Plan
from streams.store.state import State

SILENCE = 7 * DAY  # which an outcome whose events come in weekly batches may keep


def notes(state: State, head: Head, plan: Plan) -> list[str]:
    advanced = plan.clock > NEVER and state.get("declaration", Declaration).clock >= plan.clock
    return [
        *_held(plan),
        *([] if advanced else _waiting(plan)),
        *_late(state, head, plan),
        *_total(state, head),
        *_before_the_feed(state, head),
        *_silent_outcomes(state, head),
    ]


def why_unmatched(state: State, head: Head) -> str | None:
    """If most labels join nothing for a reason that lies in when their predictions came."""
    if 2 * head.late.predictions > head.counts.unmatched:
        return "Their predictions may be those that came late."
    if head.decided == NEVER and len(head.provisional.cells):
        first = state.rules.windows.start(int(window_of(head.provisional.cells[0])))
        if min(each.label_times.oldest for each in state.progress()) < first - DAY:
            return (
                f"Labels begin before the first prediction, of {iso(first)}. They are kept for "
                "a backfill of older predictions until its window matures."
            )
    return None


def _held(plan: Plan) -> list[str]:
    if not plan.held:
        return []
    return [
        "The clock is waiting, because older events are arriving in bulk. If they always will, "
        "move it with `hindwatch advance`."
    ]


def _waiting(plan: Plan) -> list[str]:
    found = [
        f"The feed of {kind} breaks off, and only a few lie beyond, so no window is sealed past "
        "the break. If the rest will never come, go on with `hindwatch advance`."
        for kind in plan.strays
    ]
    if plan.awaited:
        found.append(
            "The predictions have stopped, and labels that join none keep coming, so the clock "
            "waits for them. If they will never come, go on with `hindwatch advance`."
        )
    found += [
        f"Some {kind} come far out of order, so windows wait {_rounded(wait)} for them. The wait "
        "ends by itself once they stop. If they were a backfill, `hindwatch advance` cuts it short."
        for kind, wait in plan.lateness.items()
    ]
    return found


def _late(state: State, head: Head, plan: Plan) -> list[str]:
    found, late, windows = [], head.late, state.rules.windows
    if plan.sealed_early > NEVER:
        found.append(
            f"A backlog did not fit in Redis, so windows before {iso(plan.sealed_early)} were "
            "sealed before all of it was read."
        )
    restated = table(state.read("state", [RESTATED]), RESTATED).events
    if restated and restated >= late.events:
        found.append(
            f"{_many(restated, 'event')} came after their windows were sealed, and those were "
            "restated from the archive."
        )
    elif late.windows or late.predictions:
        counted = (("prediction", late.predictions), ("label", late.events - late.predictions))
        events = " and ".join(_many(number, noun) for noun, number in counted if number)
        harm = ""
        if late.windows:
            first, last = windows.start(late.latest[0]), windows.end(late.latest[1])
            harm = (
                f" That left {_many(late.windows, 'window')} incomplete, most lately between "
                f"{iso(first)} and {iso(last)}."
            )
        rest = "To count them"
        if restated:
            rest = f"Windows have since been restated with {restated:,} of them. To count the rest"
        found.append(
            f"{events} came after their windows were sealed.{harm} {rest}, {_remedy(state)}."
        )
    return found


def _total(state: State, head: Head) -> list[str]:
    if "total" not in head.spans or head.spans["total"].complete:
        return []
    return [
        "The total can't leave out windows that became incomplete after they were added to it, so "
        "it has no outcome metrics. The rolling span and each mature window are right. To get it "
        f"back, {_remedy(state)}."
    ]


def _remedy(state: State) -> str:
    if state.archive:
        return "rebuild from the archive with `hindwatch rebuild`"
    return "rebuild from what Kafka holds with `hindwatch reset`"


def _before_the_feed(state: State, head: Head) -> list[str]:
    """With few labels, a feed that began late is like one whose first positive came late."""
    rules = state.rules
    if head.before_labels > NEVER:
        return [
            "The label feed began after the predictions. The windows before "
            f"{iso(rules.windows.end(rules.windows.at(head.before_labels)))} would count their "
            "positives as negatives, so they are incomplete."
        ]
    if not rules.missing_is_negative or "total" not in head.spans:
        return []
    first = min(each.label_times.oldest for each in state.progress())
    if not rules.windows.end(head.spans["total"].first) + rules.horizon < first < -NEVER:
        return []
    return [
        f"The first label is from {iso(first)}, over a horizon after the first predictions. If "
        "the feed only began then, earlier windows count their positives as negatives, and so "
        "does the total."
    ]


def _silent_outcomes(state: State, head: Head) -> list[str]:
    """Those that would long have sealed a window, were their clocks as far as the model's."""
    found = []
    for name, own in state.outcomes.items():
        if (since := held_from(own)) < head.decided:
            windows = own.rules.windows
            due = windows.end(windows.at(since)) + own.rules.horizon
            if own.get("head", Head).as_of < due < head.as_of - SILENCE:
                found.append(
                    f"The outcome {name} has had no events that would move its clock, so all "
                    f"predictions since {iso(since)} are still kept for it. Check its topic. If "
                    "there are none to come, go on with `hindwatch advance --outcome`."
                )
    return found


def _many(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _rounded(wait: int) -> str:
    for unit, noun in ((DAY, "day"), (HOUR, "hour")):
        if wait >= 2 * unit:
            return _many(round(wait / unit), noun)
    return _many(max(round(wait / MINUTE), 1), "minute")
