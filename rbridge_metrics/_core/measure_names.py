"""Finds a measure by any of its names: ours, its title, or those that other programs give it."""

import re
from collections.abc import Iterable

from rbridge_metrics._core.measure import Measure

# caret and yardstick mean the squared correlation. `explain` tells that as a convention of R².
_COMPUTED_AS = {"rsquared": "r2_correlation", "rsq": "r2_correlation"}
_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d]{2})(?=SD$)")  # AccuracyLower, RMSESD
_LIKELIHOOD_RATIO = re.compile(r"(?i)\blr ?([-−+])")
_ONE_MINUS = re.compile(r"^1 ?[-−] ?(?=[A-Za-z])")
# What mlr3 and scikit-learn put around a measure's name, as in classif.auc and f1_score.
_AFFIXES = re.compile(r"^(classif|regr|surv|neg)|score$")


def words_of(name: object) -> list[str]:
    """Return the words of a name. `AccuracyLower` and `accuracy.lower` have the same."""
    text = _BETWEEN_WORDS.sub(" ", str(name)).replace("²", "2")
    # These signs are part of a name's meaning, so they become words before the others are dropped.
    text = _LIKELIHOOD_RATIO.sub(lambda match: "lr pos " if match[1] == "+" else "lr neg ", text)
    text = _ONE_MINUS.sub("one minus ", text)
    return re.findall(r"[^\W_]+", text.casefold())


def vocabulary(measures: Iterable[Measure]) -> dict[str, list[Measure]]:
    """Return the measures that each name may mean, the likeliest first.

    A key is the words of a name, run together.
    """
    measures = list(measures)
    names = [(name, measure) for measure in measures for name in (measure.name, *measure.aliases)]
    names += [(name, measure) for measure in measures for name in measure.also_called]
    names += [(measure.title, measure) for measure in measures]
    meanings: dict[str, list[Measure]] = {}
    for name, measure in names:
        meant = meanings.setdefault("".join(words_of(name)), [])
        if measure not in meant:
            meant.append(measure)
    return meanings


def meant_by(name: object, measures: Iterable[Measure]) -> Measure | None:
    """Return the one of these measures that a name most likely means, if it means any."""
    meanings = vocabulary(measures)
    key = "".join(words_of(name))
    meant = meanings.get(key) or meanings.get(_AFFIXES.sub("", key))
    return meant[0] if meant else None


def to_compute(name: object, measures: Iterable[Measure]) -> Measure | None:
    """Return the measure that gives what the name's own program gives under that name."""
    return meant_by(_COMPUTED_AS.get(str(name).strip().casefold(), name), measures)
