"""Moves a model's live clock.

A place for the clock is proposed from the labels that were read, and from how far out of order the
feeds have been. Once it has waited for `settle`, the topics' end offsets are noted. When those are
reached, everything that Kafka held by then is in the shards, and the proposal is accepted unless
older events are arriving in bulk.

Every worker does this on its own. The plan only ever moves forward, so they can't disagree.
"""

from dataclasses import dataclass, replace

from monitors.join.clock import Arrival, Proposal, choose
from monitors.join.counts import Counts
from monitors.join.disorder import Disorder
from monitors.join.lateness import WEEK
from monitors.join.maturity import sealable
from monitors.join.reach import Reach
from monitors.times import NEVER
from streams.deployment.meaning import keep_topics
from streams.engine import arrivals, name_copies
from streams.engine.backlog import Backlog
from streams.engine.record import topics
from streams.inputs.watermark import Watermark
from streams.kafka.broker import Broker
from streams.shards import feeds
from streams.store.records import Declaration, Plan, Position
from streams.store.state import State, source

MAX_PROPOSALS = 1_000


def declare(state: State, clock: int) -> int:
    """Say that the labels are complete up to `clock`. A worker acts on it once it has read them.
    Returns the declaration's number.
    """
    return state.update(
        "declaration", Declaration, lambda old: Declaration(old.number + 1, max(clock, old.clock))
    ).number


@dataclass(frozen=True)
class _Barrier:
    at: int
    offsets: dict[str, int]
    declaration: Declaration


