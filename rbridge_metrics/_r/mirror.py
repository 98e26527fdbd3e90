"""Finds the mirror of conda-forge to install from, in the user's own conda or pixi settings."""

import base64
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import rattler
import yaml
from rattler import exceptions

from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import option, quoted

CHANNEL = "conda-forge"
# The settings files of conda and mamba, each of which overrides those after it.
CONDA_FILES = (
    "$CONDARC", "$MAMBARC", "$CONDA_PREFIX/.condarc", "~/.mambarc", "~/.condarc",
    "~/.conda/.condarc", "~/.conda/condarc", "~/.config/conda/.condarc", "~/.config/conda/condarc",
    "$CONDA_ROOT/.condarc", "$MAMBA_ROOT_PREFIX/.condarc", "/etc/conda/.condarc",
    "/etc/conda/condarc",
)  # fmt: skip
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
YES = ("true", "yes", "on", "1", "truststore")
NO = ("false", "no", "off", "0")
CondaSettings = list[dict[str, Any]]  # those that override others come first


@dataclass(frozen=True)
class Mirror:
    channel: rattler.Channel
    config: rattler.Config
    client: rattler.Client
    name: str  # for messages, so without a password or token


def find_mirror(chosen: str | None) -> Mirror:
    """Return the URL or folder chosen, else conda's mirror, else pixi's, else conda-forge."""
    conda, config = _conda_settings(), _pixi_settings()
    address = chosen or next(_conda_mirrors(conda), CHANNEL)
    if chosen and "://" not in chosen:
        address = _folder_url(chosen)
    verify = next(
        (str(settings["ssl_verify"]) for settings in conda if "ssl_verify" in settings), "true"
    )
    if verify.lower() in NO:
        config.set("tls-no-verify", "true")
    try:
        address, headers = _split_off_password(address)
        channel = rattler.Channel(address)
    except (ValueError, exceptions.InvalidChannelError):
        raise InputError(
            f"The mirror {quoted(_without_secrets(address), 200)} is not a valid URL. "
            f"Give the URL of a copy of {CHANNEL} with {option('mirror')}."
        ) from None
    certificates = _certificates(verify)
    try:
        with _trusting(certificates):
            client = rattler.Client.from_config(config, headers=headers)
    except ValueError:
        raise InputError(
            f"No certificate was found in {certificates or 'the usual places'}. "
            "Set SSL_CERT_FILE, or conda's ssl_verify, to a file of certificates in PEM format."
        ) from None
    name = " or ".join(config.mirrors.get(channel.base_url, [address]))
    return Mirror(channel, config, client, _without_secrets(name))


def _conda_settings() -> CondaSettings:
    variables = {
        key: os.environ.get(f"CONDA_{key.upper()}") for key in ("channel_alias", "ssl_verify")
    }
    sources = [variables]
    for file in (Path(os.path.expandvars(name)).expanduser() for name in CONDA_FILES):
        try:
            sources.append(dict(yaml.safe_load(file.read_bytes()) or {}))
        except OSError:
            continue
        except (yaml.YAMLError, TypeError, ValueError):
            raise InputError(
                f"{file} is not a valid conda settings file. Fix it, since it may name a mirror."
            ) from None
    return [
        {key: value for key, value in source.items() if value is not None} for source in sources
    ]


def _pixi_settings() -> rattler.Config:
    try:
        return rattler.Config.load_from_default_locations("pixi")
    except exceptions.ConfigError as error:
        raise InputError(
            "Pixi's config.toml is not valid. Fix it, since it may name a mirror.\n"
            + _without_secrets(str(error))
        ) from None


def _conda_mirrors(conda: CondaSettings) -> Iterator[str]:
    """Yield addresses of conda-forge: where a setting names it, then where all channels are."""

    def entries(key: str, of_channel: bool = False) -> Iterator[str]:
        for settings in conda:
            value = settings.get(key)
            if of_channel:
                value = value.get(CHANNEL) if isinstance(value, dict) else None
            for entry in filter(None, value if isinstance(value, list) else [value]):
                yield os.path.expandvars(str(entry)).rstrip("/")

    yield from entries("mirrored_channels", of_channel=True)
    yield from entries("custom_multichannels", of_channel=True)
    yield from (f"{url}/{CHANNEL}" for url in entries("custom_channels", of_channel=True))
    for url in (*entries("channels"), *entries("default_channels")):
        if "://" in url and CHANNEL in url.rpartition("/")[2]:
            yield url
    yield from (f"{url}/{CHANNEL}" for url in entries("channel_alias"))


def _folder_url(name: str) -> str:
    folder = Path(name).expanduser().resolve()
    if not any(folder.glob("noarch/repodata.json*")):
        raise InputError(
            f"{option('mirror', name)} is neither a URL nor a folder of conda packages. Begin a "
            f"URL with https://, or give a folder that {option('download')} has filled."
        )
    return folder.as_uri()


def _split_off_password(url: str) -> tuple[str, dict[str, str]]:
    """Return the URL without its login, and a header with that.

    An installation records its packages' URLs in files that others can read.
    """
    login, at, _ = urlsplit(url).netloc.rpartition("@")
    if not at:
        return url, {}
    encoded = base64.b64encode(unquote(login).encode()).decode()
    return url.replace(f"{login}@", "", 1), {"Authorization": f"Basic {encoded}"}


def _without_secrets(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@|(?<=/)t/[^/\s]+/", "", text)


def _certificates(verify: str) -> str | None:
    """Return the certificates to trust, if any are named. Conda's `ssl_verify` may be a path."""
    if verify.lower() in (*YES, *NO):
        return next(filter(None, map(os.environ.get, CERTIFICATE_VARIABLES)), None)
    path = Path(os.path.expandvars(verify)).expanduser()
    if not path.exists():
        raise InputError(f"Conda's ssl_verify names {path}, which does not exist. Correct it.")
    return str(path)


@contextmanager
def _trusting(certificates: str | None) -> Iterator[None]:
    """Name the certificates in the environment, from which a new client takes them."""
    if not certificates:
        yield
        return
    variable = "SSL_CERT_DIR" if Path(certificates).is_dir() else "SSL_CERT_FILE"
    before = os.environ.get(variable)
    os.environ[variable] = certificates
    try:
        yield
    finally:
        if before is None:
            del os.environ[variable]
        else:
            os.environ[variable] = before
