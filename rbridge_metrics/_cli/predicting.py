"""`rbridge predict`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from rbridge_metrics._cli import options, terminal
from rbridge_metrics._cli.options import Reading
from rbridge_metrics._errors import InputError, counted, listed


def predict(
    model: Path,
    file: Path,
    /,
    *,
    output: Annotated[Path, Parameter(name=("--output", "-o"))],
    reading: Reading = options.NO_READING,
) -> int:
    """Have R apply a saved model to new rows.

    This runs code from the model's file, so use only files that you trust.

    Parameters
    ----------
    model
        An .rds or .RData file of an lm, glm, caret train, randomForest, ranger or fitted workflow.
    file
        The file of new rows, with the columns that the model was fitted on.
    output
        The .csv file to write, with the rows and their predictions.
    """
    with terminal.progress():
        from rbridge_metrics._predict.api import predict_in_r
        from rbridge_metrics._report.replacing import replace_all

        output = _checked(output.expanduser(), [model.expanduser(), file.expanduser()])
        rows = predict_in_r(model, file, **options.given(reading))
        replace_all({output: rows.to_csv(index=False, lineterminator="\n").encode()})
    added = [name for name in rows if str(name).startswith(".pred")]
    terminal.say(f"Wrote {counted(len(rows), 'row')} to {output}, with {listed(added)}.")
    return 0


def _checked(output: Path, inputs: list[Path]) -> Path:
    from rbridge_metrics._report.replacing import writing

    with writing(output):
        if output.suffix.lower() != ".csv" or (output.exists() and not output.is_file()):
            raise InputError(f"{output} must be a file ending in .csv.")
        if not output.parent.is_dir():
            raise InputError(f"The folder {output.parent} does not exist. Create it first.")
        if output.exists() and any(each.exists() and output.samefile(each) for each in inputs):
            raise InputError(
                f"{output} is an input, and is never overwritten. Choose another name."
            )
    return output
