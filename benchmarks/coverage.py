"""How often 95% intervals hold the truth: `python -m benchmarks.coverage [--help]`.

It prints the table of docs/methods.md. A cell is one figure, difference or test in one setting.
Every cell is screened; those that fall short are counted anew, in rounds of fresh samples.
"""

import argparse
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

import rbridge_metrics as rm
from benchmarks.populations import FRESH, GRID, Setting
from rbridge_metrics._results.records import record_of

POPULATION = 100_000
REPLICATES = 999  # fewer than the default, to finish sooner
LEAST_COVERED, MOST_REJECTED = 93.0, 6.5
FEWEST_INTERVALS = 0.2  # of the samples, or else a cell is counted only as having none
RIVALS = {"test": "twin", "difference": "worse"}
ALIKE = ("mse", "sse", "error_rate", "youden")  # another measure's intervals, rescaled
CELL = ["family", "setting", "kind", "figure"]
Outcome = tuple[str, str, float, float, float, float, bool]


def outcomes(arguments: dict[str, Any], kind: str, **more: Any) -> Iterator[Outcome]:
    """The kind of result, its figure, estimate, ends and p-value, and whether it has a caution."""
    (given,) = {"score", "predicted", "probabilities"} & arguments.keys()
    first = "mixed" if kind == "test" and "mixed" in arguments[given] else "first"
    models = {name: arguments[given][name] for name in (first, RIVALS.get(kind)) if name}
    ev = rm.evaluate(**arguments | {given: models}, **more)
    for each in record_of(ev).figures:
        if (
            each.model == "first"
            and each.measure not in ALIKE
            and each.label in (None, "True", "1")
        ):  # one class is like another
            name = " ".join(filter(None, [each.measure, each.average]))
            low = 0.0 if each.may_be_chance else each.low  # as a gate takes it
            yield "estimate", name, each.estimate, low, each.high, np.nan, bool(each.caution)
    for pair in (each for each in record_of(ev).comparisons if each.measure not in ALIKE):
        ends = pair.low, pair.high, pair.p_value
        yield kind, pair.measure, pair.difference, *ends, bool(pair.caution)


def truths(setting: Setting, measures: list[str] | None) -> dict[tuple[str, str], float]:
    """The figures of a very large sample."""
    rows = setting.draw(np.random.default_rng(0), POPULATION)
    unrelated = {key: each for key, each in rows.items() if key not in ("weights", "id")}
    found = outcomes(unrelated, "difference", bootstrap=0, measures=measures)
    return {(kind, name): estimate for kind, name, estimate, *_ in found}


def tally(setting: Setting, truth: Any, seeds: range, wanted: dict[str, list[str]]) -> pd.DataFrame:
    """Counts for each cell. The samples take turns at the kinds in `wanted`, with its measures."""
    rows, kinds = [], list(wanted)
    for seed in seeds:
        random, turn = (
            np.random.default_rng([seed, *setting.name.encode()]),
            kinds[seed % len(kinds)],
        )
        more = {"bootstrap": REPLICATES, "seed": seed, "measures": wanted[turn]}
        for kind, name, _, low, high, p_value, caution in outcomes(
            setting.draw(random, setting.rows), turn, **more
        ):
            has_one = not np.isnan(p_value if kind == "test" else low)
            is_right = p_value >= 0.05 if kind == "test" else low <= truth[kind, name] <= high
            is_sound = has_one and (is_right or caution)
            rows.append((kind, name, 1, has_one, is_right, is_sound, caution, p_value < 0.05))
    columns = ["kind", "figure", "samples", "intervals", "covered", "sound", "cautions", "found"]
    return pd.DataFrame(rows, columns=columns).groupby(columns[:2], sort=False).sum()


def shortfall(counts: pd.DataFrame) -> "pd.Series[float]":
    """In points, of the samples with an interval; a caution excuses a miss."""
    is_test = counts.index.get_level_values("kind") == "test"
    aim = np.where(is_test, 100 - MOST_REJECTED, LEAST_COVERED)
    gap = aim - 100 * counts["sound"] / counts["intervals"]
    return gap.where(counts["intervals"] >= FEWEST_INTERVALS * counts["samples"])


