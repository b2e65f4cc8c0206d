"""The real download code against a server on loopback."""

import io
import re
import shutil
import socket
import ssl
import subprocess
import threading
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import requests

from bench.datamodules.download import fetching
from bench.datamodules.download.files import RemoteFile, ensure_files, sha256
from bench.errors import DataUnavailable
from bench.host import cache_dir

DATA = b"id\n1\n2\n" * 50


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


class Handler(BaseHTTPRequestHandler):
    """Gives the server's `answers` in turn, and the last one for ever."""

    def do_GET(self):
        self.server.asked.append(self.path)
        answers = self.server.answers
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        if answer == "hang up":
            return
        if answer in ("silent", "slow"):
            time.sleep(0.3)
        if isinstance(answer, int):
            self.send_error(answer)
        elif answer != "silent":
            body = answer if isinstance(answer, bytes) else DATA
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:20] if answer == "cut off" else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("BENCH_OFFLINE")
    monkeypatch.delenv("BENCH_MIRROR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    monkeypatch.setattr(fetching, "silences", Counter())
    monkeypatch.setattr(fetching, "unreachable", {})
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.answers = [], [DATA]
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.file = RemoteFile("set/a.csv", f"{server.url}/up/a.csv", sha256(DATA))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def stored(cache):
    files = (path for path in cache.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.name: path.read_bytes() for path in files}


def test_a_file_is_downloaded_once_even_by_rivals(server, tmp_path):
    server.answers = ["slow"]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: ensure_files("set", [server.file], tmp_path), range(3)))
    ensure_files("set", [server.file], tmp_path)
    assert (server.asked, stored(tmp_path)) == (["/up/a.csv"], {"a.csv": DATA})


@pytest.mark.parametrize(
    ("answer", "reason", "tries"),
    [
        (404, "HTTP 404", 1),
        (503, "HTTP 503, 3 times", 3),
        ("cut off", "cut off, 3 times", 3),
        ("hang up", "cut off, 3 times", 3),
        (b"<!DOCTYPE html><p>Please log in", "a web page in place of the data", 1),
        (DATA + b"3\n", "wrong checksum", 1),
    ],
    ids=range(6),
)
def test_a_bad_answer_is_explained_and_never_stored(server, tmp_path, answer, reason, tries):
    server.answers = [answer]
    with pytest.raises(DataUnavailable) as error:
        ensure_files("set", [server.file], tmp_path)
    assert all(
        part in str(error.value) for part in (reason, "set/a.csv", server.file.url, str(tmp_path))
    )
    assert (len(server.asked), stored(tmp_path)) == (tries, {})


def test_passing_faults_are_retried(server, tmp_path):
    server.answers = [500, "cut off", DATA]
    assert stored(ensure_files("set", [server.file], tmp_path)) == {"a.csv": DATA}


def test_a_silent_host_is_waited_for_with_one_file_only(server, tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "SILENCE_SECONDS", 0.05)
    server.answers = ["silent"]
    other = RemoteFile("set/b.csv", f"{server.url}/up/b.csv", sha256(DATA))
    with pytest.raises(DataUnavailable, match="cannot reach"):
        ensure_files("set", [server.file, other], tmp_path)
    assert server.asked == ["/up/a.csv"] * 3


def test_an_endless_answer_is_cut_short(server, tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_BYTES", 1000)
    server.answers = [DATA * 1000]
    with pytest.raises(DataUnavailable, match="far larger"):
        ensure_files("set", [server.file], tmp_path)


def test_others_may_read_the_cache_as_they_may_any_new_file(server, tmp_path):
    (tmp_path / "plain").touch()
    path = ensure_files("set", [server.file], tmp_path) / server.file.path
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_mirrors_password_is_never_shown(server, tmp_path, monkeypatch, capfd, caplog):
    caplog.set_level("INFO")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)  # with the progress bar
    monkeypatch.setenv("BENCH_MIRROR", server.url.replace("//", "//me:made-up@"))
    server.answers = [503, DATA]
    assert stored(ensure_files("set", [server.file], tmp_path)) == {"a.csv": DATA}
    assert "a.csv" in caplog.text and "made-up" not in caplog.text + capfd.readouterr().err


