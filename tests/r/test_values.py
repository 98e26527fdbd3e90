import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbridge_metrics import InputError, RUnavailableError
from tests.support.private import _r, locate

pytestmark = pytest.mark.usefixtures("either_transport")


@pytest.mark.parametrize(
    ("value", "in_r"),
    [
        (None, "NULL"),
        (True, "TRUE"),
        (3, "3L"),
        (2**31, "2147483648"),
        (-(2**31), "-2147483648"),
        (float("nan"), "NA_real_"),
        ('é"); quit() #', r"""'\u00e9"); quit() #'"""),
        (np.array([0.5, np.nan, -np.inf]), "c(0.5, NA, -Inf)"),
        (np.array([], float), "numeric(0)"),
        (np.arange(6, dtype=np.uint8)[::2], "c(0L, 2L, 4L)"),
        (np.array(["NA", "", None], object), 'c("NA", "", NA)'),
        (np.array([[1, 2, 3], [4, 5, 6]]), "rbind(1:3, 4:6)"),
        (pd.Categorical(["a", None], ["b", "a"]), 'factor(c("a", NA), c("b", "a"))'),
        (pd.Categorical([1, 0], ordered=True), "ordered(c(1, 0))"),
        (pd.Categorical(range(127)), "factor(0:126)"),
        ([1, (2.5, None)], "list(1L, list(2.5, NULL))"),
        ({"a b": {"c": False}}, "list(`a b` = list(c = FALSE))"),
    ],
)
def test_python_values_arrive_as_r_would_write_them(value, in_r):
    assert _r.run(f"identical(x, {in_r})", {"x": value}).tolist() == [True]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("c(a = 0.5)", np.array([0.5])),
        ("c(NA, NaN, Inf)", np.array([np.nan, np.nan, np.inf])),
        ("1:2", np.array([1, 2])),
        ("c(1L, NA)", np.array([1, np.nan])),
        ("c(TRUE, FALSE)", np.array([True, False])),
        ("NA", np.array([np.nan])),
        ('c("NA", NA, iconv("\\u00e9", "UTF-8", "latin1"))', np.array(["NA", None, "é"])),
        ('strrep("ab", 1e6)', np.array(["ab" * 10**6], object)),
        ("character(0)", np.array([], object)),
        ("rawToChar(as.raw(c(97, 255)))", np.array(["a<ff>"], object)),
        ("integer(0)", np.array([], np.int64)),
        ("table(c(1, 1, 2), c(1, 2, 2))", np.array([[1, 1], [0, 1]])),
    ],
)
def test_r_vectors_come_back_as_arrays(code, expected):
    np.testing.assert_array_equal(_r.run(code), expected, strict=True)


def test_lists_frames_and_factors_come_back():
    nothing, frame = _r.run('list(NULL, data.frame(y = ordered(c("a", NA), c("b", "a"))))')
    assert nothing is None
    expected = pd.Categorical(["a", None], ["b", "a"], ordered=True)
    pd.testing.assert_extension_array_equal(frame["y"], expected)


def test_arithmetic_on_a_returned_na_does_not_warn():
    with np.errstate(all="raise"):
        assert np.isnan(_r.run("NA_real_") - 1).all()


@given(st.lists(st.floats(allow_nan=False)))
def test_doubles_keep_every_bit(values):
    sent = np.array(values, float)
    assert _r.run("x", {"x": sent}).tobytes() == sent.tobytes()


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"))))
def test_text_keeps_every_character(texts):
    back, lengths = _r.run("list(x, nchar(x))", {"x": np.array(texts, object)})
    assert back.tolist() == texts
    assert lengths.tolist() == [len(text) for text in texts]


@pytest.mark.parametrize("text", ["a\0b", "a\udcffb"])
def test_text_that_r_cannot_hold_is_refused(text):
    with pytest.raises(InputError, match="R cannot hold"):
        _r.run("x", {"x": text})


def test_each_call_has_a_fresh_environment():
    _r.run("left_over <- given", {"given": 1})
    assert not _r.run('exists("left_over") || exists("given")')[0]


def test_printing_and_warnings_are_discarded(capfd):
    assert _r.run('print(1); message("a"); warning("b"); system("echo c"); 2')[0] == 2
    assert capfd.readouterr() == ("", "")


def test_code_that_diverts_or_closes_every_connection_still_answers():
    assert _r.run("sink(tempfile()); 1")[0] == 1
    assert _r.run("closeAllConnections(); nchar(x)", {"x": "a" * 2_000_000})[0] == 2_000_000


def test_an_r_error_has_rs_message_and_spares_the_worker():
    before = _r.run("Sys.getpid()")
    with pytest.raises(_r.RError, match=r"^no é$"):
        _r.run('stop("no é")')
    assert _r.run("Sys.getpid()") == before


def test_a_missing_package_names_the_fix():
    with pytest.raises(RUnavailableError, match=r'lacks the package "noSuch".*noSuch'):
        _r.run("noSuch::thing()")


def test_versions_are_those_of_the_loaded_packages():
    versions = _r.versions()
    assert list(versions) == ["R", "caret", "ROCR", "pROC", *["rpy2"] * locate.selected().has_rpy2]
    assert versions["ROCR"] == _r.run('getNamespaceVersion("ROCR")')[0]
    assert versions["R"] in _r.run("R.version.string")[0]
