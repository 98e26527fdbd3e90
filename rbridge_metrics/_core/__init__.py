"""Summaries, measures, intervals and curves: NumPy and SciPy, no I/O."""
