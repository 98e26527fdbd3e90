"""Our measures as scorers for scikit-learn, which is imported only by its own calls."""
