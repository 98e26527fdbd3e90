"""Every measure, each declared beside its formula. Importing this fills the registry."""

# The order of these imports is the order of every table.
from rbridge_metrics._tasks.regression import measures as regression  # noqa: I001
from rbridge_metrics._tasks.classes import whole_table as classes
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics._tasks.binary import ranking
from rbridge_metrics._tasks.binary import probability
from rbridge_metrics._core.measure import REGISTRY, Measure
from rbridge_metrics._errors import InputError, quoted, suggestion

__all__ = ["REGISTRY", "classes", "find", "per_class", "probability", "ranking", "regression"]


def find(name: str) -> Measure:
    """The measure with this name or alias, in any letter case."""
    known = {alias: each for each in REGISTRY.values() for alias in (each.name, *each.aliases)}
    try:
        return known[str(name).strip().lower()]
    except KeyError:
        advice = suggestion(name, known, most=len(known))
        raise InputError(f"There is no measure {quoted(name)}. {advice}") from None
