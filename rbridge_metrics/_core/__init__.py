"""The arithmetic that all tasks share, and the records that declare a measure.

A figure is made in two steps. The rows are reduced to a *summary*, such as a confusion matrix,
and a *measure* is a formula of that summary. Nothing here reads or writes a file, or knows any
task.
"""
