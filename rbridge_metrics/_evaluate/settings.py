"""The arguments that say what to compute, checked and with our own names for the measures."""

from copy import copy
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.predictions import Predictions
from rbridge_metrics._errors import InputError
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._phrases import as_typed, in_words, option, quoted
from rbridge_metrics._results.requirement import Requirement, parse_requirements
from rbridge_metrics._spec import ARGUMENTS, Spec, require_number
from rbridge_metrics._tasks.binary.outputs import BinaryPredictions
from rbridge_metrics._tasks.registry import TASKS, find

FEWEST_REPLICATES, MOST_REPLICATES = 20, 100_000
ALL = "all"
_OF_FIGURES = [
    name
    for name, argument in ARGUMENTS.items()
    if argument.group == "Figures" and name not in ("previous", "pool", "imputation")
]
MOST_ROWS_FOR_EXTRAS, MOST_MODELS_FOR_EXTRAS = 100_000, 3
_LEAST_LEVEL = 0.5


@dataclass(frozen=True)
class Settings:
    """What is to be computed, and how."""

    only: list[str] | None = None  # None: the default measures, and the data behind the report
    also: list[str] = field(default_factory=list)  # measures that another argument names
    with_optional: bool = False
    headline: list[str] = field(default_factory=list)
    conf_level: float = 0.95
    bootstrap: int | None = None
    seed: int = 0
    requirements: list[Requirement] = field(default_factory=list)
    spec: Spec = field(default_factory=Spec)  # those of the group "Figures" that hold no rows
    has_centres: bool = False  # the first column of groups is to be pooled
    is_all_held_out: bool = False  # the user says that no row was used in development

    @classmethod
    def parse(cls, spec: Spec) -> "Settings":
        """Return the settings that the arguments ask for. Raises InputError if one is unusable."""
        require_number("conf_level", spec.conf_level, 0, 1, optional=False)
        if spec.conf_level < _LEAST_LEVEL:
            raise InputError(
                f"{option('conf_level', spec.conf_level)} looks like a level of significance. "
                f"For that, pass {1 - spec.conf_level:g}."
            )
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
        required = parse_requirements("require", spec.require) + parse_requirements(
            "warn", spec.warn
        )
        if spec.model is not None:
            for requirement in required:
                requirement.refuse_if_rows_choose_the_baseline()
        return cls(
            only=only,
            also=headline + [requirement.measure for requirement in required],
            with_optional=measures == [ALL],
            headline=headline,
            conf_level=float(spec.conf_level),
            bootstrap=None if bootstrap is None else int(bootstrap),
            seed=int(spec.seed),
            requirements=required,
            spec=Spec.of({name: copy(getattr(spec, name)) for name in _OF_FIGURES}),
            has_centres=spec.pool is not None,
            is_all_held_out=spec.development is False,
        )

    def in_task(self, task: str) -> "Settings":
        """Return the settings with our own names for the measures. `Dxy` depends on the task."""

        def ours(names: list[str]) -> list[str]:
            return list(dict.fromkeys(find(name, task).name for name in names))

        return replace(
            self,
            only=None if self.only is None else ours(self.only),
            also=ours(self.also),
            headline=ours(self.headline),
            requirements=[
                replace(requirement, measure=find(requirement.measure, task).name)
                for requirement in self.requirements
            ],
        )

    def extras(self, dataset: Dataset) -> set[str]:
        """Return the costly measures that nobody asked for. Only totals get them, and no
        comparison.
        """
        if self.with_optional:
            return set()
        declared = dataset.task.shown(dataset.models).get("extras", ())
        return set(declared).difference(self.only or (), self.also)

    def measures_by_model(self, dataset: Dataset) -> dict[str, list[Measure]]:
        """Return the measures that each model gets. One that is named must suit some model."""
        # A model may have what the PSI needs only in the rows that include a pending period.
        scored = (dataset.scored or dataset).models
        models = {name: scored[name] for name in dataset.models}
        task = dataset.task

        named = [*(self.only or ()), *self.also]
        first = next(iter(scored.values()))
        if isinstance(first, BinaryPredictions) and first.prevalence is not None:
            gated = [requirement.measure for requirement in self.requirements]
            named += [task.at_prevalence[name] for name in gated if name in task.at_prevalence]

        wanted = set(named)
        if self.only is None:
            wanted |= {name for names in task.shown(models).values() for name in names}
            if not _affords_extras(dataset):
                wanted -= self.extras(dataset)
            wanted |= {
                name
                for name, measure in task.measures.items()
                if measure.default or self.with_optional
            }
        measures = [
            measure
            for name, measure in task.measures.items()
            if name in wanted and not (measure.is_a_count and dataset.imputations)
        ]
        by_model = {
            name: [measure for measure in measures if not measure.lacks(model)]
            for name, model in models.items()
        }
        for name in named:
            _require_computable(name, dataset, models)
        return by_model


def _require_computable(name: str, dataset: Dataset, models: dict[str, Predictions]) -> None:
    """Raise InputError unless some model has what this measure needs."""
    measure = dataset.task.measures.get(name)
    if measure is None:
        tasks = in_words([task.name for task in TASKS.values() if name in task.measures])
        raise InputError(
            f"{quoted(name)} is a measure of {tasks} tasks, but this one is "
            f"{dataset.task.name}. If it is not, pass {option('task')}."
        )
    if dataset.imputations and measure.is_a_count:
        raise InputError(
            f"There is no accepted way to combine {quoted(name)} over imputations. Leave it out, "
            "or evaluate one copy."
        )
    if not all(measure.lacks(model) for model in models.values()):
        return
    need = measure.lacks(next(iter(models.values())))
    if name in dataset.stability_measures and not dataset.splits.baseline:
        need = f"{need}. Of periods whose order is not known, pass {option('split_order')}"
    if dataset.reduction is not None:
        need = f"{need}, in memory"
    raise InputError(f"{quoted(name)} needs {need}.")


def _listed(name: str, given: Any) -> list[Any]:
    """Return an argument that names one measure or several as a list."""
    if given is None:
        return []
    names = list(given) if hasattr(given, "__iter__") and not isinstance(given, str) else [given]
    if not names:
        raise InputError(f"{option(name)} must name at least one measure.")
    return names


def _require_whole(name: str, value: Any, least: int, most: int, also: str = "") -> None:
    """Raise InputError unless the value is a whole number in this range. `also` is for
    the message.
    """
    # R passes whole numbers as doubles.
    is_whole = isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer()
    if not (is_whole and least <= value <= most):
        raise InputError(
            f"{option(name)} must be {also}a whole number from {least:,} to {most:,}, "
            f"not {as_typed(value)}."
        )


def _affords_extras(dataset: Dataset) -> bool:
    """Return whether the models and rows are few enough for the costly measures."""
    has_few_rows = all(len(sample) <= MOST_ROWS_FOR_EXTRAS for sample in dataset.samples)
    return has_few_rows and len(dataset.models) <= MOST_MODELS_FOR_EXTRAS
