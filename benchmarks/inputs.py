"""Input signals: the bugs that they tell, and the incidents that they open with no cause.

`python -m benchmarks.inputs real --data FOLDER` reads the bike, bank, beijing and hotel streams.
`others` reads those of other_streams.py. With `--peers`, a Python that has NannyML and one that
has Evidently judge the same weekly windows. `simulated` needs no data.
"""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import hindwatch
from benchmarks import input_traffic, other_streams
from benchmarks.input_peers import PEERS
from benchmarks.real_inputs import BUGS, LEAST_ROWS, streams, told

REFERENCE = 13  # weeks, that the peers compare with
SIMULATED = (("1d", 730, 2_000), ("1h", 42, 20_000))  # window, days, predictions a day


def real(stream, window, seeds, peers):
    untouched, sizes = stream.incidents(stream.rows, window), stream.windows(window).value_counts()
    print(f"{stream.name}, {(sizes >= LEAST_ROWS).sum()} windows of {window}")
    for each in untouched:
        print(f"  untouched: {each['reason'].partition(';')[0]}")
    found, planted, missed = Counter(), Counter(), []
    for seed in seeds:
        rows, bugs = stream.with_bugs(window, seed)
        incidents = stream.incidents(rows, window)
        for start, bug, column in bugs:
            planted[bug] += 1
            found[bug] += (hit := told(incidents, start, column, window))
            missed += [f"{bug} in {column}"] * (not hit)
        for name, python in peers.items() if window == "1w" and seed == seeds[0] else ():
            print(f"  {name}: {with_peer(name, python, stream, rows, bugs)}")
    by_bug = ", ".join(f"{bug} {found[bug]}/{planted[bug]}" for bug in BUGS)
    print(f"  told {found.total()} of {planted.total()}: {by_bug}")
    print(f"  missed: {', '.join(f'{k} ({n})' for k, n in Counter(missed).most_common())}")


def with_peer(name, python, stream, broken, bugs):
    weeks, score = stream.windows("1w"), stream.scores[0]
    judged = weeks.map(weeks.value_counts()) >= LEAST_ROWS
    later = weeks > sorted({*weeks[judged]})[REFERENCE - 1]
    bugs = [each for each in bugs if each[0] >= weeks[later].min()]
    tables = {
        "reference": stream.rows[judged & ~later],
        "untouched": stream.rows[judged & later],
        "broken": broken[weeks.isin([start for start, *_ in bugs])],
    }
    with TemporaryDirectory() as folder:
        for key, rows in tables.items():
            rows.assign(window=weeks[rows.index]).to_csv(Path(folder, f"{key}.csv"), index=False)
        columns = {"numbers": [*stream.numbers, score], "texts": stream.texts}
        Path(folder, "columns.json").write_text(json.dumps(columns))
        command = [python, "-P", Path(__file__).with_name("input_peers.py"), name, folder]
        untouched, found = json.loads(subprocess.check_output(command).splitlines()[-1])
    columns = [score if column == "score" else column for *_, column in bugs]
    named = [own for own, column in zip(found, columns, strict=True) if column in own["columns"]]
    return (
        f"alerts in {sum(each['alert'] for each in untouched)} of {len(untouched)} untouched "
        f"windows; marks the column of {len(named)} of {len(bugs)} bugs, and alerts on "
        f"{sum(each['alert'] for each in named)} of those"
    )


def simulated(window, days, daily, seed):
    rows, features = input_traffic.predictions(days, daily, seed)
    labels = pd.DataFrame({"id": [], "time": [], "label": []}, dtype=str)
    settings = {"features": features, "cohorts": input_traffic.COHORTS, "window": window}
    incidents = hindwatch.replay(rows, labels, horizon="30d", **settings).incidents
    windows = days * pd.Timedelta("1D") // pd.Timedelta(window.replace("d", "D"))
    print(f"Seed {seed}: {len(incidents)} incidents in {windows} windows of {window}")
    for reason in incidents.get("reason", []):
        print(f"  {reason.partition(';')[0]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["real", "others", "simulated"])
    parser.add_argument("--data", help="the folder of the real streams")
    parser.add_argument("--streams", nargs="+", help="only these")
    parser.add_argument("--windows", nargs="+", default=["1d", "1w", "1h"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--peers", nargs=2, metavar=("NANNYML", "EVIDENTLY"), default=[])
    given = parser.parse_args()
    if given.part == "simulated":
        for shape in (each for each in SIMULATED if each[0] in given.windows):
            for seed in given.seeds:
                simulated(*shape, seed)
        return
    found = (streams if given.part == "real" else other_streams.streams)(given.data)
    for stream in (each for each in found if each.name in (given.streams or [each.name])):
        for window in (each for each in ("1d", "1w") if each in given.windows):
            real(stream, window, given.seeds, dict(zip(PEERS, given.peers, strict=False)))


if __name__ == "__main__":
    main()
