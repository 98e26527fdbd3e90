"""Why a number from elsewhere differs from ours."""

from rbridge_metrics._explain.front_door import explain

__all__ = ["explain"]
