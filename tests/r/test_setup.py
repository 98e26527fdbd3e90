"""Choosing, installing and diagnosing R. Installations come from a small channel on disk."""

import asyncio
import io
import json
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from rattler.index import index_fs

from rbridge_metrics import _r
from rbridge_metrics._cli.r_commands import doctor, setup_r
from rbridge_metrics._errors import InputError, RUnavailableError
from rbridge_metrics._r import install, locate, managed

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
    ("r-mlmetrics", "1.1.3"),
]


def publish(channel, packages):
    """Add empty conda packages to a channel."""
    (channel / "noarch").mkdir(parents=True, exist_ok=True)
    for name, version in packages:
        index = {"name": name, "version": version, "build": "0", "build_number": 0}
        files = {
            "info/index.json": index | {"subdir": "noarch", "depends": [], "noarch": "generic"},
            "info/paths.json": {"paths": [], "paths_version": 1},
        }
        with tarfile.open(channel / "noarch" / f"{name}-{version}-0.tar.bz2", "w:bz2") as archive:
            for path, content in files.items():
                data = json.dumps(content).encode()
                member = tarfile.TarInfo(path)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    asyncio.run(index_fs(channel, write_zst=False, write_shards=False))


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty RBRIDGE_HOME, on a machine without R."""
    monkeypatch.setenv("RBRIDGE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("RBRIDGE_R", raising=False)
    monkeypatch.delenv("R_HOME", raising=False)
    return tmp_path / "home"


@pytest.fixture
def channel(home, tmp_path, monkeypatch):
    publish(tmp_path / "channel", PACKAGES)
    monkeypatch.setattr(install, "CHANNEL", (tmp_path / "channel").as_uri())
    monkeypatch.setattr(install, "_try_out", lambda prefix: None)  # these packages hold no R
    return tmp_path / "channel"


@pytest.fixture
def own_r(home, tmp_path):
    """A folder that looks like an R home."""
    (tmp_path / "R" / "library" / "base").mkdir(parents=True)
    return tmp_path / "R"


def contents():
    return {file.stem for file in (managed.installed().prefix / "conda-meta").glob("*.json")}


def folders(home):
    return set(home.glob(install.FOLDER_PREFIX + "*"))


def test_later_runs_keep_extras_and_pins_and_need_no_channel(channel, capsys):
    assert setup_r(packages=("MLmetrics", "stats"), caret="6.0-94") == 0
    first = managed.installed()
    channel.rename(channel.with_name("offline"))
    setup_r()
    setup_r(packages=("MLmetrics", "pROC"), caret="6.0.94")
    assert managed.installed() == first
    assert {"r-mlmetrics-1.1.3-0", "r-caret-6.0_94-0"} <= contents()
    assert capsys.readouterr().out.count("R 4.5.3 with caret 6.0-94 (pinned) is ready") == 3


def test_a_pin_holds_until_it_is_lifted(channel):
    setup_r(r="4.4")
    setup_r(packages=("MLmetrics",), caret="6.0-94")
    assert {"r-base-4.4.3-0", "r-caret-6.0_94-0"} <= contents()
    setup_r(r="latest")
    assert {"r-base-4.5.3-0", "r-caret-6.0_94-0", "r-mlmetrics-1.1.3-0"} <= contents()


def test_adding_a_package_upgrades_nothing(channel):
    setup_r()
    before = contents()
    publish(channel, [("r-caret", "8.0_1")])
    setup_r(packages=("MLmetrics",))
    assert contents() == before | {"r-mlmetrics-1.1.3-0"}


def test_reinstalling_keeps_the_versions_and_clears_up_only_our_own(channel, home):
    setup_r()
    first, before = managed.installed().prefix, contents()
    (home / "r-notes").mkdir()
    publish(channel, [("r-caret", "8.0_1")])
    setup_r(reinstall=True)
    setup_r(reinstall=True)
    assert contents() == before
    assert len(folders(home)) == 2
    assert not first.exists()
    assert (home / "r-notes").exists()


def test_an_interrupted_set_up_leaves_the_previous_r(channel, home, monkeypatch):
    def interrupt(prefix):
        raise KeyboardInterrupt

    setup_r()
    before = managed.installed()
    monkeypatch.setattr(install, "_try_out", interrupt)
    with pytest.raises(KeyboardInterrupt):
        setup_r(caret="6.0-94")
    assert managed.installed() == before
    assert folders(home) == {before.prefix}


def test_an_installation_that_does_not_start_is_not_adopted(home, tmp_path, monkeypatch):
    publish(tmp_path / "channel", PACKAGES)
    monkeypatch.setattr(install, "CHANNEL", (tmp_path / "channel").as_uri())
    with pytest.raises(RUnavailableError, match="did not start"):
        setup_r()
    assert managed.installed() is None


def test_two_set_ups_at_once_both_get_what_they_asked_for(channel):
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(setup_r, packages=("MLmetrics",)), pool.submit(setup_r, r="4.4")]
    assert [run.result() for run in runs] == [0, 0]
    assert {"r-mlmetrics-1.1.3-0", "r-base-4.4.3-0"} <= contents()


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"packages": ("MLmetrix",)}, r"(?s)cannot supply.*r-mlmetrix"),
        ({"packages": ("rms,readr",)}, "one name at a time"),
        ({"caret": "5.0"}, r"(?s)cannot supply.*r-caret"),
        ({"r": "new"}, "Give a version"),
    ],
)
def test_an_impossible_request_is_explained_and_not_remembered(channel, asked, message):
    setup_r()
    before = managed.installed()
    with pytest.raises(InputError, match=message):
        setup_r(**asked)
    assert managed.installed() == before


def test_an_unreachable_channel_is_explained(channel):
    channel.rename(channel.with_name("offline"))
    with pytest.raises(RUnavailableError, match="Cannot reach"):
        setup_r()


def test_a_home_that_cannot_hold_r_is_explained(channel, home, monkeypatch):
    home.write_text("a file")
    with pytest.raises(RUnavailableError, match="Set RBRIDGE_HOME"):
        setup_r()
    monkeypatch.setenv("RBRIDGE_HOME", str(home.with_name("my tools")))
    with pytest.raises(InputError, match='the path holds " "'):
        setup_r()


def test_the_managed_r_comes_first_unless_another_is_named(channel, own_r, monkeypatch):
    monkeypatch.setenv("R_HOME", str(own_r))
    assert locate.selected().home == own_r
    setup_r()
    assert locate.selected().home.is_relative_to(managed.installed().prefix)
    for choice in ("system", str(own_r)):
        monkeypatch.setenv("RBRIDGE_R", choice)
        assert locate.selected().home == own_r


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("", "R was not found. Run `rbridge setup-r`"),
        ("managed", "no R is installed in .* Run `rbridge setup-r`"),
        ("system", "neither R_HOME nor PATH"),
        ("sytem", "not an R home"),
    ],
)
def test_without_r_the_error_names_the_fix_and_nothing_is_installed(
    home, monkeypatch, choice, message
):
    monkeypatch.setenv("RBRIDGE_R", choice)
    with pytest.raises(RUnavailableError, match=message):
        _r.run("1")
    assert not home.exists()


def test_doctor_reports_a_working_set_up(capsys):
    assert doctor() == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    found = {subject: version.rstrip(",") for _, subject, version, *_ in lines}
    assert _r.versions().items() <= found.items()
    assert found["PDF"] == "WeasyPrint"


def test_doctor_gives_the_command_for_each_fault(own_r, monkeypatch, capsys):
    def without_pango(*args, **kwargs):
        raise OSError("cannot load library 'libpango-1.0-0'")

    monkeypatch.setenv("RBRIDGE_R", str(own_r))
    monkeypatch.setattr("weasyprint.HTML", without_pango)
    assert doctor() == 3
    r, pdf = capsys.readouterr().out.splitlines()
    assert r.startswith("FAULT")
    assert "pip install rpy2" in r
    assert pdf.startswith("FAULT")
    assert "apt install libpango" in pdf
