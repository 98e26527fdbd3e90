"""From a script and its port to the record of their verification."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from rbridge_metrics._compare.model_rows import ModelRows
from rbridge_metrics._compare.script import handover
from rbridge_metrics._compare.script.against import eligible_under
from rbridge_metrics._compare.script.comparing import PortJudge
from rbridge_metrics._compare.script.figures import FigureJudge
from rbridge_metrics._compare.script.pitfalls import pitfalls
from rbridge_metrics._compare.script.port import ports_of
from rbridge_metrics._compare.script.predictions import PredictionSet
from rbridge_metrics._compare.script.recording import Recording
from rbridge_metrics._compare.script.running import Job, run_script
from rbridge_metrics._compare.script.seeking import Seeker
from rbridge_metrics._compare.script.trail import Trail
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import in_words
from rbridge_metrics._progress import announce
from rbridge_metrics._results.verdicts import FigureVerdict
from rbridge_metrics._results.verification import ShownStatement, VerificationRecord
from rbridge_metrics._sentences import say

_MOST_FIGURES = 30  # that one line is taken to show, however few the rows
_MOST_LISTED = 10


def trail_of(job: Job, models: list[ModelRows]) -> Trail:
    """Run the script, and return the trail of its predictions and of the port's `models`."""
    announce(f"Running {job.path.name}")
    recording = run_script(job)
    given = _given(models) if recording.read_the_rows else []
    trail = Trail(recording, given, job.columns)
    if recording.error:
        raise InputError(_stopped(recording.error, trail, job, has_port=bool(models)))
    return trail


def judged(
    record: VerificationRecord,
    job: Job,
    trail: Trail,
    models: list[ModelRows],
    tolerance: float,
    within: dict[str, float],
) -> VerificationRecord:
    """Return the record with the verdicts on the script's figures and on the port's `models`."""
    announce("Recomputing the figures")
    recording = trail.recording
    ports = PortJudge(
        trail=trail,
        models=models,
        against=job.against,
        tolerance=tolerance,
        within=within,
        is_an_estimator=job.has_estimator,
    )
    figures = FigureJudge(trail, Seeker(trail, ports.ported), tolerance)
    verdicts = figures.verdicts()

    chosen = [delivery.lead.prediction for delivery in ports.deliveries]
    if not models:
        for number, against in enumerate(job.against, start=1):
            chosen += eligible_under(trail, against, number).predictions
    listed = [
        prediction
        for prediction in trail.every()
        if prediction in chosen or _is_worth_listing(prediction)
    ]
    folds, notes_on_folds = handover.folds_of(trail, chosen)
    for_porter = handover.Handover(trail, chosen)
    lacking = ports.lacking()
    if models and not job.against:
        lacking += _written_one_by_one(verdicts, models)

    setup = replace(
        record.setup,
        script=job.text,
        statements=_statements(recording, verdicts, listed),
        files=recording.files,
        r_packages=recording.versions,
        script_read_the_rows=ports.is_with_itself,
        is_recorded=True,
        seeds=_seeds(recording),
        generator=recording.generator,
        predictions=[handover.summary_of(prediction) for prediction in listed],
    )
    return replace(
        record,
        notes=(*record.notes, *_gaps(recording, figures.uncounted_lines), *notes_on_folds),
        warnings=tuple(recording.warnings),
        verdicts=verdicts,
        setup=setup,
        ports=[*record.ports, *ports.verdicts],
        lacking=lacking,
        narrowing=ports.narrowing(),
        has_gaps=bool(recording.lost_lines),
        pitfalls=pitfalls(trail, verdicts, figures.notes),
        predictions=partial(handover.predictions_table, listed),
        folds=folds,
        rows=for_porter.rows,
        parameters=for_porter.parameters,
    )


def _given(models: list[ModelRows]) -> list[PredictionSet]:
    """Return the port's own predictions, as a whole and in each split."""
    given = {}
    for model in models:
        for port in (*ports_of(model, by_split=False), *ports_of(model)):
            rows = port.rows.with_columns(fold=port.folds)
            given[port.name] = PredictionSet(
                name=port.name, record=None, rows=rows, origin="given", is_made_of_the_port=True
            )
    return list(given.values())


def _written_one_by_one(verdicts: list[FigureVerdict], models: list[ModelRows]) -> Iterator[str]:
    """Yield the lines that show so many unknown numbers that they may be other predictions."""
    lines = Counter(verdict.line for verdict in verdicts if verdict.status == "not_compared")
    for line, count in lines.items():
        if count > max(_MOST_FIGURES, models[0].sample.n / 2):
            yield say("script.may_be_predictions", count=count, line=line)


def _is_worth_listing(prediction: PredictionSet) -> bool:
    """Return whether it is a model's own answer, or new numbers that the script delivers."""
    if prediction.origin == "given":
        return False
    if prediction.origin == "predicted" or "fold" in prediction.rows:
        return True
    if prediction.origin != "derived" or not prediction.parents:
        return bool(prediction.destinations)
    is_of_the_same_rows = len(prediction.rows) == len(prediction.parents[0].rows)
    is_delivered = bool(prediction.put("written", "evaluated"))
    return is_of_the_same_rows and is_delivered and bool(prediction.rows.numeric_outputs)


def _statements(
    recording: Recording, verdicts: list[FigureVerdict], listed: list[PredictionSet]
) -> list[ShownStatement]:
    """Return the statements that gave a figure or a prediction, or wrote one."""
    steps = {verdict.step for verdict in verdicts}
    for prediction in listed:
        if prediction.record:
            steps.add(prediction.record.step)
        steps |= {destination.record.step for destination in prediction.put("written")}
    sites = (recording.steps[step].site for step in sorted(filter(None, steps)))
    shown = (ShownStatement(site.line, site.last_line, site.code) for site in sites if site.line)
    return sorted(dict.fromkeys(shown), key=lambda statement: statement.line)


def _seeds(recording: Recording) -> list[str]:
    """Return the first seed that each line set."""
    seeds: dict[int, str] = {}
    for record in recording.of_kind("seed"):
        seed = record.one("seed")
        seeds.setdefault(record.line, "NULL" if seed is None else str(seed).removesuffix(".0"))
    return [f"set.seed({seed}) at line {line}" for line, seed in sorted(seeds.items())]


def _gaps(recording: Recording, uncounted_lines: list[int]) -> Iterator[str]:
    """Yield notes on what was not recorded, counted or run."""
    if lines := sorted(set(recording.lost_lines)):
        yield say("script.lost_lines", lines=lines[:_MOST_LISTED])
    if lines := sorted(set(uncounted_lines)):
        yield say("script.uncounted_lines", lines=lines[:_MOST_LISTED])
    if recording.unrun_chunks:
        yield say("script.unrun_chunks", chunks=len(recording.unrun_chunks))


def _stopped(error: str, trail: Trail, job: Job, has_port: bool) -> str:
    """Return the message for a script that R stopped, with what it had done by then."""
    # Without a port, `data` is R's own function, and R calls that a closure.
    subsets_data = "data$" in job.text or "data[" in job.text
    if not has_port and subsets_data and "'closure'" in error:
        error += " A script finds `data` only if a file of predictions is given."
    labels = [prediction.label for prediction in trail.every() if prediction.origin == "predicted"]
    if not labels:
        return error
    return f"{error} Before that it made the predictions of {in_words(labels[:_MOST_LISTED])}."
