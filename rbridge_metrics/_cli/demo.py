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

# By report: the command, and the exit status that shows all is well.
_EXAMPLES = {
    "iris": (
        "report iris.csv --truth Species --predicted raw --predicted z_scored --predicted pca "
        "--title 'Three kNN models of iris species' "
        "--notes 'Data: Anderson (1935), Fisher (1936).'",
        0,
    ),
    "pima": (
        "report pima.csv --truth diabetes --positive Yes --score glm --score knn --fold fold "
        "--by age_group --threshold-for precision=0.8 --title 'Diabetes risk in Pima women' "
        "--notes 'Held-out predictions from 5-fold cross-validation. Data: US National Institute "
        "of Diabetes and Digestive and Kidney Diseases, from the R package MASS.'",
        0,
    ),
    "cars": (
        "report cars.csv --truth price --predicted linear --predicted deep_tree --split split "
        "--id id --title 'Resale price of cars' --notes 'Data: Kuiper (2008), from the R package "
        "caret.'",
        0,
    ),
    "port": (
        "reconcile pima_glm_r.csv pima_glm_python.csv --score p --id id --truth diabetes "
        "--positive Yes --title 'A caret glm and its scikit-learn port'",
        1,
    ),
}


def demo(
    *, output: Annotated[Path, Parameter(name=("--output", "-o"))] = Path("demo-reports")
) -> int:
    """Write example reports from real models on public data, beside their input files.

    Parameters
    ----------
    output
        The folder to write into.
    """
    from rbridge_metrics._cli import main

    _copy_data(output)
    status = 0
    with chdir(output):
        for name, (command, expected) in _EXAMPLES.items():
            line = f"{command} -o {name}.pdf -o {name}.html"
            terminal.say(f"$ rbridge {line}", "dim")
            found = main(shlex.split(line))
            status = max(status, 0 if found == expected else found or 1)
            terminal.say()
    terminal.say(f"The reports are in {output}. The port is meant to differ: it has a penalty.")
    return status


def _copy_data(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with as_file(files("rbridge_metrics") / "_demo") as shipped:
            for source in (*shipped.glob("*.csv"), shipped / "CREDITS.md"):
                copy = folder / source.name
                if copy.exists() and copy.read_bytes() != source.read_bytes():
                    raise InputError(
                        f"{copy} is not the demo's own file. Choose another folder with -o."
                    )
                shutil.copyfile(source, copy)
    except OSError as error:
        raise InputError(f"Cannot write into {folder}: {error.strerror}.") from None
