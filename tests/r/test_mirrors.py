"""Installing R on a locked-down machine, from a mirror that is served here on the loopback."""

import base64
import shutil
import ssl
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import rattler
import trustme

from rbridge_metrics import InputError, RUnavailableError
from tests.support.channels import PACKAGES, become_new_user, contents, publish
from tests.support.private import install, locate, setup_r

CARET = "r-caret-7.0_1-0"


class Files(SimpleHTTPRequestHandler):
    def send_head(self):
        if self.headers["Authorization"] != self.server.authorization:
            return self.send_error(401)
        return super().send_head()

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def new_user(tmp_path, monkeypatch):
    become_new_user(tmp_path, monkeypatch)
    monkeypatch.setattr(install, "_try_out", lambda prefix: None)  # these packages hold no R


@pytest.fixture
def site(tmp_path):
    publish(tmp_path / "site" / "conda-forge", PACKAGES)
    return tmp_path / "site"


@contextmanager
def serving(site, authority=None, login=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=site)) as server:
        server.authorization = login and f"Basic {base64.b64encode(login.encode()).decode()}"
        server.handle_error = lambda *request: None  # a client that fails hangs up
        if authority:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"{'https' if authority else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".condarc", "channel_alias: {url}/"),
        (".condarc", "\ufeffchannels:\r\n  - defaults\r\n  - {url}/conda-forge\r\nssl_verify:"),
        (".condarc", "channel_alias: {url}/wrong\ncustom_channels:\n  conda-forge: $SITE"),
        (".conda/.condarc", "custom_multichannels:\n  conda-forge: [{url}/conda-forge]"),
        (".mambarc", "mirrored_channels:\n  conda-forge: [{url}/conda-forge]"),
        (".pixi/config.toml", '[mirrors]\n"{original}" = ["{url}/conda-forge"]'),
    ],
)
def test_the_mirror_in_the_users_settings_is_used(site, tmp_path, monkeypatch, capsys, file, text):
    with serving(site) as url:
        monkeypatch.setenv("SITE", url)
        original = rattler.Channel("conda-forge").base_url
        write(tmp_path / file, text.format(url=url, original=original))
        setup_r()
    assert CARET in contents()
    assert f"Asking {url}/conda-forge" in capsys.readouterr().err


def test_the_flag_comes_before_the_settings(site, tmp_path):
    with serving(site) as url:
        write(tmp_path / ".condarc", f"channel_alias: {url}/wrong")
        with pytest.raises(RUnavailableError, match=f"Cannot reach {url}/wrong/conda-forge"):
            setup_r()
        setup_r(mirror=f"{url}/conda-forge")
    assert CARET in contents()


@pytest.mark.parametrize(
    "way", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "ssl_verify: ~/ours.pem", "ssl_verify: false"]
)
def test_an_organisations_certificate_is_trusted_only_when_the_user_says(
    site, tmp_path, monkeypatch, way
):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ours.pem")
    with serving(site, authority) as url:
        if way == "SSL_CERT_FILE":  # once, since a refusal takes seconds of retries
            with pytest.raises(RUnavailableError, match=r"Cannot reach.*SSL_CERT_FILE"):
                setup_r(mirror=f"{url}/conda-forge")
        if way.isupper():
            monkeypatch.setenv(way, str(tmp_path / "ours.pem"))
        else:
            write(tmp_path / ".condarc", way)
        setup_r(mirror=f"{url}/conda-forge")
    assert CARET in contents()


def test_a_mirrors_password_is_sent_but_neither_shown_nor_stored(site, capsys):
    with serving(site, login="ann:sesame@1") as url:
        with pytest.raises(RUnavailableError, match="401") as refusal:
            setup_r(mirror=url.replace("//", "//ann:sesame@") + "/conda-forge")
        setup_r(mirror=url.replace("//", "//ann:sesame%401@") + "/conda-forge")
    assert CARET in contents()
    stored = [file.read_text() for file in locate.managed_home().rglob("*.json")]
    assert "sesame" not in "".join([str(refusal.value), *capsys.readouterr(), *stored])


def test_a_download_installs_where_there_is_no_network(site, tmp_path):
    compiler = ("gcc_linux-64", "14")
    publish(site / "conda-forge", [compiler, ("r-base", "4.4.9", compiler[0])])
    asked = {"packages": ("MLmetrics",), "r": "4.4"}
    with serving(site) as url:
        setup_r(**asked, download=tmp_path / "saved", mirror=f"{url}/conda-forge")
    assert not locate.managed_home().exists()
    assert not list(tmp_path.glob("saved/*/gcc*"))
    setup_r(**asked, mirror=shutil.move(tmp_path / "saved", str(tmp_path / "USB stick")))
    assert {"r-base-4.4.9-0", "r-mlmetrics-1.1.3-0", CARET} <= contents()


def test_a_download_that_breaks_off_is_explained_and_is_no_mirror(site, tmp_path):
    (site / "conda-forge" / "noarch" / f"{CARET}.tar.bz2").unlink()
    with serving(site) as url, pytest.raises(RUnavailableError, match="The download failed"):
        setup_r(download=tmp_path / "saved", mirror=f"{url}/conda-forge")
    with pytest.raises(InputError, match="nor a folder of conda packages"):
        setup_r(mirror=str(tmp_path / "saved"))


def test_a_reinstall_takes_the_same_versions_from_the_new_mirror(site):
    with serving(site) as url:
        setup_r(mirror=f"{url}/conda-forge")
    before = contents()
    publish(site / "conda-forge", [("r-caret", "8.0_1")])
    setup_r(reinstall=True, mirror=str(site / "conda-forge"))
    assert contents() == before


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        (".condarc", "channels: [conda-forge", r"\.condarc is not a valid conda settings file"),
        (".condarc", "just words", r"\.condarc is not a valid conda settings file"),
        (".condarc", "ssl_verify: ~/lost.pem", r"lost\.pem, which does not exist"),
        (".condarc", "ssl_verify: ~/.condarc", r"No certificate was found in .*condarc"),
        (".pixi/config.toml", "[mirrors", "config.toml is not valid"),
    ],
)
def test_faulty_settings_are_named(site, tmp_path, file, text, message):
    write(tmp_path / file, text)
    with pytest.raises(InputError, match=message):
        setup_r(mirror=str(site / "conda-forge"))


@pytest.mark.parametrize("mirror", ["127.0.0.1/conda-forge", "http://127.0.0.1:port/conda-forge"])
def test_a_mistyped_mirror_is_refused(mirror):
    with pytest.raises(InputError, match="URL"):
        setup_r(mirror=mirror)
