"""Ready-made confusion tables."""

import pytest

from rbridge_metrics import InputError
from tests.support.files import workbook
from tests.support.private import read_matrix

FORMS = {
    "empty corner": ",no,yes\nno,50,3\nyes,7,40\n",
    "named corner": "truth;no;yes\nno;50;3\nyes;7;40\n",
    "no corner": "no yes\nno 50 3\nyes 7 40\n",
    "title": "Table 2\n\n,no,yes\nno,50,3\nyes,7,40\n",
    "as R prints it": "     obs\npred  no yes\n  no  50   3\n  yes  7  40\n",
    "worksheet": workbook(
        s=[[], [None, None, "no", "yes"], [None, "no", 50, 3], [None, "yes", 7, 40]]
    ),
    "captions": ",,Predicted,\n,,no,yes\nActual,no,50,3\n,yes,7,40\n",
    "margins": ",no,yes,Total\nno,50,3,53\nyes,7,40,47\nTotal,57,43,100\n",
    "pandas margins": "a,no,yes,All\nno,50,3,53\nyes,7,40,47\nAll,57,43,100\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_counts(save, form):
    table = read_matrix(save(FORMS[form]))
    assert table.frame.to_dict("split") == {
        "index": ["no", "yes"],
        "columns": ["no", "yes"],
        "data": [[50, 3], [7, 40]],
    }
    assert len(table.notes) == (2 if "margins" in form else 0)


def test_numeric_labels(save):
    frame = read_matrix(save(workbook(s=[[None, 0, 1], [0, 5, 1], [1, 2, 6]]))).frame
    assert frame.loc["1", "0"] == 2


def test_a_class_named_all_is_kept(save):
    assert read_matrix(save(",AML,ALL\nAML,9,1\nALL,2,8\n")).frame.shape == (2, 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("5,1,0\n2,6,1\n0,3,7\n", "not laid out as a confusion table"),
        ("a,b\n5,1\n2,6\n", "not laid out as a confusion table"),
        ("a,b,c\n5,1,0\n2,6,1\n0,3,7\n", "not laid out as a confusion table"),
        (",a,b\na,5,\nb,2,6\n", "line 2: a cell is empty"),
        (",a,b\na,5,x\nb,2,6\n", 'line 2: column "b" has "x"'),
        (",a,b\na,5,1\na,2,6\n", '2 rows labelled "a"'),
        (",a,b\na,90%,10%\nb,20%,80%\n", "needs the counts"),
        (",a,b\na,5,1\nb,2,6\nTotal,7,8\n", '"Total" is not the sum'),
    ],
)
def test_what_is_not_a_confusion_table(save, content, message):
    with pytest.raises(InputError, match=message):
        read_matrix(save(content))
