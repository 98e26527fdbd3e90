"""The one loop over model x split x group x fold."""
