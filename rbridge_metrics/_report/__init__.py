"""Charts, HTML and PDF. A report selects and formats figures; it computes none."""
