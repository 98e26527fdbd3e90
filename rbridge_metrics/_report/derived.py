"""The only numbers that a report works out itself. Each restates figures that R can check."""

from rbridge_metrics._report.lookup import Lookup


def mean_predicted_risk(view: Lookup, model: str) -> float | None:
    """Return the observed risk over the O:E ratio, or None if the ratio is 0 or undefined."""
    observed_over_expected = view.estimate(model, "oe_ratio")
    if not observed_over_expected > 0:
        return None
    return view.estimate(model, "prevalence") / observed_over_expected


def gain_per_hundred(net_benefit: float, of_treating_all: float) -> float:
    """Return the net true positives per 100 that a model adds to the better default strategy.

    The default strategies are to treat all and to treat none, whose net benefit is 0
    (Vickers and Elkin 2006).
    """
    return 100 * (net_benefit - max(of_treating_all, 0))
