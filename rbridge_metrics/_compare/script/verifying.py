"""From a script and its port to the record of their verification."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from rbridge_metrics._compare.model_rows import ModelRows
from rbridge_metrics._compare.script import handover
from rbridge_metrics._compare.script.comparing import PortJudge
from rbridge_metrics._compare.script.delivery import scope_of
from rbridge_metrics._compare.script.figures import FigureJudge
from rbridge_metrics._compare.script.pitfalls import pitfalls
from rbridge_metrics._compare.script.port import ports_of
from rbridge_metrics._compare.script.predictions import Prediction
from rbridge_metrics._compare.script.recording import Job, Recording, run_script
from rbridge_metrics._compare.script.seeking import Seeker
from rbridge_metrics._compare.script.trail import Trail
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import counted, in_words
from rbridge_metrics._progress import announce
from rbridge_metrics._results.verdicts import FigureVerdict
from rbridge_metrics._results.verification import ShownStatement, VerificationRecord
from rbridge_metrics._sentences import at_lines

_MOST_FIGURES = 30  # that one line is taken to show, however few the rows


def of_script(
    record: VerificationRecord,
    job: Job,
    models: list[ModelRows],
    tolerance: float,
    within: dict[str, float],
) -> VerificationRecord:
    """Return the record with the verdicts on the script's figures and on the port's `models`."""
    announce(f"Running {job.path.name}")
    recording = run_script(job)
    trail = Trail(recording, _given(models) if recording.read_the_rows else [], job.columns)
    if recording.error:
        raise InputError(_stopped(recording.error, trail, job, has_port=bool(models)))

    announce("Recomputing the figures")
    comparison = PortJudge(trail, models, job.against, tolerance, within)
    figures = FigureJudge(trail, Seeker(trail, comparison.ported), tolerance)
    verdicts = figures.verdicts()

    chosen = [delivery.lead.prediction for delivery in comparison.deliveries]
    for number, against in enumerate(job.against if not models else (), start=1):
        chosen += scope_of(trail, against, number).predictions
    listed = [each for each in trail.every() if each in chosen or _is_worth_listing(each)]
    folds, of_folds = handover.folds_of(trail, chosen)
    for_porter = handover.Handover(trail, chosen)
    lacking = comparison.lacking()
    if models and not job.against:
        lacking += _for_each_row(verdicts, models)
    setup = replace(
        record.setup,
        script=job.text,
        statements=_statements(recording, verdicts, listed),
        files=recording.files,
        r_packages=recording.versions,
        script_read_the_rows=comparison.is_with_itself,
        is_recorded=True,
        seeds=_seeds(recording),
        generator=recording.generator,
        predictions=[handover.summary_of(each) for each in listed],
    )
    return replace(
        record,
        notes=(*record.notes, *_gaps(recording, figures.uncounted_lines), *of_folds),
        warnings=tuple(recording.warnings),
        verdicts=verdicts,
        setup=setup,
        ports=[*record.ports, *comparison.verdicts],
        lacking=lacking,
        narrowing=comparison.narrowing(),
        has_gaps=bool(recording.lost_lines),
        pitfalls=pitfalls(trail, verdicts, figures.notes),
        predictions=partial(handover.predictions_table, listed),
        folds=folds,
        rows=for_porter.rows,
        parameters=for_porter.parameters,
    )


def _given(models: list[ModelRows]) -> list[Prediction]:
    """Return the port's own predictions, as a whole and in each split."""
    given = {}
    for model in models:
        for port in (*ports_of(model, by_split=False), *ports_of(model)):
            rows = port.rows.with_columns(fold=port.folds)
            given[port.name] = Prediction(port.name, None, rows, "given", is_made_of_the_port=True)
    return list(given.values())


def _for_each_row(verdicts: list[FigureVerdict], models: list[ModelRows]) -> Iterator[str]:
    """A loop may write other predictions than those compared, one number at a time."""
    lines = Counter(verdict.line for verdict in verdicts if verdict.status == "not_compared")
    for line, count in lines.items():
        if count > max(_MOST_FIGURES, models[0].sample.n / 2):
            yield f"{count:,} numbers at line {line}, which may be predictions"


def _is_worth_listing(prediction: Prediction) -> bool:
    """A model's own answers are, and new numbers that the script delivers."""
    if prediction.origin == "predicted" or "fold" in prediction.rows:
        return prediction.origin != "given"
    if prediction.origin != "derived" or not prediction.parents:
        return prediction.origin != "given" and bool(prediction.places)
    is_of_the_same_rows = len(prediction.rows) == len(prediction.parents[0].rows)
    is_delivered = bool(prediction.put("written", "evaluated"))
    return is_of_the_same_rows and is_delivered and bool(prediction.rows.numeric_outputs)


def _statements(
    recording: Recording, verdicts: list[FigureVerdict], listed: list[Prediction]
) -> list[ShownStatement]:
    """Return those that gave a figure or a prediction, but none that only shares their line."""
    steps = {verdict.step for verdict in verdicts}
    steps |= {prediction.record.step for prediction in listed if prediction.record}
    steps |= {place.record.step for each in listed for place in each.put("written")}
    sites = (recording.steps[step].site for step in sorted(filter(None, steps)))
    shown = (ShownStatement(site.line, site.last_line, site.code) for site in sites if site.line)
    return sorted(dict.fromkeys(shown), key=lambda statement: statement.line)


def _seeds(recording: Recording) -> list[str]:
    """Return the first at each line."""
    seeds = {record.line: record.one("seed") for record in recording.of_kind("seed")[::-1]}
    return [
        f"set.seed({'NULL' if seed is None else str(seed).removesuffix('.0')}) at line {line}"
        for line, seed in sorted(seeds.items())
    ]


def _gaps(recording: Recording, uncounted_lines: list[int]) -> Iterator[str]:
    if lines := sorted(set(recording.lost_lines)):
        yield f"{at_lines(lines[:10])}: a value could not be recorded."
    if lines := sorted(set(uncounted_lines)):
        yield (
            f"{at_lines(lines[:10])}: what a model shows of itself, such as its coefficients, "
            "counts as a figure only where Python reproduces it or its name is that of a measure."
        )
    if count := len(recording.unrun_chunks):
        yield f"{counted(count, 'Python chunk was', 'Python chunks were')} not run."


def _stopped(error: str, trail: Trail, job: Job, has_port: bool) -> str:
    if not has_port and "'closure'" in error and ("data$" in job.text or "data[" in job.text):
        error += " A script finds `data` only if a file of predictions is given."
    made = [each for each in trail.every() if each.origin == "predicted"]
    labels = in_words([each.label for each in made[:10]])
    return f"{error} Before that it made the predictions of {labels}." if made else error
