"""The HTTP server's certificate."""

import ssl

from streameval.config.daemon import TlsConfig
from streameval.errors import InputError


def server_context(config: TlsConfig) -> ssl.SSLContext:
    for key, path in config:
        try:
            path.open("rb").close()  # OpenSSL would not say which file it could not read
        except OSError as error:
            raise InputError(f"tls.{key}: cannot read {path}: {error.strerror}") from None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # With no password at all, OpenSSL would wait for one at the terminal.
        context.load_cert_chain(config.cert_file, config.key_file, password="")
    except ssl.SSLError as error:
        cause = f" ({error.reason.replace('_', ' ').lower()})" if error.reason else ""
        raise InputError(
            f"tls: cannot use {config.cert_file} with {config.key_file}{cause}. `cert_file` must hold a PEM "
            "certificate, and `key_file` the PEM key that matches it, without a password"
        ) from None
    return context
