"""The bridge to a real R, which runs under rpy2 in a worker process of its own."""

from rbridge_metrics._r.client import RError, run, separate_worker, start_early, versions
from rbridge_metrics._r.locate import rscript

__all__ = ["RError", "rscript", "run", "separate_worker", "start_early", "versions"]
