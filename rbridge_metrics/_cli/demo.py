"""`rbridge demo`: example reports from real models on public data."""

import shlex
import shutil
from contextlib import chdir
from importlib.resources import as_file, files
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from rbridge_metrics._cli import terminal
from rbridge_metrics._errors import InputError

_SCORECARDS = (
    "--truth status --positive bad --score champion --score challenger --split quarter "
    "--grade champion=champion_grade --grade challenger=challenger_grade --by marital "
    "--no-development"
)
_LAST_YEAR = f"report loans_2024.csv {_SCORECARDS} --no-r -o 2024.json"


# By the name of the report that each writes.
_REPORTS = {
    "iris": "report iris.csv --truth Species --predicted raw --predicted z_scored --predicted pca "
    "--title 'Three kNN models of iris species' --notes 'Data: Anderson (1935), Fisher (1936).'",
    "pima": "report pima.csv --truth diabetes --positive Yes --score glm --score knn --fold fold "
    "--by age_group --threshold-for precision=0.8 --title 'Diabetes risk in Pima women' "
    "--notes 'Data: US National Institute "
    "of Diabetes and Digestive and Kidney Diseases, from the R package MASS.'",
    "cars": "report cars.csv --truth price --predicted linear --predicted deep_tree --split split "
    "--id id --title 'Resale price of cars' --notes 'Data: Kuiper (2008), from the R package "
    "caret.'",
    "credit": f"report loans_2025.csv {_SCORECARDS} --previous 2024.json --require 'gini>=0.35' "
    "--require 'gini.change@held_out>=-0.1' --require 'grades_too_low@held_out<=0' "
    "--audience credit --title 'Yearly validation of two scorecards, 2025' --notes 'Data: "
    "credit_data from the R package modeldata, in years constructed to show a change.'",
    "breast_cancer": "report centres.csv --truth status --time years --horizon 1 --horizon 3 "
    "--horizon 5 --score size_nodes=size_nodes_1,size_nodes_3,size_nodes_5 "
    "--score full=full_1,full_3,full_5 --pool centre --audience clinical "
    "--title 'Recurrence or death after breast cancer surgery, in six centres' --notes 'Data: the "
    "Rotterdam tumour bank, from the R package survival, with constructed centres and gaps.'",
    "port": "verify evaluate_glm.R pima_glm_python.csv --truth diabetes --positive Yes --score p "
    "--id id --title 'A caret glm and its first scikit-learn port'",
    "verified": "verify evaluate_glm.R pima_mended.csv --truth diabetes --positive Yes --score p "
    "--id id --title 'A caret glm and its mended port'",
}
_MEANT_TO_FAIL = ("credit", "port")


def demo(
    *, output: Annotated[Path, Parameter(name=("--output", "-o"))] = Path("demo-reports")
) -> int:
    """Write example reports from real models on public data, beside their input files.

    Parameters
    ----------
    output
        The folder to write into.
    """
    _copy_data(output)
    with chdir(output):
        statuses = [_run(_LAST_YEAR), *(_report(name, line) for name, line in _REPORTS.items())]
    terminal.say(
        f"The reports are in {output}. Two are meant to fail: the scorecards miss requirements, "
        "and the first port has a penalty."
    )
    return max(statuses)


def _report(name: str, line: str) -> int:
    """Write one report, and return 0 if the command ends as it is meant to."""
    status = _run(f"{line} -o {name}.pdf -o {name}.html")
    expected = 1 if name in _MEANT_TO_FAIL else 0
    if status == expected:
        return 0
    return status or 1


def _run(line: str) -> int:
    from rbridge_metrics._cli import main

    terminal.say(f"$ rbridge {line}", "dim")
    status = main(shlex.split(line))
    terminal.say()
    return status


def _copy_data(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with as_file(files("rbridge_metrics") / "_demo") as shipped:
            others = (shipped / name for name in ("evaluate_glm.R", "CREDITS.md"))
            for source in (*shipped.glob("*.csv"), *others):
                copy = folder / source.name
                if copy.exists() and copy.read_bytes() != source.read_bytes():
                    raise InputError(
                        f"{copy} is not the demo's own file. Choose another folder with -o."
                    )
                shutil.copyfile(source, copy)
    except OSError as error:
        raise InputError(f"Cannot write into {folder}: {error.strerror}.") from None
