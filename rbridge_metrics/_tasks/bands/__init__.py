"""Bands of rows, such as tenths of a prediction, and the mean outcome in each."""
