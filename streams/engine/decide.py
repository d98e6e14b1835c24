"""Decide: merge the windows that every shard has sealed, and step the policies over them.

The new figures, the policies' state and any trigger or incident are committed together.
"""

import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from monitors.cohorts import window_of
from monitors.columns import Array
from monitors.join.counts import Counts
from monitors.slices.pairs import Crossings
from monitors.summaries import spans
from monitors.summaries.delays import Timing
from monitors.summaries.figures import NO_FIGURES, Figures
from monitors.summaries.metric import PROVISIONAL, Totals
from monitors.summaries.spans import History
from monitors.summaries.summary import Summary, merge
from monitors.tasks.task import measure
from monitors.times import NEVER
from streams.archive import doubted
from streams.engine import incomplete, retention
from streams.engine.judge import Judge, first_seen, traffic
from streams.engine.sealed import Sealed, drop_decided
from streams.engine.slots import Slotting
from streams.shards import feeds
from streams.slices import kept
from streams.store.codec import pack, unpack
from streams.store.records import Ack, Closed, Head, Inventory, Plan, Progress
from streams.store.state import State, load
from streams.store.store import Change, Field


def acknowledge(state: State, at: int | None, now: int) -> Ack:
    """Record that the model was dealt with: by default, just after its newest prediction."""
    if at is None:
        newest = max((position.newest for position in state.positions().values()), default=NEVER)
        at = now if newest == NEVER else min(now, newest + 1)
    return state.update("ack", Ack, lambda old: Ack(old.number + 1, at))


def decide(state: State) -> bool:
    """Take one step. False once there is nothing left to do."""
    stored = state.read("state", ["head", "ack"])
    head, ack = load(stored, "head", Head), load(stored, "ack", Ack)
    if _revisions(state, state.progress()) == head.revisions and ack.number == head.acks:
        return False
    step = _Step(
        state,
        head,
        ack,
        state.read_shards("state", ["progress", "provisional", "dropped", "inventory"]),
    )
    step.take()
    step.put["state", "head"] = pack(step.head)
    expect = state.layout_as_read | {("state", "head"): stored.get("head")}
    if state.commit(Change(state.slot, expect, step.put, step.spent)):
        drop_decided(state, step.head.decided)
    else:
        state.locate()
    return True


