"""R's ROCR package in Python: the same names, arguments and numbers, with no R installed."""

from rbridge_metrics.rocr._curves import Performance, plot
from rbridge_metrics.rocr._performance import performance
from rbridge_metrics.rocr._prediction import Prediction, prediction

__all__ = ["Performance", "Prediction", "performance", "plot", "prediction"]
