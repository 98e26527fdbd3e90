"""Page one: what was evaluated, the headline figures, the first findings and the charts."""

import re
from dataclasses import dataclass
from functools import cached_property

from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._phrases import in_words
from rbridge_metrics._report import centres, told, trend
from rbridge_metrics._report.drawings import Drawing, drawing_of
from rbridge_metrics._report.facts import facts
from rbridge_metrics._report.gate_sentences import horizons_of
from rbridge_metrics._report.grid import Entry, Grid
from rbridge_metrics._report.matrix import Matrix
from rbridge_metrics._report.overview import MOST_TILES, Overview
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._sentences import say, sentences_in_order

_MOST_FINDINGS = 4
_MOST_CLASSES = 5  # in a confusion matrix
_LONGEST_NOTES = 400  # characters, of which a line break takes the room of 100


@dataclass(frozen=True)
class PageOne:
    """Its parts are bounded, and `pdf.py` sets smaller type if they still overrun the page."""

    view: Selection

    @cached_property
    def _overview(self) -> Overview:
        return Overview(self.view)

    @property
    def table(self) -> Grid:
        return self._overview.table

    @property
    def at_threshold(self) -> Grid:
        return self._overview.at_threshold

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
        return told.findings(self.view)

    @property
    def findings(self) -> list[told.Told]:
        return where(self._findings, is_for_page_one=True)[:_MOST_FINDINGS]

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
        return " ".join(facts(self.view))

    @property
    def required(self) -> str:
        """The requirements that the table's lights stand for."""
        overview = self._overview
        shown = [pair for pair in overview.judged if pair.gate.split in overview.splits]
        texts = []
        for requirement, condition in {
            pair.gate.requirement: pair.condition for pair in shown
        }.items():
            gates = where(self.view.evaluation.gates, requirement=requirement)
            is_at_all = len(distinct(gates, "horizon")) == len(self.view.setup.horizons)
            when = "" if is_at_all else horizons_of(self.view, gates)
            texts.append(sentences_in_order(condition.text, when))
        return in_words(list(dict.fromkeys(texts)))

    @property
    def meanings(self) -> dict[str, str]:
        """The first sentence of each measure's meaning, by its title. The glossary has the rest."""
        meanings = {}
        for example in (*self._overview.measures, *self.view.of_all_horizons):
            meaning = self.view.measure_info(example.measure).meaning
            meanings[self.view.heading(example)] = re.split(r"(?<=\.) ", meaning)[0]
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
    def drawings(self) -> list[Drawing]:
        """The charts, which show all the models of the table and, of periods, all the periods."""
        if self.view.setup.horizons:
            return trend.over_time(self.view, self._overview.models)
        if self.view.has_periods:
            return self._trends()
        if len(self.matrices) > 1:
            return []
        drawings = self._charts_in_order()
        if drawings and drawings[0].chart.is_of_one and len(self._overview.models) > 1:
            return drawings
        if self.matrices:  # one chart has room beside it, and the calibration has the first claim
            return (where(drawings, name="calibration") or drawings)[:1]
        return drawings[:2]

    def _trends(self) -> list[Drawing]:
        """Return two measures by period: those that fail, then those that have no better side."""
        view, overview = self.view, self._overview
        failing = [
            condition.measure
            for gate, condition in overview.judged
            if not gate.met and not view.is_all_held_out(gate.split)
        ]
        shown = distinct(overview.measures, "measure")
        two_sided = [name for name in shown if not view.setup.measures[name].better]
        names = list(dict.fromkeys([*(failing or shown[:1]), *two_sided, *shown]))
        drawings = [trend.drawing(view, name, overview.models) for name in names[:2]]
        return [drawing for drawing in drawings if drawing]

    def _charts_in_order(self) -> list[Drawing]:
        """Return the charts that have data, in the audience's order.

        If the first can show only one model of several, each model gets it, and nothing else is
        drawn.
        """
        view, models = self.view, self._overview.models
        drawings: list[Drawing] = []
        for name in dict.fromkeys([*view.audience.charts, *view.charts]):
            if name not in view.charts or not view.wants(name):
                continue
            if not (view.charts[name].is_of_one and len(models) > 1):
                drawing = drawing_of(view, name, models)
                if drawing:
                    drawings.append(drawing)
            elif not drawings:
                of_models = [drawing_of(view, name, [model]) for model in view.detailed_models]
                if any(of_models):
                    return [drawing for drawing in of_models if drawing]
        return drawings
