"""Judge the figures of a script or a table against ours."""
