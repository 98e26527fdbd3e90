"""Two classes, one of which is the event."""
