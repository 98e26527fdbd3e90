"""The tables of splits, groups and folds side by side, of gates, and of R's check."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, Key, distinct, where
from rbridge_metrics._phrases import capitalised, counted, in_words
from rbridge_metrics._report.grid import (
    Entry,
    Forest,
    Grid,
    Heading,
    Line,
    number,
    of_figure,
    with_interval,
)
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._report.verdict import condition_of, value_range
from rbridge_metrics._results.display import gate_place, gate_value
from rbridge_metrics._results.parity import (
    KNOWN_DIFFERENCE,
    MISMATCH,
    NO_COUNTERPART,
    READING,
    Check,
)
from rbridge_metrics._results.records import Gate

MOST_LINES = 50
MOST_FOLDS = 10

# The gravest comes first.
_LIGHTS = {"red": "Not met", "amber": "Warning", "pending": "Pending", "green": "Met"}
_MOST_PLACES = 4

MOST_MISMATCHES = 25
_DROP_IN = "drop_in"
_TITLES = {
    "caret": "caret drop-in",
    "rocr": "ROCR drop-in",
    "confusion": "Confusion matrix",
    "calibration": "Calibration curve",
    "curves": "ROC and other curves",
    READING: "The file",
}


def size_headings(view: Selection) -> list[Heading]:
    units = capitalised(view.unit) + "s"
    events = view.words.fill("With any {event}" if view.setup.outcomes_vary else "{Events}")
    return [Heading(title, "count") for title in (view.words(units), events)]


def sizes(view: Selection, split: str | None, group: str | None = None) -> list[str]:
    if view.setup.sizes_differ:  # then each figure gives its own
        return ["", ""]
    size = view.size(split, group)
    return [digits.amount(size.units), number(size.events, digits.amount)]


def _absent(view: Selection, model: str, measure: str, **place: str) -> Estimate | None:
    """A split or group keeps its line when it has no outcomes, and so no such figure."""
    if (like := view.figure(model, measure)) is None:
        return None
    key = Key.of(like)._replace(**place)
    if key.group is not None and view.setup.roster.entry(key.split, key.group) is None:
        return None
    return Estimate(**key._asdict(), info=like.info, n=0, estimate=np.nan)


def forest(
    view: Selection, key: str, labels: list[str], models: list[str], measure: str | None
) -> Forest | None:
    """A figure in each place; of many groups or folds, the lowest and the highest."""
    scope = "fold" if key == "fold" else "pooled"
    models = models if len(labels) * len(models) <= MOST_LINES or len(models) == 1 else view.best(1)
    lines = [
        Line(label, row.estimate, row, view.series(model))
        for label in labels
        for model in models
        if (row := view.figure(model, measure or "", scope=scope, **{key: label}))
        or (key != "fold" and (row := _absent(view, model, measure or "", **{key: label})))
    ]
    if len(lines) > MOST_LINES and key != "split":
        lines.sort(key=lambda line: np.nan_to_num(line.estimate))
        lines = lines[: MOST_LINES // 2] + lines[-MOST_LINES // 2 :]
    if not lines:
        return None
    base = {"split": view.setup.splits.reference} if key == "split" else {}
    overall = view.figure(models[0], measure or "", **base) if len(models) == 1 else None
    return Forest(view.heading(lines[0].row), lines, overall.estimate if overall else np.nan)


def _by_place(
    view: Selection, title: str, key: str, found: Forest, others: list[Estimate], drawn: bool = True
) -> Grid:
    """A forest's lines with their sizes, and other figures beside them."""
    grid = Grid(
        title,
        *size_headings(view),
        Heading("Model", "text wrap"),
        found.title,
        Heading("", forest=found),
        *map(view.heading, others),
        css_class="forest places" if drawn else "stack places slim",
    )
    several, previous = len({line.row.model for line in found.lines}) > 1, None
    for line in found.lines:
        row, is_first = line.row, line.name != previous
        name = line.name.removeprefix(f"{title}=") if len(view.setup.groups) > 1 else line.name
        figure = view.entry(row)
        grid.add(
            *([name, *sizes(view, row.split, row.group)] if is_first else ["", "", ""]),
            *(row.model if several else "", figure, Entry(whisker=line if drawn else None)),
            *(view.entry(view.figure(row.model, o.measure, **{key: line.name})) for o in others),
            css_class="total" if key == "split" and line.name in view.setup.splits.baseline else "",
        )
        previous = line.name
    if not several and view.named(found.lines[0].row.model) and key != "split":
        grid.remarks.append(f'These figures are for "{found.lines[0].row.model}".')
    return grid


