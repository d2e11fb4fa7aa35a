"""NATS and Redis with a test's own configuration, and the certificates for them."""

import datetime
import ipaddress
import os
from pathlib import Path
from unittest.mock import patch

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from folkmoot_services.local.servers import NatsServer, RedisServer
from tests.support.stack import Stack

ACCOUNTS = Path(__file__).parents[2] / "infra/nats/accounts.conf"
PASSWORDS = {"service": "s3rviceCanary0000", "client": "cl1entCanary00000", "gateway": "g4tewayCanary0000"}


class Nats(NatsServer):
    def __init__(self, folder, text):
        super().__init__(folder)
        self.text = text
        self.at = f"127.0.0.1:{self.port}"

    def _configuration(self, _):
        return super()._configuration(f'listen: "{self.at}"\n{self.text}\n')


class ShippedNats(Nats):
    """With the users of infra/nats/accounts.conf."""

    def __init__(self, folder, text=""):
        super().__init__(folder, f'include "{os.path.relpath(ACCOUNTS, folder)}"\n{text}')

    def url_for(self, user):
        return f"nats://{user}:{PASSWORDS[user]}@{self.at}"

    @property
    def url(self):
        return self.url_for("service")

    def start(self):
        with patch.dict(os.environ, {f"NATS_{user.upper()}_PASSWORD": p for user, p in PASSWORDS.items()}):
            super().start()


class Redis(RedisServer):
    def __init__(self, folder, text):
        super().__init__(folder)
        self.text = text

    def _configuration(self, usual):
        return super()._configuration(f"{usual}{self.text}\n")


class Authority:
    def __init__(self, folder, name):
        self._folder, self._name = folder, name
        self._key = ec.generate_private_key(ec.SECP256R1())
        signs = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        self.file = self._sign(name, self._key, x509.BasicConstraints(True, None), signs)

    def issue(self, name, address="127.0.0.1"):
        """The files of a certificate and of its key."""
        key, file = ec.generate_private_key(ec.SECP256R1()), self._folder / f"{name}.key"
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        file.write_bytes(key.private_bytes(*form))
        names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
        return self._sign(name, key, names), str(file)

    def _sign(self, name, key, *extensions):
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={one}") for one in (self._name, name))
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        for extension in (
            *extensions,
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        file = self._folder / f"{name}.pem"
        file.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
        return str(file)


def telling_stack(folder, model_url, collector):
    """On the shipped NATS configuration, it logs and traces all that it can, so that a leak would show."""
    stack = Stack(folder, model_url, FOLKMOOT_LEASE_S="20", FOLKMOOT_LOG_LEVEL="debug")
    stack.nats = ShippedNats(folder / "nats")
    stack.env |= collector.env("http/protobuf") | {
        "FOLKMOOT_NATS_URL": stack.nats.url,
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true",
    }
    return stack
