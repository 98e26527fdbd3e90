"""Two classes, one of which is the event.

`task.py` declares the task. The measures are in `auc.py`, `precision_recall.py`, `ks.py` and
`psi.py` for any score, in `probability.py`, `calibration.py` and their neighbours for a risk,
and in `at_threshold.py` and `net_benefit.py` for a decision. The survival task reuses most of
them.
"""
