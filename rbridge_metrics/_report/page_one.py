"""What fits on page one. Heights are in points, estimated from the sizes in `report.css`."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._errors import counted, in_words
from rbridge_metrics._report import parts, tables
from rbridge_metrics._report.grid import Entry, Grid, GridRow, Marks, Matrix, of_figure, shortened
from rbridge_metrics._report.selection import Drawing, Selection, charts_of, drawing_of
from rbridge_metrics._results.selecting import thresholds_by_model

_MOST_NAMED = 4
_RULES = {"highest": "the highest probability wins", "predicted": "as the model gave it"}

_PAGE = {"a4": 740, "letter": 690}
_WIDTH, _SPARE = 499, 12
_HEADING, _CONTENTS, _ROW = 23, 115, 23
_PICTURE = (100, 225)  # the least and most height
_MOST_LIGHTS, _MOST_ROWS, _MOST_TILES, _MOST_CLASSES = 6, 7, 5, 5
_LONGEST_NOTES = 80
_FIRST_FINDINGS = 3  # these matter more than the pictures
_UNCHECKED = "unchecked", "Not checked against R.", "These figures were computed in Python alone."


def facts(view: Selection) -> Iterator[tuple[str, str]]:
    setup = view.setup
    yield "Evaluated", _evaluated(view)
    yield "Rows", _rows(view)
    if setup.positive is not None:
        yield "Positive class", f"{shortened(setup.positive)} ({setup.positive_because})"
    cuts = thresholds_by_model(setup)
    if cuts and not setup.threshold_is_default:
        yield "Threshold", _threshold(view, cuts)
    elif setup.about_task.get("low_is_positive"):
        yield "Score", "A lower score means a higher risk"
    if rules := [_RULES[rule] for rule in _RULES if rule in setup.classes_from.values()]:
        others = "for the other models, " if cuts else ""
        yield "Predicted class", others + ", or ".join(rules)
    yield from map(tuple, setup.about_task.get("facts", ()))


def _evaluated(view: Selection) -> str:
    setup = view.setup
    text = counted(len(setup.models), "model")
    if setup.models != ["model"] and len(setup.models) <= _MOST_NAMED:
        text += f" ({', '.join(shortened(model, 40) for model in setup.models)})"
    text += f" predicting {shortened(view.outcome or 'the outcome')}"
    text += f", {len(setup.levels):,} classes" if len(setup.levels) > 2 else ""
    return text + (f", from {shortened(setup.source)}" if setup.source else "")


def _events(view: Selection, split: str | None, rows: int) -> str:
    events = view.events(split)
    if events != events:
        return ""
    return f", with {counted(round(events), 'event')} ({digits.share(events / max(rows, 1))})"


def _rows(view: Selection) -> str:
    setup, folds = view.setup, view.labels("fold")
    parts = [
        f"{setup.rows_used:,} used{_events(view, None, setup.rows_used)}",
        f"{setup.rows_dropped:,} dropped" if setup.rows_dropped else "none dropped",
        setup.subjects and counted(setup.subjects, "subject"),
        setup.weighted and "with sampling weights",
        folds and f"{counted(len(folds), 'fold')}, pooled unless marked otherwise",
    ]
    text = "; ".join(part for part in parts if isinstance(part, str))
    if view.split is None or not view.headlines:
        return text
    rows = view.headlines[0].n
    return (
        f"{text}. Unless a split is named, figures and charts are for the {rows:,} marked "
        f'"{shortened(view.split, 40)}"{_events(view, view.split, rows)}.'
    )


def _threshold(view: Selection, cuts: dict[str, float]) -> str:
    side = "less" if view.setup.about_task.get("low_is_positive") else "more"
    rules = {model: f"{view.cutoff(cut)} or {side}" for model, cut in cuts.items()}
    if len(set(rules.values())) > 1:
        named = [f"{rule} for {shortened(model, 40)}" for model, rule in rules.items()]
        return f"A score counts as positive at {in_words(named)}"
    return f"A score of {next(iter(rules.values()))} counts as positive"


def _text(text: str, size: float = 9.5, width: float = _WIDTH) -> float:
    lines = sum(math.ceil((len(each) + 1) * 0.48 * size / width) for each in text.splitlines())
    return lines * size * 1.4


def _notes(notes: list[str]) -> float:
    return sum(_text(note, 7.8) for note in notes)


def _row(row: GridRow) -> float:
    """Of a table of headlines, where a long name wraps."""
    return max(_ROW, 4 + max(_text(each.text[:85], 9, 95) for each in row.entries))


def _matrix_row(label: str) -> float:
    return max(30, _text(label[:85], 9, 75))


def _around(drawing: Drawing) -> float:
    """A chart's title and legend."""
    names = [series.name[:50] for series in drawing.data.legend]
    across = max(240 // (30 + 4 * max(map(len, names))), 1)
    legend = 5 + 11 * math.ceil(len(names) / across) if len(names) > 1 else 0
    return 13 + _text(f"{drawing.title}: {drawing.model[:30]}", 9.5, 230) + legend


def _meaning(row: Estimate) -> str:
    """The glossary has the rest."""
    return re.split(r"(?<=\.) ", row.info.meaning)[0]


class Tile(NamedTuple):
    title: str
    figure: Entry
    meaning: str


@dataclass
class PageOne:
    """The `more_` fields hold what did not fit, for the next page."""

    verdicts: list[tuple[str, str, str]] = field(default_factory=list)  # look, words, grounds
    lights: Grid = field(default_factory=Grid)
    facts: list[tuple[str, str]] = field(default_factory=list)
    tiles: list[Tile] = field(default_factory=list)
    table: Grid = field(default_factory=Grid)  # in place of tiles
    captions: list[str] = field(default_factory=list)
    has_every_split: bool = False
    findings: list[str] = field(default_factory=list)
    drawings: list[Drawing] = field(default_factory=list)
    matrices: dict[str, Matrix] = field(default_factory=dict)  # by model
    picture_height: float = 0  # in inches
    has_captions: bool = False
    has_notes: bool = False
    has_contents: bool = False
    more_lights: Grid = field(default_factory=Grid)
    more_findings: list[str] = field(default_factory=list)


class _Filling:
    """Takes the parts in order of importance, while there is room."""

    def __init__(self, view: Selection) -> None:
        self.view, self.page = view, PageOne(more_findings=_messages(view))
        document = view.evaluation.document
        title = document.title or f"{view.setup.title} of {view.outcome}"
        header = 43 + _text(title, 19, _WIDTH - 130 * bool(document.logo)) * 0.83
        self.room = _PAGE[document.paper] - _SPARE - header

    def takes(self, height: float) -> bool:
        fits = height <= self.room
        self.room -= height if fits else 0
        return fits

    def verdicts(self) -> None:
        page, parity = self.page, self.view.evaluation.parity
        of_r = _UNCHECKED
        if parity is not None:
            words, grounds = parity.verdict
            of_r = "pass" if parity.ok else "fail", f"{words}.", grounds
        page.verdicts = list(filter(None, [parts.verdict(self.view), of_r]))
        self.room -= sum(18 + _text(" ".join(each[1:]), 9, 470) for each in page.verdicts)
        every = parts.lights(self.view)
        page.lights = every.first(_MOST_LIGHTS)
        if len(every) > _MOST_LIGHTS:
            page.more_lights = every
            page.lights.remarks.append("These are the gravest. The whole table follows this page.")
        for row in page.lights.rows:
            self.room -= 4 + max(_text(f"{e.text} {e.aside}", 8.4, 130) for e in row.entries)
        self.room -= 23 * bool(every) + _notes(page.lights.notes)

    def facts(self) -> None:
        page, notes = self.page, self.view.evaluation.document.notes
        page.facts = list(facts(self.view))
        if notes and _text(notes, 9, 410) <= _LONGEST_NOTES:
            page.has_notes = self.takes(4.5 + _text(notes, 9, 410))
        self.room -= _HEADING + sum(4.5 + _text(text, 9, 410) for _, text in page.facts)

    def headlines(self) -> None:
        view, page = self.view, self.page
        if len(view.held_out) > 1 and (by_split := self._by_split()):
            page.table = by_split
        elif len(view.setup.models) > 1 or len(view.headlines) > _MOST_TILES:
            page.table = tables.headlines(view, view.best(_MOST_ROWS))
            if len(view.setup.models) > _MOST_ROWS:
                best = f"These are the best {_MOST_ROWS} of {len(view.setup.models):,} models."
                page.table.remarks.append(best)
        else:
            entries = [of_figure(row) for row in view.headlines]
            marks = Marks(entries, " ".join(page.more_findings))
            pairs = zip(view.headlines, map(marks.on, entries), strict=True)
            page.tiles = [Tile(row.title, entry, _meaning(row)) for row, entry in pairs]
            page.captions = marks.notes
        page.table.findings = " ".join(page.more_findings)
        if page.tiles:
            width = _WIDTH / len(page.tiles) - 22
            self.room -= 42 + max(_text(each.title, 9, width - 12) for each in page.tiles)
            self.room -= max(_text(each.meaning, 7, width - 6) for each in page.tiles)
        else:
            shown = view.shown("headlines", "held_out") if view.held_out[1:] else view.headlines
            page.captions = [" ".join(f"{row.title}: {_meaning(row)}" for row in shown)]
            self.room -= 22 + sum(map(_row, page.table.rows)) + _notes(page.table.notes)
        self.room -= _HEADING + _notes(page.captions)
        if conclusion := view.setup.conclusion:
            self.room -= 18 + _text(conclusion, 9.5, 480)

    def _by_split(self) -> Grid | None:
        """Every model if that fits, else the best one; of very many splits, the latest."""
        view, labels = self.view, self.view.labels("split")
        most = max(int((self.room - 200) // _ROW), 3)
        is_short = len(labels) * len(view.setup.models) <= min(most, 8)
        shown = labels if len(labels) <= most else [labels[0], *labels[1 - most :]]
        grid = parts.splits(view, view.setup.models if is_short else view.best(1), shown)
        if grid and shown != labels:
            grid.remarks.append(f"The section on splits has all {len(labels):,} of them.")
        self.page.has_every_split = shown == labels and (is_short or len(view.setup.models) == 1)
        return grid

    def findings(self, most: int | None = None) -> None:
        waiting = self.page.more_findings
        for message in waiting[:most]:
            if not self.takes(3 + _text(message, 9.5, 485)):
                break
            self.page.findings.append(waiting.pop(0))

    def pictures(self) -> None:
        view, page = self.view, self.page
        drawings, matrices = _drawings(view), {}
        if len(drawings) < 2 and len(view.setup.levels) <= _MOST_CLASSES:
            models = view.best(1 if drawings else 2 + (len(view.setup.levels) < 4))
            matrices = {model: found for model in models if (found := view.matrix(model))}
        if drawings:
            if not self.takes(_PICTURE[0] + max(map(_around, drawings))):
                return
        elif not (matrices and self.takes(60 + sum(map(_matrix_row, view.setup.levels)))):
            return
        page.drawings, page.matrices = drawings, matrices

    def the_rest(self) -> None:
        self.findings()
        page = self.page
        captions = max((_text(each.caption, 7.8, 240) for each in page.drawings), default=0)
        page.has_captions = self.room >= 2 * captions and self.takes(captions)
        to_be_large = (_PICTURE[1] - _PICTURE[0]) / 2 * bool(page.drawings)
        page.has_contents = self.room >= _CONTENTS + to_be_large and self.takes(_CONTENTS)
        page.picture_height = round(min(_PICTURE[0] + max(self.room, 0), _PICTURE[1]) / 72, 2)


def _messages(view: Selection) -> list[str]:
    """In their order of importance. Many findings of one kind are told once."""
    findings, messages = view.evaluation.findings, []
    for code in distinct(findings, "code"):
        first, *others = (each.message for each in where(findings, code=code))
        many = [f"{first} The JSON has {len(others)} more like this."]
        messages += many if len(others) > 2 else [first, *others]
    return messages


def _drawings(view: Selection) -> list[Drawing]:
    charts = charts_of(view)
    ranked = sorted(charts, key=lambda name: -charts[name].prominence)
    names = view.setup.about_task.get("pictures") or [n for n in ranked if charts[n].prominence]
    models = {True: view.best(1), False: view.listed_models}
    found = (drawing_of(view, n, models[charts[n].is_of_one]) for n in names if n in charts)
    return list(filter(None, found))[:2]


def page_one(view: Selection) -> PageOne:
    filling = _Filling(view)
    filling.verdicts()
    filling.facts()
    filling.headlines()
    filling.room -= _HEADING if filling.page.more_findings else 18
    filling.findings(_FIRST_FINDINGS)
    filling.pictures()
    filling.the_rest()
    return filling.page
