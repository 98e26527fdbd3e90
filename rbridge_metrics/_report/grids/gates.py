"""Requirements as traffic lights."""

from rbridge_metrics._core.figures import distinct, where
from rbridge_metrics._errors import in_words, listed
from rbridge_metrics._report.grid import Entry, Grid, Heading
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.gates import SYNTAX
from rbridge_metrics._results.lights import place, value
from rbridge_metrics._results.lookup import computed
from rbridge_metrics._results.setup import Gate

_LIGHTS = {"red": "not met", "amber": "warning", "green": "met"}  # the gravest first
_SIGNS = {">=": "at least", "<=": "at most", ">": "above", "<": "below"}
_ENDS = {"low": "lower limit", "high": "upper limit"}
_MOST_PLACES = 4


def _in_words(view: Selection, gate: Gate) -> str:
    """`AUC, lower limit at least 0.7`."""
    if (parts := SYNTAX.fullmatch(gate.requirement)) is None:
        return gate.requirement
    name = computed(view.setup, parts["measure"])
    which = parts["label"] or parts["average"]
    subject = [
        view.title(name) + (f" ({which})" if which else ""),
        gate.baseline and f"difference from {gate.baseline}",
        _ENDS.get((parts["end"] or "").lower()),
    ]
    limit = parts["limit"].replace("-", "−")
    return f"{', '.join(filter(None, subject))} {_SIGNS[parts['operator']]} {limit}"


def lights(view: Selection) -> Grid:
    """The places where a requirement shows the same light share a row."""
    grid = Grid(
        *("Light", Heading("Requirement", "text wrap"), Heading("Model", "text wrap")),
        *(Heading("Judged on", "text wrap"), Heading("Value", "wrap")),
        look="lights",
    )
    everywhere = "nothing" if view.setup.splits.labels else "all rows"
    for light, word in _LIGHTS.items():
        alike: dict[tuple[str, str], list[Gate]] = {}
        for gate in where(view.evaluation._gates, light=light):
            alike.setdefault((gate.requirement, gate.model), []).append(gate)
        for (requirement, model), gates in alike.items():
            places = [place(gate, view.setup) or everywhere for gate in gates]
            values = "; ".join(map(value, gates))
            if len(gates) > _MOST_PLACES:
                places = [*places[:2], f"{len(gates) - 2:,} more"]
                defined = [gate for gate in gates if gate.value == gate.value] or gates
                ends = (end(defined, key=lambda gate: gate.value) for end in (min, max))
                values = " to ".join(dict.fromkeys(map(value, ends)))
            notes = " ".join(distinct(gates, "note"))
            grid.add(
                Entry(f"{light.capitalize()}: {word}", look=f"light {light}"),
                Entry(_in_words(view, gates[0]), requirement),
                *(view.named(model), in_words(places)),
                Entry(values, caution=notes or None),
            )
    return grid


def verdict(view: Selection) -> tuple[str, str, str] | None:
    """Its look, its few words, and the tally."""
    gates = view.evaluation._gates
    found = {light: len(where(gates, light=light)) for light in _LIGHTS}
    tally = in_words([f"{count:,} {light}" for light, count in found.items() if count])
    grounds = f"Of {len(gates):,} checks: {tally}." if len(gates) > 1 else ""
    if pending := view.setup.splits.pending:
        grounds = f"{grounds} There are no outcomes yet for {listed(pending, 3)}.".strip()
    if found["red"]:
        return "fail", "Requirements not met.", grounds
    if found["amber"]:
        return "unchecked", "No requirement failed, but there are warnings.", grounds
    return ("pass", "Requirements met.", grounds) if gates else None
