"""Each pROC and yardstick call in the docs gives what the Python beside it gives."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.live_caret import assert_close, quietly
from tests.support.saved_models import worker

PAGE = (Path(__file__).parents[2] / "docs" / "caret.md").read_text()
TWINS = re.findall(r"^\| `((?:pROC|yardstick)::.*?)` \| `(.*)` \|$", PAGE, re.MULTILINE)


@pytest.fixture(scope="module")
def names():
    """The page's own examples, with its eight rows replaced by ones on which measures differ."""
    names = {}
    examples = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    quietly(exec, "".join(examples), names)
    rng = np.random.default_rng(1)
    event = rng.random(80) < 0.4
    p, q = (1 / (1 + np.exp(0.7 - gap * event - rng.normal(size=80))) for gap in (1.5, 0.6))
    rows = {"type": np.where(event, "Yes", "No"), "class": np.where(p >= 0.5, "Yes", "No")}
    names["rows"] = pd.DataFrame(rows | {"p": p, "q": q})
    exec(next(each for each in examples if "def evaluate" in each).split("\n\n\n", 1)[1], names)
    return names


@pytest.mark.parametrize(("in_r", "in_python"), TWINS)
def test_a_twin_gives_the_same(names, in_r, in_python):
    theirs = worker()(
        f"""rows <- data.frame(rows)
        for (name in c("type", "class")) rows[[name]] <- factor(rows[[name]], c("Yes", "No"))
        curve <- pROC::roc(rows$type, rows$p, levels = c("No", "Yes"), direction = "<")
        other <- pROC::roc(rows$type, rows$q, levels = c("No", "Yes"), direction = "<")
        x <- {in_r}
        if (inherits(x, "conf_mat")) x$table else if (inherits(x, "tbl")) x$.estimate else unlist(x)
        """,
        {"rows": {name: column.to_numpy() for name, column in names["rows"].items()}},
    )
    assert_close(eval(in_python, names), theirs)
