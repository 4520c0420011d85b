"""Explains Kafka's failures in words that say what to change."""

import errno
import ssl

from kafka import errors

from streameval.sources.kafka.internals import UnexpectedTlsError
from streameval.sources.kafka.wire import Address, BrokerError, Phase

_NAME_MISMATCHES = (62, 64)  # OpenSSL's codes, for a host name and for an IP address
_OUT_OF_DATE_OR_REVOKED = (9, 10, 23)


def explain_broker(error: BrokerError, bootstrap: list[Address]) -> str:
    address = "{}:{}".format(*error.address)
    if refusal := _explain_tls(error) or _explain_sasl(error):
        return f"cannot connect to Kafka at {address}: {refusal}"
    if f"[Errno {errno.EMFILE}]" in str(error.cause):  # the library keeps only the text
        return f"cannot connect to Kafka at {address}: too many open files. Raise the limit (`ulimit -n`)"
    if error.address not in bootstrap:
        return (
            f"cannot reach the Kafka broker that advertises itself as {address} ({error.cause}). "
            "If it is up, correct its advertised.listeners"
        )
    return f"cannot reach Kafka at {address} ({error.cause}). Check `kafka.brokers` and that the broker is up"


def _hung_up(error: BrokerError, phase: Phase) -> bool:
    """Kafka gives no reason for some refusals. How far the connection had come is the only sign."""
    return error.phase is phase and isinstance(
        error.cause, ConnectionResetError | BrokenPipeError | ssl.SSLEOFError
    )


def _explain_tls(error: BrokerError) -> str | None:
    cause, options = error.cause, error.options
    if isinstance(cause, UnexpectedTlsError):
        return (
            f"that port expects TLS. Set `security_protocol` to {'SASL_SSL' if options.uses_sasl else 'SSL'}"
        )
    if isinstance(cause, ssl.SSLCertVerificationError):
        if cause.verify_code in _NAME_MISMATCHES:
            return (
                f"host name mismatch: its TLS certificate is not for {error.address[0]}. "
                "Use a name on the certificate in `kafka.brokers` and in the broker's advertised.listeners"
            )
        fix = (
            "The broker needs a new one, unless this machine's clock is wrong"
            if cause.verify_code in _OUT_OF_DATE_OR_REVOKED
            else "Set `ssl_cafile` to the certificate of the authority that signed it"
        )
        return f"its TLS certificate is not trusted ({cause.verify_message}). {fix}"
    alert = getattr(cause, "reason", None) or ""
    # In TLS 1.3 the client's side of the handshake is over before the broker judges its certificate.
    if (
        "CERTIFICATE" in alert
        or "UNKNOWN_CA" in alert
        or (options.uses_tls and _hung_up(error, Phase.GREETING))
    ):
        if options.ssl_certfile:
            return (
                "it seems to refuse the client certificate. "
                "Check that `ssl_certfile` is in date and signed by an authority that the broker trusts"
            )
        return "it seems to require a client certificate. Set `ssl_certfile` and `ssl_keyfile`"
    if alert == "WRONG_VERSION_NUMBER" or _hung_up(error, Phase.TLS):
        return (
            "that port does not answer in TLS. If the broker is up, use its TLS port, "
            f"or set `security_protocol` to {'SASL_PLAINTEXT' if options.uses_sasl else 'PLAINTEXT'}"
        )
    return None


def _explain_sasl(error: BrokerError) -> str | None:
    cause, options = error.cause, error.options
    if isinstance(cause, errors.SaslAuthenticationFailedError):
        # The broker's own words are left out: a custom login module may quote what it was sent.
        return (
            f"authentication failed: wrong user name or password for {options.sasl_mechanism}. "
            "Check `sasl_plain_username` and `sasl_plain_password`"
        )
    if isinstance(cause, errors.UnsupportedSaslMechanismError):
        return f"it does not offer {options.sasl_mechanism}. Set `sasl_mechanism` to one that it enables"
    if isinstance(cause, errors.IllegalSaslStateError):
        return (
            "that port does not use SASL. Use the broker's SASL port, "
            f"or set `security_protocol` to {'SSL' if options.uses_tls else 'PLAINTEXT'}"
        )
    if not options.uses_sasl and _hung_up(error, Phase.FIRST_REQUEST):
        return (
            "it hung up at the first request, as a port that requires SASL authentication does. Set "
            f"the `sasl_*` keys, and `security_protocol` to SASL_{options.security_protocol}"
        )
    return None


def explain_topic(topic: str, code: int) -> str:
    kind = errors.for_code(code)
    if kind in (errors.UnknownTopicOrPartitionError, errors.UnknownTopicIdError):
        return f"the topic {topic} does not exist. Create it, or correct `topic`"
    if kind is errors.TopicAuthorizationFailedError:
        return f"not authorized: this client has no permission to read the topic {topic}. Grant it Read"
    return f"the topic {topic} cannot be read ({kind.message})"