def test_a_host_that_refuses_is_tried_once(server, tmp_path, monkeypatch):
    attempts, get = [], requests.get
    monkeypatch.setattr(requests, "get", lambda url, **kw: attempts.append(url) or get(url, **kw))
    with socket.socket() as closed:  # our own port, on which nothing listens
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("BENCH_MIRROR", f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in "ab":
            ensure_files("set", [replace(server.file, path=name)], tmp_path)
    assert (len(attempts), len(server.asked)) == (3, 2)


def test_a_mirror_comes_first_and_upstream_fills_its_gaps(server, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_MIRROR", f"{server.url}/mirror/")
    server.answers = [DATA, b"stale", DATA]
    ensure_files("set", [server.file, replace(server.file, path="set/b.csv")], tmp_path)
    assert server.asked == ["/mirror/set/a.csv", "/mirror/set/b.csv", "/up/a.csv"]


def test_offline_means_cache_and_mirror_only(server, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_OFFLINE", "1")
    with pytest.raises(DataUnavailable, match="BENCH_OFFLINE is set"):
        ensure_files("set", [server.file], tmp_path / "cache")
    (tmp_path / "set").mkdir()
    (tmp_path / "set/a.csv").write_bytes(DATA)
    monkeypatch.setenv("BENCH_MIRROR", str(tmp_path))
    assert stored(ensure_files("set", [server.file], tmp_path / "cache")) == {"a.csv": DATA}
    assert server.asked == []


@pytest.mark.parametrize("pinned", [True, False])
def test_a_damaged_file_is_fetched_again(server, tmp_path, pinned):
    file = server.file if pinned else replace(server.file, sha256=None, first_bytes=b"id")
    path = ensure_files("set", [file], tmp_path) / file.path
    path.write_bytes(DATA[:99])
    ensure_files("set", [file], tmp_path)
    assert (path.read_bytes(), len(server.asked)) == (DATA, 2)


def test_one_archive_gives_all_its_files(server, tmp_path):
    files = [RemoteFile(f"set/{name}", f"{server.url}/all.zip", None) for name in "ab"]
    server.answers = [b"<html>", zipped({"top/a": b"1", "top/b": b"2"})]
    with pytest.raises(DataUnavailable, match=r"(?s)not a sound zip.*set/b  unzipped from"):
        ensure_files("set", files, tmp_path)
    ensure_files("set", files, tmp_path)
    assert (stored(tmp_path)["a"], stored(tmp_path)["b"], len(server.asked)) == (b"1", b"2", 2)


@pytest.fixture
def fake_pip(tmp_path, monkeypatch):
    """A `python -m pip` that copies `given.whl`, and notes each call."""
    home = tmp_path / "fake"
    home.mkdir()
    (home / "pip.py").write_text(
        "import pathlib, shutil, sys\n"
        "with open('calls', 'a') as calls: print(*sys.argv[1:], file=calls)\n"
        "if not pathlib.Path('given.whl').exists(): sys.exit('ERROR: no index')\n"
        "shutil.copy('given.whl', sys.argv[sys.argv.index('--dest') + 1])\n"
    )
    monkeypatch.chdir(home)
    monkeypatch.setenv("PYTHONPATH", str(home))
    monkeypatch.setattr(fetching, "failures", [])
    return home


def test_the_wheel_is_the_last_resort(server, tmp_path, monkeypatch, fake_pip):
    content = zipped({"pkg/a.csv": DATA.replace(b"\n", b"\r\n")})
    (fake_pip / "given.whl").write_bytes(content)
    monkeypatch.setattr(fetching, "WHEEL", replace(fetching.WHEEL, sha256=sha256(content)))
    server.answers = [404]
    for name in "ab":
        ensure_files("set", [replace(server.file, path=name, in_wheel="pkg/a.csv")], tmp_path)
        assert (tmp_path / name).read_bytes() == DATA
    (call,) = (fake_pip / "calls").read_text().splitlines()
    assert call.startswith("download --no-deps --only-binary :all:")


@pytest.mark.parametrize(("given", "reason"), [(None, "no index"), (b"other", "wrong checksum")])
def test_a_failing_wheel_is_tried_once(server, tmp_path, fake_pip, given, reason):
    if given:
        (fake_pip / "given.whl").write_bytes(given)
    server.answers = [404]
    files = [replace(server.file, path=name, in_wheel="pkg/a.csv") for name in "ab"]
    with pytest.raises(DataUnavailable, match=f"wheel: .*{reason}"):
        ensure_files("set", files, tmp_path)
    assert len((fake_pip / "calls").read_text().splitlines()) == 1


def test_a_cache_that_cannot_be_made_is_explained(server, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(DataUnavailable, match="--data-dir"):
        ensure_files("set", [server.file], tmp_path / "file/cache")


def test_an_argument_beats_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_DATA_DIR", str(tmp_path / "a"))
    assert (cache_dir(), cache_dir(tmp_path / "b")) == (tmp_path / "a", tmp_path / "b")


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_bad_certificate_is_named_with_the_way_around_it(server, tmp_path):
    pem = tmp_path / "own.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -days 1"
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as secure:
        secure.socket = context.wrap_socket(secure.socket, server_side=True)
        threading.Thread(target=secure.serve_forever, args=[0.02], daemon=True).start()
        address = f"https://127.0.0.1:{secure.server_port}/a.zip"
        with pytest.raises(DataUnavailable) as error:
            ensure_files("movie", [RemoteFile("hetrec/a.dat", address, None)], tmp_path / "cache")
        secure.shutdown()
    said = str(error.value)
    assert re.search("certificate of 127.0.0.1.* was refused: self.signed", said)
    assert (
        f"put them under {tmp_path / 'cache'}" in said and f"a.dat  unzipped from {address}" in said
    )
    assert "cannot reach" not in said
