"""Page one: what was evaluated, the headline figures with their lights, and the charts."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._core.predictions import SOLE_MODEL
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._phrases import counted, in_words, quoted
from rbridge_metrics._report import parts, told, trend, verdict
from rbridge_metrics._report.grid import Entry, Grid, Heading, Matrix
from rbridge_metrics._report.selection import Drawing, Selection, charts_of, drawing_of
from rbridge_metrics._report.verdict import Condition, condition_of
from rbridge_metrics._results.display import gate_value
from rbridge_metrics._results.records import Gate
from rbridge_metrics._sentences import in_places

_MOST_COLUMNS, _MOST_ROWS, _MOST_MODELS, _MOST_TILES, _MOST_CLASSES = 10, 14, 7, 5, 5
_MOST_FINDINGS, _LONGEST_NOTES = 4, 400
_LIGHTS = {"red": "not met", "amber": "warning", "pending": "", "green": ""}  # the gravest first
_KINDS = {
    None: "That is a validation only if no model was fitted to these {rows}.",
    "apparent": "These are the {rows} that were used in development.",
    "held out": "These {rows} were held out.",
    "cross-validated": "The {figures} pool the cross-validated predictions of {count} folds.",
    "out-of-bag": "The {figures} pool the out-of-bag predictions of {count} bootstrap samples.",
    "resampled": "The {figures} pool the held-out predictions of {count} resamples.",
}


@dataclass(frozen=True)
class PageOne:
    """Its parts are bounded, and `pdf.py` sets smaller type if they still overrun the page."""

    view: Selection

    @cached_property
    def _findings(self) -> list[told.Told]:
        return told.findings(self.view)

    @property
    def findings(self) -> list[told.Told]:
        return [each for each in self._findings if each.is_for_page_one][:_MOST_FINDINGS]

    @property
    def more_findings(self) -> list[told.Told]:
        """One about a figure that is not on page one needs the table of all figures."""
        has_all = self.view.is_in_full or "figures" in self.view.audience.appendix
        rest = (each for each in self._findings if each not in self.findings)
        return [each for each in rest if has_all or each.is_for_page_one]

    @property
    def has_notes(self) -> bool:
        notes = self.view.evaluation.document.notes
        return bool(notes and len(notes) + 100 * notes.count("\n") <= _LONGEST_NOTES)

    @property
    def facts(self) -> str:
        return " ".join(_facts(self.view))

    @cached_property
    def _gates(self) -> list[tuple[Gate, Condition]]:
        """Those that are about a cell of the table."""
        wholes = where(self.view.evaluation.gates, group=None)
        pairs = ((gate, condition_of(self.view, gate)) for gate in wholes)
        return [(gate, condition) for gate, condition in pairs if condition.is_of_main]

    @cached_property
    def _cells(self) -> dict[tuple[str, str | None, str], list[tuple[Gate, Condition]]]:
        cells = defaultdict(list)
        for gate, condition in self._gates:
            cells[gate.model, gate.split, condition.measure].append((gate, condition))
        return dict(cells)

    @cached_property
    def measures(self) -> list[Estimate]:
        """Of several periods, as many as let the models stand side by side, and all with gates."""
        view, gated = self.view, [condition.measure for _, condition in self._gates]
        headlines = distinct(view.headlines, "measure")
        if view.has_periods:
            names = [*headlines, *gated, *distinct(view.shown("held_out"), "measure")]
            room = max(_MOST_COLUMNS // len(self.models), len(set(gated)))
            kept = [*dict.fromkeys([*gated, *names])][:room]
        else:
            below = set(distinct(view.shown("decision"), "measure")).difference(headlines)
            kept = names = [name for name in (*headlines, *gated) if name not in below]
        return [view.examples[n] for n in dict.fromkeys(names) if n in kept and n in view.examples]

    @cached_property
    def splits(self) -> list[str | None]:
        """The latest and every one with a light that is not green; then the most recent."""
        view, splits = self.view, self.view.setup.splits
        wanted = {view.split, *distinct(where(view.evaluation.gates, met=False), "split")}
        wanted |= {HELD_OUT} if splits.pooled else set()
        if view.has_periods:
            wanted |= {splits.reference, splits.labels[-1], splits.latest}
            room = _MOST_ROWS if self._is_wide else _MOST_ROWS // len(self.models)
            others = [each for each in splits.labels[::-1] if each not in wanted]
            wanted |= set(others[: max(room - len(wanted - {None}), 0)])
        together = [HELD_OUT] if splits.pooled else []
        return [each for each in (*splits.labels, *together) if each in wanted] or [None]

    @cached_property
    def models(self) -> list[str]:
        return self.view.concerned(_MOST_MODELS)

    @property
    def _is_wide(self) -> bool:
        columns = len(self.models) * len(self.measures)
        return self.view.has_periods and columns <= _MOST_COLUMNS + 2

    def _entry(self, model: str, split: str | None, measure: str, is_brief: bool) -> Entry:
        """One light, the gravest of the gates on this figure."""
        entry = self.view.entry(row := self.view.figure(model, measure, split=split))
        judged = self._cells.get((model, split, measure), [])
        if is_brief and row:
            entry = entry.without_interval()
            if abs(row.estimate) < 10 and not row.info.is_p_value:  # so that a column lines up
                entry = entry._replace(text=digits.fixed(row.estimate, 3))
        for gate, condition in judged if row else ():
            if np.isnan(gate.value):
                continue
            if condition.of_an_end and is_brief:
                aside = ", ".join(filter(None, [f"limit {gate_value(gate)}", entry.size]))
                entry = entry._replace(aside=aside)
            elif not (gate.met or condition.of_an_end):
                entry = entry._replace(text=gate_value(gate))  # a near miss shows as one
        if split in self.view.setup.splits.pending and not entry.text:
            entry = Entry("pending")
        for light, word in _LIGHTS.items():
            if any(gate.light == light for gate, _ in judged):
                return entry._replace(
                    text=entry.text or "none", css_class=f"light {light}", flag=word
                )
        return entry

    @cached_property
    def table(self) -> Grid:
        view = self.view
        grid = self._grid(self.measures, self.splits, self._is_wide)
        if len(self.models) < len(view.setup.models):
            grid.remarks.append(
                f"{len(self.models)} of the {len(view.setup.models):,} models are shown."
            )
        shown, every = set(self.splits).intersection(view.labels("split")), view.labels("split")
        if view.has_periods and len(shown) < len(every):
            count = f"{len(shown)} of the {len(every):,} {view.words('splits')} are shown"
            grid.remarks.append(f"{count}{', with all that fail' * bool(self._gates)}.")
        return grid

    @cached_property
    def at_threshold(self) -> Grid:
        """It stands below the other figures, and so pushes none of them off."""
        taken = distinct(self.measures, "measure")
        others = [row for row in self.view.shown("decision") if row.measure not in taken]
        return self._grid(others, [self.view.split], False) if others else Grid()

    def _grid(self, measures: list[Estimate], splits: list[str | None], is_wide: bool) -> Grid:
        """Models side by side if there is room, and otherwise one below the other."""
        view, has_splits = self.view, len(splits) > 1
        across = [self.models] if is_wide else [[model] for model in self.models]
        columns = [
            Heading(view.heading(row), over=view.named(model) if is_wide else "")
            for model in across[0]
            for row in measures
        ]
        sizes, is_narrow = parts.size_headings(view), len(columns) <= _MOST_TILES
        grid = Grid(
            view.words("Split"),
            *(*sizes, Heading("Model", "text wrap"), *columns),
            css_class="overview " + ("periods" if has_splits else "stack") + " few" * is_narrow,
        )
        best = [] if has_splits else verdict.clearly_best(view)
        for split in splits:
            is_together = split == HELD_OUT and bool(view.setup.splits.pooled)
            is_set_off = has_splits and (is_together or split in view.setup.splits.development)
            name = "All held out" if is_together else split or ""
            for models in across:
                is_first = has_splits and models is across[0]
                grid.add(
                    *([name, *parts.sizes(view, split)] if is_first else [""] * 3),
                    "" if is_wide else view.named(models[0]),
                    *(
                        self._entry(m, split, r.measure, has_splits)
                        for m in models
                        for r in measures
                    ),
                    css_class="total" if is_set_off else "best" * (models == best),
                )
        return grid

    def tiles(self, grid: Grid) -> list[tuple[str, Entry]]:
        """A table of one short row is shown as these."""
        if len(grid) != 1 or len(grid.headings) > _MOST_TILES:
            return []
        return list(zip((each.title for each in grid.headings), grid.rows[0].entries, strict=True))

    @property
    def required(self) -> str:
        """What the lights stand for."""
        said = [condition.text for gate, condition in self._gates if gate.split in self.splits]
        return in_words(list(dict.fromkeys(said)))

    @property
    def meanings(self) -> dict[str, str]:
        """The glossary has the rest."""
        whole = {row: self.view.describes(row.measure).meaning for row in self.measures}
        first = {row: re.split(r"(?<=\.) ", meaning)[0] for row, meaning in whole.items()}
        return {self.view.heading(row): meaning for row, meaning in first.items()}

    @property
    def threshold(self) -> str:
        view = self.view
        gated = (condition_of(view, gate).measure for gate in view.evaluation.gates)
        cuts = view.thresholds_behind([*distinct(self.measures, "measure"), *gated])
        sides = dict.fromkeys(cuts, "more") | dict.fromkeys(view.setup.low_is_positive, "less")
        rules = {
            model: f"{view.cutoff(cut, model)} or {sides[model]}" for model, cut in cuts.items()
        }
        named = [f"{rule} for {quoted(model, 40)}" for model, rule in rules.items()]
        if not rules:
            return ""
        rule = in_words(named) if len(set(rules.values())) > 1 else next(iter(rules.values()))
        are_risks = view.rows("decision_curve") and not view.setup.low_is_positive
        score = view.words("predicted risk") if are_risks else "score"
        return f"A {score} of {rule} counts as positive."

    @cached_property
    def matrices(self) -> dict[str, Matrix]:
        """For classes that have no score of one event behind them."""
        view = self.view
        has_score = view.setup.positive is not None and view.rows("curves")
        if view.has_periods or has_score or len(view.setup.levels) > _MOST_CLASSES:
            return {}
        models = view.concerned(2 + (len(view.setup.levels) < 4))
        return {model: found for model in models if (found := view.matrix(model))}

    @cached_property
    def drawings(self) -> list[Drawing]:
        """Of all the models that the verdict is about and, of several periods, of all those."""
        view, models = self.view, self.models
        if view.has_periods:
            failing = [condition.measure for gate, condition in self._gates if not gate.met]
            shown = distinct(self.measures, "measure")
            undirected = [name for name in shown if not view.setup.measures[name].better]
            names = dict.fromkeys([*(failing or shown[:1]), *undirected, *shown])
            return [*filter(None, (trend.drawing(view, name, models) for name in [*names][:2]))]
        if len(self.matrices) > 1:
            return []
        charts, found = charts_of(view), list[Drawing]()
        for name in (n for n in (*view.audience.charts, *charts) if n in charts and view.wants(n)):
            if charts[name].is_of_one and len(models) > 1:
                each = [drawing_of(view, name, [model]) for model in view.detailed_models]
                if not found and any(each):
                    return [*filter(None, each)]
            elif name not in distinct(found, "name") and (one := drawing_of(view, name, models)):
                found.append(one)
        by_calibration = sorted(found, key=lambda each: each.name != "calibration")
        return by_calibration[:1] if self.matrices else found[:2]


def _facts(view: Selection) -> Iterator[str]:
    setup, words = view.setup, view.words
    are_several = len(setup.models) > 1
    said = "The models" if are_several else "The model"
    if setup.models != [SOLE_MODEL]:
        said += f" {in_places(setup.models)}"
    if view.outcome and "horizon" not in setup.about_task:
        said += f", which {'predict' if are_several else 'predicts'} {quoted(view.outcome)},"
    said += " were" if are_several else " was"
    if view.has_periods:
        first, *_, last = splits = setup.splits.held_out
        span = f", from {quoted(first)} to {quoted(last)}" if setup.splits.latest else ""
        yield f"{said} evaluated in {len(splits):,} {words('splits')}{span}."
    else:
        yield f"{said} evaluated on {_sample(view)}."
    yield from _kind_of_rows(view)
    if setup.positive is not None and setup.positive.casefold() not in ("1", "true"):
        yield f"{words('Events')} are marked {quoted(setup.positive)}."
    elif len(setup.levels) > 2:
        yield f"There are {len(setup.levels):,} classes."
    yield from _follow_up(view)
    if falling := setup.low_is_positive:
        whose = "" if falling == setup.models else f" of {in_places(falling)}"
        yield f"A lower score{whose} means a higher risk."
    if "predicted" in setup.classes_from.values() and view.shown("decision"):
        yield words.fill(
            "The classes are those that were given, but the net benefit is that of the score at "
            "the {threshold}."
        )
    if setup.prevalence is not None:
        yield f"The stated prevalence is {digits.percent(setup.prevalence)}."
    if setup.weighted:
        yield words.fill("The {figures} use sampling weights.")


def _sample(view: Selection) -> str:
    """Return the size of the main split. Its events are counted in the same unit as it is."""
    size, words = view.size(view.split), view.words
    if view.setup.sizes_differ:
        place = "" if view.split is None else f" in {view.place(view.split)}"
        return f"different {words('rows')}{place}, whose number is given with each figure"
    said = counted(size.units, words(view.unit))
    if view.split is not None:
        said += f" in {view.place(view.split)}"
    if view.setup.positive is not None and not np.isnan(size.events):
        share = digits.share(size.events / max(size.units, 1))
        if view.setup.outcomes_vary:
            said += f", {round(size.events):,} of whom ({share}) had at least one {words('event')}"
        else:
            said += f", with {counted(round(size.events), words('event'))} ({share})"
    if size.rows != size.units:
        said += f", from {counted(size.rows, 'row')} of predictions"
    return said


def _kind_of_rows(view: Selection) -> Iterator[str]:
    kind, folds = view.setup.rows_are, view.labels("fold")
    if kind is None and folds:  # an earlier release did not save the kind
        kind = "resampled"
    is_said_by_the_splits = (kind == "held out" and view.has_periods) or (not kind and view.split)
    if not is_said_by_the_splits:
        yield view.words.fill(_KINDS[kind], count=f"{len(folds):,}")


def _follow_up(view: Selection) -> Iterator[str]:
    horizon, words = view.setup.about_task.get("horizon"), view.words
    if horizon:
        yield f"All {words('figures')} are for the first {view.duration(horizon)} of follow-up."
    for row in [] if view.has_periods else view.rows("follow_up", split=view.split)[:1]:
        ends = [f"{row.events:,.0f} had the {words('event')}"]
        if row.competing:
            ends.append(f"{row.competing:,.0f} had a competing event")
        ends.append(f"{row.censored:,.0f} {'was' if row.censored == 1 else 'were'} censored")
        if horizon:
            ends.append(f"{row.at_risk:,.0f} were followed beyond it")
        opening = "By then" if horizon else "Of those,"
        if row.n != view.size(view.split).units:
            opening = f"Of the {counted(round(row.n), 'row')}{', by then' if horizon else ','}"
        yield f"{opening} {in_words(ends)}."
        if horizon and (risk := view.estimate(row.model, "prevalence")) >= 0:
            said = f"Allowing for censoring, the observed risk was {risk:.1%}"
            ratio = view.estimate(row.model, "oe_ratio") if not view.named(row.model) else 0
            yield said + (f", against a mean predicted {risk / ratio:.1%}." if ratio > 0 else ".")
        if row.median == row.median:
            yield f"The median follow-up was {view.duration(row.median)}."
