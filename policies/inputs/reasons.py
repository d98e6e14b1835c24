"""What an `inputs` incident says: what changed, and what to do."""

import json
from collections.abc import Callable, Sequence

import numpy as np

from monitors.inputs.readings import code_of
from monitors.inputs.ticks import MOST_CLASSES, WORD_VALUES, word_bucket
from policies.episodes.reasons import when
from policies.inputs.blocks import RARE
from policies.inputs.breaks import Break
from policies.inputs.rules import Change, Rule
from policies.inputs.traffic import Jump
from policies.policy import Context

Spell = Callable[[str, int], Sequence[str]]  # a feature's commonest words, at a time
NAMED = 3  # of the other features that broke with it
REPAIR = "mend it upstream, since a refit can't"
ADVICE: dict[Change, str] = {
    "missing": REPAIR,
    "stuck": REPAIR,
    "scale": f"check its unit, and {REPAIR}",
    "novel": "check whether a category was renamed, or run `hindwatch ack` if it is meant",
    "jump": "check the model's release and its inputs, or run `hindwatch ack` if it is meant",
    "stopped": "check the service that sends them",
}


def finding(rule: Rule, row: int, column: int, context: Context, spell: Spell) -> str:
    """Of one group's block."""
    path, observed, usual = (
        rule.record.paths[column],
        *(float(each[row, column]) for each in (rule.observed, rule.usual)),
    )
    if isinstance(rule, Jump):
        return _jump(rule, row, context)
    if rule.change == "stopped":
        return "predictions stopped"
    if rule.change == "missing":
        return f"{path} is null or unreadable in {observed:.0%} of predictions, up from {usual:.0%}"
    if rule.change == "scale":
        return f"{path} is about {float(f'{2 ** (observed - usual):.1g}'):g} times its usual size"
    words = spell(path, rule.now.look.end - 1) if path else ()
    if rule.change == "novel":
        shares = rule.record.fields.words[column]
        new = [w for w in words if shares[word_bucket(np.array(code_of(w)))] < RARE]
        example = f", such as {_quoted(new[0])}," if new else ""
        return f"new values of {path}{example} fill {observed:.0%} of predictions"
    if not path:
        said = "score" if context.rules.scored else "decision"
        return f"every {said} is {f'{observed:.6g}' if context.rules.scored else 'the same'}"
    if rule.blocks.sized[row, column] or not observed:
        return f"{path} is stuck at {observed:.6g}"
    stuck = [_quoted(word) for word in words if code_of(word) % WORD_VALUES == observed]
    return f"{path} is stuck at {stuck[0] if stuck else 'one value'}"


def reason(own: Break, context: Context) -> str:
    incident, first = own.incident, own.symptoms[0]
    where = [f"for {incident.cohort}"] * (incident.cohort != "all")
    where += [f"in version {incident.version}"] * (incident.version != "all")
    others = sorted({each.field for each in own.symptoms if each.field} - {first.field})
    more = f" and {len(others) - NAMED} more" * (len(others) > NAMED)
    also = f", and {', '.join(others[:NAMED])}{more} broke with it" if others else ""
    advice = ADVICE[first.change]
    if own.release:
        advice = "roll it back unless that is meant, and else this ends in a day"
    since = " ".join([f"Since {when(incident.since, context)}", *where])
    return f"{since}, {own.finding}{also}; {advice}."


def _jump(rule: Jump, row: int, context: Context) -> str:
    level, classes = int(rule.which[row]), context.rules.classes
    before, after = rule.usual_levels[row, level], rule.levels[row, level]
    if not level:
        return f"the mean score went from {before:.3g} to {after:.3g}"
    own = classes[level - 1 :: MOST_CLASSES]
    named = " or ".join(map(_quoted, own[:NAMED])) + " or others" * (len(own) > NAMED)
    share = f"the share of {named}" if classes else "the flag rate"
    return f"{share} went from {before:.1%} to {after:.1%}"


def _quoted(word: str) -> str:
    return json.dumps(word, ensure_ascii=False)
