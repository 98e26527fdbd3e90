"""Opening a file with the reader for its format. A reader's library loads only when needed."""

import re
from collections.abc import Collection
from dataclasses import replace

from rbridge_metrics._data.files import arrow, delimited, jsonl
from rbridge_metrics._data.files.content import FileContent
from rbridge_metrics._data.files.header import folded
from rbridge_metrics._data.files.records import HAND_EDITED, ReadOptions, Sheet
from rbridge_metrics._data.files.rows import without_empty_rows
from rbridge_metrics._errors import InputError, listed, option, quoted, suggestion


def open_sheet(content: FileContent, wanted: Collection[str], options: ReadOptions) -> Sheet:
    """The table in a file. The wanted names help to find it."""
    sheet = _open(content, wanted, options)
    if sheet.reader.format in HAND_EDITED:
        sheet = without_empty_rows(sheet)
    if options.sheet is not None and sheet.reader.sheet is None:
        raise InputError(f"{content.name} has no sheets. Leave out {option('sheet')}.")
    return replace(sheet, reader=replace(sheet.reader, compression=content.compression))


def _open(content: FileContent, wanted: Collection[str], options: ReadOptions) -> Sheet:
    chosen = None if options.sheet is None else str(options.sheet)
    match content.format():
        case "parquet":
            return arrow.read_parquet(content)
        case "feather":
            return arrow.read_feather(content)
        case "xlsx":
            from rbridge_metrics._data.files import xlsx

            return _choose(
                xlsx.read(content, wanted, chosen), "sheet", content.name, wanted, chosen
            )
        case "rds":
            from rbridge_metrics._data.files import rfiles

            return rfiles.read_rds(content)
        case "rdata":
            from rbridge_metrics._data.files import rfiles

            return _choose(rfiles.read_rdata(content), "data frame", content.name, wanted, chosen)
    text, encoding = content.text()
    if re.match(jsonl.START, text):
        return jsonl.read(text, encoding, content.name)
    return delimited.read(text, encoding, content.name, wanted, options)


def _choose(
    sheets: dict[str, Sheet], noun: str, file: str, wanted: Collection[str], chosen: str | None
) -> Sheet:
    """The sheet that the user chose, else the only one that has the wanted columns."""
    if not sheets:
        raise InputError(f"{file if chosen is None else f'{quoted(chosen)} in {file}'} is empty.")
    if chosen is not None:
        titles = [title for title in sheets if folded(title) == folded(chosen)]
        if not titles:
            raise InputError(f"{file} has no {noun} {quoted(chosen)}. {suggestion(chosen, sheets)}")
        return sheets[chosen if chosen in sheets else titles[0]]
    names = set(map(folded, wanted))
    matches = {title: len(names & set(map(folded, s.names))) for title, s in sheets.items()}
    best = [title for title in sheets if matches[title] == max(matches.values())]
    if len(best) > 1:
        raise InputError(
            f"{file} has {len(best)} {noun}s that you may mean: {listed(best)}. "
            f"Choose one, as in {option('sheet', best[0])}."
        )
    sheet = sheets[best[0]]
    notes = (f"The {noun} {quoted(best[0])} was read.",) if len(sheets) > 1 else ()
    return replace(sheet, notes=notes)
