"""The evaluation functions that are recorded: an R file and a Python file for each package.

The R file says what to take from a call. The Python file has the function's definition, which gets
the rows and the settings, and gives the figures under R's names for them.
"""
