"""Saved results of resampling. R reads them, and runs none of their code."""
