"""Why a number from elsewhere differs from ours."""

from rbridge_metrics._explain.api import explain

__all__ = ["explain"]
