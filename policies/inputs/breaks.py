"""A break: one cause of broken inputs, with its incident and the alarms that it stands for."""

from dataclasses import dataclass, field, replace
from typing import get_args

import numpy as np

from monitors.columns import Array
from monitors.inputs.readings import FIRST_VERSION, WHOLE
from monitors.inputs.ticks import SCORE
from monitors.times import DAY, HOUR, NEVER
from policies.episodes.incidents import Incident, Stage, Update
from policies.inputs.blocks import STALE, Gathered
from policies.inputs.dossiers import Dossier, Known
from policies.inputs.record import MEMORY, Excerpt
from policies.inputs.rules import Change

CHANGES: tuple[Change, ...] = get_args(Change)
BEYOND_A_REFIT: tuple[Change, ...] = ("missing", "stuck", "scale")
CALM = HOUR  # for which inputs must be back, before their incident ends
LINGERS = 0.5  # of a rule's margin, over which a symptom is not gone
OLDER = 7 * DAY  # than a break, that a sign of it may be
KNOCK_ON = DAY  # after a feature broke, in which moved scores are put down to it
SPREADS = 3 * DAY  # in which the same change in other cohorts is the same break
ACCEPTING = DAY  # after an `ack`, for which the record takes whatever comes
RELEASE = DAY  # after which a new version's scores are its norm


@dataclass
class Symptom:
    change: Change
    field: str | None  # a feature, SCORE, or None for the volume
    group: int
    usual: float  # what its rule measured, before and when it broke
    broken: float
    level: int = 0
    gone_since: int | None = None


@dataclass(frozen=True)
class Sign:
    """One rule's alarms for one field, in one look."""

    change: Change
    field: str | None
    symptoms: list[Symptom]  # one for each group in which it must be gone again
    scope: list[int]  # the narrowest cohort and version that hold it. With neither, all
    began: int
    weight: float  # the share of the traffic that it touches
    finding: str
    release: bool = False  # it began with a new version
    doubtful: bool = False
    alarming: tuple[int, ...] = ()  # all the groups that show it

    @property
    def rank(self) -> tuple[int, float, int, str]:
        """A feature comes before the score, and that before the volume."""
        return (
            _rank(self.field),
            -round(self.weight, 1),
            CHANGES.index(self.change),
            self.field or "",
        )


@dataclass(frozen=True)
class Suspect:
    """A doubtful sign that has not lasted yet."""

    change: Change
    field: str | None
    group: int
    began: int
    seen: int  # when it last showed


