"""What is asked of R, and how its answers are judged."""
