"""Model evaluation, cross-checked against R."""
