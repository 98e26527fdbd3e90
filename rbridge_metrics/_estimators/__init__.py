"""Gets predictions from scikit-learn's estimators, and from anything with their methods.

scikit-learn itself is imported only to fit one. `reading.py` is the place to begin.
"""
