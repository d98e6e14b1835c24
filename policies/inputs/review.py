"""One look: what the rules find that no break explains, what is gone, and what may be learnt."""

from collections.abc import Iterator

import numpy as np

from monitors.columns import Array
from monitors.inputs.readings import WHOLE
from monitors.rules import Rules
from monitors.times import DAY, HOUR
from policies.inputs import reasons
from policies.inputs.blocks import Gathered
from policies.inputs.breaks import CHANGES, LINGERS, Break, Sign, Symptom
from policies.inputs.rules import FEW_ROWS, Missing, Novel, Rule, Scale
from policies.inputs.scope import Layout, locate
from policies.inputs.stuck import Stuck
from policies.inputs.traffic import Jump, Stopped
from policies.policy import Context

# With no rows for so long, a group has left and takes its symptoms along. Cohorts have weekends.
VERSION_LEFT, COHORT_LEFT = HOUR, 3 * DAY
PROVEN = 2  # ordinary blocks, after which what a version does is no part of its release
SPARSE = 18 * HOUR  # between looks, as with under about 250 predictions a day
BEYOND = 0.3  # of a group's rows, that are broken and can't be from the groups that were told of
EXPECTED = 20  # rows that it would have had meanwhile


class Review:
    """Its masks have a row for each group, a column for each field, and a last for the volume."""

    def __init__(self, now: Gathered, layout: Layout, breaks: list[Break], rules: Rules) -> None:
        self.now, self.layout, self.breaks, self.paths = now, layout, breaks, now.record.paths
        self.sparse = now.record.pace > SPARSE
        few = self.sparse or bool(now.present[WHOLE] < FEW_ROWS)
        self.thin = few and rules.windows.width > DAY
        quick = rules.scored and (rules.probability or now.record.blocks.levels.shape[1] > 1)
        deliberate = any(
            now.look.start - DAY < each.until < now.look.end for each in rules.past_thresholds
        )
        found: list[Rule] = [Stuck(now, quick), Jump(now, deliberate, layout.mixed)]
        if len(self.paths) > 1:
            found += [Missing(now), Scale(now), Novel(now)]
        if len(layout.keys) > 1:
            found.append(Stopped(now, layout.attributes))
        self.rules = {
            each.change: each for each in sorted(found, key=lambda r: CHANGES.index(r.change))
        }

    def signs(self, context: Context, spell: reasons.Spell) -> Iterator[Sign]:
        """In one look, a field has only the sign of the most telling rule."""
        told = np.zeros(self._shape, bool) | self.layout.mixed[:, None]
        for rule in (each for each in self.rules.values() if each.alarms.any()):
            own = told[:, self._columns(rule)]
            news = rule.alarms & ~own & ~self._covers(rule)[0][:, self._columns(rule)]
            for column in np.flatnonzero(news.any(axis=0)).tolist():
                yield self._sign(rule, news[:, column], column, context, spell)
                own[:, column] |= news[:, column] | news[WHOLE, column]

    def follow(self, symptom: Symptom, accepted: bool) -> None:
        """The record has learnt one that was accepted, so that is held to what it was before."""
        groups, look, column = self.now.record.groups, self.now.look, self._column(symptom.field)
        rule, rows = self.rules.get(symptom.change), np.flatnonzero(groups.key == symptom.group)
        if rule is None or column is None or not len(rows):  # it is watched no more
            symptom.gone_since = symptom.gone_since or look.start
            return
        row, column = int(rows[0]), column - self._columns(rule).start
        strength = rule.strength[row, column]
        if accepted and symptom.usual != symptom.broken and not np.isnan(strength):
            strength = (rule.observed[row, column] - symptom.usual) / (
                symptom.broken - symptom.usual
            )
        if strength >= LINGERS:
            symptom.gone_since = None
        elif strength < LINGERS:
            began = look.start if symptom.field is None else int(groups.judged[row])
            symptom.gone_since = symptom.gone_since or began
        if symptom.field is not None and self._has_left(row):
            symptom.gone_since = symptom.gone_since or int(groups.seen[row])

    def learn(self) -> None:
        """Nothing is learnt of a block that a break has touched, until people accept it."""
        now, (covered, accepted) = self.now, self._covers()
        learning = accepted | ~covered
        learning[:, :-1] &= now.due[:, None]
        cold = np.zeros(self._shape, bool)
        cold[:, :-1] = ~now.warm
        freely = {
            rule: (cold | self._covers(rule)[1] if accepted.any() else cold)[:, self._columns(rule)]
            for rule in self.rules.values()
        }
        for rule, own in freely.items():
            learning[:, self._columns(rule)] &= ~rule.alarms | own
        now.learn_fields(learning[WHOLE, :-1], (cold | accepted)[WHOLE, :-1])
        for rule, own in freely.items():
            rule.learn(learning[:, self._columns(rule)], own)
        now.record.cells.blocks += learning[:, :-1]

    def _covers(self, rule: Rule | None = None) -> tuple[Array, Array]:
        """The blocks in which a break explains that rule's alarm, or any; and those accepted.
        A block that reaches back into broken rows says nothing new of any field.
        """
        spanning, covered, accepted, known = np.zeros((4, *self._shape), bool)
        start = self.now.record.blocks.start
        for own in self.breaks:
            until = own.incident.until
            if until is not None and start.min() >= max(until, own.accepting):
                continue
            reached = own.reaches(self.layout.keys, self.layout.attributes)
            if until is not None and own.change != "stopped":
                spanning[reached & (start < until), :-1] = True
            for symptom in own.symptoms:
                column, group = self._column(symptom.field), self.layout.keys == symptom.group
                if column is None or (rule and not self._explains(symptom, rule, column)):
                    continue
                rows = group if symptom.field is None else reached
                covered[rows & (until is None), column] = known[group, column] = True
                accepted[rows & (start < own.accepting), column] = True
        if rule and covered.any():
            covered[:, self._columns(rule)] &= ~self._reaches_further(rule, known)
        return spanning | covered | accepted, accepted

    def _reaches_further(self, rule: Rule, known: Array) -> Array:
        """The blocks that have far more broken rows than the `known` groups could give them."""
        shares = [self.now.present / self.now.present[WHOLE], self.now.record.groups.share]
        supplied = np.maximum(*shares) @ known[:, self._columns(rule)]
        return np.asarray((rule.reach - BEYOND) * np.minimum(*shares)[:, None] > supplied)

    def _explains(self, symptom: Symptom, rule: Rule, column: int) -> bool:
        """Not if it has got much worse. Some nulls say nothing of the values that are left."""
        if symptom.change != rule.change:
            more_telling = CHANGES.index(symptom.change) < CHANGES.index(rule.change)
            return more_telling and symptom.change != "missing"
        rows = np.flatnonzero(self.layout.keys == symptom.group).tolist()
        return not any(rule.has_worsened(row, column, symptom) for row in rows)

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self.layout.keys), len(self.paths) + 1

    def _sign(
        self, rule: Rule, alarms: Array, column: int, context: Context, spell: reasons.Spell
    ) -> Sign:
        now, keys = self.now, self.layout.keys
        scope, watched = locate(alarms, lambda own: rule.excess(own)[:, column], now, self.layout)
        shown = min(watched, key=lambda row: (-now.present[row], self.layout.order[row]))
        told = scope[0] if scope and not np.isnan(rule.observed[scope[0], column]) else shown
        field = None if rule.change == "stopped" else self.paths[column]
        values = (
            each[watched].tolist()
            for each in (keys, rule.usual[:, column], rule.observed[:, column])
        )
        unproven = now.record.groups.is_version & (now.record.groups.ordinary < PROVEN)
        return Sign(
            rule.change,
            field,
            [
                Symptom(rule.change, field, group, usual, broken, rule.level)
                for group, usual, broken in zip(*values, strict=True)
            ],
            keys[scope].tolist(),
            rule.began(shown, column),
            float(now.present[scope or watched].min() / now.present[WHOLE]),
            reasons.finding(rule, told, column, context, spell),
            release=rule.change == "jump" and bool(unproven[watched].all()),
            doubtful=rule.is_doubtful(shown, column, self.thin or self._is_small(shown, alarms)),
            alarming=tuple(keys[alarms].tolist()),
        )

    def _is_small(self, row: int, alarms: Array) -> bool:
        """Whether a cohort alarms alone, whose day one group of customers may make up."""
        return self.sparse and not (alarms[WHOLE] or self.now.record.groups.is_version[row])

    def _has_left(self, row: int) -> bool:
        groups = self.now.record.groups
        patience = VERSION_LEFT if groups.is_version[row] else COHORT_LEFT
        gone = not self.now.present[row] and self.now.look.end >= groups.seen[row] + patience
        return bool(gone and groups.absent[row] * max(groups.share[row], 0.01) >= EXPECTED)

    def _column(self, field: str | None) -> int | None:
        if field is None:
            return len(self.paths)
        return self.paths.index(field) if field in self.paths else None

    def _columns(self, rule: Rule) -> slice:
        first = len(self.paths) if rule.change == "stopped" else 0
        return slice(first, first + rule.strength.shape[1])
