"""What the templates show of an evaluation. They know it as `view`."""

from functools import cached_property

from rbridge_metrics._core.estimates import distinct
from rbridge_metrics._core.measure import MeasureInfo
from rbridge_metrics._report import (
    band_tables,
    best_model,
    change_tables,
    check_tables,
    class_tables,
    comparison_tables,
    figure_tables,
    folds,
    gate_table,
    part_tables,
    period_details,
    reader_calls,
    threshold_tables,
)
from rbridge_metrics._report.drawings import Drawing, drawing_of
from rbridge_metrics._report.grid import Grid, Shown, shown_in
from rbridge_metrics._report.methods import Methods, MethodsText
from rbridge_metrics._report.page_one import PageOne
from rbridge_metrics._report.selection import Selection


class EvaluationView(Selection):
    # Each of these functions takes the view first, and so becomes a method of it.
    page_one = cached_property(PageOne)
    conclusion = best_model.conclusion
    all_figures = figure_tables.all_figures
    notes = cached_property(figure_tables.notes)
    missing_information = figure_tables.missing_information
    changes = change_tables.changes
    previous_name = change_tables.previous_name
    failing_periods = period_details.failing_periods
    classes = class_tables.classes
    classes_in_charts = class_tables.classes_in_charts
    commonest_confusions = class_tables.commonest_confusions
    comparisons = comparison_tables.comparisons
    splits = part_tables.splits
    split_differences = part_tables.split_differences
    groups = part_tables.groups
    spread_of_folds = folds.drawing
    folds = folds.table
    requirements = gate_table.requirements
    at_thresholds = threshold_tables.at_thresholds
    tuned_thresholds = threshold_tables.tuned_thresholds
    grades = band_tables.grades
    grades_by_split = band_tables.grades_by_split
    tenths = band_tables.tenths
    largest_errors = band_tables.largest_errors
    mismatches = check_tables.mismatches
    variables_in_r = reader_calls.variables

    @property
    def created(self) -> str:
        return self.setup.created

    def _shown_in(self, page: str | None) -> list[Shown]:
        """Return what a page shows. A user's own frame may pass none, and then it is everything."""
        if page is None:
            return [Shown("figure", name, row.method or "") for name, row in self.examples.items()]
        return shown_in(page)

    def names_in(self, page: str | None) -> list[str]:
        """Return the names of the measures, charts and tables that a page shows."""
        return distinct(self._shown_in(page), "name")

    def measures(self, page: str | None) -> list[MeasureInfo]:
        """Return the glossary's entries for a page."""
        known = {*self.setup.measures, *distinct(self.rows("at_thresholds"), "measure")}
        return [self.measure_info(name) for name in self.names_in(page) if name in known]

    def methods(self, page: str | None) -> MethodsText:
        """Return the Methods for a page."""
        return Methods(self, self._shown_in(page)).written()

    def checks(self, page: str | None = None) -> Grid:
        """Return R's checks of what a page shows, and of the tables behind its charts."""
        if page is None:
            return check_tables.by_measure(self)
        shown = self.names_in(page)
        shown += [self.charts[name].table for name in shown if name in self.charts]
        everything = {*self.setup.measures, *self.evaluation.details}
        return check_tables.by_measure(self, everything.difference(shown), for_readers=True)

    @property
    def _has_page_one(self) -> bool:
        sections = self.evaluation.document.sections
        return not sections or "summary" in sections

    def of_topic(self, topic: str) -> list[Grid]:
        """Return a section's tables, less one that would only repeat a figure of page one."""
        grids = figure_tables.of_topic(self, topic)
        shown = self.shown(topic)
        is_alone = len(grids) == 1 and len(grids[0].headings) <= 2 and len(shown) == 1
        if is_alone and self._has_page_one and not self.has_periods and shown[0] in self.headlines:
            return []
        return grids

    def drawings(self, names: list[str], models: list[str]) -> list[Drawing]:
        """Return the charts of these names that have data and are not on page one."""
        drawn = self.page_one.legible_drawings if self._has_page_one else []
        on_page_one = [(drawing.name, drawing.models) for drawing in drawn]

        drawings = []
        for name in names:
            if name not in self.charts or not self.wants(name):
                continue
            batches = [[model] for model in models] if self.charts[name].is_of_one else [models]
            # The risk over time up to the last horizon has that of the others too.
            views = [self] if self.charts[name].spans_horizons else self.by_horizon
            drawings += [
                drawing_of(at_horizon, name, batch)
                for batch in batches
                for at_horizon in views
                if (name, batch) not in on_page_one
            ]
        return [drawing for drawing in drawings if drawing]
