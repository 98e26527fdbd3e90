"""The Methods paragraph, which describes what the other pages show and nothing else.

`methods.toml` has the sentence on each measure and method, and the references. The sentences
around them are under `methods` in `sentences.toml`.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._core.pooling import RUBIN, scale_for
from rbridge_metrics._intervals.methods import (
    DELTA,
    DELTA_WITH_T,
    DIRICHLET,
    PERCENTILE,
    STUDENTISED,
)
from rbridge_metrics._intervals.paired import PAIRED_T, PAIRED_Z
from rbridge_metrics._phrases import in_words, with_article
from rbridge_metrics._report.grid import Shown
from rbridge_metrics._report.method_places import exceptions, usual_methods
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.parity import KNOWN_DIFFERENCE
from rbridge_metrics._sentences import say

_CITATION = re.compile(r"@(\w+)")
_RANDOM_METHODS = ("bootstrap", "bootstrap-t", "paired bootstrap", "Dirichlet")
_ON_A_SCALE = (DELTA, STUDENTISED)
_FEWEST_KNOTS = 3  # with fewer, the calibration curve is a straight line in the logit


@cache
def _texts() -> dict[str, dict[str, str]]:
    return tomllib.loads(files("rbridge_metrics").joinpath("methods.toml").read_text("utf-8"))


class MethodsText(NamedTuple):
    paragraphs: list[str]
    references: list[str]  # which the paragraphs cite by number
    details: list[str]  # for a reader who repeats the calculations; a paper can do without them


@dataclass(frozen=True)
class Methods:
    view: Selection
    shown: list[Shown]

    def written(self) -> MethodsText:
        paragraphs = [
            " ".join(dict.fromkeys(sentences))
            for sentences in (
                self._rows(),
                [*self._estimates(), *self._copies(), *self._scales_of_centres()],
                self._inference(),
                self._software(),
            )
        ]
        text = "\n".join(paragraph for paragraph in paragraphs if paragraph)
        references = _texts()["references"]
        cited = [key for key in dict.fromkeys(_CITATION.findall(text)) if key in references]
        numbers = {f"@{key}": str(number) for number, key in enumerate(cited, start=1)}
        numbered = _CITATION.sub(lambda match: numbers.get(match[0], match[0]), text)
        return MethodsText(
            numbered.splitlines(),
            [references[key] for key in cited],
            list(dict.fromkeys(self._details())),
        )

    def _details(self) -> Iterator[str]:
        """Yield the fine points of the methods and the tables that are shown."""
        view, texts = self.view, _texts()["details"]
        if view.setup.is_migrated:  # an earlier release differed in just such points
            return
        yield from self._scales_of_intervals()
        has_design = view.setup.subjects or view.setup.weighted
        for key in dict.fromkeys(item.method or item.name for item in self.shown):
            if text := texts.get(f"{view.setup.task}.{key}", texts.get(key)):
                yield view.words.fill(text)
            if key == DIRICHLET and has_design:
                yield texts["effective_table"]
            if key == DIRICHLET and view.setup.subjects:
                yield view.words.fill(texts["subjects_as_one"])
            if key == PAIRED_T and has_design:
                yield texts["effective_degrees"]
        tested = distinct(where(self.shown, kind="test"), "name")
        reconciled = where(view.evaluation.comparisons, was_reconciled=True, group=None)
        is_by_split = view.has_periods and len(view.setup.models) == 2
        shown = reconciled if is_by_split else where(reconciled, split=view.split)
        if any(pair.measure in tested for pair in shown):
            yield texts["reconciled"]

    def _rows(self) -> Iterator[str]:
        """Yield the sentences on which rows were used, and how."""
        view, setup = self.view, self.view.setup
        yield from self._fitting()
        pending = setup.roster.rows_pending
        if setup.rows_dropped:
            total = setup.rows_kept + setup.rows_dropped + pending
            yield view.say(
                "methods.dropped",
                total=total,
                dropped=setup.rows_dropped,
                has_weights=view.may_have_dropped_weightless,
            )
        elif not (pending or setup.imputations):
            yield view.say("methods.complete")
        if pending:
            yield view.say("methods.pending", count=pending)
        if setup.prevalence is not None:
            yield view.say("methods.prevalence", prevalence=setup.prevalence)
        if setup.weighted:
            yield say("methods.weights")
        if any(item.method for item in self.shown):
            key = "methods.subjects" if setup.subjects else "methods.independent"
            yield view.say(
                key, column=None if setup.resampling or setup.subject_word else setup.subjects_from
            )

        thresholds = view.thresholds_behind(distinct(self.shown, "name"))
        chosen = setup.about_task.get("thresholds", {})
        cutoffs = dict.fromkeys(
            view.cutoff(value, model)
            for model, first in thresholds.items()
            for value in chosen.get(model) or [first]
        )
        if cutoffs:
            models = list(thresholds) if len(thresholds) < len(setup.models) else []
            yield view.say("methods.thresholds", cutoffs=list(cutoffs), models=models)
        if setup.rows_are == "out-of-bag":
            yield say("methods.out_of_bag")
        elif view.labels("fold"):
            yield say("methods.folds")

    def _fitting(self) -> Iterator[str]:
        """Yield whether the models were fitted here, and how."""
        setup = self.view.setup
        if setup.resampling is None:
            yield say("methods.as_given")
            return
        cv, estimators = setup.resampling, list(setup.estimators)
        yield say("methods.resampled", cv=cv)
        yield say("methods.refitted", cv=cv, estimators=estimators, weighted=setup.weighted)
        if others := [model for model in setup.models if model not in estimators]:
            yield say("methods.not_refitted", models=others)

    def _copies(self) -> Iterator[str]:
        """Yield the sentences on how imputations were combined."""
        view, texts = self.view, _texts()["pooling"]
        if not view.setup.imputations:
            return
        yield view.words.fill(texts["copies"], count=str(view.setup.imputations))
        yield from self._scales(distinct(where(self.shown, kind="figure"), "name"))
        if any(item.name in view.charts for item in self.shown):
            yield texts["curves"]
        p_values = {name for name, info in view.setup.measures.items() if info.is_p_value}
        if any(item.name in ("p_too_low", *p_values) for item in self.shown):
            yield texts["p_values"]

    def _scales(self, names: list[str]) -> Iterator[str]:
        """Yield the sentence on the scales that these measures were pooled on, if any needs one."""
        view = self.view
        titles_by_scale = defaultdict[str, list[str]](list)
        for name in names:
            measure = view.task.measures.get(name) if view.task else None
            if measure and not measure.is_p_value and scale_for(measure.range) != "identity":
                titles_by_scale[scale_for(measure.range)].append(with_article(view.title(name)))
        if titles_by_scale:
            yield say("methods.scales", titles_by_scale=titles_by_scale)

    def _scales_of_centres(self) -> Iterator[str]:
        """Yield the same for the centres, unless it has been said of the imputations."""
        if where(self.shown, name="pooled") and not self.view.setup.imputations:
            yield from self._scales(distinct(self.view.group_measures, "measure"))

    def _estimates(self) -> Iterator[str]:
        """Yield the definition of each measure and chart that is shown, in the file's order."""
        view, setup = self.view, self.view.setup
        texts = _texts()["estimates"]
        prefixes = [f"{setup.task}.", ""]
        if setup.about_task.get("statuses", {}).get("competing"):
            prefixes.insert(0, "competing.")
        values = {
            "horizon": view.all_horizons_name if setup.all_horizons else "the end of follow-up",
            "knots": self._knots(),
            "in_bands": self._bands(),
            "on_effective_size": say("methods.effective_size")
            if setup.weighted or setup.subjects
            else "",
        }
        names = {"outcome", *(item.name for item in self.shown if item.kind != "test")}
        for key in texts:
            name = key.rpartition(".")[2]
            fitting = [texts[prefix + name] for prefix in prefixes if prefix + name in texts]
            if name in names and fitting and fitting[0]:
                yield view.words.fill(fitting[0], **values)

    def _bands(self) -> str:
        """Return the clause on the bands of the PSI. A file from an older release may lack them."""
        graded = self.view.setup.about_task.get("graded")
        if graded is None:
            return ""
        others = [model for model in self.view.setup.models if model not in graded]
        return self.view.say("methods.bands", graded=graded, others=others)

    def _knots(self) -> str:
        """Return what the calibration curve was a regression on."""
        counts = {
            len(at_horizon.rows("calibration_knots", model))
            for at_horizon in self.view.by_horizon
            for model in self.view.listed_models
        }
        of_splines = sorted(count for count in counts if count >= _FEWEST_KNOTS)
        return self.view.say(
            "methods.knots",
            has_periods=self.view.has_periods,
            counts=of_splines,
            has_lines=min(counts, default=0) < _FEWEST_KNOTS,
        )

    def _inference(self) -> Iterator[str]:
        """Yield the sentences on intervals, random draws and tests."""
        setup = self.view.setup
        with_method = [item for item in self.shown if item.method]
        of_figures = where(with_method, kind="figure")
        if setup.imputations:
            yield from self._intervals_of_copies(of_figures)
        else:
            yield from self._intervals(of_figures)
        if any(item.method in _RANDOM_METHODS for item in with_method):
            yield say("methods.draws", replicates=setup.replicates, seed=setup.seed)
        yield from self._tests(where(with_method, kind="test"))
        if with_method and (setup.resampling or self.view.labels("fold")):
            yield say("methods.given_the_fits")

    def _intervals(self, figures: list[Shown]) -> Iterator[str]:
        """Yield each measure's usual method, and then which of its figures had another."""
        if not figures:
            return
        texts = _texts()["intervals"]
        if where(figures, method=DELTA_WITH_T):
            texts = texts | {DELTA: texts["delta method beside t"]}
        methods = self._by_method(usual_methods(figures), texts)
        yield say("methods.intervals", level=self.view.setup.conf_level, methods=methods)
        yield from self._exceptions(figures, texts, "methods.other_intervals")

    def _exceptions(self, items: list[Shown], texts: dict[str, str], key: str) -> Iterator[str]:
        """Yield a sentence for each place and method that is not some measures' usual one."""
        usual = self._titles_by_method(usual_methods(items), texts)
        for place, others in exceptions(self.view, items).items():
            for method, all_titles in self._titles_by_method(others, texts).items():
                # Two of our methods may be one to a reader.
                titles = [title for title in all_titles if title not in usual.get(method, ())]
                if not titles:
                    continue
                yield say(key, place=place, method=method.removesuffix(","), titles=titles)

    def _intervals_of_copies(self, figures: list[Shown]) -> Iterator[str]:
        """Yield how the imputations' intervals were made: from standard errors, or from limits."""
        view, texts = self.view, _texts()["pooling"]
        by_errors = [
            item._replace(method=self._method_of_error(item.name))
            for item in where(figures, method=RUBIN)
        ]
        if by_errors:
            level = digits.percent(view.setup.conf_level)
            errors = self._by_method(by_errors, _texts()["intervals"])
            yield view.words.fill(texts["intervals"], level=level, errors=errors)
        if titles := [self._title(item) for item in figures if item.method != RUBIN]:
            yield view.words.fill(texts["limits"], titles=in_words(list(dict.fromkeys(titles))))

    def _method_of_error(self, name: str) -> str:
        """Return the method of a measure's standard error, as `Intervals.errors` chooses it."""
        setup, task = self.view.setup, self.view.task
        measure = task.measures.get(name) if task else None
        if measure is None:
            return DELTA
        own, is_an_average = measure.error, self.view.examples[name].average is not None
        are_independent = not (setup.weighted or setup.subjects)
        if own and not is_an_average and (own.is_for_any_design or are_independent):
            return own.method
        return measure.delta.method if measure.delta else PERCENTILE

    def _title(self, item: Shown) -> str:
        tables = _texts()["tables"]
        of_table = tables.get(f"{self.view.setup.task}.{item.name}") or tables.get(item.name)
        return of_table or with_article(self.view.title(item.name))

    def _tests(self, tests: list[Shown]) -> Iterator[str]:
        if not tests:
            return
        texts = _texts()["tests"]
        methods = self._by_method(usual_methods(tests), texts)
        yield self.view.say("methods.comparisons", methods=methods)
        yield from self._exceptions(tests, texts, "methods.other_tests")
        if not self.view.setup.imputations:
            yield from self._tested_as_others(tests)
        if distinct(tests, "name")[1:]:
            yield texts["by_measure"]
        if len(self.view.setup.models) > 2:
            yield texts["adjusted"]
        if self.view.setup.horizons:
            yield texts["by_horizon"]

    def _tested_as_others(self, tests: list[Shown]) -> Iterator[str]:
        """Yield which differences took their test and their limits from another measure's."""
        view = self.view
        measures = view.task.measures if view.task else {}
        titles_by_base = defaultdict[str, list[str]](list)
        by_delta = [test for test in tests if test.method in (PAIRED_Z, PAIRED_T)]
        for name in distinct(by_delta, "name"):
            if name in measures and (base := measures[name].tested_as):
                titles_by_base[view.words(base.title)].append(view.title(name))
        for title, titles in titles_by_base.items():
            yield say("methods.tested_as", titles=titles, base=title)

    def _scales_of_intervals(self) -> Iterator[str]:
        """Yield the measures whose delta method or bootstrap-t was not on their own scale."""
        view = self.view
        measures = view.task.measures if view.task else {}
        figures = [item for item in where(self.shown, kind="figure") if item.method in _ON_A_SCALE]
        titles_by_scale = defaultdict[str, list[str]](list)
        for name in distinct(figures, "name"):
            delta = measures[name].delta if name in measures else None
            if delta and delta.scale != "identity":
                titles_by_scale[delta.scale].append(with_article(view.title(name)))
        if titles_by_scale:
            yield say("methods.scales_of_intervals", titles_by_scale=titles_by_scale)

    def _by_method(self, items: list[Shown], texts: dict[str, str]) -> str:
        """Return a list such as `DeLong's method for the AUC; the delta method for ...`."""
        titles_by_method = self._titles_by_method(items, texts)
        return "; ".join(
            f"{method} for {in_words(titles)}" for method, titles in titles_by_method.items()
        )

    def _titles_by_method(self, items: list[Shown], texts: dict[str, str]) -> dict[str, list[str]]:
        view = self.view
        titles_by_method = defaultdict[str, list[str]](list)
        for item in items:
            key = self._kind_of_delta(item.name) if item.method == DELTA else item.method
            method = texts.get(f"{view.setup.task}.{key}") or texts.get(key)
            titles_by_method[method or f"the {key}"].append(self._title(item))
        return {
            view.words.fill(method): list(dict.fromkeys(titles))
            for method, titles in titles_by_method.items()
        }

    def _kind_of_delta(self, name: str) -> str:
        """Return the name that a measure's delta method has, as a concordance's is a jackknife."""
        measure = self.view.task.measures.get(name) if self.view.task else None
        return measure.delta.method if measure and measure.delta else DELTA

    def _software(self) -> Iterator[str]:
        ours = [f"{name} {version}" for name, version in self.view.setup.versions.items()]
        yield say("methods.software", programs=ours)
        parity = self.view.evaluation.parity
        if parity is not None and parity.ok:
            used = {"R", *distinct(parity.checks, "source")}
            of_r = [
                f"{name} {version}" for name, version in parity.versions.items() if name in used
            ]
            names = distinct(self.shown, "name")
            differing = distinct(where(parity.checks, status=KNOWN_DIFFERENCE), "measure")
            yield self.view.say(
                "methods.recomputed",
                programs=of_r,
                has_gaps=self.view.is_any_not_repeated(names),
                has_other_definitions=not set(names).isdisjoint(differing),
            )
