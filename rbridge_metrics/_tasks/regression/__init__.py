"""Amounts, such as prices or counts. `task.py` declares the task, and `measures.py` its usual
measures.
"""
