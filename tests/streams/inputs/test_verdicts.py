"""What the labels say of a break, and what that does to triggers."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from streams.engine.decide import acknowledge
from tests.rig import day, stamp
from tests.streams.inputs.shop import broken, feed, inputs_incidents, replayed, shop, worker

DOCS = Path(__file__).parents[3] / "docs"
ROWS = shop(46)
SCORERS = {"auc": roc_auc_score, "log_loss": log_loss}


def days(*numbers):
    return [stamp(day(each)) for each in numbers]


def lost(rows, first):
    """From then on, half of the labels have nothing to do with the scores."""
    rng = np.random.default_rng(1)
    hit = (rows["day"] >= first) & (rng.random(len(rows)) < 0.6)
    return rows.assign(label=rows["label"].mask(hit, rng.permutation(rows["label"])))


@pytest.mark.parametrize("until", [21, 99])
@pytest.mark.parametrize(("feature", "verdict"), [("basket", "harmful"), ("tenure", "harmless")])
def test_nulls_are_harmful_only_in_a_feature_that_the_model_uses(feature, verdict, until):
    rows = broken(ROWS[ROWS["day"] < 32], f"20 <= day < {until}", **{feature: np.nan})
    report = replayed(rows)
    [incident] = report["incidents"]
    assert (incident["field"], incident["verdict"], report["triggers"]) == (feature, verdict, [])
    scorer, last = SCORERS[incident["loss"]["metric"]], 27 if verdict == "harmless" else until
    daily = [scorer(own["label"], own["score"]) for _, own in rows.groupby("day")]
    assert incident["loss"]["observed"] == pytest.approx(
        np.mean(daily[20:last][: until - 20]), abs=1e-3
    )
    assert incident["loss"]["baseline"] == pytest.approx(np.mean(daily[:20]), abs=0.01)


def test_a_break_is_priced_by_what_was_missed_beyond_the_usual_share():
    rows = broken(ROWS[ROWS["day"] < 26].assign(amount=10.0), "20 <= day < 22", basket=np.nan)
    [incident] = inputs_incidents(replayed(rows, predictions={"fields": {"amount": "amount"}}))
    positives = rows[rows["label"] == 1]
    missed = positives["score"] < 0.5
    during = missed[positives["day"].between(20, 21)]
    expected = 10 * (during.sum() - missed[positives["day"] < 20].mean() * len(during))
    assert incident["extra_loss"] == pytest.approx(expected, abs=0.01)


def test_a_later_loss_is_held_against_a_baseline_without_the_broken_windows():
    rows = lost(broken(ROWS, "12 <= day < 22", basket=np.nan), 34)
    report = replayed(rows)
    [trigger], [incident] = report["triggers"], inputs_incidents(report)
    data = trigger["data"]
    assert (data["since"], data["input_changes"], incident["trigger"]) == (*days(34), [], None)
    since, until = days(12, 22)
    assert data["broken_windows"] == [
        {
            "since": since,
            "until": until,
            "cohort": "all",
            "version": "all",
            "incident": incident["id"],
        }
    ]
    whole = replayed(lost(ROWS, 34))["triggers"][0]["data"]
    assert data["metric"] == whole["metric"]
    assert data["baseline"] == pytest.approx(whole["baseline"], abs=0.02)
    jsonschema.validate(trigger, json.loads((DOCS / "trigger.schema.json").read_text()))


@pytest.mark.parametrize("first", [12, 17, 24])
def test_a_harmless_break_that_nobody_mends_hides_no_other_loss(first):
    report = replayed(lost(broken(ROWS[ROWS["day"] < 30], "day >= 14", tenure=np.nan), first))
    [trigger], [incident] = report["triggers"], inputs_incidents(report)
    assert (incident["verdict"], incident["until"]) == ("harmless", None)
    assert (trigger["data"]["since"], trigger["data"]["broken_windows"]) == (*days(first), [])


@pytest.mark.parametrize("scope", ["region == 'B'", "version == 'v2'"])
def test_a_break_in_a_part_of_the_traffic_explains_only_a_loss_of_its_own(scope):
    rows = ROWS[ROWS["day"] < 28]
    rows = rows.assign(version=np.where(rows.eval("day >= 19 and id % 4 == 0"), "v2", "v1"))
    settings = {"predictions": {"fields": {"version": "version"}}}
    report = replayed(lost(broken(rows, f"day >= 20 and {scope}", tenure=np.nan), 20), **settings)
    [trigger], [incident] = report["triggers"], inputs_incidents(report)
    assert (trigger["data"]["since"], incident["verdict"]) == (*days(20), "harmless")
    report = replayed(broken(rows, f"day >= 20 and {scope}", basket=np.nan), **settings)
    assert (report["triggers"], inputs_incidents(report)[0]["verdict"]) == ([], "harmful")


def test_a_trigger_names_the_version_that_serves_and_not_its_shadow():
    rows = lost(ROWS[ROWS["day"] < 28], 20).assign(version="v1")
    rows = pd.concat([rows, rows[rows["day"] >= 19].assign(version="v2")])
    [trigger] = replayed(rows, predictions={"fields": {"version": "version"}})["triggers"]
    assert trigger["data"]["version"] == "v1"


def test_a_harmless_break_that_gets_worse_is_told_and_judged_anew():
    rows = broken(ROWS[ROWS["day"] < 32], "day >= 12 and id % 6 == 0 or day >= 24", tenure=np.nan)
    report = replayed(lost(rows, 24))
    told = [(each["since"], each["verdict"]) for each in report["incidents"]]
    assert (told, report["triggers"]) == (
        [*zip(days(12, 24), ["harmless", "harmful"], strict=True)],
        [],
    )


def test_a_break_is_judged_against_the_level_that_the_model_had_fallen_to():
    rows = lost(broken(ROWS[ROWS["day"] < 32], "day >= 12 and device == 'phone'", device="x"), 12)
    report = replayed(broken(rows, "26 <= day < 29", tenure=np.nan))
    assert [each["verdict"] for each in inputs_incidents(report)] == ["harmful", "harmless"]


def test_new_categories_and_drift_are_leads_and_hold_nothing_back():
    rows = broken(ROWS[ROWS["day"] < 30], "day >= 20 and device == 'phone'", device="mobile")
    report = replayed(lost(broken(rows, "day >= 20", tenure=rows["tenure"] * 2), 20))
    [trigger], [incident] = report["triggers"], inputs_incidents(report)
    whole = {"cohort": "all", "version": "all", "since": days(20)[0]}
    assert trigger["data"]["input_changes"] == [
        whole | {"field": "device", "change": "novel", "incident": incident["id"]},
        whole | {"field": "tenure", "change": "drift", "incident": None},
    ]
    assert (incident["trigger"], trigger["data"]["broken_windows"]) == (trigger["id"], [])
    schema = json.loads((DOCS / "incident.schema.json").read_text())
    for each in report["incidents"]:
        jsonschema.validate(each, schema["properties"]["data"])


@pytest.mark.parametrize(("horizon", "first"), [("20d", "inputs"), ("2d", "early")])
def test_early_labels_call_a_break_harmful_whichever_is_told_first(horizon, first):
    start = 40 if first == "inputs" else 14
    rows = broken(ROWS[ROWS["day"] <= start + 4], f"day >= {start}", basket=np.nan)
    if first == "early":  # the labels show it at once, and the nulls come six hours later
        rows = broken(ROWS[ROWS["day"] <= start], "id >= 400 * 14 + 100", basket=np.nan)
        rows.loc[rows["day"] == start, "score"] = 0.1 + rows["id"] % 7 / 20
    as_of = day(int(rows["day"].max()) + 1)
    report = replayed(rows, horizon=horizon, as_of=as_of, policies={"early": {}})
    told = {each["kind"]: each for each in report["incidents"]}
    incident, early = told["inputs"], told["early"]
    assert (next(iter(told)), incident["verdict"]) == (first, "harmful")
    assert early["input_changes"][0]["incident"] == incident["id"]


@pytest.mark.parametrize(("mended", "triggers"), [(99, 1), (19, 0)])
def test_ack_lets_a_loss_trigger_unless_the_input_turns_out_to_be_mended(mended, triggers):
    rows = broken(ROWS[ROWS["day"] < 28], f"12 <= day < {mended}", basket=np.nan)
    rig = feed(worker(labels={"horizon": "4d"}), rows[rows["day"] < 19], days=10)
    acknowledge(rig.state, None, rig.now)
    report = feed(rig, rows[rows["day"] >= 19], days=3).report()
    assert [each["verdict"] for each in inputs_incidents(report)] == ["harmful"]
    assert [each["data"]["broken_windows"] for each in report["triggers"]] == [[]] * triggers


def test_a_worker_tells_and_judges_as_a_replay_does(tmp_path):
    rows = broken(ROWS[ROWS["day"] < 32], "12 <= day < 17 and region == 'B'", basket=np.nan)
    rows = lost(broken(rows, "day >= 26 and device == 'phone'", device="mobile"), 26)
    rig, expected = feed(worker(archive=tmp_path), rows, days=5), replayed(rows)
    report = rig.advance(day(34))
    del report["triggers"][0]["data"]["training_data"]
    told = [(each["field"], each["cohort"], each["verdict"]) for each in inputs_incidents(report)]
    assert told == [("basket", "region=B", "harmful"), ("device", "all", "harmful")]
    for name in ("incidents", "triggers", "inputs", "features"):
        assert report[name] == expected[name]


def test_export_leaves_out_the_broken_windows(cli):
    rows = broken(ROWS[ROWS["day"] < 16], "10 <= day < 12 and region == 'A'", tenure=np.nan)
    rows.to_csv("rows.csv", index=False)
    Path("hindwatch.yaml").write_text(
        "models: {m: {predictions: {topic: p}, labels: {topic: l, horizon: 1d},\n"
        "  features: [tenure], cohorts: [region]}}"
    )
    command = "export", "m", "--predictions", "rows.csv", "--out", "out.csv"
    assert (
        f"{rows['tenure'].isna().sum()} rows are in windows with a broken input"
        in cli(*command).out
    )
    assert len(pd.read_csv("out.csv")) == len(rows)
    cli(*command, "--without-broken")
    assert set(pd.read_csv("out.csv")["id"]) == set(rows.dropna()["id"])
