"""What an evaluation gives: plain data, and its JSON format."""
