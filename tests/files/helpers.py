import io

import openpyxl
import pandas as pd

WANTED = {"truth": "either", "score": "number"}


def values(table):
    """Each column as a list, with None for a missing value."""
    return {
        name: [None if pd.isna(value) else value for value in column]
        for name, column in table.frame.items()
    }


def workbook(**sheets):
    """The bytes of a workbook with these rows on each sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return saved(book)


def saved(book):
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
