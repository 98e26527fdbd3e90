"""Choosing, installing and diagnosing R. Installations come from a small channel on disk."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rbridge_metrics import InputError, RUnavailableError
from tests.support.channels import PACKAGES, become_new_user, contents, publish
from tests.support.private import _r, doctor, install, locate, managed_installation, pango, setup_r


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty RBRIDGE_HOME, on a machine without R."""
    become_new_user(tmp_path, monkeypatch)
    return tmp_path / "home"


@pytest.fixture
def channel(home, tmp_path, monkeypatch):
    publish(tmp_path / "conda-forge", PACKAGES)
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", tmp_path.as_uri())
    monkeypatch.setattr(install, "_try_out", lambda prefix: None)  # these packages hold no R
    return tmp_path / "conda-forge"


@pytest.fixture
def own_r(home, tmp_path):
    """A folder that looks like an R home."""
    (tmp_path / "R" / "library" / "base").mkdir(parents=True)
    return tmp_path / "R"


def folders(home):
    return set(home.glob(install.FOLDER_PREFIX + "*"))


def test_later_runs_keep_extras_and_pins_and_need_no_channel(channel, capsys):
    assert setup_r(packages=("MLmetrics", "stats"), caret="6.0-94") == 0
    first = managed_installation()
    channel.rename(channel.with_name("offline"))
    setup_r()
    setup_r(packages=("MLmetrics", "pROC"), caret="6.0.94")
    assert managed_installation() == first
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


def test_compilers_come_only_with_a_package_that_needs_them_itself(channel):
    compiler = [
        ("gcc_linux-64", "14", "sysroot", "libgcc >=14"),
        ("sysroot", "2"),
        ("libgcc", "14"),
    ]
    publish(channel, [*compiler, ("r-base", "4.5.9", "gcc_linux-64 >=14", "libgcc")])
    publish(channel, [("r-rstan", "2", "gcc_linux-64")])
    setup_r()
    before = contents()
    assert {"r-base-4.5.9-0", "libgcc-14-0"} <= before
    setup_r(packages=("rstan",))
    assert contents() - before == {"r-rstan-2-0", "gcc_linux-64-14-0", "sysroot-2-0"}


def test_reinstalling_keeps_the_versions_and_clears_up_only_our_own(channel, home):
    setup_r()
    first, before = managed_installation().prefix, contents()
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
    before = managed_installation()
    monkeypatch.setattr(install, "_try_out", interrupt)
    with pytest.raises(KeyboardInterrupt):
        setup_r(caret="6.0-94")
    assert managed_installation() == before
    assert folders(home) == {before.prefix}


def test_an_installation_that_does_not_start_is_not_adopted(home, tmp_path):
    publish(tmp_path / "channel", PACKAGES)
    with pytest.raises(RUnavailableError, match="did not start"):
        setup_r(mirror=str(tmp_path / "channel"))
    assert managed_installation() is None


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
    before = managed_installation()
    with pytest.raises(InputError, match=message):
        setup_r(**asked)
    assert managed_installation() == before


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
    assert locate.selected().home.is_relative_to(managed_installation().prefix)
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


@pytest.mark.parametrize(
    ("platform", "advice"),
    [("linux", "rbridge setup-r"), ("darwin", "brew install pango"), ("win32", "MSYS2")],
)
def test_doctor_gives_the_command_for_each_fault(own_r, monkeypatch, capsys, platform, advice):
    monkeypatch.setenv("RBRIDGE_R", str(own_r))
    monkeypatch.setattr(pango, "system_suffices", lambda: False)
    monkeypatch.setattr(sys, "platform", platform)
    assert doctor() == 3
    r, pdf = capsys.readouterr().out.splitlines()
    assert r.startswith("FAULT")
    assert str(own_r / "bin" / "Rscript") in r
    assert ("setup-r" in r) == (platform != "win32")
    assert pdf.startswith("FAULT")
    assert advice in pdf


@pytest.mark.parametrize("attempt", [setup_r, locate.selected])
def test_on_windows_the_advice_is_to_use_ones_own_r(home, monkeypatch, attempt):
    monkeypatch.setattr(locate, "_system_home", lambda: None)
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(RUnavailableError, match=r"conda-forge has no rpy2.*RBRIDGE_R"):
        attempt()
    assert not home.exists()
