"""Choosing conda packages and a mirror, and installing them or saving them for later."""

import asyncio
import base64
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import rattler
import yaml
from rattler import exceptions
from rattler.package_streaming import download_to_path

from rbridge_metrics._errors import InputError, RUnavailableError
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
YES, NO = ("true", "yes", "on", "1", "truststore"), ("false", "no", "off", "0")
CondaSettings = list[dict[str, Any]]  # those that override others come first

# R asks for these only to build packages from source. They are over half of its size on disk.
COMPILER = re.compile(r"(gcc|gxx|gfortran)(_impl)?_linux-.*")
DOWNLOADS_AT_ONCE = 8
Record = rattler.RepoDataRecord


@dataclass(frozen=True)
class Mirror:
    channel: rattler.Channel
    config: rattler.Config
    client: rattler.Client
    name: str  # for messages, so without a password or token


def find_mirror(chosen: str | None) -> Mirror:
    """The URL or folder that was chosen, else conda's mirror, else pixi's, else conda-forge."""
    conda, config = _conda_settings(), _pixi_settings()
    address = chosen or next(_conda_mirrors(conda), CHANNEL)
    if chosen and "://" not in chosen:
        address = _folder_url(chosen)
    verify = next((str(each["ssl_verify"]) for each in conda if "ssl_verify" in each), "true")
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
    found = [variables]
    for file in (Path(os.path.expandvars(name)).expanduser() for name in CONDA_FILES):
        try:
            found.append(dict(yaml.safe_load(file.read_bytes()) or {}))
        except OSError:
            continue
        except (yaml.YAMLError, TypeError, ValueError):
            raise InputError(
                f"{file} is not a valid conda settings file. Fix it, since it may name a mirror."
            ) from None
    return [{key: value for key, value in each.items() if value is not None} for each in found]


def _pixi_settings() -> rattler.Config:
    try:
        return rattler.Config.load_from_default_locations("pixi")
    except exceptions.ConfigError as error:
        raise InputError(
            "Pixi's config.toml is not valid. Fix it, since it may name a mirror.\n"
            + _without_secrets(str(error))
        ) from None


def _conda_mirrors(conda: CondaSettings) -> Iterator[str]:
    """Addresses of conda-forge: first where a setting names it, then where all channels are."""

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
    """An installation records its packages' URLs, in files that others can read."""
    login, at, _ = urlsplit(url).netloc.rpartition("@")
    if not at:
        return url, {}
    encoded = base64.b64encode(unquote(login).encode()).decode()
    return url.replace(f"{login}@", "", 1), {"Authorization": f"Basic {encoded}"}


def _without_secrets(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@|(?<=/)t/[^/\s]+/", "", text)


def _certificates(verify: str) -> str | None:
    """Conda's `ssl_verify` is yes, no, or the certificates to verify by."""
    if verify.lower() in (*YES, *NO):
        return next(filter(None, map(os.environ.get, CERTIFICATE_VARIABLES)), None)
    path = Path(os.path.expandvars(verify)).expanduser()
    if not path.exists():
        raise InputError(f"Conda's ssl_verify names {path}, which does not exist. Correct it.")
    return str(path)


@contextmanager
def _trusting(certificates: str | None) -> Iterator[None]:
    """A client takes its certificates from the environment, when it is made."""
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


def solve(
    mirror: Mirror, specs: Sequence[rattler.MatchSpec], keep: Sequence[Record], cache: Path
) -> list[Record]:
    """Packages that meet `specs`, in the versions of `keep` where possible."""
    solving = rattler.solve(
        [mirror.channel],
        specs,
        gateway=rattler.Gateway.from_config(mirror.config, cache / "index", mirror.client),
        locked_packages=[_as_served_by(mirror, record) for record in keep],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    try:
        return asyncio.run(solving)
    except exceptions.SolverError as error:
        raise InputError(
            f"{mirror.name} cannot supply this, so nothing was changed. Check the spelling and the "
            f"versions; {option('r', 'latest')} and {option('caret', 'latest')} remove earlier "
            f"pins.\n{_first_lines(error)}"
        ) from None
    except exceptions.GatewayError as error:
        raise RUnavailableError(
            f"Cannot reach {mirror.name}. Check the network, any proxy (HTTPS_PROXY) and any "
            f"certificates of your organisation (SSL_CERT_FILE), or give {option('mirror')} a copy "
            f"of conda-forge. Then run `rbridge setup-r` again.\n{_first_lines(error)}"
        ) from None


def without_compilers(records: Sequence[Record], wanted: Sequence[str]) -> list[Record]:
    """The packages that `wanted` lead to, other than by way of R's own call for compilers."""
    unreached = {record.name.normalized: record for record in records}
    reached, names = [], list(wanted)
    while names:
        if record := unreached.pop(name := names.pop(), None):
            reached.append(record)
            needs = [rattler.MatchSpec(need).name.normalized for need in record.depends]
            names += [need for need in needs if not (name == "r-base" and COMPILER.match(need))]
    return reached


def link(mirror: Mirror, records: list[Record], prefix: Path, cache: Path) -> None:
    installing = rattler.install(
        records,
        prefix,
        cache / "packages",
        client=mirror.client,
        config=mirror.config,
        show_progress=sys.stderr.isatty(),
    )
    try:
        asyncio.run(installing)
    except (exceptions.InstallerError, exceptions.IoError) as error:
        raise RUnavailableError(
            "The installation failed, and nothing was changed. Check the network and that 2 GB "
            f"are free, then run `rbridge setup-r` again.\n{_first_lines(error)}"
        ) from None


def save(mirror: Mirror, records: Sequence[Record], listed: Sequence[Record], folder: Path) -> None:
    """Make `folder` a channel that holds `records`, with an index of all that are `listed`."""
    subdirs = {"noarch", *(record.subdir for record in listed)}
    for subdir in subdirs:
        (folder / subdir).mkdir(parents=True, exist_ok=True)
    try:
        asyncio.run(_download(mirror, records, folder))
    except RuntimeError as error:
        raise RUnavailableError(
            "The download failed. Check the network and the free space, then run the command "
            f"again.\n{_first_lines(error)}"
        ) from None
    # From the mirror's index, which corrects what the packages themselves declare.
    for subdir in subdirs:
        index: dict[str, dict[str, object]] = {"packages": {}, "packages.conda": {}}
        for record in (record for record in listed if record.subdir == subdir):
            section = "packages.conda" if record.file_name.endswith(".conda") else "packages"
            entry = json.loads(record.to_json())
            index[section][record.file_name] = {
                key: value for key, value in entry.items() if key not in ("url", "channel")
            }
        (folder / subdir / "repodata.json").write_text(json.dumps(index), encoding="utf-8")


async def _download(mirror: Mirror, records: Sequence[Record], folder: Path) -> None:
    turn = asyncio.Semaphore(DOWNLOADS_AT_ONCE)

    async def fetch(record: Record) -> None:
        async with turn:
            await download_to_path(
                mirror.client, record.url, folder / record.subdir / record.file_name
            )

    await asyncio.gather(*map(fetch, records))


def _as_served_by(mirror: Mirror, record: Record) -> Record:
    """An installed package may have come from a mirror that is now out of reach."""
    base = mirror.channel.base_url
    return Record(record, record.file_name, f"{base}{record.subdir}/{record.file_name}", base)


def _first_lines(error: Exception, most: int = 6) -> str:
    return "\n".join(line[:200] for line in str(error).strip().splitlines()[:most])
