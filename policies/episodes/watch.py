"""Steps a model's policies over its mature windows, and over the labels that come early."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from monitors.cohorts import cell, cohort_of, version_of
from monitors.summaries.delays import Timing
from monitors.summaries.early import EarlyLabels
from monitors.summaries.summary import Summary, merge
from monitors.times import NEVER
from policies.catalog import States, Terms
from policies.coverage import Coverage
from policies.episodes.deployments import Deployments, Service
from policies.episodes.episodes import Episode, Raised
from policies.episodes.incidents import Update
from policies.episodes.panel import Panel
from policies.episodes.register import Register
from policies.episodes.reporter import Reporter
from policies.episodes.responder import Occasion, Responder
from policies.episodes.statuses import statuses
from policies.episodes.triggers import Trigger, scheduled
from policies.inputs.dossiers import Dossier, Known
from policies.inputs.inquiries import Examiner, Inquiries
from policies.money import Ledger
from policies.policy import Case, Context, Evidence, Policy, Status

Output = Trigger | Update


@dataclass
class Memory:
    """All that a watch keeps from one step to the next."""

    policies: States = field(default_factory=States)
    episode: Episode = field(default_factory=Episode)
    register: Register = field(default_factory=Register)
    coverage: Coverage = field(default_factory=Coverage)
    ledger: Ledger = field(default_factory=Ledger)
    inquiries: Inquiries = field(default_factory=Inquiries)
    matured: int = NEVER  # the end of the last mature window
    held: str | None = None
    windows: int = 0
    primed: bool = False
    suppressed: dict[str, int] = field(default_factory=dict)


class Watch:
    """Making one changes nothing. With a memory that has been used, call `catch_up` first."""

    def __init__(
        self,
        memory: Memory,
        terms: Terms,
        context: Context,
        deployments: Deployments,
        dossiers: Sequence[Dossier] | None = None,
    ) -> None:
        self.memory, self.episode = memory, memory.episode
        self.terms, self.context, self.deployments = terms, context, deployments
        self._examiner = Examiner(memory.inquiries, dossiers, memory.ledger, context)
        self._chosen, self._rates = terms.chosen, terms.rates(context)
        self._settings = {policy.name: own for policy, own in self._chosen.items()}

    @cached_property
    def policies(self) -> dict[str, Policy[Any]]:
        """Those that are on."""
        return {policy.name: self.memory.policies.of(policy) for policy in self._chosen}

    @cached_property
    def _responder(self) -> Responder:
        memory = self.memory
        panel = Panel(self.policies, memory.ledger, self.context)
        reporter = Reporter(memory.register, panel, self._examiner)
        return Responder(
            self.episode, panel, reporter, memory.suppressed, self.terms, self.deployments
        )

    def catch_up(self) -> None:
        """Act on what people did since the last step: an `ack`, or switching off a policy."""
        self._withdraw(lambda raised: raised.policy not in self.policies, self._now)
        if self.deployments.acks == self.episode.acks:
            return
        at = max(self.deployments.acknowledged, self.memory.matured)
        self.episode.acks = self.deployments.acks
        self.memory.coverage.accept()
        self._responder.fire("ack", Occasion(self._newest, at, start=at))
        self._responder.reporter.acknowledge(at)
        self.episode.leader = 0  # no traffic can undo a person's word

    def forget(self, windows: Iterable[int], time: int) -> None:
        """These windows turned out at `time` to be incomplete, after they were judged. They
        leave every baseline, and a loss or a warning that rested on them is withdrawn.
        """
        unsound = sorted(windows)
        for entry in self.memory.register.entries:
            if entry.raised and entry.raised.rests_on(unsound):
                self.memory.register.disown(entry, time)
        self._withdraw(lambda raised: raised.rests_on(unsound), time)
        self._responder.panel.forget(unsound)
        self.memory.ledger.forget(unsound)
        grid, steps = self.context.rules.windows, self.context.rules.steps
        for case in self.warnings():
            first, last = grid.at(steps.start(case.since)), grid.at(case.time)
            if any(first <= window <= last for window in unsound):
                case.stage = "withdrawn"

    def prime(self, baseline: Summary) -> None:
        self.memory.primed = True
        self._examiner.prime(baseline)
        for policy in self.policies.values():
            policy.prime(Evidence(0, baseline, self.context.task), self.context)

    def steps(self, mature: Summary) -> Iterator[Output]:
        """Step over each window, oldest first."""
        soonest = timing.soonest() if (timing := mature.part(Timing)) else {}
        rules = self.context.rules
        for window, own in mature.plain().by_window():
            versions = version_of(own.cells)
            evidence = Evidence(
                window,
                own.take(versions == 0).timeless(),
                self.context.task,
                soonest.get(window),
                own.take(versions > 0).timeless(),
            )
            yield from self.early_steps(rules.windows.end(window) + rules.horizon - 1)
            self._step(evidence)
            yield from self.take_outputs()

    def receive(self, labels: EarlyLabels, lost_until: int) -> None:
        """Pass on early labels as they come, but for those of incomplete windows."""
        windows, steps = self.context.rules.windows, self.context.rules.steps
        complete = labels.where(
            lambda rows: windows.starts(windows.index(steps.starts(rows.made))) > lost_until
        )
        for policy in self.policies.values():
            policy.receive(complete)

    def early_steps(self, until: int) -> Iterator[Output]:
        """Step the policies that judge open windows, up to a time by which all positives are in."""
        if until <= NEVER:
            return
        last = self.context.rules.steps.at(until)
        due = [(s, name) for name, each in self.policies.items() for s in each.early_steps(last)]
        for step, name in sorted(due, key=lambda each: each[0]):
            self._step_early(name, step)
        yield from self.take_outputs()

    def take_outputs(self) -> list[Output]:
        """The triggers and the changes to incidents that have not been handed over yet."""
        triggers, self._responder.triggers = self._responder.triggers, []
        return [*self._examiner.take_updates(), *triggers, *self.memory.register.take_updates()]

    def warnings(self) -> list[Case]:
        """The early warnings so far, those of policies that are now switched off included."""
        return [case for policy in self.memory.policies.values() for case in policy.warnings()]

    def statuses(self) -> dict[str, Status]:
        """They go by all the predictions so far, so that a takeover shows at once."""
        memory = self.memory
        service = self.deployments.seen(memory.matured, None, self.context.rules.steps)
        return statuses(self._responder.panel, self.episode, memory.register, memory.held, service)

    @property
    def _newest(self) -> int:
        """The newest mature window."""
        matured = self.memory.matured
        return self.context.rules.windows.at(matured - 1) if matured > NEVER else NEVER

    @property
    def _now(self) -> int:
        return self.memory.matured + self.context.rules.horizon

    def _withdraw(self, unsound: Callable[[Raised], bool], time: int) -> None:
        responder, register, matured = self._responder, self.memory.register, self.memory.matured
        for entry in register.entries:
            if entry.raised and unsound(entry.raised):
                responder.reporter.end(entry, matured, self._newest, time)
                entry.raised, entry.awaits = None, None
        self.episode.losses = [loss for loss in self.episode.losses if not unsound(loss)]
        if not self.episode.losses:
            responder.fire("withdrawal", Occasion(self._newest, time))

    def _follow_traffic(self, since: int, time: int) -> Service:
        service = self.deployments.seen(since, time, self.context.rules.steps)
        self._responder.follow_traffic(self._newest, time, service)
        return service

    def _step_early(self, name: str, step: int) -> None:
        memory, context, steps = self.memory, self.context, self.context.rules.steps
        time = steps.start(step)
        service = self._follow_traffic(memory.matured, time)
        self._responder.reporter.review_early(time, self._newest, service)
        # What was predicted before a replacement is not held against the successor.
        replaced = self.episode.replaced if self.episode.state == "replaced" else NEVER
        since = max(replaced, memory.register.early_from)
        first = steps.at(since - 1) + 1 if since > NEVER else NEVER
        settings, budget = self._settings[name], self.terms.budget
        alarms = self.policies[name].step_early(step, first, context, settings, budget)
        if alarms and memory.held:
            self._responder.suppress("coverage")
            return
        for alarm in alarms:
            raised = Raised(name, alarm, context.rules.windows.at(time - 1))
            self._responder.answer_early(raised, time, memory.matured, service)

    def _step(self, evidence: Evidence) -> None:
        memory, rules, responder = self.memory, self.context.rules, self._responder
        window, start = evidence.window, rules.windows.start(evidence.window)
        time = rules.windows.end(window) + rules.horizon
        service = self._follow_traffic(start, time)
        memory.windows += 1
        memory.matured = rules.windows.end(window)
        self.episode.serving = self._serving(evidence)
        responder.begin_window(window, time)
        memory.held = memory.coverage.step(evidence, self.context)
        for policy in memory.policies.values():
            policy.mature(rules.steps.at(memory.matured), not memory.held, self.context)
        if memory.held:
            responder.suppress("coverage")
            return
        memory.ledger.add(evidence)
        self._examiner.step(evidence, time)
        evidence = _without(evidence, memory.register.worse_versions(start))
        responder.reporter.review_traffic(time, window, service)
        responder.answer(self._alarms(evidence), window, time, service)
        self._schedule(window)
        for known in self._examiner.close(memory.matured, time):
            self._put_behind(known, window, time)

    def _put_behind(self, known: Known, window: int, time: int) -> None:
        """A break is over. The losses that it explained end with it, and its windows leave every
        baseline. An episode stands, since its trigger was for another loss.
        """
        responder, windows = self._responder, self.context.rules.windows
        until = known.until or known.since
        for entry in self.memory.register.entries:
            raised = entry.raised if entry.silent and not entry.in_episode else None
            if raised and self._examiner.began_with(known, raised, harmful=True):
                responder.reporter.end(entry, until, window, time)
        broken = range(windows.at(known.since), windows.at(until - 1) + 1)
        responder.panel.forget(broken)
        self.memory.ledger.forget(broken)

    def _serving(self, evidence: Evidence) -> int:
        own, names = evidence.by_version, self.context.names.versions
        if own is None:
            return 0
        whole = cohort_of(own.cells) == 0
        counts = zip(
            own.sums["predictions"][whole], version_of(own.cells)[whole].tolist(), strict=True
        )
        began = self.deployments.first_seen  # a shadow ties with the version that it follows
        ranked = ((count, -began.get(code, 0), names[code], code) for count, code in counts)
        return max(ranked, default=(0,))[-1]

    def _alarms(self, evidence: Evidence) -> list[Raised]:
        """Step each policy. Returns the alarms that have no excuse, the most telling first."""
        standing, names = [], self.context.names
        for name, policy in self.policies.items():
            own = policy.step(evidence, self.context, self._settings[name], self._rates[name])
            for excuse in sorted({alarm.excuse for alarm in own} - {""}):
                self._responder.suppress(excuse)
            ranked = sorted(own, key=lambda a: (a.threshold - a.statistic, names.cohort(a.cohort)))
            standing += [Raised(name, each, evidence.window) for each in ranked if not each.excuse]
        return standing

    def _schedule(self, window: int) -> None:
        """A window gives one trigger at most, and one that rests on evidence comes first."""
        triggers = self._responder.triggers
        for name, policy in self.policies.items():
            due = policy.due(window, self._settings[name])
            if due and triggers:
                self._responder.suppress("episode")
            elif due:
                triggers.append(scheduled(name, due, window, self.episode.serving, self.context))


def _without(evidence: Evidence, versions: set[int]) -> Evidence:
    """A version with an incident of its own must not make the others look worse."""
    own = evidence.by_version
    if own is None or not versions:
        return evidence
    kept = ~np.isin(version_of(own.cells), list(versions))
    if kept.all() or not kept.any():
        return evidence
    rest = own.take(kept)
    return replace(
        evidence, summary=merge([replace(rest, cells=cell(0, 0, cohort_of(rest.cells)))])
    )
