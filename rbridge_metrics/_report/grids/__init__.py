"""The tables of a report. Each function takes the selection, and gives a `Grid` or several."""
