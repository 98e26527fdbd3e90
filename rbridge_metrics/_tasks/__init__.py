"""One folder for each kind of outcome. `base.py` says what a task declares, and `registry.py` lists
them.
"""
