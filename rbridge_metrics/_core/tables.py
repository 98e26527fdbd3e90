"""How the columns of a result's tables are declared."""

from enum import StrEnum


class ColumnType(StrEnum):
    """The type of a column. Its value is the name of its dtype."""

    TEXT = "object"
    NUMBER = "float64"
    WHOLE = "int64"
    FLAG = "bool"


TEXT = ColumnType.TEXT
NUMBER = ColumnType.NUMBER
WHOLE = ColumnType.WHOLE
FLAG = ColumnType.FLAG

Columns = dict[str, ColumnType]  # by name, in the table's order
ESTIMATE_WITH_LIMITS: Columns = {"estimate": NUMBER, "low": NUMBER, "high": NUMBER}
