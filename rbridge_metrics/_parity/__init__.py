"""The check against R.

A `Claim` is some numbers that a report prints, with the R code that should give them.
`estimates.py` and `intervals.py` make the claims, `claims.py` puts them to R and judges the
answers, and `checking.py` goes over the subsets. `script.py` writes the R script that is
attached to a report.
"""
