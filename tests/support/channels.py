"""A small conda channel, and a user with no R and no settings."""

import asyncio
import io
import json
import os
import tarfile

from rattler.index import index_fs

from tests.support.private import locate, mirror

PACKAGES = [
    ("python", "3.12.1"),
    ("rpy2", "3.6.8"),
    ("r-base", "4.4.3"),
    ("r-base", "4.5.3"),
    ("r-caret", "6.0_94"),
    ("r-caret", "7.0_1"),
    ("r-e1071", "1.7"),
    ("r-proc", "1.19"),
    ("r-rocr", "1.0_12"),
    ("r-boot", "1.3"),
    ("r-survey", "4.4"),
    ("r-riskregression", "2026.3"),
    ("r-mlmetrics", "1.1.3"),
]


def publish(channel, packages):
    """Add empty conda packages, each a name, a version and what it depends on, to a channel."""
    (channel / "noarch").mkdir(parents=True, exist_ok=True)
    for name, version, *depends in packages:
        index = {"name": name, "version": version, "build": "0", "build_number": 0}
        files = {
            "info/index.json": index
            | {"subdir": "noarch", "depends": depends, "noarch": "generic"},
            "info/paths.json": {"paths": [], "paths_version": 1},
        }
        with tarfile.open(channel / "noarch" / f"{name}-{version}-0.tar.bz2", "w:bz2") as archive:
            for path, content in files.items():
                data = json.dumps(content).encode()
                member = tarfile.TarInfo(path)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    asyncio.run(index_fs(channel, write_zst=False, write_shards=False))


def become_new_user(folder, monkeypatch):
    settings = ("CONDA", "MAMBA", "PIXI_", "RATTLER_", "XDG_", "RBRIDGE_R", "R_HOME", "SSL_CERT_")
    for name in list(os.environ):
        if name.startswith(settings) or name.upper().endswith(("_PROXY", "_CA_BUNDLE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("RBRIDGE_HOME", str(folder / "home"))
    own_files = [name for name in mirror.CONDA_FILES if not name.startswith("/")]
    monkeypatch.setattr(mirror, "CONDA_FILES", own_files)


def contents():
    return {
        file.stem for file in (locate.managed_installation().prefix / "conda-meta").glob("*.json")
    }
