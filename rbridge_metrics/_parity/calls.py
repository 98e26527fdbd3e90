"""Fill in the R expressions that the registry declares.

An expression sees `truth` and `predicted` (factors, or numbers in regression), `score`, `event`
(0 or 1), `probs`, `classes`, the row weights `w`, and `level`, `threshold`, `prevalence` and
`costs`. Classes are referred to by position, so users' text never enters R code.
"""

from dataclasses import dataclass

from rbridge_metrics._core.figures import Slot, is_per_class
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.problem import Problem

MOST_CARET_CLASSES = 150  # confusionMatrix takes a second here, and minutes at 1,000
MOST_TRIALS = 5_000_000  # binom.test, which confusionMatrix calls, takes 10 bytes a trial


@dataclass(frozen=True)
class Calls:
    problem: Problem
    weighted: bool = False
    n: int = 0

    @property
    def caret_takes_classes(self) -> bool:
        return len(self.problem.levels) <= MOST_CARET_CLASSES

    @property
    def caret_takes_counts(self) -> bool:
        """If not, it is given the table as shares."""
        return self.n <= MOST_TRIALS

    @property
    def table(self) -> str:
        return "xtabs(w ~ predicted + truth)" if self.weighted else "table(predicted, truth)"

    def figure(self, template: str, measure: Measure, slot: Slot) -> str:
        if slot.average == "micro":
            return self.fill(template.replace("{tally}", "pooled_tally()"))
        if slot.average is None:
            about_class = is_per_class(measure, self.problem) or measure.summary == "event_counts"
            return self.fill(
                template, str(slot.label + 1) if about_class and slot.label is not None else ""
            )
        each = f"sapply(seq_along(classes), function(k) {self.fill(template, 'k')})"
        if slot.average == "macro":
            return f"mean({each})"
        return f"weighted.mean({each}, by_class(w, truth))"

    def fill(self, template: str, k: str = "") -> str:
        """`k` is the R expression for the class in question, if there is one."""
        binary = self.problem.task == "binary"
        table = self.table if self.weighted else "predicted, truth"
        if not self.caret_takes_counts:
            table = f"prop.table({self.table})"
        few_trials = self.n * len(self.problem.levels) <= MOST_TRIALS
        positive = f", positive = classes[{k}]" if binary and k else ""
        score = "score" if binary else f"probs[, {k}]"
        event = "event" if binary else f"as.numeric(truth == classes[{k}])"
        one_hot = "outer(truth, classes, `==`)"
        return template.format(
            cm=f"confusionMatrix({table}{positive})",
            cm_at_prevalence=f"confusionMatrix({table}{positive}, prevalence = prevalence)",
            row="" if binary else f"{k}, ",
            rows="" if binary else ", ",
            tally=f"tally({k})",
            binom="binom.test" if few_trials else "binom_by_tails",
            score=score,
            event=event,
            roc=roc(event, score),
            squared_error="(score - event)^2" if binary else f"rowSums((probs - {one_hot})^2)",
            given="ifelse(event == 1, score, 1 - score)"
            if binary
            else f"rowSums(probs * {one_hot})",
        )


def roc(event: str, score: str) -> str:
    # Left to itself, pROC picks the direction that makes the AUC look best.
    return f'roc({event}, {score}, levels = 0:1, direction = "<")'