class Timekeeper:
    def __init__(self, state: State, broker: Broker, settle: int) -> None:
        self.state, self.broker, self.settle = state, broker, settle
        self.proposals: list[Proposal] = []
        self.notes: dict[str, Arrival] = {}
        self.barrier: _Barrier | None = None
        self.interrupted = self.awaited = False
        self.reach = dict.fromkeys(arrivals.KINDS, Reach())
        self.watermark = Watermark(settle, self.end_offsets)  # of the predictions
        self.learnt_from: object = None  # what had been read when `reach` was worked out

    def interrupt(self) -> None:
        """Kafka or Redis was out of reach. Producers may have been too, so the quiet meant
        nothing, and the wait begins again.
        """
        self.interrupted = True

    def is_due(self, now: int) -> bool:
        """Whether it needs a tick though nothing has changed. A proposal that waits needs none."""
        waited = any(each.at + self.settle <= now for each in self.proposals[:1])
        return waited or self.barrier is not None or self.watermark.is_due(now)

    def tick(self, now: int) -> Plan:
        state = self.state
        if self.interrupted:
            self.proposals, self.barrier, self.interrupted = [], None, False
            self.watermark.interrupt()
        name_copies.restore(state)
        label_times = [progress.label_times for progress in state.progress()]
        newest = max(each.newest for each in label_times)
        bound = max(newest - state.model.lateness, NEVER)
        plan = state.update("plan", Plan, lambda old: replace(old, bound=max(old.bound, bound)))
        positions = state.positions()
        news = (newest, positions) != self.learnt_from
        self.notes = arrivals.notes_of(state, self.notes)
        noted = arrivals.read(state, self.notes, plan.seal, now, self.settle, disorder=news)
        if news and noted.disorder:
            self._learn(noted.disorder, newest, positions)
            if self._with_habits(plan) != plan:
                plan = state.update("plan", Plan, self._with_habits)
            self.learnt_from = newest, positions
        self._propose(plan, max(each.candidate for each in label_times), now)
        if plan.awaited != self.awaited:
            plan = state.update("plan", Plan, lambda old: replace(old, awaited=self.awaited))
        self.watermark.tick(now, state.rules, positions, self.reach["predictions"], noted.recent)

        declaration = state.get("declaration", Declaration)
        ripe = self.proposals and self.proposals[0].at + self.settle <= now
        if self.barrier is None and (ripe or declaration.number > plan.declaration):
            self.barrier = _Barrier(now, self.end_offsets(), declaration)
        if self.barrier and all(
            positions.get(name, Position()).offset >= end
            for name, end in self.barrier.offsets.items()
        ):
            barrier, self.barrier = self.barrier, None
            plan = state.update(
                "plan", Plan, lambda old: self._moved(old, barrier, noted.recent, positions)
            )
        return plan

    def catch_up(self) -> None:
        """Let the clock follow a backlog as it is read, since it doesn't fit in Redis."""
        state = self.state
        candidate = max(progress.label_times.candidate for progress in state.progress())
        backlog = Backlog(state, state.positions(), self.end_offsets())
        offsets = {name: position.offset for name, position in backlog.positions.items()}

        def moved(plan: Plan) -> Plan:
            ceiling = self.reach["labels"].newest - self._lateness
            clock = min(backlog.clock(candidate, plan.bound, self._lateness), ceiling)
            if clock <= plan.clock:
                return plan
            seal = max(plan.seal, self._seal(clock, backlog.positions))
            return replace(plan, clock=clock, seal=seal, offsets=offsets, sealed_early=seal)

        state.update("plan", Plan, moved)

    def end_offsets(self) -> dict[str, int]:
        own = topics(self.state)
        keep_topics(self.state, self.broker.topic_ids(list(own.values())))
        ends = self.broker.end_offsets(list(own.values()))
        return {
            source(kind, *partition): end
            for kind, topic in own.items()
            for partition, end in ends.items()
            if partition[0] == topic
        }

    def _learn(
        self, disorder: dict[str, Disorder], newest: int, positions: dict[str, Position]
    ) -> None:
        """Proposals that were made before a habit was known go too far, and are dropped."""
        least, period = self.state.model.lateness, arrivals.period(self.state)
        predicted = _newest_prediction(positions)
        reach = {
            "labels": Reach.of(disorder["labels"], newest, predicted, least, period),
            "predictions": Reach.of(disorder["predictions"], predicted, newest, least, period),
        }
        if any(reach[kind].lateness > self.reach[kind].lateness for kind in reach):
            self.proposals = []
        self.reach = reach

    def _with_habits(self, plan: Plan) -> Plan:
        """For the report's notes."""
        reach = self.reach.items()
        return replace(
            plan,
            lateness={kind: each.lateness for kind, each in reach if each.lateness},
            strays=[kind for kind, each in reach if each.strays],
        )

    @property
    def _lateness(self) -> int:
        return max(self.state.model.lateness, self.reach["labels"].lateness)

    def _propose(self, plan: Plan, candidate: int, now: int) -> None:
        def further(one: Proposal, other: Proposal | Plan) -> bool:
            news = one.reached["labels"] > other.reached.get("labels", NEVER)
            return news or one.clock > other.clock or one.seal > other.seal

        self.proposals = [each for each in self.proposals if further(each, plan)]
        labels, predictions = self.reach["labels"], self.reach["predictions"]
        rules = self.state.rules
        if candidate == NEVER and plan.clock == NEVER:
            return
        clock = max(min(candidate, labels.newest - self._lateness), plan.clock)
        self.awaited = self._predictions_are_held_up(clock)
        if self.awaited:
            clock = max(predictions.newest, plan.clock)
            self.proposals = [each for each in self.proposals if each.clock <= clock]
        seal = sealable(clock, predictions.newest, rules)
        if predictions.lateness:
            complete = predictions.newest - predictions.lateness
            seal = min(seal, rules.windows.floor(complete))
        reached = {
            "labels": min(labels.newest, candidate + self.state.model.lateness),
            "predictions": predictions.newest,
        }
        if plan.seal == NEVER < seal and clock < feeds.opening(self.state).judged_at(rules):
            seal = NEVER  # the first windows have had no label, and may be from before the feed
            self.proposals = [each for each in self.proposals if each.seal == NEVER]
        proposal = Proposal(now, clock, self._first_seal(seal, plan), reached)
        if further(proposal, self.proposals[-1] if self.proposals else plan):
            self.proposals.append(proposal)
        if len(self.proposals) > MAX_PROPOSALS:
            del self.proposals[1:-1:2]

    def _predictions_are_held_up(self, clock: int) -> bool:
        """The policies would judge without them. Those that take over a week are given up."""
        state, newest = self.state, self.reach["predictions"].newest
        if newest == NEVER or not newest < clock <= newest + WEEK * arrivals.period(state):
            return False
        ever = sum((each.final for each in state.progress()), Counts())
        recent = state.rules.steps.at(self.reach["labels"].newest - arrivals.period(state))
        return feeds.orphans(state, newest).await_predictions(ever, recent)

    def _first_seal(self, seal: int, plan: Plan) -> int:
        """Until a window with predictions matures, sealing would only drop old labels, whose
        predictions may yet be backfilled.
        """
        return NEVER if plan.seal == NEVER and seal <= self.reach["predictions"].oldest else seal

    def _seal(self, clock: int, positions: dict[str, Position]) -> int:
        return sealable(clock, _newest_prediction(positions), self.state.rules)

    def _moved(
        self, plan: Plan, barrier: _Barrier, recent: list[Arrival], positions: dict[str, Position]
    ) -> Plan:
        ripe = [p for p in self.proposals if p.at + self.settle <= barrier.at]
        moves = [move] if (move := choose(ripe, recent, plan.clock, plan.seal)) else []
        declared = barrier.declaration
        if declared.number > plan.declaration:
            seal = self._first_seal(self._seal(declared.clock, positions), plan)
            moves.append(Proposal(barrier.at, declared.clock, seal))
        if not moves:
            return replace(plan, held=bool(ripe))
        return replace(
            plan,
            clock=max(plan.clock, *(move.clock for move in moves)),
            seal=max(plan.seal, *(move.seal for move in moves)),
            offsets=_furthest(plan.offsets, barrier.offsets),
            declaration=max(plan.declaration, declared.number),
            held=False,
            reached=plan.reached | _furthest(plan.reached, moves[0].reached),
        )


def _newest_prediction(positions: dict[str, Position]) -> int:
    return max((position.newest for position in positions.values()), default=NEVER)


def _furthest(old: dict[str, int], new: dict[str, int]) -> dict[str, int]:
    return {name: max(at, old.get(name, at)) for name, at in new.items()}
