"""Numbers the tables and figures of a finished page, and says each caution once.

Sections are made in another order than they are read in, so the templates only leave marks. Users'
text cannot hold a mark, as it is escaped.
"""

import re
from collections import Counter

from rbridge_metrics._sentences import say

_MARKS = re.compile(
    r'<span class="number">(?P<kind>Table|Figure)</span>'
    r'|<p class="caution">(?P<mark>\S+) (?P<caution>[^<]*)</p>'
)
_REFERENCES_ALIKE = re.compile(
    r'<p class="caution">\S+ (?P<text>[^<]*)</p>(\s*<p class="caution">\S+ (?P=text)</p>)+'
)


def numbered(page: str) -> str:
    counts = Counter[str]()
    first_said: dict[str, int] = {}  # below which table

    def filled_in(match: re.Match[str]) -> str:
        if kind := match["kind"]:
            counts[kind] += 1
            return f'<span class="number">{kind} {counts[kind]}.</span>'
        table = first_said.setdefault(match["caution"], counts["Table"])
        if table in (0, counts["Table"]):
            return match[0]
        reference = say("table.said_before", table=table)
        return f'<p class="caution">{match["mark"]} {reference}</p>'

    return _REFERENCES_ALIKE.sub(_as_one, _MARKS.sub(filled_in, page))


def _as_one(match: re.Match[str]) -> str:
    """Return one footnote for several marks that refer to the same table."""
    marks = re.findall(r'<p class="caution">(\S+) ', match[0])
    return f'<p class="caution">{", ".join(marks)} {match["text"]}</p>'
