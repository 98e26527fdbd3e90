"""`rbridge demo`."""

import shlex
import shutil
from contextlib import chdir
from importlib.resources import as_file, files
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from rbridge_metrics._cli import terminal
from rbridge_metrics._errors import InputError

# By the name of the report that each writes.
_REPORTS = {
    "iris": "report iris.csv --truth Species --predicted raw --predicted z_scored --predicted pca "
    "--title 'Three kNN models of iris species' --notes 'Data: Anderson (1935), Fisher (1936).'",
    "pima": "report pima.csv --truth diabetes --positive Yes --score glm --score knn --fold fold "
    "--by age_group --threshold-for precision=0.8 --title 'Diabetes risk in Pima women' "
    "--notes 'Held-out predictions from 5-fold cross-validation. Data: US National Institute "
    "of Diabetes and Digestive and Kidney Diseases, from the R package MASS.'",
    "cars": "report cars.csv --truth price --predicted linear --predicted deep_tree --split split "
    "--id id --title 'Resale price of cars' --notes 'Data: Kuiper (2008), from the R package "
    "caret.'",
}
# With the exit status that shows all is well.
_MIGRATION = {
    "predict pima_glm.rds pima_test.csv -o from_r.csv": 0,
    "reconcile from_r.csv pima_glm_python.csv --score .pred_Yes --score p --id id --truth diabetes "
    "--positive Yes --title 'A caret glm and its scikit-learn port' -o port.pdf -o port.html": 1,
    "verify evaluate_glm.R from_r.csv --truth diabetes --positive Yes --score .pred_Yes "
    "--title 'The R evaluation of the diabetes model' -o verified.pdf -o verified.html": 0,
}
_SCRIPTS = ("save_model.R", "evaluate_glm.R")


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
        statuses = [_run(f"{line} -o {name}.pdf -o {name}.html") for name, line in _REPORTS.items()]
        statuses += _migrate()
    terminal.say(f"The reports are in {output}. The port is meant to differ: it has a penalty.")
    return max(statuses)


def _migrate() -> list[int]:
    """A saved model holds caret's code, so it is made here and not shipped."""
    from rbridge_metrics import _r

    terminal.say("$ Rscript save_model.R", "dim")
    code = (
        "local({before <- setwd(folder); on.exit(setwd(before)); source('save_model.R', TRUE); 0})"
    )
    _r.run(code, {"folder": str(Path.cwd())})
    return [_run(line, expected) for line, expected in _MIGRATION.items()]


def _run(line: str, expected: int = 0) -> int:
    from rbridge_metrics._cli import main

    terminal.say(f"$ rbridge {line}", "dim")
    status = main(shlex.split(line))
    terminal.say()
    return 0 if status == expected else status or 1


def _copy_data(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with as_file(files("rbridge_metrics") / "_demo") as shipped:
            others = (shipped / name for name in (*_SCRIPTS, "CREDITS.md"))
            for source in (*shipped.glob("*.csv"), *others):
                copy = folder / source.name
                if copy.exists() and copy.read_bytes() != source.read_bytes():
                    raise InputError(
                        f"{copy} is not the demo's own file. Choose another folder with -o."
                    )
                shutil.copyfile(source, copy)
    except OSError as error:
        raise InputError(f"Cannot write into {folder}: {error.strerror}.") from None
