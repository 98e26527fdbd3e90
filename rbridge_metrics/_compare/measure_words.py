"""Finds the words in a name that spell something known, such as the `roc auc` in `test_roc_auc`."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache

from rbridge_metrics._compare.other_figures import WITH_PLAIN_NAMES
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.measure_names import vocabulary, words_of
from rbridge_metrics._tasks.registry import TASKS

_LONGEST_RUN = 8  # words


def longest_run(words: list[str], known: Mapping[str, object]) -> slice | None:
    """Return the longest run of words that, written as one, is a key of `known`."""
    runs = [
        slice(start, stop)
        for start in range(len(words))
        for stop in range(start + 1, min(len(words), start + _LONGEST_RUN) + 1)
        if "".join(words[start:stop]) in known
    ]
    return max(runs, key=lambda run: len("".join(words[run])), default=None)


def take_known(words: list[str], known: Mapping[str, object]) -> list[str]:
    """Remove from `words` every run that is a key of `known`, and return those keys."""
    taken = []
    while run := longest_run(words, known):
        taken.append("".join(words[run]))
        del words[run]
    return taken


@cache
def _vocabulary_of_every_task() -> dict[str, list[Measure]]:
    ours = [measure for task in TASKS.values() for measure in task.measures.values()]
    return vocabulary([*ours, *WITH_PLAIN_NAMES])


@lru_cache(10_000)
def measures_in(name: str) -> tuple[frozenset[str], tuple[str, ...]]:
    """Return the measures of any task that some words of a name may mean, and its other words."""
    known = _vocabulary_of_every_task()
    words = words_of(name)
    if not longest_run(words, known):  # set a final number apart, as in rmse1
        words = [part for word in words for part in re.findall(r"\d+$|.+?(?=\d*$)", word)]
    run = longest_run(words, known) or slice(0, 0)
    meant = frozenset(measure.name for measure in known.get("".join(words[run]), ()))
    return meant, (*words[: run.start], *words[run.stop :])


def words_of_measure(names: frozenset[str]) -> set[str]:
    """Return the words in which some measures' own names and titles are written."""
    words = set()
    for measures in _vocabulary_of_every_task().values():
        for measure in measures:
            if measure.name in names:
                words.update(words_of([measure.name, measure.title, measure.aliases]))
    return words
