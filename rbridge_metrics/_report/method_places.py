"""Which of the figures on a page had which method, so that the Methods gives each figure one.

A measure's method depends on the size of the sample, and so may differ between groups or classes.
"""

import json
from collections import Counter, defaultdict
from itertools import combinations
from typing import Any

from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._phrases import quoted
from rbridge_metrics._report.grid import PLACE_KEYS, Shown
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.display import group_name

_MOST_PLACES = {1: 12, 2: 4, 3: 2}  # that a sentence lists, by the number of keys that name each


def usual_methods(items: list[Shown]) -> list[Shown]:
    """Return an item of each measure with its commonest method, or of several the first shown.

    Groups decide that only in a tie, or for a measure that is shown for nothing else.
    """
    usual = []
    for name in distinct(items, "name"):
        own = where(items, name=name)
        of_all = [item for item in own if "group" not in json.loads(item.place or "{}")] or own
        in_totals, in_all = (Counter(item.method for item in some) for some in (of_all, own))
        method = max(in_totals, key=lambda method: (in_totals[method], in_all[method]))
        usual.append(where(own, method=method)[0])
    return usual


def exceptions(view: Selection, items: list[Shown]) -> dict[str, list[Shown]]:
    """Return an item of each measure and other method, by the phrase that says where it served."""
    by_place = defaultdict[str, list[Shown]](list)
    for usual in usual_methods(items):
        own = where(items, name=usual.name)
        for method in distinct(own, "method"):
            if method != usual.method:
                served = where(own, method=method)
                others = [item for item in own if item.method != method]
                by_place[_place(view, served, others)].append(served[0])
    return by_place


def _place(view: Selection, served: list[Shown], others: list[Shown]) -> str:
    """Return the shortest phrase that covers these figures and none of the others."""
    own, rest = ([_keys_of(view, item) for item in items] for items in (served, others))
    for count, most in _MOST_PLACES.items():
        for keys in combinations(PLACE_KEYS, count):
            places = dict.fromkeys(tuple(map(item.get, keys)) for item in own)
            is_exact = places.keys().isdisjoint(tuple(map(item.get, keys)) for item in rest)
            if is_exact and len(places) <= most:
                return _in_words(view, keys, list(places))
    return view.say("method_place.unlisted")


def _keys_of(view: Selection, item: Shown) -> dict[str, Any]:
    return {"split": view.split} | dict(json.loads(item.place or "{}"))


def _in_words(view: Selection, keys: tuple[str, ...], places: list[tuple[Any, ...]]) -> str:
    """Return a phrase such as `in "north" and "south"`, or `in "north" for "glm"`."""

    def phrase(key: str, values: list[Any]) -> str:
        names = [_name(view, key, value) for value in values if value is not None]
        return view.say(f"method_place.{key}", names=names, has_none=None in values)

    # Places that differ only in their first key share the rest of their phrase.
    firsts = defaultdict[tuple[Any, ...], list[Any]](list)
    for first, *rest in places:
        firsts[tuple(rest)].append(first)
    phrases = [
        " ".join([phrase(keys[0], values), *map(phrase, keys[1:], ([value] for value in rest))])
        for rest, values in firsts.items()
    ]
    return ", and ".join(phrases)


def _name(view: Selection, key: str, value: Any) -> str:
    if key == "split":
        return view.split_name(value)
    if key == "group":
        return quoted(group_name(value, view.setup))
    if key == "horizon":
        return view.duration(value)
    if key == "threshold":
        return f"{value:.6g}"
    return value if key == "average" else quoted(value)