def splits(view: Selection, models: list[str]) -> Grid | None:
    """The headlines in each split, and what sets a split against the development rows."""
    labels, (first, *others) = view.labels("split"), view.headlines
    others += [row for row in view.shown("held_out") if row not in view.headlines]
    found = forest(view, "split", labels, models, first.measure) if len(labels) > 1 else None
    return (
        _by_place(view, view.words("Split"), "split", found, others, drawn=False) if found else None
    )


def split_differences(view: Selection) -> Grid:
    rows = {(r.model, r.split, r.measure): r for r in view.rows("split_differences")}
    names = distinct(view.headlines, "measure")
    grid = Grid(
        "Difference", Heading("Model", "text wrap"), *map(view.title, names), css_class="stack"
    )
    grid.shows.append("exhibit|split_differences|")
    failing = distinct(where(view.evaluation.gates, met=False), "split")
    is_brief = len(view.held_out) > _MOST_PLACES and not view.is_in_full
    for split in (s for s in view.held_out if not is_brief or s in (view.split, *failing[-3:])):
        for model in view.detailed_models:
            found = [rows.get((model, split, name)) for name in names]
            if any(found):
                entries = [
                    with_interval(r.difference, r, "change") if r else Entry() for r in found
                ]
                label = f"{split} − {view.setup.splits.reference}"
                grid.add(label, view.named(model), *entries)
    return grid


def groups(view: Selection) -> Iterator[Grid]:
    """For each `by` column. The last rows test whether its groups differ."""
    lead, others = view.group_measures[0].measure, view.group_measures[1:]
    for column, labels in view.setup.groups.items():
        if not (found := forest(view, "group", labels, view.detailed_models, lead)):
            continue
        models = list(dict.fromkeys(line.row.model for line in found.lines))
        grid = _by_place(view, column, "group", found, others)
        for model in models:
            tests = {r.measure: r.p_value for r in view.rows("group_tests", model, by=column)}
            first, *rest = (
                number(tests.get(name, np.nan), digits.p_clause)
                for name in (lead, *(row.measure for row in others))
            )
            if first or any(rest):
                name = model if len(models) > 1 else ""
                grid.add("Do they differ?", "", "", name, first, "", *rest, css_class="total")
                grid.shows.append("exhibit|group_tests|")
        if len(labels) > MOST_LINES:
            half = MOST_LINES // 2
            grid.remarks.append(
                f"Of {len(labels):,} groups, the {half} lowest and {half} highest are shown."
            )
        yield grid


def folds(view: Selection, model: str) -> Grid:
    labels, measures = (
        view.labels("fold"),
        list(dict.fromkeys([*view.headlines, *view.shown("folds")])),
    )
    grid = Grid(view.named(model) or "Fold", *map(view.heading, measures), css_class="compact")

    def add(title: str, css_class: str = "", **place: Any) -> None:
        found = (view.figure(model, row.measure, **place) for row in measures)
        grid.add(
            title,
            *(
                Entry(digits.figure(r.estimate), of_figure(r).size, shows=f"figure|{r.measure}|")
                if r
                else ""
                for r in found
            ),
            css_class=css_class,
        )

    for label in labels if len(labels) <= MOST_FOLDS else ():
        add(label, fold=label, scope="fold")
    if labels:
        add("Mean of folds", "total", scope="fold_mean")
        add("Pooled", "total")
    if len(labels) > MOST_FOLDS:
        grid.remarks.append(f"The {len(labels):,} folds are too many to list.")
    return grid


