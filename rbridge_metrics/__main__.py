"""Runs the `rbridge` command, as `python -m rbridge_metrics`."""

from rbridge_metrics._cli import console

console()
