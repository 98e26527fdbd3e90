"""The kinds of outcome. Each folder declares a `Task`, with its measures, tables and R code."""
