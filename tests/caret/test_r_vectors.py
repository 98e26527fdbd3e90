import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.live_caret import LABELS, r
from tests.support.private import as_factor, format_numbers, from_r, selected

TEXTS = st.sampled_from(["", *LABELS]) | st.text("aAbBzZéÉèöÖßñçøÅ 019_-.+<(/αΩяЖ日本", max_size=4)
DECIMALS = st.builds(lambda m, e: float(f"{m}e{e}"), st.integers(-9999, 9999), st.integers(-9, 9))


@given(
    st.lists(TEXTS, min_size=1, max_size=30)
    | st.lists(st.booleans(), min_size=1)
    | st.lists(st.integers(-(10**6), 10**6), min_size=1)
    | st.lists(DECIMALS | st.sampled_from([np.nan, np.inf, 0.1 + 0.2, 0.3, 1 / 3]), min_size=1)
)
def test_as_factor_is_factor(values):
    theirs = r("factor(x)", x=np.array(values))
    for container in (list, np.array, pd.Series):
        ours = as_factor(container(values))
        assert list(ours.categories) == list(theirs.categories)
        assert list(ours.codes) == list(theirs.codes)


@given(st.lists(DECIMALS | st.floats(0, 1, width=32), min_size=1, max_size=5))
def test_format_numbers_is_format(numbers):
    theirs = r("format(x, digits = 4, trim = TRUE)", x=np.array(numbers))
    assert format_numbers(numbers, 4) == list(theirs)


def test_missing_labels_are_no_level_and_a_categorical_keeps_its_own():
    assert as_factor(["b", np.nan, None, pd.NA, "a"]).codes.tolist() == [1, -1, -1, -1, 0]
    given_levels = pd.Series(pd.Categorical([1], categories=[2, 1]))
    assert list(as_factor(given_levels).categories) == [2, 1]


def test_dates_are_levels_as_in_r():
    days = np.array(["2020-01-02", "2020-01-01"], dtype="datetime64[D]")
    assert list(as_factor(days).categories) == ["2020-01-01", "2020-01-02"]


def test_anything_else_is_returned_as_it_is():
    values = [1, 2]
    assert from_r(values) is values
    assert "rpy2" not in sys.modules


SCRIPT = """
import pickle, sys
from rpy2.robjects import r
from rbridge_metrics import caret
from rbridge_metrics._io.frames import from_r

found = {name: from_r(r(code)) for name, code in {
    "integer": "c(1L, NA)", "double": "c(1.5, NA)", "logical": "c(TRUE, NA)",
    "text": "c('NA', NA)", "factor": "ordered(c('a', NA), c('b', 'a'))",
    "NA level": "addNA(factor(c(NA, 'a')))", "matrix": "matrix(1:6, 2)",
    "frame": "data.frame(x = 1:2, y = factor(c('u', 'v')))", "list": "list(a = 1, b = 2:3)",
}.items()}
r("p <- factor(c('y', 'y', 'n'), c('y', 'n')); t <- factor(c('y', 'n', 'n'), c('y', 'n'))")
found["from factors"] = str(caret.confusionMatrix(r("p"), r("t")))
found["from a table"] = str(caret.confusionMatrix(r("table(Prediction = p, Reference = t)")))
found["summary"] = caret.defaultSummary(r("data.frame(obs = t, pred = p)"))
with open(sys.argv[1], "wb") as file:
    pickle.dump(found, file)
"""


@pytest.fixture(scope="module")
def from_rpy2(tmp_path_factory):
    """What this Python makes of real rpy2 objects.

    The managed R's Python has rpy2 but no NumPy, so this one borrows rpy2 in its portable mode.
    """
    folder, installation = tmp_path_factory.mktemp("rpy2"), selected()
    ask = "import importlib.util as u; print(u.find_spec('rpy2').submodule_search_locations[0])"
    rpy2 = Path(subprocess.check_output([*installation.python, "-c", ask], text=True).strip())
    for name in ("rpy2", "_rinterface_cffi_abi.py", "tzlocal"):
        (folder / name).symlink_to(rpy2.with_name(name))
    path = os.pathsep.join([str(Path(__file__).parents[2]), str(folder)])
    environment = installation.environment | {"PYTHONPATH": path, "RPY2_CFFI_MODE": "ABI"}
    subprocess.run([sys.executable, "-c", SCRIPT, folder / "found"], env=environment, check=True)
    return pickle.loads((folder / "found").read_bytes())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("integer", [1, np.nan]),
        ("double", [1.5, np.nan]),
        ("logical", [True, None]),
        ("text", ["NA", None]),
        ("matrix", [[1, 3, 5], [2, 4, 6]]),
        ("list", {"a": [1], "b": [2, 3]}),
    ],
)
def test_rpy2_vectors(from_rpy2, name, expected):
    np.testing.assert_equal(from_rpy2[name], expected)


def test_rpy2_factors_and_frames(from_rpy2):
    assert from_rpy2["factor"].equals(pd.Categorical(["a", None], ["b", "a"], ordered=True))
    assert from_rpy2["NA level"].equals(pd.Categorical([None, "a"]))
    expected = pd.DataFrame({"x": [1, 2], "y": pd.Categorical(["u", "v"])})
    pd.testing.assert_frame_equal(from_rpy2["frame"], expected)


def test_caret_takes_rpy2_objects(from_rpy2):
    lines = r(
        "f <- function(...) factor(c(...), c('y', 'n'));"
        "capture.output(caret::confusionMatrix(f('y', 'y', 'n'), f('y', 'n', 'n')))"
    )
    assert from_rpy2["from factors"] == from_rpy2["from a table"] == "\n".join(lines)
    assert from_rpy2["summary"].tolist() == pytest.approx([2 / 3, 0.4])
