"""Turns a result into documents: HTML first, and from that PDF, Word and Markdown.

`writing.py` is the way in. `rendering.py` fills the templates with a view (`view.py`), which
selects figures and lays them out as tables and charts. A report estimates nothing. The two numbers
that it works out from other figures are in `derived.py`.
"""
