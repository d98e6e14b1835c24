"""Steps the rules over a model's looks, and keeps one incident for each cause."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from monitors.cohorts import ALL
from monitors.inputs.readings import WHOLE, named
from monitors.inputs.ticks import Ticks, tick_width
from monitors.times import DAY, HOUR, NEVER
from monitors.windows import Windows
from policies.episodes.incidents import Incident, Update, incident_id
from policies.inputs import reasons
from policies.inputs.blocks import STALE, Gathered
from policies.inputs.breaks import ACCEPTING, RELEASE, Break, Sign, Suspect, Symptom, reported
from policies.inputs.looks import Look, looks
from policies.inputs.record import Record
from policies.inputs.review import Review
from policies.inputs.scope import Layout
from policies.inputs.silence import Pauses
from policies.policy import Context

A_DAY = DAY + HOUR  # the longest, with a change of the clocks
CLEARED = 12 * HOUR


@dataclass
class InputMemory:
    """All that is kept from one look to the next."""

    record: Record | None = None
    pauses: Pauses = field(default_factory=Pauses)
    breaks: list[Break] = field(default_factory=list)  # that are open, or that a block may span
    suspects: list[Suspect] = field(default_factory=list)
    looked: int = NEVER  # the end of the last look


@dataclass
class Lookout:
    memory: InputMemory
    context: Context
    spell: reasons.Spell = lambda *_: ()
    updates: list[Update] = field(default_factory=list)
    changed: dict[str, Break] = field(default_factory=dict)  # by their incidents' ids
    _layout: Layout | None = None

    def step(self, ticks: Ticks, until: int) -> None:
        """`ticks` has all since the last look. No more are expected before `until`."""
        windows = self.context.rules.windows
        self.hear(ticks.between(0, until // tick_width(windows)))
        for look in looks(ticks, until, windows):
            self._look(look, ticks)
        self.memory.breaks = [e for e in self.memory.breaks if e.matters(self.memory.looked)]

    def hear(self, ticks: Ticks) -> None:
        """Follow the pauses between ticks. A silence that a worker had told of ends here."""
        pauses, width = self.memory.pauses, tick_width(self.context.rules.windows)
        starts = ticks.ticks * width
        if not len(starts) or starts[-1] < pauses.last:
            return
        if pauses.first == NEVER:
            pauses.first = self._days.floor(int(starts[0]))
        resumed = int(starts[starts >= pauses.last][0])
        for since, limit, until in pauses.follow(starts, ticks.moments.rows[ticks.whole], width):
            if (own := self.fall_silent(since, limit)).ended is None:
                self._tell(own, own.end(until, until))
        if own_silence := self.silence:  # the predictions were only held up
            self._tell(own_silence, own_silence.end(resumed, resumed))

    def fall_silent(self, since: int, limit: int) -> Break:
        known = (b for b in self.memory.breaks if _is_silence(b) and b.incident.since == since)
        symptom = Symptom("stopped", None, WHOLE, 1, 0)
        sign = Sign("stopped", None, [symptom], [], since, 1, "no predictions have come")
        return next(known, None) or self._open(sign, since + limit)

    @property
    def silence(self) -> Break | None:
        return next((each for each in self._open_breaks() if _is_silence(each)), None)

    def accept(self, at: int) -> None:
        """People have said that the inputs are now as they should be."""
        for own in self._open_breaks():
            self._accept(own, at)

    def _accept(self, own: Break, at: int) -> None:
        """What is accepted for the second time is a pattern, and stays in the record."""
        own.accepting, own.awaited = max(at, self.memory.looked) + ACCEPTING, True
        again = any(own.repeats(each) and each.mended for each in self.memory.breaks)
        if own.spoils_rows and self.memory.record and not again:
            own.before = self.memory.record.excerpt({each.field for each in own.symptoms})
        self._tell(own, own.end(at, at))

    def _look(self, look: Look, ticks: Ticks) -> None:
        memory, fields, rules = self.memory, ticks.fields, self.context.rules
        if memory.record is None:
            levels = ticks.moments.levels.shape[1]
            memory.record = Record.blank(fields, levels, self._days.floor(look.start))
        if memory.record.paths != fields:
            memory.record.watch(fields, self._days.end(self._days.at(look.start)))
        now = Gathered.of(memory.record, look, self._days)
        if self._layout is None or not np.array_equal(self._layout.keys, now.record.groups.key):
            self._layout = Layout.of(now.record.groups.key, self.context.names)
        for own in (each for each in memory.breaks if each.awaited):
            own.begin_accepting(now)
        review = Review(now, self._layout, memory.breaks, rules)
        signs = sorted(review.signs(self.context, self.spell), key=lambda each: each.rank)
        for sign in self._dated(signs, now):
            self._answer(sign, look.end, self._layout)
        review.learn()
        for own in memory.breaks:
            self._follow(own, review)
        now.close()
        memory.looked = look.end

    def _dated(self, signs: list[Sign], now: Gathered) -> list[Sign]:
        """Each began when it was first suspected. A suspect is cleared once its group is judged
        without it, half a day after it last showed.
        """
        suspects = {(each.change, each.field): each for each in self.memory.suspects}
        signs = [
            replace(s, began=min(s.began, suspects.get((s.change, s.field), s).began))
            for s in signs
        ]
        waiting, end = now.record.groups.key[~now.due], now.look.end
        suspects = {
            k: e for k, e in suspects.items() if end < e.seen + CLEARED or e.group in waiting
        }
        for sign in (each for each in signs if each.doubtful):
            key = sign.change, sign.field
            suspects[key] = Suspect(*key, sign.symptoms[0].group, sign.began, end)
        self.memory.suspects = list(suspects.values())
        return signs

    def _answer(self, sign: Sign, time: int, layout: Layout) -> None:
        for own in self._open_breaks():
            reached = layout.keys[own.reaches(layout.keys, layout.attributes)]
            overlaps = bool(np.isin([*sign.scope, *sign.alarming], reached).all())
            if not _is_silence(own) and own.explains(sign, overlaps):
                own.join(sign, overlaps)
                self._describe(own)
                self._tell(own, own.update(None, time))
                return
        if not sign.doubtful or time > sign.began + A_DAY:
            self._open(sign, time)

    def _open(self, sign: Sign, time: int) -> Break:
        version, cohort = self._named(sign.scope)
        name = incident_id(
            self.context.model, "inputs", time, cohort, version, reported(sign.field)
        )
        incident = Incident(name, "inputs", time, sign.began, "")
        own = Break(incident, sign.finding, sign.scope, [*sign.symptoms], sign.release)
        self._describe(own)
        ends = (each.incident.until or NEVER for each in self.memory.breaks if own.repeats(each))
        if sign.began < max(ends, default=NEVER) + A_DAY:  # as a bug in a nightly job does
            own.calm = A_DAY
        self.memory.breaks.append(own)
        self._tell(own, own.update("opened", time))
        return own

    def _follow(self, own: Break, review: Review) -> None:
        if _is_silence(own) or not (own.ended is None or own.may_be_mended):
            return
        time = review.now.look.end
        for symptom in own.followed:
            review.follow(symptom, accepted=own.may_be_mended)
        back = own.back_since(time)
        if back is not None and own.before:
            review.now.record.restore(own.before)
            own.before, own.accepting = None, min(own.accepting, time)
            if back < (own.ended or back) + STALE:  # else its rows were the norm of their time
                own.mended = max(back, own.incident.since)
                self._tell(own, own.update(None, time))
        elif back is not None:
            self._tell(own, own.end(back, time))
        elif own.release and time >= own.incident.opened + RELEASE:
            self._accept(own, time)

    def _describe(self, own: Break) -> None:
        version, cohort = self._named(own.scope)
        field = reported(own.symptoms[0].field)
        own.incident = replace(own.incident, field=field, cohort=cohort, version=version)
        own.incident = replace(own.incident, reason=reasons.reason(own, self.context))

    def _named(self, scope: list[int]) -> tuple[str, str]:
        pairs = [named(key, self.context.names) for key in scope]
        version, cohort = (next((p[n] for p in pairs if p[n] != ALL), ALL) for n in (0, 1))
        return version, cohort

    def _tell(self, own: Break, update: Update) -> None:
        self.updates.append(update)
        self.changed[own.incident.id] = own

    def _open_breaks(self) -> list[Break]:
        return [each for each in self.memory.breaks if each.ended is None]

    @cached_property
    def _days(self) -> Windows:
        return Windows.of("1d", self.context.rules.windows.zone)


def _is_silence(own: Break) -> bool:
    return own.change == "stopped" and own.symptoms[0].group == WHOLE
