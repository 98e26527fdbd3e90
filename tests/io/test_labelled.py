"""Files of Stata, SPSS, SAS and Orange."""

import pytest

import rbridge_metrics as rm
from rbridge_metrics.testing import assert_matches_r
from tests.support.private import _r
from tests.support.samples import codes

WRITE = """
y <- haven::labelled(c(1, 2, 2, 1, 2, 1), c(well = 1, ill = 2))
p <- c(0.1, 0.9, 0.3, 0.4, 0.8, 0.2)
in_folder <- function(name) file.path(folder, name)
tagged <- replace(p, 6, haven::tagged_na("a"))
haven::write_dta(list2DF(list(y = y, p = tagged)), in_folder("in.dta"))
declared <- haven::labelled_spss(replace(p, 6, -9), c(refused = -9), na_values = -9)
haven::write_sav(list2DF(list(y = y, p = declared)), in_folder("in.sav"))
haven::write_sav(list2DF(list(y = y, p = declared)), in_folder("in.zsav"), compress = "zsav")
plain <- data.frame(y = as.character(haven::as_factor(y)), p = replace(p, 6, NA))
haven::write_xpt(plain, in_folder("in.xpt"))
suppressWarnings(haven::write_sas(plain, in_folder("in.sas7bdat")))
NULL"""
GIVEN = {"truth": "y", "score": "p", "positive": "ill", "bootstrap": 0}
KINDS = pytest.mark.parametrize("suffix", ["dta", "sav", "zsav", "xpt", "sas7bdat"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    _r.run(WRITE, {"folder": str(folder)})
    return folder


@KINDS
def test_value_labels_are_classes_and_declared_codes_are_missing(folder, suffix):
    with pytest.raises(rm.InputError, match='"p" has 1 missing value'):
        rm.evaluate(folder / f"in.{suffix}", **GIVEN)
    ev = assert_matches_r(folder / f"in.{suffix}", **GIVEN, missing="drop")
    assert ev.value("auc") == pytest.approx(5 / 6)


@KINDS
def test_half_a_file_is_refused(folder, suffix, tmp_path):
    content = (folder / f"in.{suffix}").read_bytes()
    (tmp_path / f"in.{suffix}").write_bytes(content[: len(content) // 2])
    with pytest.raises(rm.InputError):
        rm.evaluate(tmp_path / f"in.{suffix}", **GIVEN, missing="drop")


@pytest.mark.parametrize(("suffix", "separator"), [("tab", "\t"), ("csv", ",")])
@pytest.mark.parametrize("kind", ["discrete", "ill well"])
def test_oranges_rows_of_types_and_roles_are_not_data(suffix, separator, kind, tmp_path):
    lines = [("y", "called", "p"), (kind, kind, "continuous"), ("class", "meta", "meta")]
    lines += [("ill", "ill", "0.9"), ("well", "ill", "0.6"), ("ill", "well", "0.4")] * 4
    (path := tmp_path / f"in.{suffix}").write_text("\n".join(map(separator.join, lines)))
    ev = assert_matches_r(path, truth="y", predicted="called", positive="ill")
    assert (ev.task, ev.metrics["n"].max()) == ("binary", 12)
    assert "file_note" in codes(ev)
    assert assert_matches_r(path, **GIVEN).value("auc") == 0.5
