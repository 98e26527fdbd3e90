"""Files, frames and saved R objects become columns. Nothing here knows a task."""
