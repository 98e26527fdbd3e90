"""Running a user's R script as it is, and judging what it did."""
