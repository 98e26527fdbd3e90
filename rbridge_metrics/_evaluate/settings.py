"""The arguments that say what to compute, checked and with our own names for the measures."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from rbridge_metrics._core.measure import Measure
from rbridge_metrics._errors import InputError, in_words, option, quoted, suggestion
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intervals.methods import STANDARD, offered
from rbridge_metrics._results import gates
from rbridge_metrics._results.gates import Requirement
from rbridge_metrics._spec import ARGUMENTS, Spec, require_number
from rbridge_metrics._tasks.registry import TASKS, find

FEWEST_REPLICATES, MOST_REPLICATES = 20, 100_000
ALL = "all"
_OF_FIGURES = [name for name, each in ARGUMENTS.items() if each.group == "Figures"]
MOST_ROWS_FOR_EXTRAS, MOST_MODELS_FOR_EXTRAS = 100_000, 3


@dataclass(frozen=True)
class Settings:
    only: list[str] | None = None  # None: the default measures, and the data behind the report
    also: list[str] = field(default_factory=list)  # measures that another argument names
    with_optional: bool = False
    headline: list[str] = field(default_factory=list)
    conf_level: float = 0.95
    bootstrap: int | None = None
    seed: int = 0
    requirements: list[Requirement] = field(default_factory=list)
    spec: Spec = field(default_factory=Spec)  # the arguments of the group "Figures", as given

    @classmethod
    def parse(cls, spec: Spec) -> "Settings":
        require_number("conf_level", spec.conf_level, 0, 1, optional=False)
        bootstrap, measures = spec.bootstrap, _listed("measures", spec.measures)
        if bootstrap is not None and bootstrap != 0:
            _require_whole("bootstrap", bootstrap, FEWEST_REPLICATES, MOST_REPLICATES, "0, or ")
        _require_whole("seed", spec.seed, 0, 2**63 - 1)
        only = measures if measures not in ([], [ALL]) else None
        if only and spec.threshold_for:
            raise InputError(
                f"{option('measures')} leaves out the threshold tables that "
                f"{option('threshold_for')} needs. Pass one or the other."
            )
        headline = _listed("headline", spec.headline)
        for name in (*(only or ()), *headline):
            find(name)  # a misspelt one is refused before the rows are read
        required = gates.parse("require", spec.require) + gates.parse("warn", spec.warn)
        return cls(
            only=only,
            also=headline + [each.measure for each in required],
            with_optional=measures == [ALL],
            headline=headline,
            conf_level=float(spec.conf_level),
            bootstrap=None if bootstrap is None else int(bootstrap),
            seed=int(spec.seed),
            requirements=required,
            spec=Spec.of({name: copy(getattr(spec, name)) for name in _OF_FIGURES}),
        )

    def in_task(self, task: str) -> "Settings":
        """With our own names for the measures, since `Dxy` is not the same in every task."""

        def ours(names: list[str]) -> list[str]:
            return list(dict.fromkeys(find(name, task).name for name in names))

        gated = [replace(r, measure=find(r.measure, task).name) for r in self.requirements]
        only, also, headline = self.only and ours(self.only), ours(self.also), ours(self.headline)
        return replace(self, only=only, also=also, headline=headline, requirements=gated)

    def extras(self, dataset: Dataset) -> set[str]:
        """Costly measures that nobody asked for. They are given for totals, and not compared."""
        declared = (
            () if self.with_optional else dataset.task.shown(dataset.models).get("extras", ())
        )
        return set(declared).difference(self.only or (), self.also)

    def measures_by_model(self, dataset: Dataset) -> dict[str, list[Measure]]:
        named, scored = [*(self.only or ()), *self.also], (dataset.scored or dataset).models
        if next(iter(scored.values())).prevalence is not None:
            meant = dataset.task.at_prevalence
            named += [meant[gate.measure] for gate in self.requirements if gate.measure in meant]
        models = {name: scored[name] for name in dataset.models}
        shown = dataset.task.shown(models).values() if self.only is None else ()
        chosen_too = {*named, *(name for names in shown for name in names)}
        if not _affords_extras(dataset):
            chosen_too -= self.extras(dataset)
        wanted = [
            measure
            for name, measure in dataset.task.measures.items()
            if name in chosen_too or (self.only is None and (measure.default or self.with_optional))
        ]
        chosen = {
            name: [measure for measure in wanted if not measure.lacks(model)]
            for name, model in models.items()
        }
        for name in named:
            measure = dataset.task.measures.get(name)
            if measure is None:
                tasks = in_words([each for each, task in TASKS.items() if name in task.measures])
                raise InputError(
                    f"{quoted(name)} is a measure of {tasks} tasks, but this one is "
                    f"{dataset.task.name}. If it is not, pass {option('task')}."
                )
            if not any(measure in each for each in chosen.values()):
                need = measure.lacks(next(iter(models.values())))
                if name in dataset.stability_measures and not dataset.splits.baseline:
                    need = (
                        f"{need}. Of periods whose order is not known, pass {option('split_order')}"
                    )
                where = "" if dataset.reduction is None else ", in memory"
                raise InputError(f"{quoted(name)} needs {need}{where}.")
        return chosen


def _listed(name: str, given: Any) -> list[Any]:
    if given is None:
        return []
    names = list(given) if hasattr(given, "__iter__") and not isinstance(given, str) else [given]
    if not names:
        raise InputError(f"{option(name)} must name at least one measure.")
    return names


def _require_whole(name: str, value: Any, least: int, most: int, also: str = "") -> None:
    # R passes whole numbers as doubles.
    whole = isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer()
    if not (whole and least <= value <= most):
        raise InputError(
            f"{option(name)} must be {also}a whole number from {least:,} to {most:,}, "
            f"not {value!r}."
        )


def _affords_extras(dataset: Dataset) -> bool:
    return len(dataset.models) <= MOST_MODELS_FOR_EXTRAS and all(
        len(each) <= MOST_ROWS_FOR_EXTRAS for each in dataset.samples
    )


def named_methods(asked: Any, dataset: Dataset, own_name: Callable[[Any], Any]) -> dict[str, str]:
    """From `intervals`, whose keys are measures or kinds of them, the method of each measure."""
    if asked is None:
        return {}
    if isinstance(asked, str) and asked.casefold() == STANDARD:
        return dict.fromkeys(dataset.task.measures, STANDARD)
    if not isinstance(asked, Mapping):
        raise InputError(
            f'{option("intervals")} must be "standard", or map a measure to a method, as in '
            f"{option('intervals', {'proportion': 'wilson'})}, not {quoted(asked)}."
        )
    named = _by_name_or_kind(dataset.task.measures.values())
    asked = {key if key in named else own_name(key): method for key, method in asked.items()}
    for key in asked:
        if key not in named:
            raise InputError(
                f"{option('intervals')} names {quoted(key)}, which has no interval in a "
                f"{dataset.task.name} task. {suggestion(key, named)}"
            )
    chosen = {}
    for key in sorted(asked, key=lambda key: -len(named[key])):  # a measure overrides its kind
        for each in named[key]:
            chosen[each.name] = _method(key, asked[key], each, dataset)
    return chosen


def _by_name_or_kind(measures: Iterable[Measure]) -> dict[str, list[Measure]]:
    named: dict[str, list[Measure]] = {}
    for each in measures:
        if not each.why_no_interval:
            kinds = (form.kind for form in each.closed_forms if form.kind)
            for key in dict.fromkeys([each.name, *kinds]):
                named.setdefault(key, []).append(each)
    return named


def _method(key: str, method: Any, measure: Measure, dataset: Dataset) -> str:
    known, name = [*dict.fromkeys(offered(measure)), STANDARD], str(method).casefold()
    if name not in known:
        raise InputError(
            f"{option('intervals')} has no method {quoted(method)} for {quoted(key)}. "
            f"{suggestion(method, known)}"
        )
    is_restricted = any(f.name == name and not f.is_for_any_design for f in measure.closed_forms)
    if is_restricted and not all(each.is_independent for each in dataset.samples):
        raise InputError(
            f"{option('intervals')} asks for {quoted(method)}, which needs independent rows "
            f"without {option('weights')} or repeats of an {option('id')}. Leave it out."
        )
    return name
