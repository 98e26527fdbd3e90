"""Page one: what was evaluated, the headline figures, the first findings and the charts."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._report import centres, told, trend
from rbridge_metrics._report.best_model import conclusion
from rbridge_metrics._report.class_tables import weakest_classes
from rbridge_metrics._report.conditions import by_severity, is_any_in_each_period
from rbridge_metrics._report.drawings import Drawing, drawing_of
from rbridge_metrics._report.facts import facts
from rbridge_metrics._report.gate_sentences import in_brief
from rbridge_metrics._report.grid import Entry, Grid
from rbridge_metrics._report.matrix import Matrix
from rbridge_metrics._report.overview import MOST_TILES, Overview
from rbridge_metrics._report.ranges import summarised
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._report.verdict import Verdict, unjudged, verdict
from rbridge_metrics._results.parity import KNOWN_DIFFERENCE, are_all_of_parts
from rbridge_metrics._sentences import say, sentences_in_order

_LINES = {"a4": 42, "letter": 38}  # of a page, apart from its headings and margins
_LETTERS_IN_A_LINE = 105
_SMALL_PRINT = 0.82  # of the usual size of type
_LINES_FOR_ANY_CHARTS, _LINES_FOR_TALL_CHARTS = 6, 11
_MOST_FINDINGS = 4
_MOST_CLASSES = 5  # in a confusion matrix
_LONGEST_NOTES = 400  # characters, of which a line break takes the room of 100


def _lines_of(paragraphs: list[str], size: float = 1.0) -> float:
    """Return about how many usual lines some paragraphs take, with the gaps between them."""
    lines = [math.ceil(size * len(text) / _LETTERS_IN_A_LINE) for text in paragraphs if text]
    return sum(size * count + 0.25 for count in lines)


@dataclass(frozen=True)
class PageOne:
    """Its parts are bounded, and `pdf.py` hands the charts on if they still overrun the page."""

    view: Selection

    @cached_property
    def _overview(self) -> Overview:
        return Overview(self.view)

    @cached_property
    def _all_findings(self) -> list[told.Told]:
        return told.findings(self.view)

    @cached_property
    def verdict(self) -> Verdict:
        return verdict(self.view, self._all_findings)

    @property
    def unjudged(self) -> list[str]:
        return unjudged(self.view)

    @cached_property
    def table(self) -> Grid:
        overview = self._overview
        if self._table_fits:
            return overview.in_full[0]
        if overview.at_last_horizon and self._has_room_for(overview.at_last_horizon):
            return overview.at_last_horizon
        return summarised(overview)

    @cached_property
    def _table_fits(self) -> bool:
        """Whether the main table fits with the text. It is reckoned, so that all formats agree."""
        first, *others = self._overview.in_full
        return not others and self._has_room_for(first)

    @cached_property
    def _threshold_fits(self) -> bool:
        """Whether the figures at a threshold fit too. They never push the main table off."""
        overview = self._overview
        return overview.threshold_fits and self._has_room_for(self.table, overview.at_threshold)

    def _has_room_for(self, *grids: Grid) -> bool:
        """Return whether these tables leave room for the first finding."""
        height = sum(grid.height for grid in grids)
        return height + _lines_of(self._finding_texts[:1]) <= self._room

    @cached_property
    def _room(self) -> float:
        """The lines that are left for the main table, that at a threshold, and the findings."""
        view, said = self.view, self.verdict
        texts = [said.words, *(line.text for line in said.lines), self.facts, self.centres]
        if not said.compares and view.setup.conclusion:
            texts.append(" ".join(conclusion(view)))
        if self.has_notes:
            texts.append(view.evaluation.document.notes or "")
        small_print = [
            " ".join([*self.required.values(), self.where_required, self.threshold]),
            " ".join(self.meanings.values()),
        ]
        lines = _LINES[view.evaluation.document.paper] - self.of_all_horizons.height
        return lines - _lines_of(texts) - _lines_of(small_print, _SMALL_PRINT)

    @property
    def on_next_page(self) -> list[Grid]:
        """The tables that page one has no room for."""
        overview = self._overview
        is_all_summarised = overview.is_of_one_part and len(self.table) == len(overview.measures)
        grids = [] if self._table_fits or is_all_summarised else overview.in_full
        return grids if self._threshold_fits else [*grids, overview.at_threshold]

    @property
    def at_threshold(self) -> Grid:
        return self._overview.at_threshold if self._threshold_fits else Grid()

    @property
    def of_all_horizons(self) -> Grid:
        return self._overview.of_all_horizons

    @property
    def centres(self) -> str:
        """The sentence on the mean over the centres, if there is one."""
        return centres.sentence(self.view) if self.view.setup.pool and self.view.examples else ""

    def tiles(self, grid: Grid) -> list[tuple[str, Entry]]:
        """Return the titles and cells of a table that is one short row, or else nothing."""
        if len(grid) != 1 or len(grid.headings) > MOST_TILES:
            return []
        titles = [heading.title for heading in grid.headings]
        return list(zip(titles, grid.rows[0].entries, strict=True))

    @cached_property
    def _findings(self) -> list[told.Told]:
        """The findings, less those that the verdict gives whole. Doubts and judged models lead."""
        said = [self.verdict.words, *distinct(self.verdict.lines, "text")]
        findings = [
            finding
            for finding in self._all_findings
            if finding != self.verdict.tells
            if sentences_in_order(finding.scope, finding.text) not in said
        ]
        judged = set(distinct(self.view.evaluation.gates, "model") or self.view.setup.all_models)

        def is_only_of_others(finding: told.Told) -> bool:
            is_minor = not (finding.is_serious or finding.qualifies)
            return is_minor and bool(finding.models) and judged.isdisjoint(finding.models)

        return sorted(findings, key=lambda one: (not one.qualifies, is_only_of_others(one)))

    @property
    def _first_findings(self) -> list[told.Told]:
        return where(self._findings, is_for_page_one=True)[:_MOST_FINDINGS]

    @property
    def _finding_texts(self) -> list[str]:
        return [f"{finding.scope} {finding.text}" for finding in self._first_findings]

    @cached_property
    def findings(self) -> list[told.Told]:
        """The first few findings, or as many of those as there is room for."""
        room = self._room - self.table.height - self.at_threshold.height
        texts = self._finding_texts
        fitting = sum(_lines_of(texts[: last + 1]) <= room for last in range(len(texts)))
        return self._first_findings[: max(fitting, 1)]

    @cached_property
    def _spare_lines(self) -> float:
        said = [f"{finding.scope} {finding.text}" for finding in self.findings]
        return self._room - self.table.height - self.at_threshold.height - _lines_of(said)

    @property
    def is_full(self) -> bool:
        """Whether even low charts have no room. They then keep their size, on the next page."""
        return self._spare_lines < _LINES_FOR_ANY_CHARTS

    @property
    def is_crowded(self) -> bool:
        """Whether the charts are to be drawn low, since shrinking them would shrink their type."""
        return not self.is_full and self._spare_lines < _LINES_FOR_TALL_CHARTS

    @property
    def more_findings(self) -> list[told.Told]:
        """The other findings. One about a figure is told only if the report shows that figure."""
        rest = [finding for finding in self._findings if finding not in self.findings]
        has_all_figures = self.view.is_in_full or "figures" in self.view.audience.appendix
        return rest if has_all_figures else where(rest, is_for_page_one=True)

    @property
    def has_notes(self) -> bool:
        """Whether the author's notes are short enough to stand on page one."""
        notes = self.view.evaluation.document.notes
        return bool(notes and len(notes) + 100 * notes.count("\n") <= _LONGEST_NOTES)

    @property
    def facts(self) -> str:
        return " ".join(facts(self.view, self.verdict.is_conditional))

    @property
    def has_green_cells(self) -> bool:
        rows = [*self.table.rows, *self.at_threshold.rows, *self.of_all_horizons.rows]
        return any(entry.css_class == "light green" for row in rows for entry in row.entries)

    @property
    def required(self) -> dict[str, str]:
        """All requirements by the light of missing them. If all are met, the verdict has them."""
        gates = self.view.evaluation.gates
        if not where(gates, met=False):
            return {}
        return {light: in_brief(self.view, own) for light, own in by_severity(gates).items()}

    @property
    def where_required(self) -> str:
        """Where the requirements hold and where they do not, unless that is plain."""
        view, gates = self.view, self.view.evaluation.gates
        said = []
        if self.required and is_any_in_each_period(view, gates):
            has_development = bool(view.setup.splits.development)
            said.append(view.say("requirement.in_each", has_development=has_development))
        if self.required and view.setup.groups and not distinct(gates, "group"):
            said.append(view.say("requirement.not_in_groups"))
        return sentences_in_order(*said)

    @property
    def is_all_repeated(self) -> bool:
        """Whether R repeated every result of this page's measures."""
        view = self.view
        shown = [*self._overview.measures, *view.shown("decision"), *view.of_all_horizons]
        has_only_totals = not distinct(view.evaluation.gates, "group")
        return not view.is_any_not_repeated(distinct(shown, "measure"), of_totals=has_only_totals)

    @property
    def has_other_definitions(self) -> bool:
        """Whether one of R's packages defines a measure of this page differently."""
        parity = self.view.evaluation.parity
        differing = where(parity.checks if parity else [], status=KNOWN_DIFFERENCE)
        names = distinct(self._overview.measures, "measure")
        return not are_all_of_parts([check for check in differing if check.measure in names])

    @property
    def meanings(self) -> dict[str, str]:
        """The first sentence of each measure's meaning, by its title. The glossary has the rest."""
        meanings = {}
        for example in (*self._overview.measures, *self.view.of_all_horizons):
            meaning = self.view.measure_info(example.measure).meaning
            first = re.split(r"(?<=\.) ", meaning)[0]
            of_classes = say("table.of_each_class") if example.average else ""
            meanings[self.view.heading(example)] = sentences_in_order(first, of_classes)
        return meanings

    @property
    def threshold(self) -> str:
        """The sentence on what counts as positive, if a figure or a gate rests on that."""
        view = self.view
        shown = distinct(self._overview.measures, "measure")
        cutoffs = view.thresholds_behind([*shown, *distinct(view.evaluation.gates, "measure")])
        if not cutoffs:
            return ""

        def rule(model: str, is_named: bool) -> str:
            return say(
                "summary.rule",
                cutoff=view.cutoff(cutoffs[model], model),
                is_low=model in view.setup.low_is_positive,
                model=model if is_named else None,
            )

        rules = list(dict.fromkeys(rule(model, is_named=False) for model in cutoffs))
        if len(rules) > 1 or len(cutoffs) < len(view.setup.models):
            rules = [rule(model, is_named=True) for model in cutoffs]
        are_risks = bool(view.rows("decision_curve")) and not view.setup.low_is_positive
        return view.say("summary.threshold", rules=rules, are_risks=are_risks)

    @cached_property
    def matrices(self) -> dict[str, Matrix]:
        """The confusion matrices, for a few classes that have no score of one event behind them."""
        view = self.view
        classes = len(view.setup.levels)
        has_score = view.setup.positive is not None and view.rows("curves")
        if view.has_periods or has_score or classes > _MOST_CLASSES:
            return {}
        side_by_side = 3 if classes < 4 else 2
        matrices = {model: view.matrix(model) for model in view.concerned(side_by_side)}
        return {model: matrix for model, matrix in matrices.items() if matrix}

    @cached_property
    def weakest(self) -> Grid:
        """The weakest classes, where the classes are too many for a matrix."""
        view = self.view
        if view.has_periods or len(view.setup.levels) <= _MOST_CLASSES:
            return Grid()
        return weakest_classes(view, view.featured_model)

    @cached_property
    def drawings(self) -> list[Drawing]:
        """The charts, which show all the models of the table and, of periods, all the periods."""
        if self.view.setup.horizons:
            return trend.over_time(self.view, self._overview.models)
        if self.view.has_periods:
            return self._trends()
        if len(self.matrices) > 1:
            return []
        drawings = self._charts_in_order()
        return drawings[:1] if self.matrices or self.weakest else drawings[:2]

    @property
    def legible_drawings(self) -> list[Drawing]:
        """The charts that need not be drawn again. A low calibration curve hides small risks."""
        return [
            drawing
            for drawing in self.drawings
            if drawing.name != "calibration" or not self.is_crowded
        ]

    def _trends(self) -> list[Drawing]:
        """Return two measures by period: those that fail, then those that have no better side."""
        view, overview = self.view, self._overview
        failing = [
            condition.measure
            for gate, condition in overview.gates.judged
            if not gate.met and not view.is_all_held_out(gate.split)
        ]
        shown = distinct(overview.measures, "measure")
        two_sided = [name for name in shown if not view.setup.measures[name].better]
        names = list(dict.fromkeys([*(failing or shown[:1]), *two_sided, *shown]))
        drawings = [trend.drawing(view, name, overview.models) for name in names[:2]]
        return [drawing for drawing in drawings if drawing]

    def _charts_in_order(self) -> list[Drawing]:
        """Return the charts that have data, in the audience's order.

        One that can show only one model shows the best, or one that misses a requirement.
        """
        view = self.view
        drawings = []
        for name in dict.fromkeys([*view.audience.charts, *view.charts]):
            if name in view.charts and view.wants(name):
                models = (
                    [view.featured_model] if view.charts[name].is_of_one else self._overview.models
                )
                drawings.append(drawing_of(view, name, models))
        return list(filter(None, drawings))
