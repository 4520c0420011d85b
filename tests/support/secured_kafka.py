"""Apache Kafka with a listener for each way of securing it, and access control lists."""

import subprocess
from pathlib import Path

from confluent_kafka import admin

from tests.support.apache_kafka import ApacheKafka
from tests.support.broker import TIMEOUT_S, Broker
from tests.support.processes import free_port

USER, PASSWORD, KEY_PASSWORD = "reader", "correct-hörse-battery", "staple-of-the-key"
PROTOCOLS = {"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_PLAINTEXT", "SASL_TLS": "SASL_SSL"}
LOGIN = "org.apache.kafka.common.security"


def make_certificates(directory: Path) -> None:
    """NAME.pem and NAME.key for `ca`, `broker`, `client` and `stranger`, and two revocation lists."""

    def openssl(arguments: str) -> None:
        subprocess.run(["openssl", *arguments.split()], cwd=directory, check=True, capture_output=True)

    def issue(name: str, subject: str, more: str) -> None:
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout {name}.key"
        openssl(f"req -x509 -days 2 {key} -out {name}.pem -subj /CN={subject} {more}")

    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    issue("ca", "authority", "-noenc")
    issue("stranger", "stranger", "-noenc")
    issue("broker", "broker", f"{signed} -noenc -addext subjectAltName=IP:127.0.0.1")
    issue("client", USER, f"{signed} -passout pass:{KEY_PASSWORD}")
    (directory / "index").touch()
    (directory / "ca.cnf").write_text("[lists]\ndatabase = index\n")
    authority = "ca -config ca.cnf -name lists -md sha256 -cert ca.pem -keyfile ca.key -crldays 2"
    openssl(f"{authority} -gencrl -out empty.crl")
    openssl(f"{authority} -revoke broker.pem")
    openssl(f"{authority} -gencrl -out broker.crl")


class SecuredKafka(ApacheKafka):
    """`USER` can log in by any means but has no permission. `broker` is anonymous, and may do anything."""

    def __init__(self, directory: Path, certificates: Path) -> None:
        self.listeners = {
            name: f"127.0.0.1:{free_port()}" for name in ("PLAINTEXT", "CONTROLLER", *PROTOCOLS)
        }
        protocols = {name: PROTOCOLS.get(name, "PLAINTEXT") for name in self.listeners}
        keystore = directory / "keystore.pem"
        keystore.write_text("".join((certificates / f"broker.{part}").read_text() for part in ("key", "pem")))
        escaped = PASSWORD.encode("latin-1").decode("ascii", "backslashreplace").replace(r"\x", r"\u00")
        plain = f'{LOGIN}.plain.PlainLoginModule required user_{USER}="{escaped}";'
        scram = f"{LOGIN}.scram.ScramLoginModule required;"
        settings = {
            "listeners": ",".join(f"{name}://{address}" for name, address in self.listeners.items()),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "controller.quorum.voters": f"1@{self.listeners['CONTROLLER']}",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": str(keystore),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": str(certificates / "ca.pem"),
            "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.sasl.sasl.enabled.mechanisms": "SCRAM-SHA-256",
            "listener.name.sasl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl.scram-sha-256.connections.max.reauth.ms": "1500",
            "listener.name.sasl_tls.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "listener.name.sasl_tls.plain.sasl.jaas.config": plain,
            "listener.name.sasl_tls.scram-sha-512.sasl.jaas.config": scram,
        }
        super().__init__(directory, settings)
        self.address = self.listeners["PLAINTEXT"]
        self.broker = Broker(self.address)

    def start(self) -> None:
        super().start()
        self._admin = admin.AdminClient({"bootstrap.servers": self.address, "log_level": 0})
        for mechanism in (admin.ScramMechanism.SCRAM_SHA_256, admin.ScramMechanism.SCRAM_SHA_512):
            credential = admin.UserScramCredentialUpsertion(
                USER, admin.ScramCredentialInfo(mechanism, 4096), PASSWORD.encode()
            )
            self._admin.alter_user_scram_credentials([credential])[USER].result(TIMEOUT_S)

    def allow(self, operation: str, name: str, kind: str = "TOPIC", pattern: str = "LITERAL") -> None:
        resource = kind, name, pattern
        rule = admin.AclBinding(*resource, f"User:{USER}", "*", operation, admin.AclPermissionType.ALLOW)
        self._admin.create_acls([rule])[rule].result(TIMEOUT_S)
