"""A chart as lines, polygons and text, which R then draws on its own device like any other plot.

Positions are shares of the figure's width and height, and sizes are in points.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.colors import to_hex, to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Transform

from rbridge_metrics._core.arrays import Floats

POINTS_PER_INCH = 72
_ANCHORS = {"left": 0.0, "center": 0.5, "right": 1.0}
_BREAK = np.full((1, 2), np.nan)  # R lifts its pen at NA


def shapes_of(figure: Figure, ax: Axes) -> dict[str, Any]:
    """Return what is drawn, in order, and where the axes lie and what they span."""
    figure.patch.set_visible(False)
    ax.patch.set_visible(False)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    recorder = _Recorder(np.array(figure.bbox.size))
    figure.draw(recorder)
    box = ax.get_position()
    return {
        "shapes": recorder.shapes,
        "box": [box.x0, box.x1, box.y0, box.y1],
        "limits": [*ax.get_xlim(), *ax.get_ylim()],
    }


class _Recorder(RendererBase):
    """A renderer for matplotlib that only notes what it is to draw."""

    def __init__(self, size: Floats) -> None:
        super().__init__()
        self._size = size
        self.shapes: list[dict[str, Any]] = []

    def flipy(self) -> bool:
        return False

    def get_canvas_width_height(self) -> tuple[float, float]:
        return float(self._size[0]), float(self._size[1])

    def draw_path(
        self,
        gc: GraphicsContextBase,
        path: Path,
        transform: Transform,
        rgbFace: Any = None,
    ) -> None:
        self._outlines(gc, _pieces(path, transform), rgbFace)

    def draw_markers(
        self,
        gc: GraphicsContextBase,
        marker_path: Path,
        marker_trans: Transform,
        path: Path,
        trans: Transform,
        rgbFace: Any = None,
    ) -> None:
        centres = trans.transform(path.vertices)
        centres = centres[np.isfinite(centres).all(axis=1)]
        if len(centres):
            self._outlines(gc, _pieces(marker_path, marker_trans), rgbFace, centres)

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Text | None = None,
    ) -> None:
        # R's font has other widths, so the text is placed by the point at which it is aligned.
        anchor = 0.5 if mtext is None else _ANCHORS[mtext.get_horizontalalignment()]
        width, _, _ = self.get_text_width_height_descent(s, prop, ismath)
        direction = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
        at = (np.array([x, y]) + anchor * width * direction) / self._size
        self.shapes.append(
            {
                "text": s.replace("−", "-"),  # R's devices draw a hyphen as a minus
                "x": at[0],
                "y": at[1],
                "anchor": anchor,
                "angle": angle,
                "size": prop.get_size_in_points(),
                "colour": _colour(gc.get_rgb(), gc),
            }
        )

    def _outlines(
        self,
        gc: GraphicsContextBase,
        pieces: list[Floats],
        fill: Any,
        centres: Floats | None = None,
    ) -> None:
        """Note some lines or, with a fill, polygons. With `centres`, they are repeated at each."""
        if not pieces:
            return
        points = np.concatenate([part for piece in pieces for part in (piece, _BREAK)])
        clip = gc.get_clip_rectangle()
        _, dashes = gc.get_dashes()
        width = gc.get_linewidth()
        self.shapes.append(
            {
                "points": self._as_shares(points),
                "centres": self._as_shares(np.zeros((1, 2)) if centres is None else centres),
                "clip": None if clip is None else self._as_shares(clip.get_points()),
                "fill": None if fill is None else _colour(fill, gc),
                "colour": _colour(gc.get_rgb(), gc) if width else None,
                "width": width,
                "dashes": None if dashes is None else np.ravel(dashes).tolist(),
            }
        )

    def _as_shares(self, points: Floats) -> dict[str, list[float | None]]:
        shares = np.round(points / self._size, 5)
        x, y = np.where(np.isfinite(shares), shares, None).T.tolist()  # type: ignore[call-overload]
        return {"x": x, "y": y}


def _pieces(path: Path, transform: Transform) -> list[Floats]:
    """Return a path's unbroken stretches, with its curves as short straight lines."""
    return [np.asarray(piece) for piece in path.to_polygons(transform, closed_only=False)]


def _colour(colour: Any, gc: GraphicsContextBase) -> str:
    alpha = gc.get_alpha() if gc.get_forced_alpha() or len(colour) == 3 else colour[3]
    return to_hex(to_rgba(colour, alpha), keep_alpha=True)
