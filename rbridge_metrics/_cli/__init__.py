"""The `rbridge` command."""
