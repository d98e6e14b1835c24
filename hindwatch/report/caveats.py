"""What a reader of the report must know before trusting it, in sentences."""

import numpy as np

from hindwatch.report import classes, crowding, lateness
from monitors.cohorts import Names, cohort_of
from monitors.summaries.delays import Curve
from monitors.tasks.binary.estimates import lacking
from monitors.tasks.binary.fields import DECISION
from monitors.times import NEVER, SECOND, iso
from streams.archive import keeping
from streams.deployment import notes as deployment
from streams.engine.record import MAY_BE_THINNED
from streams.store.records import Head, Plan
from streams.store.state import State
from streams.wall_clock import now
from streams.worker.outbox import REFUSALS

EVEN = 0.85  # the least ratio of the two decisions' coverage that biases little


def notes(state: State, head: Head, plan: Plan, names: Names) -> list[str]:
    model, counts, found = state.model, head.counts, deployment.problems(state, now())
    if state.withholds(head):
        found.append(
            f"Every label is a {'positive' if counts.positive_labels else 'negative'} and most "
            "predictions have none, so outcome metrics are withheld. If no label means a "
            "negative, as with chargebacks, set `missing: negative` under labels."
        )
    found += lateness.notes(state, head, plan)
    found += [
        f"Kafka's {refusal}. What is meant for it is kept until then."
        for refusal in state.get(REFUSALS, dict[str, str]).values()
    ]
    if "total" in head.spans:
        codes = np.unique(cohort_of(head.spans["total"].figures.cells)).tolist()
        seen = {names.cohorts[code] for code in codes}
        found += [
            f"No mature prediction has {attribute}={value}, the reference of its gaps. Check its "
            "spelling."
            for attribute, value in model.references.items()
            if (attribute, value) not in seen
        ]
    if NEVER < head.forgotten <= keeping.given_up(state):
        found.append(
            f"The model was rebuilt from an archive that lacks events up to {iso(head.forgotten)}, "
            "so the windows until then are incomplete or gone."
        )
    elif head.forgotten > NEVER:
        found.append(
            "A Redis node lost its last writes, and with them windows before "
            f"{iso(head.forgotten + 1)}. "
            "To rebuild them from what Kafka holds, run `hindwatch reset`."
        )
    if head.lost_until > max(head.forgotten, head.before_labels):
        found.append(
            "Kafka had deleted events before they were read. Windows that start by "
            f"{iso(head.lost_until)} and were open then are incomplete."
        )
    found += [
        f"Topic {topic} is compacted and written in transactions, so what compaction removed can't "
        "be told. Unless each event has a key of its own, windows that were read as a backlog may "
        "lack events."
        for topic in state.get(MAY_BE_THINNED, list[str])
    ]
    if damaged := [each for own in state.inventories() for each in own.damaged]:
        first, last = min(each.first for each in damaged), max(each.last for each in damaged)
        found.append(
            "A segment of pending events is missing or damaged. Windows from "
            f"{iso(first)} to {iso(last)} that lack its events are incomplete."
        )
    if counts.rejected:
        reasons = ", ".join(f"{number:,} {reason}" for reason, number in counts.rejects.items())
        found.append(f"Events were rejected: {reasons}.")
    found += [
        f"{number:,} events have no readable `{path}`, and count as if it were empty. Figures that "
        "rest on it may be off."
        for path, number in counts.unreadable.items()
    ]
    if counts.empty_labels > counts.labels:
        found.append(
            f"{counts.empty_labels:,} label events have nothing in `{model.labels.fields.label}`, "
            "and are no labels. Check labels.fields.label."
        )
    unjoined = counts.predictions > 0 and 2 * counts.unmatched > counts.labels
    if unjoined and (why := lateness.why_unmatched(state, head)):
        found.append(f"{counts.unmatched:,} of {counts.labels:,} labels join no prediction. {why}")
    elif unjoined:
        found.append(
            f"{counts.unmatched:,} of {counts.labels:,} labels join no prediction. Check that both "
            "feeds write ids alike, and that the horizon is long enough."
        )
    elif (
        head.curve
        and counts.unmatched > 0.05 * counts.labels
        and head.curve.share_after(0.8 * model.rules.horizon / SECOND) > 0.01
    ):
        found.append(
            "The horizon looks too short: labels are still coming as it ends, and "
            f"{counts.unmatched / counts.labels:.0%} "
            "of all labels join nothing."
        )
    if (
        head.pending
        and state.task.estimated
        and head.as_of > NEVER
        and (why := lacking(head.curve or Curve.empty(model.rules)))
    ):
        found.append(f"Provisional windows have no estimate, because {why}.")
    found += _selection(head) + deployment.thresholds(state) + classes.notes(state, head)
    decided_by_default = "threshold" not in model.model_fields_set and DECISION not in model.mapped(
        "predictions"
    )
    if model.score == "rank" and decided_by_default:
        found.append(
            "Rank scores of 0.5 or more count as flagged. Set `threshold` to the one in use."
        )
    found += crowding.notes(state, head, names)
    return found


def _selection(head: Head) -> list[str]:
    """Whether the decision sways which outcomes are seen, in a way that no weight makes up for."""
    if not head.selection:
        return []
    made, judged = np.reshape(head.selection, (2, 2)).sum(axis=1), np.array(head.selection[1::2])
    figures = head.spans["rolling"].figures
    weight = np.array([figures["tn"][0] + figures["fn"][0], figures["tp"][0] + figures["fp"][0]])
    if made.min() == 0 or judged.sum() == 0:
        return []
    shares, pooled = judged / made, judged.sum() / made.sum()
    chance = 3 * np.sqrt(pooled * (1 - pooled) * (1 / made).sum())
    weighted, luck = weight / made, 3 * np.sqrt((1 / np.maximum(judged, 1)).sum())
    made_up = (
        weighted.min() > 0
        and (weight != judged).any()
        and weighted.min() >= EVEN * np.exp(-luck) * weighted.max()
    )
    if shares.min() >= EVEN * shares.max() or np.ptp(shares) <= chance or made_up:
        return []
    return [
        f"The outcome is seen for {shares[1]:.0%} of flagged predictions and {shares[0]:.0%} of "
        "the "
        "others, which biases recall, FPR and AUC. Give a random hold-out or review a `weight`."
    ]
