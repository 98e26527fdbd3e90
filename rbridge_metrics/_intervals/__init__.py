"""Confidence intervals and paired tests.

`sizes.py` says whether a sample is ordinary or small, `methods.py` chooses each figure's
interval by that, `paired.py` chooses the test of a difference, and `resampling.py` makes any
random draws.
"""
