"""A time to an event, with censoring and perhaps competing events.

At a horizon, each row is a case, a control, or censored too early to tell. The known ones are
weighted to stand for the censored ones (`censoring.py`), and then go to the binary task's measures
(`horizon.py`, `at_horizon.py`). The concordance needs no horizon (`pairs.py`, `concordance.py`).
"""
