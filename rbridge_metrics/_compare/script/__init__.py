"""Runs a user's R script as it is, and judges what it did. `verifying.py` is the way in.

1. `recording.py` runs the script under the recorder, which is the R code in `recorder/`.
2. `trail.py` finds the sets of predictions in the records, and where the script put each.
3. `delivery.py` chooses the set that the port must equal, and `comparing.py` compares the two.
   `coverage.py` finds what else the script delivers.
4. `figures.py` judges each number that the script shows, which `seeking.py` tries to reproduce.
"""
