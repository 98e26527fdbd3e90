"""The Methods paragraph, from what the other pages show. Its sentences are in `methods.toml`."""

import html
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
from rbridge_metrics._phrases import counted, in_words, mid_sentence
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._sentences import in_places

_INFERRED = ("figure", "test")
_CITED = re.compile(r"@(\w+)")


class Part(NamedTuple):
    """Something that a page shows."""

    kind: str  # figure, test or exhibit
    name: str  # of a measure, a chart or a table
    method: str


def parts_in(page: str) -> list[Part]:
    """From the marks that `layout.html` leaves. Users' text cannot hold one, as it is escaped."""
    marks = dict.fromkeys(re.findall(r'data-shows="([^"]+)"', page))
    return [Part(*html.unescape(each).split("|", 2)) for each in marks]


@cache
def _texts() -> dict[str, dict[str, str]]:
    return tomllib.loads(files("rbridge_metrics").joinpath("methods.toml").read_text("utf-8"))


@dataclass(frozen=True)
class Methods:
    view: Selection
    parts: list[Part]

    def written(self) -> tuple[list[str], list[str]]:
        """The paragraphs, and the references that they cite."""
        parts = [*self._rows(), *self._estimates()], self._intervals(), self._software()
        known = _texts()["references"]
        text = "\n".join(filter(None, (" ".join(dict.fromkeys(each)) for each in parts)))
        cited = [key for key in dict.fromkeys(_CITED.findall(text)) if key in known]
        numbers = {f"@{key}": str(place) for place, key in enumerate(cited, start=1)}
        numbered = _CITED.sub(lambda key: numbers.get(key[0], key[0]), text)
        return numbered.splitlines(), [known[key] for key in cited]

    def _rows(self) -> Iterator[str]:
        setup, fill = self.view.setup, self.view.words.fill
        yield "The predictions were evaluated as given, without refitting or recalibration."
        pending = setup.roster.rows_pending
        if setup.rows_dropped:
            total = setup.rows_used + setup.rows_dropped + pending
            yield fill(
                f"Of {total:,} {{rows}}, {setup.rows_dropped:,} with a missing value or no weight "
                "were left out (complete-case analysis)."
            )
        elif not pending:
            yield fill("No {row} had a missing outcome or prediction.")
        if pending:
            yield f"The outcomes of {counted(pending, fill('{row}'))} were not yet known."
        if setup.prevalence is not None:
            stated = digits.percent(setup.prevalence)
            yield fill(f"{{Figures}} at the stated prevalence took it as {stated}.")
        if setup.weighted:
            yield "Sampling weights were scaled to a mean of 1."
        if setup.subjects:
            yield fill("Intervals treated {subjects}, and not rows, as independent.")
        cuts = self.view.thresholds_behind(distinct(self.parts, "name"))
        texts = dict.fromkeys(self.view.cutoff(cut, model) for model, cut in cuts.items())
        if texts:
            yield fill("{Rows} were classified at a {threshold} of ") + f"{in_words(list(texts))}."
        if setup.rows_are == "out-of-bag":
            yield "The out-of-bag predictions of all bootstrap samples were pooled."
        elif self.view.labels("fold"):
            yield "The held-out predictions of all folds were pooled."

    def _estimates(self) -> Iterator[str]:
        setup, texts = self.view.setup, _texts()["estimates"]
        is_competing = setup.about_task.get("statuses", {}).get("competing")
        prefixes = [*["competing."] * bool(is_competing), f"{setup.task}.", ""]
        horizon = setup.about_task.get("horizon")
        values = {"horizon": self.view.duration(horizon) if horizon else "the end of follow-up"}
        values |= {"knots": self._knots(), "bands": self._bands()}
        shown = {"outcome", *(each.name for each in self.parts if each.kind != "test")}
        for name in filter(shown.__contains__, (key.rpartition(".")[2] for key in texts)):
            found = (texts[each + name] for each in prefixes if each + name in texts)
            if text := next(found, ""):
                yield self.view.words.fill(text, **values)

    def _bands(self) -> str:
        """Of the PSI. An earlier release did not save which they were."""
        if (graded := self.view.setup.about_task.get("graded")) is None:
            return ""
        others = [each for each in self.view.setup.models if each not in graded]
        ways = {"the given grades": graded, "tenths of the baseline's scores": others}
        said = (
            f"in {way}" + f" for {in_places(models)}" * bool(graded and others)
            for way, models in ways.items()
            if models
        )
        return f", {' and '.join(said)}"

    def _knots(self) -> str:
        knots = self.view.rows("calibration_knots")
        logit = self.view.words.fill("the logit of the {predicted risk}")
        counts = sorted({sum(k.model == m for k in knots) for m in self.view.listed_models} - {0})
        if not counts or counts[-1] < 3:
            return logit
        spline = " or ".join(str(count) for count in counts if count >= 3)
        return f"a restricted cubic spline, with {spline} knots, of {logit}"

    def _by_method(self, parts: list[Part], texts: dict[str, str]) -> str:
        """`DeLong's method for the AUC; the delta method for ...`."""
        view, titles = self.view, defaultdict[str, dict[str, None]](dict)
        for part in parts:
            said = texts.get(f"{view.setup.task}.{part.method}") or texts.get(part.method)
            title = _texts()["tables"].get(part.name) or mid_sentence(view.title(part.name))
            titles[said or f"the {part.method}"][title] = None
        return "; ".join(
            f"{view.words.fill(how)} for {in_words(list(names))}" for how, names in titles.items()
        )

    def _intervals(self) -> Iterator[str]:
        setup, texts = self.view.setup, _texts()
        figures, tests = ([p for p in self.parts if p.method and p.kind == k] for k in _INFERRED)
        usual = [each for each in figures if each == where(figures, name=each.name)[0]]
        if said := self._by_method(usual, texts["intervals"]):
            yield f"The {digits.percent(setup.conf_level)} confidence intervals came from {said}."
        if said := self._by_method([p for p in figures if p not in usual], texts["intervals"]):
            parts = {"subgroups": setup.groups, "splits": setup.splits.labels}
            parts |= {"models": setup.models[1:]}
            words = self.view.words
            some = " or ".join(words(name) for name, exist in parts.items() if exist) or "cases"
            why = words.fill(texts["small"].get(setup.task, texts["small"]["any"]))
            if setup.task == "multiclass":
                yield f"Where {why}, they came from {said}."
            else:
                yield f"For {some} with {why}, they came from {said}."
        methods = " ".join(part.method for part in self.parts)
        if re.search("bootstrap|Dirichlet|simulated", methods):
            most = f"up to {counted(setup.replicates, 'replicate')} and " * bool(setup.replicates)
            yield f"Random draws used {most}the seed {setup.seed}."
        if said := self._by_method(tests, texts["tests"]):
            yield f"Models were compared on the same {self.view.words('rows')}, by {said}."
            if any(each.name in ("rmse", "r2") for each in tests):
                yield "Differences in RMSE and R² were tested as those in the mean squared error."
            if any(pair.was_reconciled for pair in self.view.evaluation.comparisons):
                yield texts["tests"]["reconciled"]
            if len(setup.models) > 2:
                yield texts["tests"]["adjusted"]

    def _software(self) -> Iterator[str]:
        ours, parity = self.view.setup.versions, self.view.evaluation.parity
        first, *others = (f"{name} {version}" for name, version in ours.items())
        yield f"The analysis used {first}" + (f" ({', '.join(others)})." if others else ".")
        if parity is not None and parity.ok:
            r, *packages = (f"{k} {v}" for k, v in parity.versions.items() if k != "rpy2")
            with_packages = f" ({', '.join(packages)})" * bool(packages)
            figures = self.view.words("figures")
            yield f"The {figures} were recomputed in {r}{with_packages}, which agreed."