@dataclass
class _Step:
    state: State
    head: Head
    ack: Ack
    shards: list[dict[str, bytes]]
    put: dict[Field, bytes] = field(default_factory=dict)
    spent: list[Field] = field(default_factory=list)

    def take(self) -> None:
        head, progress = self.head, self.progress
        lost = [max(each.lost_until, each.gap) for each in progress]
        if max(lost) > NEVER:  # what survives may begin with a batch that came far behind the rest
            lost.append(max(lost) + self.state.get("plan", Plan).lateness.get("labels", 0))
        # Shards have let go of windows that the model's node then forgot: it lost its last writes.
        dropped = (unpack(shard["dropped"], int) for shard in self.shards if "dropped" in shard)
        forgotten = max([head.forgotten, *(time - 1 for time in dropped if time > head.decided)])
        limit, unlabelled = max(head.decided, min(p.sealed for p in progress)), head.before_labels
        if head.decided == NEVER < limit:
            unlabelled = feeds.opening(self.state).lacking_until(self.state.rules)
        until = max(forgotten, unlabelled, *lost)
        self.head = replace(head, lost_until=until, forgotten=forgotten, before_labels=unlabelled)
        sealed = Sealed(self.state, head.decided)
        stop = sealed.next_stop(limit)
        self.head = self.judge.receive(self.head, stop if stop < limit else None)
        if mature := sealed.load([stop] * len(progress)):
            self._close(merge(mature))
        else:
            self._review(NO_FIGURES)
        self.head = replace(self.head, decided=stop)
        if stop == limit and self.head.stale:
            self._spans()
        if stop == limit:
            # Some shards may have sealed more than others. Those windows still show as open.
            # In a long jump they are too many to read, so the open windows wait for its end.
            jumping = sealed.longest_lead(limit) > 2
            self._refresh(None if jumping else sealed.load([p.sealed for p in progress], limit))
            self.judge.early(head, self.head)
        if self.judge.stepped or self.ack.number != head.acks or self._news(head):
            self.head = self.judge.store(self.head, self.put, self.spent)

    @cached_property
    def progress(self) -> list[Progress]:
        return [load(shard, "progress", Progress) for shard in self.shards]

    @cached_property
    def slotting(self) -> Slotting:
        return Slotting(self.state)

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.state, self.ack, self.progress)

    def _news(self, before: Head) -> bool:
        """Whether the policies' settings or the traffic differ from what `before` reflects."""
        return before.revisions.partition(" ")[0] != _outlook(self.state, self.progress)

    def _close(self, mature: Summary) -> None:
        """Store the windows' figures, and give the complete ones to the spans and the policies."""
        mature = self.slotting.close(mature, self.put, self.spent)
        figures = incomplete.measured(self.state, mature)
        late = np.union1d(self._review(figures), self._damaged(mature.windows()))
        state, head, put, window = self.state, self.head, self.put, window_of(mature.cells)
        lost = state.rules.windows.starts(window) <= head.lost_until
        lacking = lost | np.isin(window, late)
        put |= doubted.noted(state, np.unique(window[lacking]))
        complete = mature.take(~lacking)
        differences = state.task.differences(complete)
        closed = Closed(figures.without_outcomes(lost), head.lost_until, differences)
        put["windows", str(mature.windows()[0])] = pack(incomplete.without(closed, late))
        head = replace(head, kept=head.kept + len(mature.windows()))
        self.head = head = retention.trim(state, head, put, self.spent)
        if not len(complete.cells):
            return
        kept.add(state, complete, put, self.spent)
        if state.needs == "losses":
            return
        complete = complete.without(Crossings)
        self.slotting.mature(complete, put)
        past, new = self.slotting.carried_on(self.history), self.slotting.for_spans(complete)
        self._keep(spans.extend(past, new, state.rules))
        # In a long jump the spans are worked out once, at its end.
        self.head = replace(head, stale=True)
        if not head.spans:
            self._spans()
        self.judge.mature(complete)

    def _damaged(self, windows: Array) -> Array:
        """Those of the closing windows that have lost a segment."""
        starts, ends = (self.state.rules.windows.starts(windows + n) for n in (0, 1))
        lost = (
            each for shard in self.shards for each in load(shard, "inventory", Inventory).damaged
        )
        hit = [windows[(starts <= each.last) & (ends > each.first)] for each in lost]
        return np.concatenate([windows[:0], *hit])

    def _review(self, closing: Figures) -> Array:
        """Take back the windows that late events have put in doubt. Returns the closing ones."""
        review = incomplete.review(self.state, self.head, self.progress, closing, self.put)
        self.head = replace(self.head, late=review.tally)
        if len(review.closed):
            self.put |= doubted.noted(self.state, review.closed)
            kept.drop(self.state, lambda window: window in review.closed, self.spent)
        if len(review.closed) and self.history:
            self._keep(spans.leave_out(self.history, review.closed))
            self._spans()
        self.judge.forget(self.head, review.closed.tolist(), review.closing.tolist())
        return review.closing

    @cached_property
    def history(self) -> History | None:
        stored = self.state.read("state", ["history"])
        return unpack(stored["history"], History) if stored else None

    def _keep(self, history: History | None) -> None:
        self.history, at = history, ("state", "history")
        self.spent = [each for each in self.spent if each != at]
        if history:
            self.put[at] = pack(history)
        else:
            self.spent.append(at)

    def _spans(self) -> None:
        history, rules = self.history, self.state.rules
        if history is None or not len(history.recent.cells):
            self.head = replace(self.head, spans={}, curve=None, selection=(), stale=False)
            return
        recent = history.rolling(rules)
        selection = recent.sums.get("selection", np.zeros((len(recent.cells), 4)))
        overall = tuple(selection[recent.timeless().cells == 0].sum(axis=0).tolist())
        self.head = replace(
            self.head,
            spans=history.spans(self.state.task, rules),
            curve=history.curve,
            selection=overall,
            stale=False,
        )

    def _refresh(self, ahead: list[Summary] | None) -> None:
        """Bring the counts, the open windows and the as-of time up to date."""
        head, progress = self.head, self.progress
        counted = [
            unpack(shard["provisional"], Summary) for shard in self.shards if "provisional" in shard
        ]
        provisional, timing = head.provisional, head.timing
        if counted and ahead is not None:
            merged = merge([*counted, *(each.plain() for each in ahead)])
            merged = self.slotting.provisional(merged)
            provisional, timing = measure(Totals(merged), PROVISIONAL), merged.part(Timing)
        self.head = replace(
            head,
            revisions=_revisions(self.state, progress),
            as_of=max(head.as_of, min(each.clock for each in progress)),
            counts=sum((each.final + each.pending for each in progress), Counts()),
            counters=head.counts.counters(head.counters),
            pending=sum(each.pending.predictions for each in progress),
            provisional=provisional,
            timing=timing,
            first_seen=first_seen(progress),
        )


def _outlook(state: State, progress: list[Progress]) -> str:
    """The policies' settings, and each version's share of the traffic, in tenths."""
    shares = traffic(progress).present_shares(state.rules.steps)
    tenths = {version: int(10 * share) for version, share in shares.items()}
    return str(zlib.crc32(repr((state.model.terms, tenths)).encode()))


def _revisions(state: State, progress: list[Progress]) -> str:
    return f"{_outlook(state, progress)} {_joins(progress)}"


def _joins(progress: list[Progress]) -> str:
    return "".join(each.revision[:12] for each in progress)


def reflects(head: Head, progress: list[Progress]) -> bool:
    """Whether the head has all that the shards' joins have found."""
    return head.revisions.partition(" ")[2] == _joins(progress)
