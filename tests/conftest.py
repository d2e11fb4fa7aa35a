"""What every folder shares. Each has its own `stack` and `model`."""

import os
import secrets
import signal

import pytest

from folkmoot.teamwork import pattern
from folkmoot.tools import declaring
from tests.support.outsider import Outsider
from tests.support.stack import clean_environment


def pytest_configure():
    # What runs in this process must not find the settings and keys of whoever runs the tests either.
    for name in os.environ.keys() - clean_environment().keys():
        del os.environ[name]
    # A script's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests stay in one process, so that its stack is started once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.nodeid.split("/")[1].partition(".")[0]))


@pytest.fixture(autouse=True)
def declarations_end_with_their_test():
    """Or a later test would be offered them, as a near match for one. A module's stay: it loads only once."""
    yield
    for declared in (pattern._declared, declaring._declared):
        for name in [name for name, one in declared.items() if "<locals>" in one.function.__qualname__]:
            del declared[name]


@pytest.fixture
def client(stack, model):
    with Outsider(stack.nats.url) as outsider:
        yield outsider


@pytest.fixture
def word():
    """Makes a test's ids, inputs and labels its own."""
    return secrets.token_hex(4)
