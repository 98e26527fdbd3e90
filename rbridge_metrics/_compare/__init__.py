"""`explain` and `verify`: other programs' figures, set against ours."""

from rbridge_metrics._compare.explain import explain

__all__ = ["explain"]
