"""The arguments that say what to compute."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from rbridge_metrics._core import figures
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.request import require_number
from rbridge_metrics._data.sample import Dataset
from rbridge_metrics._errors import InputError, listed, option, quoted
from rbridge_metrics._results import requirements
from rbridge_metrics._results.requirements import Requirement
from rbridge_metrics._tasks import REGISTRY, find

FEWEST_REPLICATES, MOST_REPLICATES = 20, 100_000
_TARGETS = ("precision", "sensitivity", "specificity")


@dataclass(frozen=True)
class Settings:
    measures: list[Measure] | None = None
    conf_level: float = 0.95
    bootstrap: int | None = None
    seed: int = 0
    targets: tuple[tuple[str, float], ...] = ()
    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def parse(
        cls,
        measures: Any,
        conf_level: Any,
        bootstrap: Any,
        seed: Any,
        threshold_for: Any,
        require: Any,
    ) -> "Settings":
        require_number("conf_level", conf_level, 0, 1, optional=False)
        if bootstrap is not None and bootstrap != 0:
            _require_whole("bootstrap", bootstrap, FEWEST_REPLICATES, MOST_REPLICATES, "0, or ")
        _require_whole("seed", seed, 0, 2**63 - 1)
        gates = requirements.parse(require)
        chosen = None
        if measures is not None:
            names = [measures] if isinstance(measures, str) else list(measures)
            if not names:
                raise InputError(f"{option('measures')} must name at least one measure.")
            if threshold_for:
                raise InputError(
                    f"{option('measures')} leaves out the threshold tables that "
                    f"{option('threshold_for')} needs. Pass one or the other."
                )
            wanted = {find(name).name for name in names} | {gate.measure for gate in gates}
            chosen = [measure for measure in REGISTRY.values() if measure.name in wanted]
        replicates = None if bootstrap is None else int(bootstrap)
        return cls(
            chosen, float(conf_level), replicates, int(seed), _targets(threshold_for), tuple(gates)
        )

    def measures_by_model(self, dataset: Dataset) -> dict[str, list[Measure]]:
        problem, models = dataset.problem, dataset.models
        chosen = {
            name: [
                m for m in self.measures or REGISTRY.values() if figures.applies(m, problem, model)
            ]
            for name, model in models.items()
        }
        for measure in self.measures or []:
            if not any(measure in each for each in chosen.values()):
                need = figures.unmet_need(measure, problem, next(iter(models.values())))
                where = "" if dataset.reduction is None else ", in memory"
                raise InputError(f"{quoted(measure.name)} needs {need}{where}.")
        if self.targets and all(model.score is None for model in models.values()):
            raise InputError(
                f"{option('threshold_for')} picks a threshold, which needs {option('score')}."
            )
        return chosen


def _require_whole(name: str, value: Any, least: int, most: int, also: str = "") -> None:
    # R passes whole numbers as doubles.
    whole = isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer()
    if not (whole and least <= value <= most):
        raise InputError(
            f"{option(name)} must be {also}a whole number from {least:,} to {most:,}, "
            f"not {value!r}."
        )


def _targets(given: Any) -> tuple[tuple[str, float], ...]:
    if given is None:
        return ()
    if not isinstance(given, Mapping):
        raise InputError(
            'threshold_for must map a measure to its least value, as in {"precision": 0.8}.'
        )
    targets = {find(name).name: least for name, least in given.items()}
    for name, least in targets.items():
        if name not in _TARGETS or not isinstance(least, Real) or not 0 < float(least) <= 1:
            raise InputError(
                f"{option('threshold_for')} takes one of {listed(_TARGETS)} with a value above 0 "
                f"and at most 1, not {quoted(name)} with {least!r}."
            )
    return tuple((name, float(least)) for name, least in targets.items())
