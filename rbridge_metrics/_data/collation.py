"""The order in which R's `factor()` puts text in a UTF-8 locale."""

from collections.abc import Iterable
from functools import cache

import pyuca


def collate(texts: Iterable[str]) -> list[str]:
    """Sort by Unicode collation: `no, Yes` and `_c, a, B`, unlike `sorted`."""
    return sorted(texts, key=_collator().sort_key)


@cache
def _collator() -> pyuca.Collator:
    return pyuca.Collator()
