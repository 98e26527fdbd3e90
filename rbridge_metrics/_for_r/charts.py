"""`plot` for R: a chart with R's usual arguments, as shapes for its device or as a file."""

import io
import math
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from rbridge_metrics._drawing import COLOURS
from rbridge_metrics._errors import InputError
from rbridge_metrics._for_r.shapes import POINTS_PER_INCH, shapes_of
from rbridge_metrics._phrases import as_typed, listed
from rbridge_metrics._report.plotting import plot
from rbridge_metrics._report.replacing import replace_all
from rbridge_metrics._spec import as_list, require_choice, require_number

_FORMATS = (".pdf", ".svg", ".eps", ".png", ".tiff", ".tif")
_DOTS_PER_INCH = 600  # as journals ask of line art
_SIZE = (5.0, 4.0)  # inches
_PADDING = 0.1  # inches
# Text stays text, in a font like R's own and embedded as publishers ask.
_LOOK: Any = {
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.fonttype": "none",
}
_LINE_TYPES = {"solid": "-", "dashed": "--", "dotted": ":", "dotdash": "-."}


@mpl.rc_context(_LOOK)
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
    col: list[str] | None = None,
    lty: Any = None,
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
        col: The colour of each model or class in turn, for the first seven.
        lty: Their line types likewise, from 1 to 4 or by name.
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
    if col or lty is not None:
        _restyle(ax, col or [], [] if lty is None else list(map(_line_style, as_list(lty))))

    if file is None:
        return shapes_of(figure, ax)
    _save(figure, Path(str(file)).expanduser())
    return {}


def _line_style(lty: Any) -> str:
    if lty in range(1, len(_LINE_TYPES) + 1):
        lty = list(_LINE_TYPES)[int(lty) - 1]
    require_choice("lty", lty, tuple(_LINE_TYPES))
    return _LINE_TYPES[lty]


def _restyle(ax: Axes, colours: list[str], styles: list[Any]) -> None:
    """Give each series, which is known by its own colour, the user's look. R recycles those."""
    positions = {to_hex(colour): position for position, colour in enumerate(COLOURS)}
    for line in ax.findobj(Line2D):
        if (position := positions.get(to_hex(line.get_color()))) is None:
            continue
        if colours:
            line.set_color(colours[position % len(colours)])
        if styles and line.get_linestyle() != "None":
            line.set_linestyle(styles[position % len(styles)])
    if not colours:
        return
    for band in ax.collections:
        own = [*band.get_facecolor(), *band.get_edgecolor()]
        if own and (position := positions.get(to_hex(own[0]))) is not None:
            band.set_color(colours[position % len(colours)])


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
    kind = path.suffix.lower()[1:]
    options: Any = {"pil_kwargs": {"compression": "tiff_lzw"}} if kind.startswith("tif") else {}
    figure.savefig(content, format=kind, dpi=_DOTS_PER_INCH, **options)
    replace_all({path: content.getvalue()})
