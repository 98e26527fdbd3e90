"""Whether two sets of predictions are the same, row by row."""