def requirements(view: Selection) -> Grid:
    """The places where a requirement shows the same light share a row."""
    grid = Grid(
        *("Outcome", Heading("Requirement", "text wrap"), Heading("Model", "text wrap")),
        *(Heading("Judged on", "text wrap"), Heading("Values", "wrap")),
        css_class="lights",
    )
    everywhere = "nothing" if view.setup.splits.labels else view.words.fill("all {rows}")
    for light, word in _LIGHTS.items():
        alike: dict[tuple[str, str], list[Gate]] = {}
        for gate in where(view.evaluation.gates, light=light):
            alike.setdefault((gate.requirement, gate.model), []).append(gate)
        for (_, model), gates in alike.items():
            places = [gate_place(gate, view.setup) or everywhere for gate in gates]
            is_many = len(gates) > (_MOST_PLACES if light in ("green", "pending") else MOST_LINES)
            condition = condition_of(view, gates[0])
            grid.add(
                Entry(word, css_class=f"light {light}"),
                capitalised(condition.text),
                view.named(model),
                in_words([*places[:2], f"{len(gates) - 2:,} more"] if is_many else places),
                Entry(
                    value_range(gates) if is_many else "; ".join(map(gate_value, gates)),
                    caution=" ".join(distinct(gates, "note")) or None,
                    shows=f"figure|{condition.measure}|",
                ),
            )
    return grid


def _checks(view: Selection) -> list[Check]:
    return view.evaluation.parity.checks if view.evaluation.parity else []


def _title(view: Selection, measure: str) -> str:
    return _TITLES.get(measure) or view.title(measure)


def _grid(title: str) -> Grid:
    return Grid(
        *(title, Heading("Python", "digits"), Heading("R", "digits"), Heading("Checks", "count")),
        *(Heading("Status", "text status"), Heading("Source", "text source")),
        Heading("R call", "text call", is_minor=True),
        css_class="parity checks",
    )


def _add(grid: Grid, title: str, example: Check, checks: list[Check]) -> None:
    is_single = example.status != NO_COUNTERPART and example.part != "table"
    show = (lambda value, how: how(value)) if is_single else number
    grid.add(
        *(title, show(example.python, digits.exact), show(example.r, digits.exact)),
        f"{len(checks):,}",
        Entry(example.status.replace("_", " "), css_class=example.status),
        ", ".join(distinct([example, *checks], "source")),
        example.r_call or "",
    )


def by_measure(view: Selection, left_out: Collection[str] = ()) -> Grid:
    """Each line shows a mismatch if there is one, and else the most prominent figure."""

    def obscurity(check: Check) -> tuple[bool, ...]:
        return (
            check.status != MISMATCH,
            check.part not in ("estimate", "table", _DROP_IN),
            check.group is not None or check.scope != "pooled",
            check.split != view.split,
            check.label not in (None, view.setup.positive),
        )

    found, grid = defaultdict(list), _grid("Figure")
    for check in _checks(view):
        if check.status != NO_COUNTERPART:
            found[READING if check.part == READING else check.measure].append(check)
    unlisted = [k for k in found if k in left_out and not where(found[k], status=MISMATCH)]
    if count := sum(len(found.pop(measure)) for measure in unlisted):
        grid.remarks.append(
            f"{count:,} more checks, of figures that are not shown, found no mismatch."
        )
    for measure, checks in found.items():
        _add(grid, title := _title(view, measure), min(checks, key=obscurity), checks)
        if known := where(checks, status=KNOWN_DIFFERENCE):
            reasons = " ".join(distinct(known, "note"))
            grid.remarks.append(f"{title} ({counted(len(known), 'known difference')}): {reasons}")
    return grid


def drop_ins(view: Selection) -> Grid:
    grid = _grid("Drop-ins")
    for check in where(_checks(view), part=_DROP_IN):
        _add(grid, check.model or "", check, [check] * (check.status != NO_COUNTERPART))
        grid.remarks += [f"{check.r_call}: {check.note}"] if check.note else []
    return grid


def mismatches(view: Selection) -> Grid:
    grid = Grid("Mismatch", Heading("Where", "text"), "Python", "R", css_class="parity")
    wrong = where(_checks(view), status=MISMATCH)
    for check in wrong[:MOST_MISMATCHES]:
        values = map(digits.exact, (check.python, check.r))
        grid.add(_title(view, check.measure), Entry(check.which, check.note or ""), *values)
    if len(wrong) > MOST_MISMATCHES:
        grid.remarks.append(f"There are {len(wrong) - MOST_MISMATCHES:,} more.")
    return grid
