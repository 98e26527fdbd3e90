"""From the arguments to a validated Dataset, in memory or through an engine."""
