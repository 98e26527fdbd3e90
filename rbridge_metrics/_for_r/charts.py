"""`plot` for R: a chart with R's usual arguments, as shapes for its device or as a file."""

import io
import math
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from rbridge_metrics._errors import InputError
from rbridge_metrics._for_r.shapes import POINTS_PER_INCH, shapes_of
from rbridge_metrics._phrases import as_typed, listed
from rbridge_metrics._report.plotting import plot
from rbridge_metrics._report.replacing import replace_all
from rbridge_metrics._spec import require_number

_FORMATS = (".pdf", ".svg", ".eps", ".png", ".tiff", ".tif")
_DOTS_PER_INCH = 600  # as journals ask of line art
_SIZE = (5.0, 4.0)  # inches
_PADDING = 0.1  # inches
# Text stays text, in fonts that publishers accept.
_IN_FILES: Any = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}


def chart_of(
    result: Any,
    chart: str | None = None,
    *,
    file: str | None = None,
    width: float = _SIZE[0],
    height: float = _SIZE[1],
    xlim: list[float] | None = None,
    ylim: list[float] | None = None,
    main: str | None = None,
    xlab: str | None = None,
    ylab: str | None = None,
    **which: Any,
) -> dict[str, Any]:
    """Return the shapes of a chart, or write it to a file.

    Args:
        file: Write the chart to this file, and not to the current device. It is a vector file if it
            ends in .pdf, .svg or .eps, and has 600 dots per inch if it ends in .png or .tiff.
        width: The file's width in inches.
        height: The file's height in inches.
        xlim: The two ends of the x axis.
        ylim: The two ends of the y axis.
        main: The title, or `""` for none.
        xlab: The label of the x axis.
        ylab: The label of the y axis.
    """
    for name, inches in (("width", width), ("height", height)):
        require_number(name, inches, 0, 50)
    layout = ConstrainedLayoutEngine(w_pad=_PADDING, h_pad=_PADDING)
    figure = Figure((width, height), dpi=POINTS_PER_INCH, layout=layout)
    ax = plot(result, chart, **which, ax=figure.add_subplot())
    if xlim is not None:
        ax.set_xlim(_with_margins("xlim", xlim))
    if ylim is not None:
        ax.set_ylim(_with_margins("ylim", ylim))
    if xlim is not None or ylim is not None:
        _hide_names_outside(ax)
    for set_text, text in ((ax.set_title, main), (ax.set_xlabel, xlab), (ax.set_ylabel, ylab)):
        if text is not None:
            set_text(str(text), parse_math=False)

    if file is None:
        return shapes_of(figure, ax)
    _save(figure, Path(str(file)).expanduser())
    return {}


def _with_margins(name: str, limits: Any) -> tuple[float, float]:
    """Return the ends of an axis, with the 4% that R adds at each."""
    are_two = isinstance(limits, list) and len(limits) == 2 and limits[0] != limits[1]
    if not are_two or not all(
        isinstance(end, int | float) and math.isfinite(end) for end in limits
    ):
        raise InputError(f"{name} must be two different numbers, not {as_typed(limits)}.")
    first, last = limits
    margin = 0.04 * (last - first)
    return first - margin, last + margin


def _hide_names_outside(ax: Axes) -> None:
    """Hide the names of reference lines that new limits have left beyond the axes."""
    for text in ax.texts:
        at = text.get_transform().transform(text.get_position())
        text.set_visible(ax.bbox.contains(*at))


def _save(figure: Figure, path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"file must end in one of {listed(_FORMATS)}.")
    content = io.BytesIO()
    with mpl.rc_context(_IN_FILES):
        figure.savefig(content, format=path.suffix.lower()[1:], dpi=_DOTS_PER_INCH)
    replace_all({path: content.getvalue()})
