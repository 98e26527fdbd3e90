"""Time to an event: at a horizon, the binary task under censoring weights."""
