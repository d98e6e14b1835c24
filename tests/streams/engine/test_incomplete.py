"""What late events do to sealed windows, and how labels are corrected."""

import random

import pytest

from streams.engine.evaluate import evaluate
from streams.store.records import Plan
from tests.rig import Rig, day, row, stamp
from tests.untidy import assert_mature_rows_are_right, days_with, during, steady

PREDICTIONS, LABELS = steady(30)
LOSS_ALONE = {"policies": {"loss": {}}}  # the steps of `early` would take most of the time


def sealed_without(late, until=30, **settings):
    held = {id(event) for event in late}
    feeds = ([e for e in feed if id(e) not in held] for feed in (PREDICTIONS, LABELS))
    rig = Rig(**LOSS_ALONE | settings).send(*feeds)
    rig.advance(day(until))
    return rig


def of_class(positive, first, stop):
    return [label for label in during(LABELS, first, stop) if label["label"] == positive]


@pytest.mark.parametrize(
    ("late", "incomplete"),
    [
        (of_class(False, 25, 26)[:5], []),  # of about 600 labels
        (of_class(False, 25, 26)[:7], [23, 24, 25]),
        (of_class(True, 25, 26)[:2], []),  # of about 300 positives
        (of_class(True, 25, 26)[:4], [23, 24, 25]),
    ],
)
def test_windows_become_incomplete_past_a_hundredth_of_their_labels_or_positives(late, incomplete):
    rig = sealed_without(late)
    for label in late:  # they add up
        rig.send(labels=[label]).wait(10)
    report = rig.report()
    assert days_with(report, "incomplete") == incomplete
    assert report["counts"]["late"] == len(late)


def test_spans_leave_out_recent_windows_that_became_incomplete(new_store):
    late = of_class(True, 25, 26)
    report = sealed_without(late, store=new_store()).send(labels=late).wait(10)
    assert_mature_rows_are_right(report, PREDICTIONS, LABELS)
    assert (row(report)["status"], row(report)["predictions"]) == ("mature", 25 * 200)
    assert row(report, "rolling")["predictions"] == 7 * 200


def test_total_says_that_it_cannot_leave_out_an_old_window():
    late = of_class(True, 5, 6)
    rig = sealed_without(late)
    assert not any("The total can't" in note for note in rig.report()["notes"])
    for report in (rig.send(labels=late).wait(10), rig.advance(day(33))):
        assert_mature_rows_are_right(report, PREDICTIONS, LABELS)
        assert (row(report)["status"], row(report, "rolling")["status"]) == ("incomplete", "mature")
        assert report["calibration"] == []
        assert any("The total can't leave out" in note for note in report["notes"])


def test_spans_begin_anew_if_every_window_became_incomplete():
    late = of_class(True, 0, 22)
    rig = sealed_without(late, until=22)
    report = rig.send(labels=late).wait(10)
    assert {each["span"] for each in report["metrics"]} == {"window"}
    report = rig.advance(day(30))
    assert_mature_rows_are_right(report, PREDICTIONS, LABELS)
    assert (row(report)["start"], row(report)["status"]) == (stamp(day(20)), "mature")


def test_late_predictions_make_their_own_window_incomplete():
    late = during(PREDICTIONS, 24, 25)[:3] + during(PREDICTIONS, 26, 27)[:1]
    assert days_with(sealed_without(late).send(late).wait(10), "incomplete") == [24]


def test_one_windows_late_labels_do_not_hide_in_a_long_horizon():
    late = during(LABELS, 15, 16)[:20]  # a tenth of its own, and 0.8% of the 13 windows'
    report = sealed_without(late, labels={"horizon": "12d"}).send(labels=late).wait(10)
    assert 15 in days_with(report, "incomplete")


def test_window_that_one_shard_had_sealed_is_never_shown_as_mature():
    late = of_class(True, 25, 26)
    rig = sealed_without(late, until=20, retain=10)
    ahead = Plan(*(int(day(n).timestamp() * 1e6) for n in (30, 28)))
    evaluate(rig.state, 0, ahead, rig.now)
    report = rig.send(labels=late).advance(day(30))
    assert days_with(report, "incomplete") == [23, 24, 25]


def labels_incidents(report):
    return [each for each in report["incidents"] if each["kind"] == "labels"]


