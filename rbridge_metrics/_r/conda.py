"""Chooses conda packages, and installs them or saves them for a machine without a network."""

import asyncio
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import rattler
from rattler import exceptions
from rattler.package_streaming import download_to_path

from rbridge_metrics._errors import InputError, RUnavailableError
from rbridge_metrics._phrases import option
from rbridge_metrics._r.mirror import Mirror

# R asks for these only to build packages from source. They are over half of its size on disk.
COMPILER = re.compile(r"(gcc|gxx|gfortran)(_impl)?_linux-.*")
DOWNLOADS_AT_ONCE = 8
Record = rattler.RepoDataRecord


def solve(
    mirror: Mirror, specs: Sequence[rattler.MatchSpec], keep: Sequence[Record], cache: Path
) -> list[Record]:
    """Return packages that meet `specs`, in the versions of `keep` where possible."""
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
    """Return the packages that `wanted` need, less the compilers that only R itself asks for."""
    unreached = {record.name.normalized: record for record in records}
    reached = []
    to_visit = list(wanted)
    while to_visit:
        name = to_visit.pop()
        record = unreached.pop(name, None)
        if record:
            reached.append(record)
            needs = [rattler.MatchSpec(need).name.normalized for need in record.depends]
            to_visit += [need for need in needs if not (name == "r-base" and COMPILER.match(need))]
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
    """Make `folder` a channel that holds `records`, with an index of all that are `listed`.

    The index may list more than the folder holds, so that the same packages are chosen from it.
    """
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
    """Return an installed package as this mirror has it, since its own may be out of reach."""
    base = mirror.channel.base_url
    return Record(record, record.file_name, f"{base}{record.subdir}/{record.file_name}", base)


def _first_lines(error: Exception, most: int = 6) -> str:
    return "\n".join(line[:200] for line in str(error).strip().splitlines()[:most])
