"""Asks the labels what each break did, and says which losses a break explains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from monitors.cohorts import cell
from monitors.columns import Array
from monitors.slices.finding import rounded
from monitors.summaries.summary import Summary
from monitors.times import DAY, NEVER
from policies.episodes.episodes import Raised
from policies.episodes.incidents import Incident, Shortfall, Stage, Update, Verdict
from policies.inputs.dossiers import Dossier, Known, known_at
from policies.inputs.harm import Beside, Usual, began_later, harm, window_sums
from policies.inputs.siblings import cohort_in, overlap, version_in, with_window
from policies.lasting import brief_windows
from policies.money import Cost, Ledger
from policies.policy import Context, Evidence

# Standard errors at which a loss is harm: in any window, and when the last is mature. Past the
# third, a break that lasts is given more time.
SURE, CLEAR, SUSPECT = 3.2, 2.5, 1.5
PATIENCE = 4  # times as long as other breaks get


@dataclass
class Inquiry:
    usual: Array | None = None  # as it stood before the break
    own: Array | None = None  # the sums of its mature windows
    stages: Array | None = None  # those of the first that it had in full, and of the later ones
    scope: list[int] = field(default_factory=list)  # that both are of, though it may spread
    beside: Beside | None = None  # while it keeps to that scope, and is the only break
    verdict: Verdict = "pending"
    loss: Shortfall | None = None
    cost: Cost = field(default_factory=Cost)
    closed: int = NEVER  # the end of the break, once its last window is mature

    @property
    def acquitted(self) -> bool:
        return self.verdict == "harmless" and self.loss is not None


@dataclass
class Inquiries:
    """All that is kept from one step to the next."""

    usual: Usual = field(default_factory=Usual)
    by_incident: dict[str, Inquiry] = field(default_factory=dict)


@dataclass
class Examiner:
    memory: Inquiries
    dossiers: Sequence[Dossier] | None  # None where no inputs are watched
    ledger: Ledger
    context: Context
    updates: list[Update] = field(default_factory=list)  # that are not handed over yet

    def prime(self, baseline: Summary) -> None:
        if self.dossiers is not None:
            sums = window_sums(baseline, self.context.task)
            self.memory.usual.add(baseline, sums, self.context.rules.windows)

    def step(self, evidence: Evidence, time: int) -> None:
        """Take in a mature window. Broken rows that may do harm stay out of the usual level."""
        if self.dossiers is None:
            return
        windows, kept = self.context.rules.windows, {each.incident.id for each in self.dossiers}
        self.memory.by_incident = {k: v for k, v in self.memory.by_incident.items() if k in kept}
        start, end = windows.start(evidence.window), windows.end(evidence.window)
        sums, broken = window_sums(evidence.summary, evidence.task), False
        cases = [
            (incident, known, inquiry)
            for incident, known, inquiry in self._cases(time)
            if known.reaches(start, end) and known.change != "stopped"
            if inquiry.verdict != "harmless"
        ]
        for incident, known, inquiry in cases:
            broken |= known.spoils_rows
            self._gather(inquiry, known, evidence, sums)
            if len(cases) > 1 or known.scope != inquiry.scope:
                inquiry.beside = None
            self._weigh(incident, known, inquiry, evidence.window, time)
        self.memory.usual.add(evidence.summary, sums, windows, broken)

    def hear(self, raised: Raised, time: int) -> bool:
        """A sure alarm that began with a break shows it to be harmful. True if that is news."""
        told = len(self.updates)
        alarm, windows = raised.alarm, self.context.rules.windows
        began, slack = raised.began(self.context), max(windows.width, DAY)
        for incident, known, inquiry in self._cases(time):
            together = known.since - slack <= began <= known.settled + slack
            blamed = self._touches(known, raised) and not self._is_wider(inquiry, raised)
            if together and inquiry.verdict == "pending" and blamed:
                inquiry.loss = Shortfall(
                    alarm.metric, rounded(alarm.baseline), rounded(alarm.observed)
                )
                self._judge(incident, inquiry, "harmful", time)
        return len(self.updates) > told

    def close(self, matured: int, time: int) -> Iterator[Known]:
        """Finish with the breaks whose windows are all mature. Yields those whose windows must
        leave the baselines.
        """
        for incident, known, inquiry in self._cases(time):
            if known.until is not None and inquiry.closed < known.until <= matured:
                inquiry.closed = known.until
                if inquiry.verdict == "pending":
                    harmful = self._evidence(inquiry) >= CLEAR
                    self._judge(incident, inquiry, "harmful" if harmful else "harmless", time)
                if known.spoils_rows and not inquiry.acquitted:
                    yield known

    def explains(self, raised: Raised, time: int) -> bool:
        """Whether the alarm's loss comes from rows that no refit can mend."""
        return any(
            known.spoils_rows
            and not inquiry.acquitted
            and inquiry.closed != known.until
            and self.began_with(known, raised, inquiry.verdict == "harmful")
            and not self._is_wider(inquiry, raised)
            for _, known, inquiry in self._cases(time)
        )

    def began_with(self, known: Known, raised: Raised, harmful: bool) -> bool:
        """The start of a loss is an estimate, which is the less sure the longer it took to tell.
        A break that did harm of its own stands for an older loss too, as a refit would learn it.
        """
        windows, began = self.context.rules.windows, raised.began(self.context)
        end = windows.end(raised.window)
        if not self._touches(known, raised):
            return False
        if began < known.since:
            return harmful or known.since - began <= end - known.since
        return began - known.since <= max(brief_windows(windows) * windows.width, end - began)

    def take_updates(self) -> list[Update]:
        updates, self.updates = self.updates, []
        return updates

    def _cases(self, time: int) -> list[tuple[Incident, Known, Inquiry]]:
        inquiries = self.memory.by_incident
        return [
            (incident, known, inquiries.setdefault(incident.id, Inquiry()))
            for incident, known in known_at(self.dossiers or (), time)
        ]

    def _touches(self, known: Known, raised: Raised) -> bool:
        context, end = self.context, self.context.rules.windows.end(raised.window)
        during = known.change != "stopped" and known.reaches(raised.began(context), end)
        return during and overlap(cohort_in(known.scope), raised.alarm.cohort, context.names)

    def _is_wider(self, inquiry: Inquiry, raised: Raised) -> bool:
        """Whether a loss is too wide for a break in one cohort or version: the others have it too,
        or this one is no worse off than they are.
        """
        alarm, scope, beside = raised.alarm, inquiry.scope, inquiry.beside
        if not beside or inquiry.usual is None or inquiry.own is None:
            return False
        if cohort_in(scope) in (0, alarm.cohort) and version_in(scope) in (0, alarm.version):
            return False
        task, windows = self.context.task, self.context.rules.windows
        theirs = harm(beside.usual, beside.own, task, windows)
        own = harm(inquiry.usual, inquiry.own, task, windows, beside)
        return theirs is not None and (
            theirs.evidence >= CLEAR or not own or own.evidence < SUSPECT
        )

    def _gather(self, inquiry: Inquiry, known: Known, evidence: Evidence, sums: Array) -> None:
        """A break in a version is judged on that version's predictions alone."""
        scope = inquiry.scope = known.scope if inquiry.own is None else inquiry.scope
        version, summary = version_in(scope), evidence.summary
        if version and evidence.by_version is not None:
            summary = evidence.by_version
            sums = window_sums(summary, evidence.task)
        own = sums[summary.cells == cell(0, version, cohort_in(scope))].sum(axis=0)
        if inquiry.own is None:
            inquiry.own, inquiry.usual = np.zeros(own.shape), self.memory.usual.of(cohort_in(scope))
            told_late = known.since < self.context.rules.windows.start(evidence.window)
            if told_late and inquiry.usual is not None:  # so the last windows had it already
                inquiry.usual[1] = inquiry.usual[0]
        inquiry.own, windows = inquiry.own + own, self.context.rules.windows
        usual, names = self.memory.usual, self.context.names
        inquiry.beside = with_window(inquiry.beside, scope, summary, sums, usual, names)
        age = evidence.window - windows.at(known.settled)
        stages = np.zeros((2, *own.shape)) if inquiry.stages is None else inquiry.stages
        first = age < max(brief_windows(windows), 2)
        inquiry.stages = (stages + np.array([first, not first])[:, None, None] * own) * (age > 0)

    def _weigh(
        self, incident: Incident, known: Known, inquiry: Inquiry, window: int, time: int
    ) -> None:
        windows, before = self.context.rules.windows, (inquiry.loss, inquiry.cost)
        inquiry.cost = self.ledger.cost(inquiry.cost, windows.at(known.since), window)
        evidence = self._evidence(inquiry)
        enough = max((2 * brief_windows(windows) + 1) * windows.width, DAY)
        lasted = windows.end(window) - windows.floor(known.since)
        if inquiry.verdict == "harmful":
            if before != (inquiry.loss, inquiry.cost):
                self._tell(incident, inquiry, None, time)
        elif self._is_another_loss(inquiry):
            self._judge(incident, inquiry, "harmless", time)
        elif evidence >= SURE or (evidence >= CLEAR and lasted >= PATIENCE * enough):
            self._judge(incident, inquiry, "harmful", time)
        elif known.until is None and lasted >= enough * (PATIENCE if evidence > SUSPECT else 1):
            self._judge(incident, inquiry, "harmless", time)

    def _is_another_loss(self, inquiry: Inquiry) -> bool:
        """If so, the break's own loss is that of its first windows."""
        if inquiry.usual is None or inquiry.stages is None:
            return False
        (first, rest), task, windows = inquiry.stages, self.context.task, self.context.rules.windows
        found = harm(inquiry.usual, first, task, windows)
        if not found or found.evidence >= CLEAR:
            return False
        if another := began_later(inquiry.usual, first, rest, task, windows):
            inquiry.loss = found.loss
        return another

    def _evidence(self, inquiry: Inquiry) -> float:
        """Also notes the size of the loss."""
        if inquiry.usual is None or inquiry.own is None:
            return 0
        task, windows = self.context.task, self.context.rules.windows
        found = harm(inquiry.usual, inquiry.own, task, windows, inquiry.beside)
        if found and (found.evidence or inquiry.verdict == "pending"):
            inquiry.loss = found.loss
        return found.evidence if found else 0

    def _judge(self, incident: Incident, inquiry: Inquiry, verdict: Verdict, time: int) -> None:
        inquiry.verdict = verdict
        self._tell(incident, inquiry, "verdict", time)

    def _tell(self, incident: Incident, inquiry: Inquiry, stage: Stage | None, time: int) -> None:
        extra = None if inquiry.cost.usual is None else round(inquiry.cost.extra, 2)
        judged = replace(incident, verdict=inquiry.verdict, loss=inquiry.loss, extra_loss=extra)
        self.updates.append(Update(judged, stage, time))
