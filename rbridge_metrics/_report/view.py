"""What an evaluation's templates show. It selects and words figures, and computes none."""

from functools import cached_property

from rbridge_metrics._core.figures import distinct
from rbridge_metrics._core.measure import About
from rbridge_metrics._intervals.bootstrap import is_resampled
from rbridge_metrics._report import chart_view, page_one
from rbridge_metrics._report.chart_view import Drawing
from rbridge_metrics._report.grids import across, details, figures, parity
from rbridge_metrics._report.pictures import Picture
from rbridge_metrics._report.selection import Selection


class EvaluationView(Selection):
    page_one = cached_property(page_one.page_one)

    all_figures = figures.all_figures
    notes = cached_property(figures.notes)
    of_topic = figures.of_topic
    classes = figures.classes
    comparisons = figures.comparisons

    splits = across.splits
    trend = across.trend
    split_differences = across.split_differences
    groups = across.groups
    folds = across.folds

    at_thresholds = details.at_thresholds
    tuned_thresholds = details.tuned_thresholds
    grades = details.grades
    grades_by_split = details.grades_by_split
    tenths = details.tenths
    largest_errors = details.largest_errors

    checks = parity.by_measure
    mismatches = parity.mismatches
    was_resampled_in_r = cached_property(parity.has_replicates)

    @property
    def created(self) -> str:
        return self.setup.created

    @property
    def bootstraps(self) -> dict[str, bool]:
        """The methods that resampled, and whether each is today's: saved files may be older."""
        methods = distinct([*self.evaluation._figures, *self.evaluation._comparisons], "method")
        return {each: is_resampled(each) for each in methods if "bootstrap" in each}

    @property
    def measures(self) -> list[About]:
        return list(self.setup.measures.values())

    def picture(self, name: str, models: list[str], width: float, height: float) -> Picture | None:
        found = chart_view.drawing(self, name, models)
        return found.picture(width, height) if found else None

    def drawings(self, names: list[str], models: list[str]) -> list[Drawing]:
        """Those that have data and are not on page one. Some take a chart for each model."""
        charts = chart_view.charts(self)
        shown = [(each.name, each.models) for each in self.page_one.drawings]
        wanted = [
            (name, some)
            for name in names
            if name in charts
            for some in ([[each] for each in models] if charts[name].is_of_one else [models])
        ]
        found = (chart_view.drawing(self, *each) for each in wanted if each not in shown)
        return list(filter(None, found))