@dataclass
class Break:
    incident: Incident  # without its verdict, which comes with the labels
    finding: str
    scope: list[int] = field(default_factory=list)
    symptoms: list[Symptom] = field(default_factory=list)  # the first names it
    release: bool = False
    calm: int = CALM
    ended: int | None = None  # the event time at which that was known
    accepting: int = NEVER  # blocks that begin before this time are the new norm
    awaited: bool = False  # the first of those has yet to come
    before: Excerpt | None = None  # the record until then, while the inputs may yet come back
    mended: int | None = None  # since when inputs that were accepted are back after all
    settled: int = NEVER
    history: list[Known] = field(default_factory=list)

    @property
    def change(self) -> Change:
        return self.symptoms[0].change

    @property
    def spoils_rows(self) -> bool:
        """Whether its rows are wrong, so that no refit can mend it or should learn from them."""
        return any(each.change in BEYOND_A_REFIT for each in self.symptoms)

    @property
    def may_be_mended(self) -> bool:
        """People also say `ack` of a fault that they have mended, or are about to."""
        return self.before is not None

    def matters(self, time: int) -> bool:
        """Whether a block may still span it, its inputs come back, or it turn out a pattern."""
        accepted = self.spoils_rows and self.accepting > NEVER
        return self.ended is None or time < self.ended + (MEMORY if accepted else STALE)

    def repeats(self, other: "Break") -> bool:
        alike = (self.change, self.incident.field) == (other.change, other.incident.field)
        return alike and self.scope == other.scope and other.ended is not None

    @property
    def dossier(self) -> Dossier:
        return Dossier(self.incident, self.history)

    def update(self, stage: Stage | None, time: int) -> Update:
        incident, time = self.incident, max(time, self.incident.opened)
        known = Known(
            time,
            incident.since,
            max(self.settled, incident.since),
            self.mended or incident.until,
            self.change,
            reported(self.symptoms[0].field),
            incident.cohort,
            incident.version,
            self.scope,
            self.spoils_rows and (self.accepting == NEVER or self.mended is not None),
        )
        if not self.history or replace(self.history[-1], time=time) != known:
            self.history.append(known)
        return Update(incident, stage, time)

    def end(self, until: int, time: int) -> Update:
        self.incident = replace(self.incident, until=max(until, self.incident.since))
        self.ended = max(time, self.incident.opened)
        return self.update("ended", time)

    def begin_accepting(self, now: Gathered) -> None:
        """The day of accepting begins with the next rows, which may be a weekend away."""
        there = now.record.groups.key[now.present > 0]
        if any(each.field is None or each.group in there for each in self.symptoms):
            self.accepting, self.awaited = max(self.accepting, now.look.start + ACCEPTING), False

    def reaches(self, keys: Array, attributes: Array) -> Array:
        """The groups that share predictions with it: all but the other values of its own."""
        own = np.isin(keys, self.scope)
        return own | ~np.isin(attributes, attributes[own])

    def shows(self, sign: Sign) -> bool:
        """Whether it has that symptom already, if only elsewhere or more mildly."""
        return any((each.change, each.field) == (sign.change, sign.field) for each in self.symptoms)

    def explains(self, sign: Sign, overlaps: bool) -> bool:
        """Whether the sign is of the same cause. That of another feature must have begun by the
        time that this was told. The scores may take longer to show it.
        """
        first, opened = self.symptoms[0], self.incident.opened
        if sign.began < self.incident.since - OLDER:
            return False
        if first.field and not sign.field and not overlaps:  # it can't move the others' scores
            return False
        both = {_extent(first, self.scope), _extent(sign, sign.scope)}
        if both == {"a cohort's feature", "all scores stuck"}:
            return False
        if self.shows(sign):
            return sign.began <= opened + SPREADS or self._outlives_its_version(sign)
        if first.field and sign.change == "jump":
            return overlaps and sign.began < max(opened, self.settled) + KNOCK_ON
        wider = bool(self.scope) and not sign.scope and sign.change != "jump"
        apart = wider or (bool(first.field and sign.field) and first.field != sign.field)
        return overlaps and sign.began < opened + (not apart)

    def _outlives_its_version(self, sign: Sign) -> bool:
        """It came with one version and lasts in the whole model, and now the next has it too."""
        lasting = any(s.group == WHOLE and s.gone_since is None for s in self.symptoms)
        return lasting and all(max(e, default=0) >= FIRST_VERSION for e in (self.scope, sign.scope))

    def join(self, sign: Sign, overlaps: bool) -> None:
        """Other fields may show a cause more widely than its own does."""
        self.release &= sign.change == "jump"
        if _rank(sign.field) < _rank(self.symptoms[0].field):
            self.symptoms, self.finding = sign.symptoms + self.symptoms, sign.finding
            self.incident = replace(self.incident, since=min(self.incident.since, sign.began))
            self.scope = sign.scope
            return
        if (sign.change, sign.field) == (self.change, self.symptoms[0].field):
            self.scope = [group for group in self.scope if group in sign.scope]
            self.finding, self.settled = sign.finding, max(self.settled, sign.began)
        elif not overlaps:
            self.scope = []
        self.symptoms += sign.symptoms

    @property
    def followed(self) -> list[Symptom]:
        """Scores that stay moved once their cause has gone are a break of their own."""
        if self.ended is not None:
            return [each for each in self.symptoms if each.change in BEYOND_A_REFIT]
        return [each for each in self.symptoms if each.change != "jump"] or self.symptoms

    def back_since(self, time: int) -> int | None:
        """Since when every symptom has been gone, if that is long enough."""
        times = [each.gone_since for each in self.followed]
        known = [each for each in times if each is not None]
        return max(known) if len(known) == len(times) and time >= max(known) + self.calm else None


def reported(field: str | None) -> str:
    return "volume" if field is None else "score" if field == SCORE else field


def _extent(own: Symptom | Sign, scope: list[int]) -> str:
    if own.field:
        return "a cohort's feature" if min(scope, default=FIRST_VERSION) < FIRST_VERSION else ""
    return "all scores stuck" if own.change == "stuck" and not scope else ""


def _rank(field: str | None) -> int:
    return 2 if field is None else 1 if field == SCORE else 0
