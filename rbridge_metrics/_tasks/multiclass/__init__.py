"""Three or more classes."""
