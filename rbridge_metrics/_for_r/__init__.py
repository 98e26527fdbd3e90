"""The process that answers the R package, one for each R session.

`__main__.py` starts it, `server.py` keeps it, and `answers.py` does what R asks.
"""
