"""The function `evaluate`, from a validated `Dataset` to its `Evaluation`.

`loop.py` goes over the splits, groups and folds, and `subset.py` gives the figures of each.
"""
