"""Follows the predictions through a recording, from models to variables, files and calls.

Models' own answers are read first. Every other column is then either one of the known sets, which
gains a destination, or a new set that is derived from those behind it. This goes by the values,
and by which statements a value was made from, but never by names.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._compare.script import lineage, outcomes, relations
from rbridge_metrics._compare.script.calls import RecordedCall, as_far_as_it_goes, rows_in
from rbridge_metrics._compare.script.cuts import cuts_among
from rbridge_metrics._compare.script.derivation import derivation
from rbridge_metrics._compare.script.packages.definition import NotRecomputed
from rbridge_metrics._compare.script.pooling import pools_among
from rbridge_metrics._compare.script.predictions import Destination, PredictionOrigin, PredictionSet
from rbridge_metrics._compare.script.recording import PORT_STEP, Level, Recording, ScriptRecord
from rbridge_metrics._compare.script.rows import RecordedRows

# How many of the latest sets of predictions are tried as a value's source.
_MOST_BEHIND = 40
_MOST_OF_ONE_FIT = 20
_MOST_FOR_A_PAIR = 8


@dataclass
class Trail:
    """The sets of predictions in a recording. `given` are the port's own."""

    recording: Recording
    given: list[PredictionSet]
    given_columns: list[str]  # that hold them in the script's `data`
    predictions: list[PredictionSet] = field(default_factory=list)
    calls: dict[int, RecordedCall] = field(default_factory=dict)  # by the number of the record
    misaligned: list[RecordedCall] = field(
        default_factory=list
    )  # these took the outcomes in another order
    swapped: list[RecordedCall] = field(
        default_factory=list
    )  # these took the predictions as the truth
    pairs: dict[int, list[RecordedRows]] = field(
        default_factory=dict
    )  # evaluated by hand, likewise
    of_record: dict[int, PredictionSet] = field(default_factory=dict)
    # Predictions that no model made, with the names of the columns that hold them.
    _held_by_name: list[tuple[set[str], PredictionSet]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.predictions += self.given
        self._read("predictions")
        self.predictions += pools_among(self.predictions, self.recording)
        roots = len(self.predictions)
        self._read("column", "result", "call", "pair")
        self.predictions += pools_among(self.predictions[roots:], self.recording)
        self.predictions.sort(
            key=lambda prediction: prediction.record.number if prediction.record else 0
        )
        self._number_namesakes()

    def _number_namesakes(self) -> None:
        """Number the sets that would have the same label, as those made in a loop do."""
        by_label = defaultdict(list)
        for prediction in self.predictions:
            if prediction.pool is None:
                by_label[prediction.label].append(prediction)
        for namesakes in by_label.values():
            if len(namesakes) > 1:
                for ordinal, prediction in enumerate(namesakes, start=1):
                    prediction.ordinal = ordinal

    def _read(self, *kinds: str) -> None:
        """Read the records of some kinds. A column that cannot be read is a gap in
        the recording.
        """
        readers = {
            "predictions": self._read_predictions,
            "column": self._read_column,
            "result": self._read_result,
            "call": self._read_call,
            "pair": self._read_pair,
        }
        for record in self.recording.of_kind(*kinds):
            try:
                with as_far_as_it_goes():
                    readers[record.kind](record)
            except NotRecomputed:
                if record.kind in ("predictions", "column"):
                    self.recording.lost_lines.append(record.line)

    def behind(self, record: ScriptRecord) -> list[PredictionSet]:
        """Return the predictions that a record may be made from, the latest first."""
        sources = []
        for earlier in self.recording.behind(
            record, "predictions", "column", "result", "call", "pair"
        ):
            if prediction := self.of_record.get(earlier.number):
                sources += [prediction, prediction.pool] if prediction.pool else [prediction]
        if PORT_STEP in self.recording.ancestors(record.step):
            sources += self.given
        sources += self.named_by(record)
        distinct = [source for source in dict.fromkeys(sources) if source.is_a_prediction]
        distinct.sort(key=lambda source: source.origin == "held")
        return distinct[:_MOST_BEHIND]

    def named_by(self, record: ScriptRecord) -> list[PredictionSet]:
        """Return the predictions of no model whose columns are named on the way to a record."""
        if not self._held_by_name:
            return []
        words = self._words_behind(record)
        return [prediction for names, prediction in self._held_by_name if names & words]

    def _words_behind(self, record: ScriptRecord) -> set[str]:
        steps = (self.recording.steps.get(step) for step in self.recording.ancestors(record.step))
        return {word for step in steps if step for word in step.site.words}

    def cuts(self, record: ScriptRecord, rows: RecordedRows) -> list[float]:
        """Return the thresholds behind a record that divide these scores, the latest first."""
        return cuts_among(self.recording.behind(record, "cut"), rows)

    def _add(self, prediction: PredictionSet, record: ScriptRecord) -> None:
        if PORT_STEP in self.recording.ancestors(record.step):
            uses_ports_columns = self._words_behind(record) & set(self.given_columns)
            prediction.is_made_of_the_port = bool(uses_ports_columns)
        self.predictions.append(prediction)
        self.of_record[record.number] = prediction

    def _read_predictions(self, record: ScriptRecord) -> None:
        """Read a model's answer. Its classes and its probabilities for the same rows
        are one set.
        """
        rows = rows_in(record.taken).tidied()
        if not (rows.outputs and len(rows)):
            return
        origin: PredictionOrigin = "held" if record.one("is_held") else "predicted"
        new = PredictionSet(name=record.one("name"), record=record, rows=rows, origin=origin)
        if "plain_truth" in record.taken:
            new.other_outcomes = [record.taken["plain_truth"]]
        latest = self.predictions[-_MOST_OF_ONE_FIT:]
        same = next((known for known in latest if _are_of_one_fit(known, new)), None)
        if same is None:
            self._add(new, record)
            return
        self.of_record[record.number] = same
        added = {name: rows[name] for name in rows.outputs if name not in same.rows}
        same.rows = replace(same.rows.with_columns(**added), event=same.rows.event or rows.event)
        if same.origin == "held":
            same.record = record
            same.origin = origin

    def _read_result(self, record: ScriptRecord) -> None:
        """Note where a model's whole answer, such as a list or a matrix, was put."""
        for number in record.several("records"):
            if number in self.of_record and number not in self.calls:
                self._put(self.of_record[number], record)

    def _read_column(self, record: ScriptRecord) -> None:
        rows = rows_in(record.taken)
        if rows.outputs:
            self._put(self._as_known(rows, record) or self._derived(rows, record), record)

    def _put(self, prediction: PredictionSet, record: ScriptRecord) -> None:
        """Note a destination of some predictions. To show them is none."""
        self.of_record[record.number] = prediction
        if not record.is_replaced and record.one("how") != "shown":
            prediction.destinations.append(Destination(record.one("how"), _name_in(record), record))
        if record.one("how") == "asked":
            prediction.is_a_prediction = True
            self._note_holders(prediction, record)

    def _note_holders(self, prediction: PredictionSet, record: ScriptRecord) -> None:
        """Remember the columns that hold predictions of no model, such as those read
        from a file.
        """
        if not prediction.parents and prediction.origin == "derived":
            self._held_by_name.append((set(record.several("holders")), prediction))

    def _read_call(self, record: ScriptRecord) -> None:
        """Read a call of an evaluation function, whose inputs are known predictions or new ones."""
        call = self.calls[record.number] = RecordedCall(record)
        given = call.rows.with_columns(weights=None)
        if not given.outputs or record.one("is_no_model"):
            return
        source = None if record.one("is_resampled") else self._source_of(call)
        if source is None:
            source = self._derived(given, record)
            if record.one("falls") and len(source.rows.levels) == 2 and not source.parents:
                source.rows = replace(source.rows, event=source.rows.levels[0])
            self._note_holders(source, record)
        self.of_record[record.number] = source
        if source.origin != "resampled" or "fold" in given:
            source.destinations.append(Destination("evaluated", call.function, record))

    def _source_of(self, call: RecordedCall) -> PredictionSet | None:
        """Return the predictions that a call was given, or cut at a threshold to be given."""
        given = call.rows
        exchanged = given.exchanged()
        behind = self.behind(call.record)
        others = [latest for latest in self.predictions[-_MOST_BEHIND:] if latest not in behind]
        # First all the rows of any prediction, and only then a selection of a likely one's.
        for in_part, among in ((False, behind + others), (True, behind)):
            for source in among:
                cuts = self.cuts(call.record, source.rows) if "predicted" in given else []
                if derivation(given, source.rows, cuts, in_part):
                    if outcomes.is_misaligned(given, source.rows):
                        self.misaligned.append(call)
                    elif "counts" not in call.record.taken:
                        outcomes.learn_outcome(source, given)
                    return source
                if exchanged and derivation(exchanged, source.rows, cuts, in_part):
                    self.swapped.append(call)
                    return source
        return None

    def _read_pair(self, record: ScriptRecord) -> None:
        """Read two vectors that were compared or subtracted, and may be predictions
        and outcomes.
        """
        one, other = record.taken["one"], record.taken["other"]
        behind = self.behind(record)[:_MOST_FOR_A_PAIR]

        # Either side may be the predictions, but amounts that are known predictions are no outcome.
        readings = []
        for output, truth in ((one, other), (other, one)):
            is_an_amount = not isinstance(truth, pd.Categorical) and len(pd.unique(truth)) > 2
            if not (is_an_amount and any(source.rows.has_values(truth) for source in behind)):
                readings.append((output, truth))
        # If the code of just one side is made from predictions, that settles it.
        level_of_one, level_of_other = record.several("levels") or (0, 0)
        if (level_of_one == Level.FROM_PREDICTIONS) != (level_of_other == Level.FROM_PREDICTIONS):
            predicted = one if level_of_one > level_of_other else other
            readings = [(output, truth) for output, truth in readings if output is predicted]

        if not any(self._pair_whole(behind, output, truth, record) for output, truth in readings):
            for output, truth in readings:
                self._pair_anew(behind, output, truth, record)

    def _pair_whole(
        self, behind: list[PredictionSet], output: Any, truth: Any, record: ScriptRecord
    ) -> bool:
        """Return whether the output is one of the known predictions, with all its rows."""
        rows = outcomes.as_rows(output, truth)
        for source in behind:
            cuts = self.cuts(record, source.rows)
            if len(rows) == len(source.rows) and derivation(rows, source.rows, cuts, in_part=False):
                outcomes.learn_outcome(source, rows)
                source.destinations.append(Destination("paired", "", record))
                return True
        return False

    def _pair_anew(
        self, behind: list[PredictionSet], output: Any, truth: Any, record: ScriptRecord
    ) -> None:
        """Note the output as new predictions for known rows, or as those of some of the rows."""
        rows = outcomes.as_rows(output, truth)
        sources = [
            source
            for source in behind
            if any(outcomes.is_among(truth, outcome) for outcome in source.outcomes)
        ]
        is_whole = any(len(source.rows) == len(rows) for source in sources)
        if is_whole and "value" in rows and len(np.unique(output)) > 2:
            self._derived(rows, record).destinations.append(Destination("paired", "", record))
        elif not is_whole and any(len(source.rows) > len(rows) for source in sources):
            self.pairs.setdefault(record.number, []).append(rows)

    def _as_known(self, rows: RecordedRows, record: ScriptRecord) -> PredictionSet | None:
        """Return the prediction that has these very values, if there is one."""
        for known in self.behind(record):
            if all(known.rows.has_values(rows[name]) for name in rows.outputs):
                if "id" in rows and "id" not in known.rows:
                    known.rows = known.rows.with_columns(id=rows["id"])
                if "id" not in rows or relations.are_relabelled(rows["id"], known.rows["id"]):
                    return known

            # Decisions may have been given other labels.
            are_decisions = known.rows.outputs == ["predicted"] and bool(known.parents)
            own, *others = (rows[name] for name in rows.outputs)
            if (
                are_decisions
                and not others
                and lineage.are_the_classes(own, known.rows["predicted"])
            ):
                return known

            # Numbers may have been filtered or sorted.
            if "value" in rows and "id" not in rows and record.one("how") != "asked":
                sources = (known.rows[name] for name in known.rows.numeric_outputs)
                if any(relations.is_a_selection(rows["value"], source) for source in sources):
                    return known
        return None

    def _derived(self, rows: RecordedRows, record: ScriptRecord) -> PredictionSet:
        """Return new predictions, with what the nearest of their parents knows of their rows."""
        if record.one("is_resampled"):
            name = self._variable_of(record) or record.one("called").partition("::")[2]
            made = PredictionSet(name=name, record=record, rows=rows, origin="resampled")
        else:
            made = PredictionSet(name=_name_in(record), record=record, rows=rows, origin="derived")
            made.behind = self.behind(record)
        lineage.find_parents(made, record)
        self._add(made, record)
        return made

    def _variable_of(self, call: ScriptRecord) -> str | None:
        """Return the first variable that keeps a call's result."""
        for result in self.recording.of_kind("result"):
            if result.one("how") == "kept" and call.number in result.several("records"):
                return _name_in(result)
        return None

    def every(self) -> Iterator[PredictionSet]:
        """Yield the predictions that stand by themselves, each with the destinations
        of its folds.
        """
        for prediction in self.predictions:
            if (pool := prediction.pool) is not None:
                pool.destinations += [
                    to for to in prediction.destinations if to not in pool.destinations
                ]
        for prediction in self.predictions:
            if prediction.pool is None and prediction.is_a_prediction:
                yield prediction

    def level_of(self, record: ScriptRecord) -> Level:
        """Return how near a record is to a prediction, counting those that no model made."""
        if self.named_by(record):
            return Level.FROM_PREDICTIONS
        return self.recording.steps[record.step].level


def _name_in(record: ScriptRecord) -> str:
    """Return the name by which a reader would know a record's values."""
    if record.kind == "pair":
        return "the values set against the outcome"
    if record.kind == "call":
        return record.one("name") or f"input of {record.one('called').partition('::')[2]}"
    return "$".join(record.several("path")).replace("$[", "[") or "the values"


def _are_of_one_fit(one: PredictionSet, other: PredictionSet) -> bool:
    """Return whether two answers are of one fitted model, for the same rows, and do not conflict.

    A forest's out-of-bag predictions are not those that it gives for its training rows.
    """

    def kind(prediction: PredictionSet) -> tuple[object, ...]:
        fit = prediction.record and prediction.record.one("fit")
        return fit, len(prediction.rows), prediction.rows.horizon, prediction.is_training

    shared = [name for name in one.rows.frame if name in other.rows.frame]
    return kind(one) == kind(other) and one.rows.frame[shared].equals(other.rows.frame[shared])
