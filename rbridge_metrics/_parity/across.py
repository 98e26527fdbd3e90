"""Check the differences between splits and the tests of groups, from figures that R has checked."""

from collections.abc import Iterator

import numpy as np

from rbridge_metrics._core.figures import where
from rbridge_metrics._data.task import Task
from rbridge_metrics._parity.judging import Claim
from rbridge_metrics._results.across import compared_across, groups_compared
from rbridge_metrics._results.evaluation import Evaluation


def claims_across(evaluation: Evaluation, task: Task) -> Iterator[Claim]:
    setup, figures = evaluation._setup, evaluation._figures
    totals = where(compared_across(figures, setup), group=None)
    for row in evaluation._details.get("split_differences", ()):
        own = where(totals, model=row["model"], measure=row["measure"])
        one, other = (where(own, split=s)[0] for s in (row["split"], setup.splits.reference))
        ends = {"a": np.array(one.with_ends), "b": np.array(other.with_ends)}
        keys = (*one[:5], "split_differences", row["measure"], None)
        scale = float(np.nan_to_num(abs(one.estimate), posinf=0)) or 1.0
        values = [row[name] for name in ("difference", "low", "high")]
        yield Claim(keys, "table", values, "unpaired_difference(a, b)[1:3]", ends, scale)
        code = "unpaired_difference(a, b)[4]"
        yield Claim(keys, "table", row["p_value"], code, ends, is_p_value=True)
    groups = groups_compared(figures, setup)
    for row in evaluation._details.get("group_tests", ()):
        rows = groups[row["model"], row["by"], row["measure"]]
        given = {"x": np.array([each.with_ends for each in rows])}
        given["ends"] = np.array(task.measures[row["measure"]].range)
        which = f"{row['measure']} by {row['by']}"
        keys = (row["model"], setup.splits.main, None, None, "pooled", "group_tests", which, None)
        yield Claim(keys, "table", row["p_value"], "cochran_q(x, ends)", given, is_p_value=True)
