"""Reads imputed copies of the same subjects, which `imputation` or another program's column
numbers.

The copies stay together in one `Sample`, under the key `imputation`, so that they share their
classes, splits and groups. The evaluation parts them.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rbridge_metrics._data.coding import Coded, code_key
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.labels import likeness
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.gather import Gathered
from rbridge_metrics._intake.other_columns import other_column
from rbridge_metrics._io.frames import is_lazy
from rbridge_metrics._phrases import counted, option, quoted
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.base import Sample

MOST_COPIES = 500
# The column that numbers the imputations, and the one that names the subjects. In all of these,
# the number 0 marks the data as it was before any imputation.
MARKERS = {
    ".imp": ".id",  # mice
    "_mi_m": "_mi_id",  # Stata
    "_Imputation_": "",  # SAS
    "Imputation_": "",  # SPSS
}
_LIKE_A_MARKER = ("imp", "imputation")


def with_copies_known(spec: Spec, gathered: Gathered) -> Gathered:
    """Return the rows with their copy and their subject as keys, and without any original data."""
    columns = gathered.columns
    copy = columns.keys.get("imputation") or _marker(spec, gathered)
    if copy is None:
        return replace(gathered, notes=(*gathered.notes, *_about_unnamed_copies(spec, gathered)))
    if (gaps := copy.missing()) is not None:
        raise copy.fault(gaps, "missing", "Every row must say which copy it is of.")

    keys = columns.keys | {"imputation": copy}
    subject = MARKERS.get(copy.name or "")
    if (
        "id" not in keys
        and subject in gathered.names
        and (ids := other_column(spec, subject or ""))
    ):
        keys["id"] = Column("id", subject, ids.values)
    coded = code_key(copy, MOST_COPIES)
    _require_as_many_rows(copy, coded)
    columns = replace(columns, keys=keys)

    is_original = coded.is_in([label for label in coded.labels if likeness(label) == "0"])
    has_original = copy.name in MARKERS and is_original.any() and len(coded.labels) > 1
    if has_original:
        columns = columns.map(lambda _, column: column.take(~is_original))
    count = len(coded.labels) - bool(has_original)
    if count > 1:
        note = Note("imputed_copies", column=copy.name, count=count, has_original=has_original)
        return replace(gathered, columns=columns, notes=(*gathered.notes, note))
    if spec.imputation is not None or has_original:
        raise InputError(
            f"{copy} has only one imputed copy, which cannot show how much the imputation adds to "
            "the uncertainty. Impute several times."
        )
    return gathered


def _marker(spec: Spec, gathered: Gathered) -> Column | None:
    """Return another program's column of imputations, unless an argument gives it another part."""
    unused = gathered.unused_names
    name = next((name for name in MARKERS if name in unused), None)
    if name is None:
        return None
    column = None if spec.engine or is_lazy(spec.data) else other_column(spec, name)
    if column is None:
        raise InputError(
            f"The column {quoted(name)} numbers imputed copies of the same subjects. Pass it as "
            f"{option('imputation')}, with the rows in memory."
        )
    return Column("imputation", name, column.values)


def _about_unnamed_copies(spec: Spec, gathered: Gathered) -> Iterator[Note]:
    """Yield a finding on a column that is named like one of copies, and parts the rows evenly."""
    for name in gathered.unused_names:
        is_suspect = str(name).casefold() in _LIKE_A_MARKER
        if not is_suspect or spec.engine or is_lazy(spec.data):
            continue
        column = other_column(spec, name)
        sizes = [] if column is None else column.values.value_counts().tolist()
        if len(sizes) > 1 and min(sizes) == max(sizes) > 1:
            yield Note("may_be_copies", column=name, count=len(sizes))


def _require_as_many_rows(copy: Column, coded: Coded) -> None:
    """Raise InputError unless the copies are of one size, as those of one set of rows are."""
    sizes = np.bincount(coded.codes)
    if np.ptp(sizes):
        fewest, most = int(sizes.argmin()), int(sizes.argmax())
        raise InputError(
            f"{copy} has {counted(int(sizes[fewest]), 'row')} of {quoted(coded.labels[fewest])} "
            f"and {sizes[most]:,} of {quoted(coded.labels[most])}. Every copy must hold all the "
            "subjects, as mice's long format and Stata's flong do."
        )


def require_same_subjects(sample: Sample) -> None:
    """Raise InputError unless, after any rows were dropped, each copy has the same subjects.

    Outcomes, predictions and groups may all have been imputed, but not a row's split or fold.
    """
    key = sample.keys["imputation"]
    fixed = [sample.keys[name].codes for name in ("split", "fold") if name in sample.keys]
    ids = np.zeros(len(sample), dtype=np.int8) if sample.ids is None else sample.ids.codes
    in_order = np.column_stack([ids, *fixed])[np.lexsort([ids, *fixed, key.codes])]
    sizes = np.bincount(key.codes, minlength=len(key.labels))
    first, *others = np.split(in_order, np.cumsum(sizes)[:-1])
    for label, of_copy in zip(key.labels[1:], others, strict=True):
        if not np.array_equal(first, of_copy):
            raise InputError(
                f"The imputed copies {quoted(key.labels[0])} and {quoted(label)} do not have the "
                "same complete rows in each split. Leave out a subject that any copy lacks from "
                "them all, and leave out any copy that is the data before imputation."
            )
