"""Print the table of docs/benchmarks.md: `python -m benchmarks.speed [CASE ...]`."""

import sys
import tempfile
import warnings
from pathlib import Path

from benchmarks import cases, everyday, features, survival
from benchmarks.cases import Line
from benchmarks.measuring import Measured
from rbridge_metrics import RQuirkWarning


def memory(measured: Measured | None, input_bytes: int | None) -> str:
    if measured is None or measured.peak_bytes is None:
        return ""
    relative = f" ({measured.peak_bytes / input_bytes:.1f}× input)" if input_bytes else ""
    return f"{measured.peak_bytes / 1e6:,.0f} MB{relative}"


def cells(line: Line) -> list[str]:
    theirs = ratio = ""
    if line.theirs is not None:
        theirs, speed = f"{line.theirs.seconds:.3g} s", line.theirs.seconds / line.ours.seconds
        ratio = f"{1 / speed:.1f}× the time" if line.is_growth else f"{speed:,.1f}× as fast"
    peaks = memory(line.ours, line.input_bytes), memory(line.theirs, None)
    return [line.work, f"{line.ours.seconds:.3g} s", line.against, theirs, ratio, *peaks]


def main(wanted: list[str]) -> None:
    known = {
        case.__name__: case
        for case in (*everyday.CASES, *features.CASES, *cases.CASES, *survival.CASES)
    }
    if unknown := set(wanted) - known.keys():
        sys.exit(f"There is no case {', '.join(unknown)}. Choose from {', '.join(known)}.")
    warnings.simplefilter("ignore", RQuirkWarning)
    print("| work, rows | ours | against | theirs | ratio | our memory | theirs |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for name in wanted or known:
        with tempfile.TemporaryDirectory() as folder:
            for line in known[name](Path(folder)):
                print(f"| {' | '.join(cells(line))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
