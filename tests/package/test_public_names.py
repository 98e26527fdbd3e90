"""What programs may rely on. A line of public_names.txt may be extended, but never taken back."""

import inspect
from pathlib import Path

import rbridge_metrics as rm
from tests.support.private import (
    COLUMNS,
    MAIN_TABLES,
    RECONCILIATION_CHARTS,
    TASKS,
    CalibrationTable,
    DifferencesSummary,
    Explanation,
    Finding,
    LiftTable,
    PairedDifferences,
    Parity,
    Reconciliation,
    Resamples,
    ResamplesSummary,
    Result,
    Scorer,
    TTest,
    Verification,
    _app,
    column_types,
    detail_tables,
    every_measure,
)

MODULES = (rm, rm.caret, rm.rocr, rm.testing)
RETURNED = (
    Explanation,
    Finding,
    Parity,
    Reconciliation,
    Verification,
    Scorer,
    *(Resamples, ResamplesSummary, PairedDifferences, DifferencesSummary, TTest),
    *(CalibrationTable, LiftTable),
    type(rm.caret.confusionMatrix([*"ab"], [*"ab"])),
)
PINNED = Path(__file__).with_name("public_names.txt")


def public(names):
    return sorted(name for name in names if not name.startswith("_"))


def described(name, thing):
    if inspect.isfunction(thing):
        signature = inspect.signature(thing)
        bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
        yield f"{name}{inspect.Signature(bare)}"
    elif inspect.isclass(thing):
        base = object if issubclass(thing, Result) else thing.__base__
        yield f"{name}: {base.__name__}"
        for member in public({*vars(thing), *inspect.get_annotations(thing)}):
            yield from described(f"{name}.{member}", vars(thing).get(member))
    else:
        yield name


def surface():
    for module in MODULES:
        for name in public(dir(module)):
            yield from described(f"{module.__name__}.{name}", getattr(module, name))
    for kind in RETURNED:
        yield from described(kind.__name__, kind)
    app = _app()
    for command in (name for name in app if not name.startswith("-")):
        arguments = app[command].assemble_argument_collection(
            default_parameter=app.default_parameter
        )
        flags = {flag for each in arguments if not each.children for flag in each.names}
        yield " ".join(["rbridge", command, *sorted(flag for flag in flags if flag[0] == "-")])
    for measure in every_measure():
        yield " ".join(["measure", measure.name, *measure.aliases])
    charts = dict.fromkeys(name for task in TASKS.values() for name in task.charts)
    yield " ".join(["charts", *charts, *RECONCILIATION_CHARTS])
    for name, columns in (
        {name: column_types(name) for name in MAIN_TABLES | detail_tables()} | {"matches": COLUMNS}
    ).items():
        yield " ".join(["table", name, *columns])


def test_the_public_surface_is_the_pinned_one():
    assert list(surface()) == PINNED.read_text().splitlines()


def test_every_other_module_is_private():
    package = Path(rm.__file__).parent
    modules = [path.relative_to(package).with_suffix("") for path in package.rglob("*.py")]
    assert [str(each) for each in modules if public(each.parts) == sorted(each.parts)] == [
        "testing"
    ]


if __name__ == "__main__":
    PINNED.write_text("\n".join(surface()) + "\n")
