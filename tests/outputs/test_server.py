"""The HTTP server on loopback, with well-behaved and slow clients."""

import gzip
import socket
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPSConnection
from types import SimpleNamespace

import pytest

from streameval.config.daemon import TlsConfig
from streameval.outputs import connections
from streameval.outputs.routes import Response
from streameval.outputs.server import MAX_REQUEST_BYTES, Server
from tests.support.daemon import Daemon, config_for, run_command, write_config

PAGE = b"streameval_recall 1\n" * 100
HUGE = bytes(32 << 20)  # more than the sockets' buffers hold


def answer(path):
    time.sleep(1.2 if path == "/slow" else 0)
    return Response(HUGE if path == "/huge" else PAGE)


@pytest.fixture(scope="module")
def pems(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    for arguments in (
        f"{request} -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem",
        f"{request} -keyout other-key.pem -out other-cert.pem",
        "pkey -in key.pem -aes128 -passout pass:test -out locked-key.pem",
    ):
        subprocess.run(["openssl", *arguments.split()], cwd=directory, check=True, capture_output=True)
    return directory


def serve(tls=None):
    return Server("127.0.0.1:0", SimpleNamespace(get=answer), tls)


@pytest.fixture(scope="module")
def plain():
    with serve() as server:
        yield server


@pytest.fixture(scope="module")
def secure(pems):
    with serve(TlsConfig(cert_file=pems / "cert.pem", key_file=pems / "key.pem")) as server:
        yield server


@pytest.fixture(params=["plain", "secure"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def get(pems):
    def get(url, path="/metrics", headers=None):
        scheme, address = url.split("://")
        if scheme == "https":
            trust = ssl.create_default_context(cafile=pems / "cert.pem")
            client = HTTPSConnection(address, timeout=5, context=trust)
        else:
            client = HTTPConnection(address, timeout=5)
        with closing(client):
            client.request("GET", path, headers=headers or {})
            response = client.getresponse()
            return SimpleNamespace(status=response.status, headers=response.headers, body=response.read())

    return get


@pytest.fixture
def connect():
    with ExitStack() as clients:
        yield lambda server: clients.enter_context(socket.create_connection(server.server_address, timeout=5))


@pytest.fixture
def short_deadline(monkeypatch):
    monkeypatch.setattr(connections, "DEADLINE_SECONDS", 0.3)


@pytest.mark.parametrize(
    ("accepted", "zipped"),
    [("gzip", True), ("br, GZIP; q=0.5", True), ("gzip;q=0.0", False), ("identity", False)],
)
def test_gzip_when_accepted(plain, get, accepted, zipped):
    response = get(plain.url, headers={"Accept-Encoding": accepted})
    assert response.headers["Content-Encoding"] == ("gzip" if zipped else None)
    assert (gzip.decompress(response.body) if zipped else response.body) == PAGE


def test_idle_clients_neither_starve_a_scrape_nor_add_threads(server, get, connect):
    before = threading.active_count()
    for _ in range(2 * connections.MAX_CONNECTIONS):
        connect(server)
    assert get(server.url).body == PAGE
    assert threading.active_count() - before < 1.2 * connections.MAX_CONNECTIONS  # some are just ending


def test_clients_that_never_read_do_not_starve_a_scrape(plain, get, connect, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 3)
    for _ in range(6):
        connect(plain).sendall(b"GET /huge HTTP/1.0\r\n\r\n")
    assert get(plain.url).body == PAGE


def test_a_burst_of_prompt_clients_is_served_in_turn(plain, get, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 3)
    with ThreadPoolExecutor(12) as pool:
        assert {response.body for response in pool.map(get, [plain.url] * 60)} == {PAGE}


@pytest.mark.usefixtures("short_deadline")
def test_a_silent_client_is_cut_off(server, connect):
    assert connect(server).recv(100)[:4] != b"HTTP"  # nothing, or a TLS alert; and no timeout


@pytest.mark.usefixtures("short_deadline")
def test_trickling_does_not_extend_the_deadline(plain, connect):
    client = connect(plain)

    def trickle():
        for byte in b"GET /metrics HTTP/1.0\r\nPadding: " + 30 * b"a":
            client.sendall(bytes([byte]))
            time.sleep(0.05)

    with pytest.raises(ConnectionError):
        trickle()


@pytest.mark.usefixtures("short_deadline")
def test_a_slow_answer_is_not_held_against_the_client(plain, get):
    assert get(plain.url, "/slow").body == PAGE


def test_the_size_of_a_request_is_limited(plain, get):
    assert get(plain.url, headers={"Cookie": "a" * (MAX_REQUEST_BYTES - 200)}).status == 200
    assert get(plain.url, headers={"Cookie": "a" * MAX_REQUEST_BYTES}).status == 431


def test_plain_http_to_a_tls_port_gets_nothing_and_logs_nothing(secure, get, capsys):
    with pytest.raises(ConnectionError):
        get(secure.url.replace("https", "http"))
    assert get(secure.url).body == PAGE
    assert capsys.readouterr().err == ""


def test_the_daemon_serves_tls(broker, pems, get, tmp_path):
    config = config_for(broker, {"name": "test", "topic": broker.create_topic()})
    config["tls"] = {"cert_file": str(pems / "cert.pem"), "key_file": str(pems / "key.pem")}
    daemon = Daemon.with_config(tmp_path, config)
    try:
        daemon.wait_for_log(url := f"https://{daemon.address}")
        assert b"streameval_build_info" in get(url).body
    finally:
        assert daemon.stop() == 0


@pytest.mark.parametrize(
    ("cert", "key", "message"),
    [
        ("cert.pem", None, "tls.key_file: required"),
        (None, "key.pem", "tls.cert_file: required"),
        ("cert.pem", "absent.pem", "tls.key_file: cannot read"),
        ("cert.pem", "other-key.pem", "mismatch"),
        ("cert.pem", "locked-key.pem", "without a password"),
        ("key.pem", "cert.pem", "must hold a PEM certificate"),
    ],
)
def test_a_bad_tls_config_is_refused(pems, tmp_path, cert, key, message):
    tls = {name: str(pems / file) for name, file in (("cert_file", cert), ("key_file", key)) if file}
    config = {"kafka": {"brokers": "127.0.0.1:9092"}, "monitors": [{"name": "a", "topic": "a"}], "tls": tls}
    refused = run_command(tmp_path, "run", "--config", write_config(tmp_path, config))
    assert refused.returncode == 2
    assert message in refused.stdout
    assert "Traceback" not in refused.stdout
