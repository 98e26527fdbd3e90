"""Reads a user's logo into the report, and refuses an image that would not show."""

import base64
import io
from pathlib import Path
from xml.etree import ElementTree

from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import option

_LARGEST = 500_000  # bytes


def logo_url(path: Path) -> str:
    """Return the image as a data URL."""
    try:
        with path.open("rb") as file:
            image = file.read(_LARGEST + 1)
    except OSError as error:
        raise InputError(f"Cannot read the logo {path}: {error.strerror}.") from None
    if len(image) > _LARGEST or (kind := _media_type(image)) is None:
        raise InputError(
            f"{option('logo')} must be a PNG, JPEG or SVG file of at most {_LARGEST // 1000} kB, "
            f"and {path} is not, or is damaged."
        )
    image = _in_rgb(image) if kind == "image/jpeg" else image
    return f"data:{kind};base64,{base64.b64encode(image).decode()}"


def _in_rgb(jpeg: bytes) -> bytes:
    """Return the JPEG without CMYK, since our PDF/A declares sRGB."""
    from PIL import Image

    if (picture := Image.open(io.BytesIO(jpeg))).mode != "CMYK":
        return jpeg
    picture.convert("RGB").save(converted := io.BytesIO(), "JPEG", quality=95)
    return converted.getvalue()


def _media_type(image: bytes) -> str | None:
    """Return the media type of a whole, sound image, or else None.

    A page would leave out a damaged one without a word.
    """
    from PIL import Image

    try:
        if not image.startswith((b"\x89PNG", b"\xff\xd8")):
            root = ElementTree.fromstring(image.lstrip())
            return "image/svg+xml" if root.tag.rpartition("}")[2] == "svg" else None
        Image.open(io.BytesIO(image)).verify()  # the checksums
        Image.open(io.BytesIO(image)).load()
        if image.startswith(b"\x89PNG"):
            return "image/png"
        # WeasyPrint has Pillow accept a cut JPEG, so we look for its end after its last scan.
        return "image/jpeg" if image.rfind(b"\xff\xd9") > image.rfind(b"\xff\xda") else None
    except (OSError, SyntaxError, ValueError, LookupError, Image.DecompressionBombError):
        return None
