"""Follows the predictions through a recording, from models to variables, files and calls."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._compare.script import lineage, outcomes, relations
from rbridge_metrics._compare.script.calls import Call, as_far_as_it_goes, rows_in
from rbridge_metrics._compare.script.packages.definition import NotRecomputed
from rbridge_metrics._compare.script.predictions import Origin, Place, Prediction
from rbridge_metrics._compare.script.recording import PORT_STEP, Level, Record, Recording
from rbridge_metrics._compare.script.rows import Rows, as_classes, derivation

_MOST_BEHIND = 40


@dataclass
class Trail:
    """Follows the predictions through a recording. `given` are the port's own."""

    recording: Recording
    given: list[Prediction]
    given_columns: list[str]  # that hold them in the script's `data`
    predictions: list[Prediction] = field(default_factory=list)
    calls: dict[int, Call] = field(default_factory=dict)  # by the number of the record
    misaligned: list[Call] = field(default_factory=list)  # these took the outcomes in another order
    swapped: list[Call] = field(default_factory=list)  # these took the predictions as the truth
    pairs: dict[int, list[Rows]] = field(default_factory=dict)  # evaluated by hand, likewise
    of_record: dict[int, Prediction] = field(default_factory=dict)
    # Predictions that no model made, with the names of the columns that hold them.
    _held_by_name: list[tuple[set[str], Prediction]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.predictions += self.given
        self._read("predictions")
        self._pool(self.predictions)
        roots = len(self.predictions)
        self._read("column", "result", "call", "pair")
        self._pool(self.predictions[roots:])
        self.predictions.sort(key=lambda each: each.record.number if each.record else 0)
        listed = [each for each in self.predictions if each.pool is None]
        repeats, seen = Counter(each.label for each in listed), Counter[str]()
        for prediction in (each for each in listed if repeats[each.label] > 1):
            label = prediction.label
            seen[label] += 1
            prediction.ordinal = seen[label]

    def _read(self, *kinds: str) -> None:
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

    def behind(self, record: Record) -> list[Prediction]:
        """Return the predictions that a record may be made from, the latest first."""
        records = self.recording.behind(record, "predictions", "column", "result", "call", "pair")
        found = [self.of_record[r.number] for r in records if r.number in self.of_record]
        found = [each for one in found for each in (one, one.pool) if each]
        if PORT_STEP in self.recording.ancestors(record.step):
            found += self.given
        found += self.named_by(record)
        distinct = [each for each in dict.fromkeys(found) if each.is_a_prediction]
        distinct.sort(key=lambda each: each.origin == "held")
        return distinct[:_MOST_BEHIND]

    def named_by(self, record: Record) -> list[Prediction]:
        """Return those from no model whose columns are named on the way to a record."""
        if not self._held_by_name:
            return []
        words = self._words_behind(record)
        return [prediction for names, prediction in self._held_by_name if names & words]

    def _words_behind(self, record: Record) -> set[str]:
        steps = (self.recording.steps.get(step) for step in self.recording.ancestors(record.step))
        return {word for step in steps if step for word in step.site.words}

    def cuts(self, record: Record, rows: Rows) -> list[float]:
        """Return the thresholds behind a record that divide these scores, the latest first."""
        return cuts_among(self.recording.behind(record, "cut"), rows)

    def _add(self, prediction: Prediction, record: Record) -> None:
        if PORT_STEP in self.recording.ancestors(record.step):
            prediction.is_made_of_the_port = bool(
                self._words_behind(record) & {*self.given_columns}
            )
        self.predictions.append(prediction)
        self.of_record[record.number] = prediction

    def _read_predictions(self, record: Record) -> None:
        """A model's classes and its probabilities for the same rows are one prediction."""
        rows = rows_in(record.taken).tidied()
        if not (rows.outputs and len(rows)):
            return
        origin: Origin = "held" if record.one("is_held") else "predicted"
        new = Prediction(record.one("name"), record, rows, origin)
        new.other_outcomes = [record.taken["plain_truth"]] if "plain_truth" in record.taken else []
        same = next((each for each in self.predictions[-20:] if _are_of_one_fit(each, new)), None)
        if same is None:
            self._add(new, record)
            return
        self.of_record[record.number] = same
        added = {name: rows[name] for name in rows.outputs if name not in same.rows}
        same.rows = replace(same.rows.with_columns(**added), event=same.rows.event or rows.event)
        if same.origin == "held":
            same.record, same.origin = record, origin

    def _read_result(self, record: Record) -> None:
        for number in record.several("records"):
            if number in self.of_record and number not in self.calls:
                self._put(self.of_record[number], record)

    def _read_column(self, record: Record) -> None:
        rows = rows_in(record.taken)
        if rows.outputs:
            self._put(self._as_known(rows, record) or self._derived(rows, record), record)

    def _put(self, prediction: Prediction, record: Record) -> None:
        self.of_record[record.number] = prediction
        if not record.is_replaced and record.one("how") != "shown":
            prediction.places.append(Place(record.one("how"), _name_in(record), record))
        if record.one("how") == "asked":
            prediction.is_a_prediction = True
            self._note_holders(prediction, record)

    def _note_holders(self, prediction: Prediction, record: Record) -> None:
        if not prediction.parents and prediction.origin == "derived":
            self._held_by_name.append((set(record.several("holders")), prediction))

    def _read_call(self, record: Record) -> None:
        call = self.calls[record.number] = Call(record)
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
            source.places.append(Place("evaluated", call.function, record))

    def _source_of(self, call: Call) -> Prediction | None:
        """Return the predictions that a call was given, or cut at a threshold to be given."""
        given, turned = call.rows, call.rows.exchanged()
        behind = self.behind(call.record)
        others = [each for each in self.predictions[-_MOST_BEHIND:] if each not in behind]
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
                if turned and derivation(turned, source.rows, cuts, in_part):
                    self.swapped.append(call)
                    return source
        return None

    def _read_pair(self, record: Record) -> None:
        """Either side may be the predictions. The other must be their outcome, if that is known."""
        one, other = record.taken["one"], record.taken["other"]
        behind, readings = self.behind(record)[:8], []
        for output, truth in ((one, other), (other, one)):
            is_an_amount = not isinstance(truth, pd.Categorical) and len(pd.unique(truth)) > 2
            if not (is_an_amount and any(each.rows.has_values(truth) for each in behind)):
                readings.append((output, truth))
        level_of_one, level_of_other = record.several("levels") or (0, 0)
        if (level_of_one == Level.FROM_PREDICTIONS) != (level_of_other == Level.FROM_PREDICTIONS):
            predicted = one if level_of_one > level_of_other else other
            readings = [(output, truth) for output, truth in readings if output is predicted]
        if not any(self._pair_whole(behind, *reading, record) for reading in readings):
            for output, truth in readings:
                self._pair_anew(behind, output, truth, record)

    def _pair_whole(self, behind: list[Prediction], output: Any, truth: Any, at: Record) -> bool:
        """Return whether the output is one of the known predictions, with all its rows."""
        rows = outcomes.as_rows(output, truth)
        for source in behind:
            cuts = self.cuts(at, source.rows)
            if len(rows) == len(source.rows) and derivation(rows, source.rows, cuts, False):
                outcomes.learn_outcome(source, rows)
                source.places.append(Place("paired", "", at))
                return True
        return False

    def _pair_anew(self, behind: list[Prediction], output: Any, truth: Any, at: Record) -> None:
        """They are new predictions for known rows, or those of some of the rows."""
        rows = outcomes.as_rows(output, truth)
        sources = [p for p in behind if any(outcomes.is_among(truth, each) for each in p.outcomes)]
        is_whole = any(len(source.rows) == len(rows) for source in sources)
        if is_whole and "value" in rows and len(np.unique(output)) > 2:
            self._derived(rows, at).places.append(Place("paired", "", at))
        elif not is_whole and any(len(source.rows) > len(rows) for source in sources):
            self.pairs.setdefault(at.number, []).append(rows)

    def _as_known(self, rows: Rows, record: Record) -> Prediction | None:
        """Return the prediction that has these very values, if there is one."""
        for known in self.behind(record):
            if all(known.rows.has_values(rows[name]) for name in rows.outputs):
                if "id" in rows and "id" not in known.rows:
                    known.rows = known.rows.with_columns(id=rows["id"])
                if "id" not in rows or relations.are_relabelled(rows["id"], known.rows["id"]):
                    return known
            are_classes = known.rows.outputs == ["predicted"] and len(rows.outputs) == 1
            own = rows[rows.outputs[0]]
            if (
                are_classes
                and known.parents
                and lineage.are_the_classes(own, known.rows["predicted"])
            ):
                return known
            if "value" in rows and "id" not in rows and record.one("how") != "asked":
                sources = (known.rows[name] for name in known.rows.numeric_outputs)
                if any(relations.is_a_selection(rows["value"], source) for source in sources):
                    return known
        return None

    def _derived(self, rows: Rows, record: Record) -> Prediction:
        """Return new predictions, with what the nearest of their parents knows of their rows."""
        is_resampled = bool(record.one("is_resampled"))
        made = Prediction(
            _name_in(record), record, rows, "resampled" if is_resampled else "derived"
        )
        if is_resampled:
            made.name = self._variable_of(record) or record.one("called").partition("::")[2]
        behind = made.behind = [] if is_resampled else self.behind(record)
        aligned = {p: at for p in behind if (at := lineage.positions_in(rows, p)) is not None}
        sources = {parent: parent.rows.take(at) for parent, at in aligned.items()}
        if lineage.are_decisions(rows, list(sources.values())):
            rows = rows.with_columns(predicted=as_classes(rows["value"]), value=None)
        made.parents = lineage.parents_among(sources, rows)
        if made.parents:
            parent = made.parents[0]
            scored = (source for source in sources.values() if "value" in source)
            made.rows = lineage.inheriting(rows, sources[parent], next(scored, sources[parent]))
            made.other_outcomes = [truth[aligned[parent]] for truth in parent.outcomes]
            is_a_column = record.kind == "column"
            made.is_a_prediction = not (
                is_a_column and lineage.is_no_prediction(rows, sources, record)
            )
        else:
            made.parents = lineage.sharing_values(rows, [p for p in behind if p.origin != "held"])
            near = dict(record.taken.get("near") or {})
            made.rows = rows.with_columns(**{k: v for k, v in near.items() if k not in rows})
            made.rows = made.rows.tidied()
        origins = (origin for parent in made.parents for origin in parent.origins or [parent])
        made.origins = list(dict.fromkeys(origins))
        self._add(made, record)
        return made

    def _variable_of(self, call: Record) -> str | None:
        results = (r for r in self.recording.of_kind("result") if r.one("how") == "kept")
        return next((_name_in(r) for r in results if call.number in r.several("records")), None)

    def _pool(self, predictions: list[Prediction]) -> None:
        """A statement that is run for other fits and other rows each time resamples by hand."""
        alike = defaultdict[object, list[Prediction]](list)
        for each in predictions:
            if each.record and each.origin != "held" and "fold" not in each.rows:
                site = id(self.recording.steps[each.record.step].site)
                kind = tuple(each.rows.frame), tuple(each.rows.levels), each.rows.horizon
                alike[site, each.record.kind, kind, each.is_a_prediction].append(each)
        for folds in alike.values():
            with suppress(NotRecomputed), as_far_as_it_goes():
                if pool := _pooled(folds):
                    self.predictions.append(pool)
                    for fold in folds:
                        fold.pool = pool

    def every(self) -> Iterator[Prediction]:
        """Yield the predictions that stand by themselves, each with the places of its folds."""
        for prediction in self.predictions:
            if prediction.pool is not None:
                pool = prediction.pool
                pool.places += [place for place in prediction.places if place not in pool.places]
        yield from (p for p in self.predictions if p.pool is None and p.is_a_prediction)

    def level_of(self, record: Record) -> Level:
        if self.named_by(record):
            return Level.FROM_PREDICTIONS
        return self.recording.steps[record.step].level


def cuts_among(records: list[Record], rows: Rows) -> list[float]:
    """Return the thresholds of these records on the scale of the rows' scores."""
    if not records or rows.score_range is None:
        return []
    low, high = rows.score_range
    cuts = []
    for record in records:
        (cut, is_strict), ends = record.taken["cut"], record.taken["ends"]
        cut = np.nextafter(cut, np.inf) if is_strict else cut
        if relations.are_alike(ends, np.array([low, high])):
            cuts.append(float(cut))
        elif relations.are_alike(special.expit(ends), np.array([low, high])):
            cuts.append(float(special.expit(cut)))
        elif relations.are_alike(1 - ends[::-1], np.array([low, high])):
            cuts.append(float(1 - cut))
        elif low <= ends[0] and ends[1] <= high:
            cuts.append(float(cut))
    return list(dict.fromkeys(cuts))


def _name_in(record: Record) -> str:
    if record.kind == "pair":
        return "the values set against the outcome"
    if record.kind == "call":
        return record.one("name") or f"input of {record.one('called').partition('::')[2]}"
    return "$".join(record.several("path")).replace("$[", "[") or "the values"


def _are_of_one_fit(one: Prediction, other: Prediction) -> bool:
    """A forest's out-of-bag predictions are not those that it gives for its training rows."""

    def kind(of: Prediction) -> tuple[object, ...]:
        return of.record and of.record.one("fit"), len(of.rows), of.rows.horizon, of.is_training

    shared = [name for name in one.rows.frame if name in other.rows.frame]
    return kind(one) == kind(other) and one.rows.frame[shared].equals(other.rows.frame[shared])


def _pooled(folds: list[Prediction]) -> Prediction | None:
    key = [name for name in ("row", "id", "truth") if name in folds[0].rows]
    if len(folds) < 2 or not key:
        return None
    rows = {pd.util.hash_pandas_object(fold.rows.frame[key]).sum() for fold in folds}
    fits = {_fit_behind(fold) for fold in folds}
    if min(len(rows), len(fits)) < len(folds):
        return None
    frames = (fold.rows.frame.assign(fold=f"Fold{at}") for at, fold in enumerate(folds, start=1))
    frame = pd.concat(frames)
    if "row" in frame and frame["row"].is_unique and frame["row"].dtype.kind == "i":
        frame = frame.sort_values("row")
    pooled = replace(folds[0].rows, frame=frame.reset_index(drop=True))
    return replace(folds[0], rows=pooled, places=[], other_outcomes=[])


def _fit_behind(prediction: Prediction) -> object:
    while prediction.parents:
        prediction = prediction.parents[0]
    return (prediction.record and prediction.record.one("fit")) or id(prediction)
