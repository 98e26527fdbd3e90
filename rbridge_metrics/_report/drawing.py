"""What a view needs to show a chart."""

from rbridge_metrics._report.pictures import Picture, to_svg

__all__ = ["Picture", "to_svg"]
