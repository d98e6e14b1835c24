"""`hindwatch explain`: where the loss of any period lies."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

from hindwatch.files import baseline
from hindwatch.files.replay import run_with_features
from hindwatch.files.sources import Source
from monitors.slices.finding import FindingRow
from monitors.times import NEVER, iso
from policies.catalog import Policies
from policies.episodes.incidents import Incident
from streams.archive import doubted, joined
from streams.archive.files import Files
from streams.config.model import Model
from streams.decoding.values import read_times
from streams.deployment import meaning
from streams.errors import InputError
from streams.slices import kept
from streams.slices.archived import Archived
from streams.slices.finder import Finder
from streams.slices.periods import Period
from streams.slices.rows import Limits
from streams.slices.telling import WITHOUT_BASELINE
from streams.store.incidents import stored_incidents
from streams.store.memory_store import MemoryStore
from streams.store.records import Head
from streams.store.state import State
from streams.store.triggers import stored_triggers

LIMITS = Limits(read=float("inf"), searched=1_000_000)


class Span(TypedDict):
    since: str
    until: str
    windows: int


class Explanation(FindingRow):
    model: str
    period: Span
    baseline: Span
    mixed_by: str | None
    features: bool  # whether they were searched
    notes: list[str]


@dataclass(frozen=True)
class Question:
    """Prediction times. Each takes in the whole of its window."""

    since: int | None = None
    until: int | None = None
    baseline_since: int | None = None

    def __post_init__(self) -> None:
        times = [each for each in (self.baseline_since, self.since, self.until) if each is not None]
        if times != sorted(set(times)):
            raise InputError("the baseline's start, `since` and `until` must be in that order")

    @property
    def is_open_ended(self) -> bool:
        """Whether the period is left to the model's triggers and incidents."""
        return self.since is None and self.until is None


def of_files(
    name: str,
    model: Model,
    question: Question,
    predictions: Source,
    labels: Source | None,
    as_of: int | None,
) -> Explanation:
    # Policies only date the open loss, for which mature windows are enough.
    mature = model.terms.policies.model_copy(update={"early": None})
    policies = mature if question.is_open_ended else Policies()
    state = State(MemoryStore(), name, model.changed(policies=policies))
    state.needs = "metrics" if question.is_open_ended else "losses"
    baseline.prime(state)
    run, notes, aside = run_with_features(state, predictions, labels, as_of, lend=False)
    run.state.rows = aside
    found = _Inquiry(run.state, question).answer()
    found["notes"][:0] = notes
    return found


def of_state(state: State, question: Question) -> Explanation:
    state.configure(meaning.as_built(state, state.model), state.rules.past_thresholds)
    return _Inquiry(state, question).answer()


class _Inquiry:
    def __init__(self, state: State, question: Question) -> None:
        self._state, self._question, self._grid = state, question, state.rules.windows
        self._head, self._notes = state.get("head", Head), list[str]()

    def answer(self) -> Explanation:
        state, period = self._state, self._period()
        if state.withholds(self._head):
            raise InputError(f"{state.name}'s labels are all of one class; set `labels.missing`")
        finder = Finder(state, LIMITS)
        if (found := finder.find(period)) is None:
            raise InputError("the period or its baseline has too few labelled cases; widen it")
        if state.model.features and not finder.read_rows:
            self._notes.append("Features were not searched. That takes an archive, or files.")
        elif not (state.model.features or state.model.groupings):
            self._notes.append("The model has no `cohorts` or `features` to search.")
        return {
            "model": state.name,
            "period": self._span(period.windows),
            "baseline": self._span(period.baseline),
            **found.row(),
            "mixed_by": found.mixed_by,
            "features": finder.read_rows and bool(state.model.features),
            "notes": self._notes,
        }

    def _period(self) -> Period:
        question, grid, known = self._question, self._grid, self._known
        if not known:
            raise InputError(f"{self._state.name} has no mature window with labels yet")
        last = known[-1] if question.until is None else grid.at(question.until - 1)
        first = self._first(last) if question.since is None else grid.at(question.since)
        earlier = self._incidents if question.is_open_ended else []
        period = Period.of(first, last, known, earlier, grid)
        if question.baseline_since is not None:
            start = grid.at(question.baseline_since)
            period = Period(tuple(each for each in known if start <= each < first), period.windows)
        if not period.windows or not period.baseline:
            lacking = "before the period, as its baseline" if period.windows else "in the period"
            own = self._span(tuple(known))
            raise InputError(
                f"there is no mature window {lacking}. Those of {self._state.name} that can be "
                f"searched are from {own['since']} to {own['until']}"
            )
        return period

    def _first(self, last: int) -> int:
        """Where the loss that is open began. With none, the period is the rolling span."""
        known = [each for each in self._known if each <= last] or [last]
        for since, what in self._open_losses() if self._question.is_open_ended else ():
            if known[0] < self._grid.at(since) <= last:
                self._notes.append(f"The period begins with the loss of the open {what}.")
                return self._grid.at(since)
        return known[-min(self._state.rules.rolling, max(len(known) // 2, 1))]

    def _open_losses(self) -> list[tuple[int, str]]:
        found = [(each.since, "incident") for each in reversed(self._incidents) if each.is_open]
        if all(each.state != "triggered" for each in self._head.policies.values()):
            return found
        events = stored_triggers(self._state, range(sum(self._head.triggers.values())))
        sent = [each["data"] for each in map(json.loads, events)]
        since = [each["since"] for each in sent if each["basis"] != "schedule"]
        latest = read_times(since, self._grid.zone).max(initial=NEVER) if since else NEVER
        return [(int(latest), "trigger"), *found] if since else found

    @cached_property
    def _incidents(self) -> list[Incident]:
        return [each for each in stored_incidents(self._state) if each.kind not in WITHOUT_BASELINE]

    @cached_property
    def _known(self) -> list[int]:
        """The complete windows. The archive has those that are too old to have sums by pair."""
        state, known = self._state, kept.listed(self._state)
        if not Archived.has_losses(state):
            return known
        oldest = self._grid.start(known[0]) if known else -NEVER
        older = {start for start in joined.published(Files(state)) if start < oldest}
        return [*map(self._grid.at, sorted(older - doubted.starts(state))), *known]

    def _span(self, windows: tuple[int, ...]) -> Span:
        since, until = self._grid.start(windows[0]), self._grid.end(windows[-1])
        return Span(since=iso(since), until=iso(until), windows=len(windows))