def by_kind(cells: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    measures: dict[str, list[str]] = {}
    for kind, name in cells:
        measures.setdefault(kind, []).append(name.split()[0])
    return measures


def simulate(setting: Setting, asked: argparse.Namespace) -> dict[str, pd.DataFrame]:
    truth, done = truths(setting, asked.measures), asked.screened * setting.effort
    everything = by_kind(truth)
    screened = tally(setting, truth, range(done), everything | {"test": everything["difference"]})
    final, fresh = screened.copy(), 0 * screened[shortfall(screened) > 0]
    for _ in range(asked.rounds):
        if fresh.empty:
            break
        wanted = by_kind(fresh.index)
        seeds = range(done, done := done + asked.round * len(wanted))
        fresh += tally(setting, truth, seeds, wanted).loc[fresh.index]
        final.loc[fresh.index] = fresh
        fresh = fresh[shortfall(fresh) > 0]
    return {"screened": screened, "final": final}


def shares(counts: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "covered": 100 * counts["covered"] / counts["intervals"],
            "or cautioned": 100 * counts["sound"] / counts["intervals"],
            "power": 100 * counts["found"] / counts["samples"],
            "cautions": 100 * counts["cautions"] / counts["samples"],
            "no interval": 100 - 100 * counts["intervals"] / counts["samples"],
        }
    )


def markdown(table: pd.DataFrame) -> str:
    table = table.round(1).reset_index()
    lines = [list(table), ["---"] * table.shape[1], *table.map(str).to_numpy()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"


def report(screened: pd.DataFrame, final: pd.DataFrame, worst: int) -> str:
    """Pooled shares are of the screening alone, which no result selected."""

    def pooled(kinds: list[str], *keys: str) -> pd.DataFrame:
        return shares(screened.query(f"kind in {kinds}").groupby(list(keys), sort=False).sum())

    intervals = ["estimate", "difference"]
    families = pd.DataFrame(
        {
            "estimates": pooled(["estimate"], "family")["covered"],
            "differences": pooled(["difference"], "family")["covered"],
            "false rejections": 100 - pooled(["test"], "family")["covered"],
            "power": pooled(["difference"], "family")["power"],
        }
    ).join(pooled(intervals, "family")[["cautions", "no interval"]])
    gaps, cells = shortfall(final).dropna(), shares(final).join(final["intervals"])
    parts = [
        families,
        pooled(intervals, "kind", "figure").nsmallest(worst, "covered"),
        (100 - pooled(["test"], "figure")["covered"]).nlargest(worst).to_frame("false rejections"),
        cells.loc[gaps.nlargest(worst).index],
        pooled(intervals, "family", "setting").nlargest(worst, "cautions"),
        pooled(["estimate"], "figure").nlargest(worst, "no interval"),
    ]
    short = f"{(gaps > 0).sum()} of {len(gaps):,} cells fall short.\n"
    return "\n".join([short, *map(markdown, parts)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screened", type=int, default=300, help="samples for every setting")
    parser.add_argument("--round", type=int, default=200, help="samples in a round")
    parser.add_argument("--rounds", type=int, default=6, help="the most rounds for a cell")
    parser.add_argument("--fresh", action="store_true", help="the populations that confirm")
    parser.add_argument("--only", default="", help="text in the names of the settings to run")
    parser.add_argument("--measures", nargs="+", help="in place of the default ones")
    parser.add_argument("--worst", type=int, default=10, help="rows in each list")
    parser.add_argument("--cells", help="a CSV file to write with the counts of every cell")
    asked, found = parser.parse_args(), {}
    grid = FRESH if asked.fresh else GRID
    for each in (each for each in grid if asked.only in f"{each.family}: {each.name}"):
        counts = simulate(each, asked)
        found |= {(stage, each.family, each.name): table for stage, table in counts.items()}
        short = shares(counts["final"])["or cautioned"][shortfall(counts["final"]) > 0]
        name = f"{time.process_time():4.0f} s  {each.family}: {each.name}"
        print(name, short.round(1).to_dict() or "", file=sys.stderr)
    cells = pd.concat(found, names=["stage", *CELL[:2]])
    print(report(cells.xs("screened"), cells.xs("final"), asked.worst))
    if asked.cells:
        cells.to_csv(asked.cells)


if __name__ == "__main__":
    main()
