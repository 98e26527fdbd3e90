"""An evaluation with the user's `labels` in place of the names that the data has.

Only what is shown is renamed. Saved files and attachments keep the data's own names.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from rbridge_metrics._core.estimates import Estimate
from rbridge_metrics._data.roster import Roster
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import AS_SAVED, Note
from rbridge_metrics._phrases import as_typed, in_words, option, quoted, suggestion
from rbridge_metrics._results.display import group_value
from rbridge_metrics._results.evaluation import EvaluationRecord, Parts
from rbridge_metrics._results.frames import from_parts
from rbridge_metrics._results.parity import Check
from rbridge_metrics._results.records import GATE_SYNTAX, Comparison, Gate, Setup

Record = TypeVar("Record", Estimate, Comparison, Gate, Check)

# The kind of name that each field of a record, or column of a table, holds.
_KINDS = {
    "model": "model",
    "baseline": "model",
    "group": "group",
    "label": "class",
    "truth": "class",
    "predicted": "class",
    "by": "column",
}
_OF_CLASSES = ("confusion", "confused_pairs")  # in other tables, the predictions are numbers
_KINDS_IN_FINDINGS = {
    "model": "model",
    "rival": "model",
    "lost": "model",
    "others": "model",
    "positive": "class",
    "label": "class",
    "labels": "class",
    "by": "column",
}


class _Named(NamedTuple):
    """Something that has a name. A class or a group is a value of some `column`."""

    kind: str
    name: str
    column: str | None = None

    @property
    def keys(self) -> list[str]:
        """The keys of `labels` that may mean it."""
        return [self.name, f"{self.column}={self.name}"] if self.column else [self.name]


def _all_named(setup: Setup) -> Iterator[_Named]:
    outcome = setup.columns.get("truth")
    grades = [setup.columns_of(model).get("grade") for model in setup.models]
    columns = [outcome, setup.columns.get("time"), setup.subjects_from, *setup.groups, *grades]
    classes = setup.levels
    if not classes and (statuses := setup.about_task.get("statuses")):
        classes = [statuses["censored"], statuses["event"], *statuses["competing"]]
    yield from (_Named("model", model) for model in setup.all_models)
    yield from (_Named("column", str(name)) for name in dict.fromkeys(columns) if name is not None)
    yield from (_Named("class", label, outcome or "truth") for label in classes)
    for column, labels in setup.groups.items():
        for label in labels:
            yield _Named("group", group_value(label, column, setup), column)


def checked_labels(labels: Any) -> dict[str, str]:
    """Return the argument `labels` as text."""
    is_valid = isinstance(labels, Mapping) and all(
        isinstance(label, str) and label.strip() for label in labels.values()
    )
    if not is_valid:
        example = option("labels", {"glm": "Published score"})
        raise InputError(f"Give each name with its label, as in {example}, not {as_typed(labels)}.")
    return {str(name): label for name, label in labels.items()}


def labels_in(texts: list[str], setup: Setup) -> dict[str, str]:
    """Return the labels in flags like `glm=Published score`. Either side may hold a `=` too."""
    keys = [key for named in _all_named(setup) for key in named.keys]
    labels = {}
    for text in texts:
        if "=" not in text:
            raise InputError(f"--labels cannot read {quoted(text)}. Write it like glm='Old score'.")
        fitting = [key for key in keys if text.startswith(f"{key}=")]
        name = max(fitting, key=len, default=text.partition("=")[0])
        if name in labels:
            raise InputError(f"--labels names {quoted(name)} twice. Give it one label.")
        labels[name] = text.removeprefix(f"{name}=")
    return labels


@dataclass(frozen=True)
class Relabelling:
    """The new name of each model, column, class and group that gets one, by its kind."""

    names: dict[str, dict[str, str]] = field(default_factory=dict)

    @classmethod
    def of(cls, setup: Setup, labels: Mapping[str, str]) -> "Relabelling":
        """Return what the labels rename. Each must mean one thing, and no two may then be alike."""
        every = list(_all_named(setup))
        new = {_meant_by(key, every): label for key, label in labels.items()}
        names: dict[str, dict[str, str]] = {"model": {}, "column": {}, "class": {}, "group": {}}
        for named in every:
            before, after = named.name, new.get(named, named.name)
            if named.kind == "group" and len(setup.groups) > 1:
                before = f"{named.column}={before}"
                after = f"{names['column'][str(named.column)]}={after}"
            if after in names[named.kind].values():
                raise InputError(
                    f"{option('labels')} gives {quoted(after)} to more than one {named.kind}."
                )
            names[named.kind][before] = after
        return cls(names)

    def name(self, kind: str, given: Any) -> Any:
        """Return a name, or a list of names, as it is to be shown."""
        if isinstance(given, list):
            return [self.name(kind, item) for item in given]
        return self.names[kind].get(given, given) if isinstance(given, str) else given

    def applied_to(self, evaluation: EvaluationRecord) -> EvaluationRecord:
        parity = evaluation.parity
        return replace(
            evaluation,
            figures=list(map(self._record, evaluation.figures)),
            before=list(map(self._record, evaluation.before)),
            comparisons=list(map(self._record, evaluation.comparisons)),
            gates=list(map(self._gate, evaluation.gates)),
            setup=self._setup(evaluation.setup),
            details=self._tables(evaluation.details),
            details_at={
                (split, self.name("group", group)): self._tables(tables)
                for (split, group), tables in evaluation.details_at.items()
            },
            notes_or_maker=list(map(self._note, evaluation.notes)),
            script=evaluation.r_script,
            document=replace(evaluation.document, labels={}),
            parity=parity and replace(parity, checks=list(map(self._check, parity.checks))),
        )

    def _record(self, record: Record) -> Record:
        own = {name: kind for name, kind in _KINDS.items() if name in record._fields}
        return record._replace(
            **{name: self.name(kind, getattr(record, name)) for name, kind in own.items()}
        )

    def _check(self, check: Check) -> Check:
        against = {f"against {old}": f"against {new}" for old, new in self.names["model"].items()}
        renamed = self._record(check)
        return renamed._replace(label=against.get(check.label or "", renamed.label))

    def _gate(self, gate: Gate) -> Gate:
        """Return a gate with the new names also in its text, from which its words are made."""
        text = gate.requirement
        parts = GATE_SYNTAX.fullmatch(text)
        for part, kind in (("place", "group"), ("label", "class"), ("model", "model")):
            if parts and parts[part] and (kind != "group" or gate.group == parts[part]):
                start, end = parts.span(part)
                text = text[:start] + self.name(kind, parts[part]) + text[end:]
        return self._record(gate)._replace(requirement=text)

    def _note(self, note: Note) -> Note:
        renamed = note.replacing(model=self.name("model", note.model))
        if by_column := note.values.get("by_column"):  # a column of predictions names its model
            names = self.name("model", self.name("column", list(by_column)))
            by_label = dict(zip(names, by_column.values(), strict=True))
            return renamed.replacing(values=note.values | {"by_column": by_label}, saved=None)
        if note.case == AS_SAVED or note.declared.get("about") == "Reading the input":
            return renamed  # what it says of the input must match the input
        if not note.can_be_worded:
            return renamed
        values = {
            name: self.name(_KINDS_IN_FINDINGS[name], value)
            for name, value in note.values.items()
            if name in _KINDS_IN_FINDINGS
        }
        groups = self.name("group", note.groups)
        return renamed.replacing(values=note.values | values, groups=groups, saved=None)

    def _tables(self, tables: Parts) -> Parts:
        renamed: Parts = {}
        for name, parts in tables.items():
            columns = {str(heading): cells for heading, cells in from_parts(name, parts).items()}
            for heading in columns.keys() & _KINDS.keys():
                if heading not in ("truth", "predicted") or name in _OF_CLASSES:
                    columns[heading] = columns[heading].replace(self.names[_KINDS[heading]])
            renamed[name] = [columns]
        return renamed

    def _by_model(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {self.name("model", model): value for model, value in values.items()}

    def _setup(self, setup: Setup) -> Setup:
        def places(listed: list[list[str | None]]) -> list[list[str | None]]:
            return [[split, self.name("group", group), *fold] for split, group, *fold in listed]

        def with_grade(own: dict[str, Any]) -> dict[str, Any]:
            return own | {key: self.name("column", own[key]) for key in own.keys() & {"grade"}}

        of_models = self._by_model(setup.columns.get("models", {}))
        columns = setup.columns | {
            "models": {model: with_grade(own) for model, own in of_models.items()}
        }
        for part in columns.keys() & {"truth", "time", "by"}:
            columns[part] = self.name("column", columns[part])
        previous = setup.previous
        of_ids = self.name("column", setup.subjects_from)
        is_a_noun = setup.subjects_from in self.names["column"] and of_ids.islower()
        return replace(
            setup,
            models=self.name("model", setup.models),
            levels=self.name("class", setup.levels),
            positive=self.name("class", setup.positive),
            classes_from=self._by_model(setup.classes_from),
            estimators=self._by_model(setup.estimators),
            features=self._by_model(setup.features),
            roster=self._roster(setup.roster),
            small=places(setup.small),
            without_limits=places(setup.without_limits),
            groups={
                self.name("column", column): self.name("group", labels)
                for column, labels in setup.groups.items()
            },
            pool=self.name("column", setup.pool),
            subjects_from=of_ids,
            subject_word=of_ids if is_a_noun else None,
            columns=columns,
            about_task=self._about_task(setup.about_task),
            previous=previous and replace(previous, models=self._earlier_names(previous.models)),
        )

    def _earlier_names(self, models: dict[str, str]) -> dict[str, str]:
        """Return each model's earlier name, which gets its label too if it was the same."""
        return {self.name("model", now): self.name("model", then) for now, then in models.items()}

    def _roster(self, roster: Roster) -> Roster:
        entries = [
            replace(entry, group=self.name("group", entry.group)) for entry in roster.entries
        ]
        return replace(roster, models=self.name("model", roster.models), entries=entries)

    def _about_task(self, about: dict[str, Any]) -> dict[str, Any]:
        renamed = {
            key: self.name("model", about[key]) for key in about.keys() & {"falling", "graded"}
        }
        if "thresholds" in about:
            renamed["thresholds"] = self._by_model(about["thresholds"])
        if "statuses" in about:
            statuses = about["statuses"].items()
            renamed["statuses"] = {part: self.name("class", label) for part, label in statuses}
        return about | renamed


def _meant_by(key: str, every: list[_Named]) -> _Named:
    """Return the one thing that a key of `labels` names, or ask."""
    meant = [named for named in every if key in named.keys]
    if not meant:
        raise InputError(
            f"{option('labels')} has {quoted(key)}, which is no model, column, class or group. "
            + suggestion(key, dict.fromkeys(named.name for named in every))
        )
    choices = [named for named in meant if named.keys[-1] == key] or meant
    if len(choices) > 1:
        spelled = in_words([quoted(named.keys[-1]) for named in choices])
        raise InputError(
            f"In {option('labels')}, {quoted(key)} may mean any of {spelled}. Say which."
        )
    return choices[0]
