"""Services and clients log in to real servers, and a wrong credential is named and never shown."""

import base64
import hashlib
import json
import os
from contextlib import ExitStack
from urllib.parse import quote

import nkeys
import pytest

import folkmoot
from folkmoot.config.credentials import without_credentials
from folkmoot.config.operator import Config
from folkmoot.config.settings import Settings, server_url
from folkmoot.errors import InvalidInput, Unavailable
from folkmoot.service.node import Node
from folkmoot.store.pipe import Pipe
from tests.security.scenes import REDIS_PASSWORD
from tests.support.servers import Nats

SECRET = "Canary/1,2?3#4@5:6%41"


def key_pair(kind):
    return nkeys.from_seed(nkeys.encode_seed(os.urandom(32), kind))


def jwt(signer, subject, **claims):
    def part(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    who = {"iss": signer.public_key.decode(), "sub": subject.public_key.decode()}
    body = who | {"jti": hashlib.sha1(subject.public_key).hexdigest(), "nats": claims | {"version": 2}}
    signed = b".".join(
        part(json.dumps(one).encode()) for one in ({"typ": "JWT", "alg": "ed25519-nkey"}, body)
    )
    return (signed + b"." + part(signer.sign(signed))).decode()


@pytest.fixture(scope="module")
def servers(tmp_path_factory, pki):
    """By the way in, each with the settings that let one in. All want TLS and a client certificate."""
    folder = tmp_path_factory.mktemp("nats")
    operator, system, account, user = map(
        key_pair,
        (nkeys.PREFIX_BYTE_OPERATOR, *[nkeys.PREFIX_BYTE_ACCOUNT] * 2, nkeys.PREFIX_BYTE_USER),
    )
    unlimited = dict.fromkeys(("subs", "data", "payload"), -1)
    limits = unlimited | dict.fromkeys(("conn", "mem_storage", "disk_storage", "streams", "consumer"), -1)
    accounts = {
        system.public_key.decode(): jwt(operator, system, type="account"),
        account.public_key.decode(): jwt(operator, account, type="account", limits=limits),
    }
    (folder / "user.nk").write_bytes(user.seed + b"\n")
    (folder / "user.creds").write_text(
        f"-----BEGIN NATS USER JWT-----\n{jwt(account, user, type='user', **unlimited)}\n"
        f"------END NATS USER JWT------\n\n-----BEGIN USER NKEY SEED-----\n{user.seed.decode()}\n"
        "------END USER NKEY SEED------\n"
    )
    ways = {
        "password": (f'authorization {{user: me, password: "{SECRET}"}}', {"USER": "me", "PASSWORD": SECRET}),
        "token": (f'authorization {{token: "{SECRET}"}}', {"TOKEN": SECRET}),
        "nkey": (
            f"authorization {{users: [{{nkey: {user.public_key.decode()}}}]}}",
            {"NKEY_FILE": str(folder / "user.nk")},
        ),
        "creds": (
            f'operator: "{jwt(operator, operator, type="operator")}"\nresolver: MEMORY\n'
            f"system_account: {system.public_key.decode()}\nresolver_preload: {json.dumps(accounts)}",
            {"CREDS_FILE": str(folder / "user.creds")},
        ),
    }
    tls = "tls " + json.dumps(
        {"cert_file": pki.server[0], "key_file": pki.server[1], "ca_file": pki.ca, "verify": True}
    )
    files = {"CA_FILE": pki.ca, "CERT_FILE": pki.user[0], "KEY_FILE": pki.user[1]}
    with ExitStack() as running:
        found = {}
        for way, (text, settings) in ways.items():
            server = Nats(folder / way, f"{tls}\n{text}")
            server.start()
            running.callback(server.stop)
            found[way] = {"URL": f"tls://{server.at}", **files, **settings}
        yield found


@pytest.fixture
def given(monkeypatch):
    def set_all(prefix, settings):
        for name, value in settings.items():
            monkeypatch.setenv(prefix + name, value)

    return set_all


async def both_get_in(stack, given):
    given("", stack.redis_settings)
    async with Node(Settings.from_env(), Config()).serving([]), folkmoot.connect() as client:
        assert (await client.connection.jetstream().stream_info("FOLKMOOT_RESULTS")).config.num_replicas == 1


@pytest.mark.parametrize("way", ["password", "token", "nkey", "creds"])
async def test_a_service_and_a_client_get_in_over_tls_by_settings(stack, servers, given, way):
    given("FOLKMOOT_NATS_", servers[way])
    await both_get_in(stack, given)


@pytest.mark.parametrize(("way", "user"), [("password", "me:"), ("token", "")])
async def test_a_url_alone_can_say_it_all(stack, servers, given, pki, way, user):
    url = servers[way]["URL"].replace("//", f"//{user}{quote(SECRET, '')}@")
    given("FOLKMOOT_NATS_", {"URL": f"{url}?ca={pki.ca}&cert={pki.user[0]}&key={pki.user[1]}"})
    await both_get_in(stack, given)


def faults(pki):
    return {
        "password": ({"PASSWORD": "wrongCanary", "PASSWORD_FILE": ""}, "refused the password"),
        "no password": ({"USER": "", "PASSWORD": "", "PASSWORD_FILE": ""}, "wants a password"),
        "authority": ({"CA_FILE": pki.other_ca}, "certificate verify failed.*_CA_FILE"),
        "stranger": ({"CERT_FILE": pki.stranger[0], "KEY_FILE": pki.stranger[1]}, "client certificate"),
        "no certificate": ({"CERT_FILE": "", "KEY_FILE": ""}, "client certificate"),
        "other key": ({"KEY_FILE": pki.stranger[1]}, "a certificate and its own key"),
        "no authority": ({"CA_FILE": pki.user[1]}, "_CA_FILE holds no certificate"),
        "no file": ({"KEY_FILE": "pastedCanary"}, "cannot read .*_KEY_FILE"),
    }


@pytest.mark.parametrize("server", ["NATS", "REDIS"])
@pytest.mark.parametrize(
    "fault",
    [
        "password",
        "no password",
        "authority",
        "stranger",
        "no certificate",
        "other key",
        "no authority",
        "no file",
    ],
)
async def test_a_wrong_credential_is_named_and_not_shown(stack, servers, given, pki, server, fault):
    given("FOLKMOOT_NATS_", servers["password"])
    given("", stack.redis_settings)
    settings, named = faults(pki)[fault]
    given(f"FOLKMOOT_{server}_", settings)
    with pytest.raises((Unavailable, InvalidInput), match=named) as raised:
        async with Node(Settings.from_env(), Config()).serving([]):
            pass
    assert f"FOLKMOOT_{server}" in str(raised.value) and "Canary" not in str(raised.value)


async def test_with_an_authority_given_no_password_goes_to_a_server_without_tls(stack, given, pki):
    given("FOLKMOOT_NATS_", {"URL": stack.nats.url, "CA_FILE": pki.ca})
    given("FOLKMOOT_REDIS_", {"URL": stack.redis.url, "CA_FILE": pki.ca})
    assert server_url("REDIS").startswith("rediss://")
    with pytest.raises(Unavailable, match="secure connection"):
        async with folkmoot.connect():
            pass


async def test_a_redis_password_may_stand_in_the_url(stack):
    pipe = Pipe(f"redis://folkmoot:{quote(REDIS_PASSWORD, '')}@127.0.0.1:{stack.redis.port}")
    await pipe.open()
    assert await pipe.call("ACL", "WHOAMI") == b"folkmoot"
    await pipe.close()


def test_the_settings_credentials_go_to_no_other_url(given):
    given("FOLKMOOT_NATS_", {"URL": "nats://ours", "TOKEN": "t"})
    assert (server_url("NATS"), server_url("NATS", "nats://theirs")) == ("nats://t@ours", "nats://theirs")


@pytest.mark.parametrize(
    "settings",
    [
        *({"URL": f"nats://me:Canary{mark}Canary@host:4222"} for mark in "/,?#["),
        {"URL": "nats://me:12/Canary@host"},
        {"URL": "nats://me:12?a=Canary@host"},
        {"URL": "nats://me:Canary@host", "PASSWORD": "Canary"},
        {"URL": "host", "TOKEN": "Canary", "PASSWORD": "Canary"},
        {"URL": "host", "PASSWORD": "Canary"},
        {"URL": "host", "TOKEN": "Canary", "TOKEN_FILE": os.devnull},
        {"URL": "host", "TOKEN_FILE": os.devnull},
        {"URL": "host", "TOKEN_FILE": "Canary"},
    ],
)
def test_unclear_settings_are_refused_without_their_secret(given, settings):
    given("FOLKMOOT_NATS_", settings)
    with pytest.raises(InvalidInput, match="FOLKMOOT_NATS_") as raised:
        Settings.from_env()
    assert "Canary" not in str(raised.value)


def test_each_server_of_a_list_is_shown_without_its_credentials():
    assert without_credentials("nats://u:p@a:1,tls://t@b?ca=x") == "nats://a:1,tls://b"
    assert without_credentials("u:p@a:1") == "a:1"
