"""Connection settings that cannot work, or would protect less than they seem to, are refused at the start."""

import pytest

from streameval.config.connection import KafkaOptions
from streameval.config.loading import validate
from streameval.errors import InputError
from tests.support.secured_kafka import KEY_PASSWORD, make_certificates

SECRET = "hunter2"
LOGIN = {"sasl_mechanism": "PLAIN", "sasl_plain_username": "user", "sasl_plain_password": SECRET}
SASL = LOGIN | {"security_protocol": "SASL_PLAINTEXT"}
TLS = {"security_protocol": "SSL"}
CLIENT = TLS | {"ssl_certfile": "client.pem", "ssl_keyfile": "client.key"}
NO_PASSWORD = SASL | {"sasl_plain_password": None}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("credentials")
    make_certificates(directory)
    (directory / "empty").write_text("\n")
    (directory / "binary").write_bytes(SECRET.encode("utf-16"))
    return directory


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (LOGIN, "PLAINTEXT does not log in"),
        (LOGIN | TLS, "SSL does not log in"),
        ({"ssl_cafile": "ca.pem"}, "`ssl_cafile` is set, but PLAINTEXT sends data in the clear"),
        (SASL | {"ssl_check_hostname": False}, "SASL_PLAINTEXT sends data in the clear"),
        (SASL | {"sasl_mechanism": None}, "needs `sasl_mechanism`"),
        (SASL | {"sasl_plain_username": ""}, "needs `sasl_plain_username`"),
        (NO_PASSWORD, "needs `sasl_plain_password`"),
        (NO_PASSWORD | {"sasl_plain_password_file": "empty"}, "missing or empty"),
        (NO_PASSWORD | {"sasl_plain_password_file": "binary"}, "as UTF-8 text"),
        (
            NO_PASSWORD | {"sasl_plain_password_file": SECRET},
            "sasl_plain_password_file: .*not point to a file",
        ),
        (SASL | {"sasl_plain_password_file": "empty"}, "not both"),
        (TLS | {"ssl_cafile": "binary"}, "`ssl_cafile`.*PEM"),
        (TLS | {"ssl_crlfile": "binary"}, "`ssl_crlfile`.*PEM"),
        (TLS | {"ssl_keyfile": "client.key"}, "needs `ssl_certfile`"),
        (CLIENT, "key is encrypted. Set `ssl_password`"),
        (CLIENT | {"ssl_password": ""}, "key is encrypted"),
        (CLIENT | {"ssl_password": SECRET}, "Check `ssl_password`"),
        (CLIENT | {"ssl_keyfile": "stranger.key"}, "its own key"),
        (CLIENT | {"ssl_keyfile": "binary"}, "its own key in PEM"),
    ],
)
def test_refused(options, message, files, monkeypatch):
    monkeypatch.chdir(files)
    with pytest.raises(InputError, match=message) as refusal:
        validate(KafkaOptions, options, "options")
    assert SECRET not in str(refusal.value)


def test_printed_options_hide_their_passwords(files, monkeypatch):
    monkeypatch.chdir(files)
    options = KafkaOptions(**CLIENT | LOGIN | {"security_protocol": "SASL_SSL", "ssl_password": KEY_PASSWORD})
    printed = repr(options) + options.model_dump_json()
    assert SECRET not in printed and KEY_PASSWORD not in printed
