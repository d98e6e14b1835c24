"""The report's `inputs` and `features`, against NumPy and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import jensenshannon

import hindwatch
from streams.inputs.shelves import FIGURES, PROFILES, TICKS
from tests.rig import Rig, day, stamp
from tests.streams.inputs.shop import SETTINGS, broken, events, feed, replayed, shop, worker

ROWS = shop(3, each=2_000)
PERCENTILES = (5, 25, 50, 75, 95)


def feature(report, name, number):
    wanted = name, stamp(day(number))
    [row] = [each for each in report["features"] if (each["feature"], each["start"]) == wanted]
    return row


def distances(p, q):
    floored = np.maximum(p, 1e-4), np.maximum(q, 1e-4)
    psi = ((floored[0] - floored[1]) * np.log(floored[0] / floored[1])).sum()
    return psi, jensenshannon(p, q, base=2)


def test_scores_are_summed_up_as_they_come_with_no_label_and_no_clock():
    rows = Rig(**SETTINGS).send(events(ROWS)).report()["inputs"]
    assert len(rows) == 3 * 4
    for row in rows:
        own = ROWS[ROWS["time"].between(row["start"], row["end"], "left")]
        scores = own[(row["cohort"] == "all") | ("region=" + own["region"] == row["cohort"])].score
        assert row["predictions"] == len(scores)
        assert (row["flag_rate"], row["mean_score"]) == pytest.approx(
            ((scores >= 0.5).mean(), scores.mean()), rel=1e-6
        )
        found = [(scores <= row[f"score_p{n:02}"]).mean() for n in PERCENTILES]
        assert found == pytest.approx(np.array(PERCENTILES) / 100, abs=0.01)


def test_features_have_their_shape_and_their_distance_from_the_past_and_the_baseline(tmp_path):
    rows = broken(ROWS, "day == 2", basket=ROWS["basket"] * 2)
    rows = broken(rows, "day == 2 and id % 4 == 0", device=None)
    baseline = shop(1, each=3_000, seed=1).drop(columns="tenure")
    baseline.to_csv(path := tmp_path / "baseline.csv")
    report, own = replayed(rows, baseline=str(path)), rows[rows["day"] == 2]
    basket, device = feature(report, "basket", 2), feature(report, "device", 2)
    assert [basket[f"p{n:02}"] for n in PERCENTILES] == pytest.approx(
        np.percentile(own["basket"], PERCENTILES), rel=0.03
    )
    shares = own["device"].value_counts() / len(own)
    assert {each["value"]: each["share"] for each in device["top"]} == pytest.approx(dict(shares))
    assert (device["kind"], device["null_share"], basket["kind"]) == ("text", 0.25, "number")
    for name, past in (("recent", rows[rows["day"] < 2]), ("baseline", baseline)):
        edges = [-np.inf, *np.percentile(past["basket"], range(10, 100, 10)), np.inf]
        binned = (np.histogram(each["basket"], edges)[0] / len(each) for each in (own, past))
        found = basket[f"psi_{name}"], basket[f"js_{name}"]
        assert found == pytest.approx(distances(*binned), rel=0.03)
        counted = [each["device"].fillna("").value_counts(normalize=True) for each in (own, past)]
        found = device[f"psi_{name}"], device[f"js_{name}"]
        assert found == pytest.approx(distances(*pd.concat(counted, axis=1).fillna(0).T.values))
    assert feature(report, "tenure", 2)["psi_baseline"] is None


def test_a_flag_that_flips_has_the_distance_of_its_two_shares():
    rows = shop(9, each=200)
    rows["flag"] = (rows["id"] % 20 < np.where(rows["day"] == 8, 6, 19)) * 1
    rows["code"] = 20250101 + rows["id"] % 3
    *_, flag, code = replayed(rows, features=["flag", "code"])["features"]
    now, before = np.array([0.3, 0.7]), np.array([0.95, 0.05])
    assert flag["psi_recent"] == pytest.approx((now - before) @ np.log(now / before), rel=1e-5)
    assert flag["js_recent"] == pytest.approx(jensenshannon(now, before, base=2), rel=1e-5)
    assert ([each["value"] for each in flag["top"]], code["top"]) == (["0", "1"], [])


def test_an_odd_value_is_counted_and_never_rejects_its_prediction():
    odd = [None, "", "NA", "twelve", [1], {"a": 1}, 1e300, "12", 3, 4]
    sent = [each | {"basket": odd[n % 10]} for n, each in enumerate(events(ROWS.head(100)))]
    rig = worker().send([{k: v for k, v in each.items() if k != "tenure"} for each in sent])
    report = rig.report()
    basket = feature(report, "basket", 0)
    assert (basket["null_share"], basket["unreadable_share"], basket["p50"]) == (0.3, 0.4, 4)
    assert (feature(report, "tenure", 0)["null_share"], rig.dead) == (1, [])


def test_a_file_with_decimal_commas_has_the_same_features(tmp_path):
    ROWS.to_csv(path := tmp_path / "rows.csv", sep=";", decimal=",", index=False)
    found, expected = (
        hindwatch.replay(each, horizon="1d", features=["basket", "device"]).to_dict()["features"]
        for each in (path, ROWS)
    )
    assert found == expected
    assert found[0]["kind"] == "number"


def test_unique_text_and_long_running_take_bounded_room():
    rows = shop(30, each=300).assign(device=lambda own: "session " + own["id"].astype(str))
    rig, sizes = worker(retain=8, rolling=3), []
    for _, own in rows.groupby(rows["day"] // 15):
        feed(rig, own, days=15)
        held = (rig.state.read(name).values() for name in (TICKS, PROFILES, FIGURES))
        sizes.append(sum(len(each) for values in held for each in values))
    report = rig.report()
    assert sizes[1] < 1.05 * sizes[0] < 300_000
    assert (feature(report, "device", 29)["top"], report["incidents"]) == ([], [])
