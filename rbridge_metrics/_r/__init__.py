"""The bridge to a real R, which a worker process embeds with rpy2 or runs as Rscript."""

from rbridge_metrics._r.client import RError, adapters, run, separate_worker, start_early, versions
from rbridge_metrics._r.locate import rscript

__all__ = ["RError", "adapters", "rscript", "run", "separate_worker", "start_early", "versions"]