def test_incident_grows_with_the_late_events_and_ends_once_windows_mature_whole():
    first, second = of_class(True, 20, 21), of_class(True, 15, 16)
    rig = sealed_without(first + second, until=25)
    rig.send(labels=first).wait(10)
    [incident] = labels_incidents(rig.send(labels=second).wait(10))
    assert (incident["since"], incident["until"]) == (stamp(day(13)), None)
    [incident] = labels_incidents(rig.advance(day(27)))
    assert (incident["until"], incident["verdict"]) == (stamp(day(21)), "harmless")


def test_trigger_that_rested_on_a_paused_backfill_is_named_and_its_windows_are_forgotten():
    predictions, labels = steady(60)
    late = {e["id"] for e in during(labels, 30, 50) if predictions[e["id"]]["score"] > 0.5}
    rig = Rig(labels={"missing": "negative"}, policies={"loss": {}})
    held = [label for label in labels if label["id"] in late and label["label"]]
    rig.send(
        predictions, [label for label in labels if label["id"] not in late or not label["label"]]
    )
    [trigger] = rig.advance(day(52))["triggers"]
    report = rig.send(labels=held).wait(10)
    [incident] = labels_incidents(report)
    assert incident["trigger"] == trigger["id"]
    assert trigger["id"] in incident["reason"]
    assert [each["state"] for each in report["policies"]] == ["watching"]
    report = rig.advance(day(62))
    assert_mature_rows_are_right(report, predictions, labels)
    assert (report["triggers"], labels_incidents(report)[0]["verdict"]) == ([trigger], "harmful")


def test_early_warning_that_rested_on_stalled_reviews_is_withdrawn_once_they_come():
    predictions, labels = steady(45, each=100, delay=2)
    held = {e["id"] for e in during(labels, 25, 35) if predictions[e["id"]]["score"] >= 0.5}
    rig = Rig(labels={"horizon": "8d", "missing": "negative"}, shards=1)
    report = rig.send(predictions, [e for e in labels if e["id"] not in held]).advance(day(44))
    assert [each["stage"] for each in report["warnings"]] == ["confirmed"]
    report = rig.send(labels=[e for e in labels if e["id"] in held]).wait(10)
    assert [each["stage"] for each in report["warnings"]] == ["withdrawn"]
    others = [each for each in report["incidents"] if each["kind"] != "labels"]
    assert {(bool(each["until"]), each["reason"][:9]) for each in others} == {(True, "Disregard")}


@pytest.mark.parametrize("resolve", ["latest", "any_positive"])
def test_revisions_and_retractions_correct_a_bad_batch_in_any_order(resolve):
    wrong = [label | {"label": True} for label in during(LABELS, 3, 6)]
    mended = [label | {"revision": 1} for label in during(LABELS, 3, 6)]
    invented = [
        {"id": p["id"], "time": day(9, hours=1), "label": True} for p in during(PREDICTIONS, 8, 9)
    ]
    withdrawn = [label | {"retracted": True} for label in invented]
    sent = during(LABELS, 0, 3) + during(LABELS, 6, 31) + wrong + mended + invented + withdrawn
    random.Random(0).shuffle(sent)
    fields = {"revision": "revision", "retracted": "retracted"}
    rig = Rig(labels={"fields": fields, "resolve": resolve}, **LOSS_ALONE).send(PREDICTIONS)
    for start in range(0, len(sent), 2_000):
        rig.send(labels=sent[start : start + 2_000]).turn()
    report = rig.advance(day(33))
    assert (len(days_with(report, "mature")), report["counts"]["unmatched"]) == (30, 0)
    assert_mature_rows_are_right(report, PREDICTIONS, LABELS)


def test_correction_of_a_sealed_window_makes_it_incomplete():
    rig = sealed_without([], labels={"fields": {"revision": "revision"}})
    mended = [label | {"label": False, "revision": 2} for label in of_class(True, 25, 26)]
    assert days_with(rig.send(labels=mended).wait(10), "incomplete") == [23, 24, 25]


def test_correction_of_a_few_positives_counts_against_the_positives():
    rig = sealed_without([], labels={"fields": {"revision": "revision"}})
    mended = [label | {"label": False, "revision": 2} for label in of_class(True, 25, 26)[:4]]
    assert days_with(rig.send(labels=mended).wait(10), "incomplete") == [23, 24, 25]
