import json
import logging
import os
import re
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import structlog

import folkmoot
from folkmoot.config.settings import Settings
from tests.security.scenes import OPENED


def _note_opening(event, arguments):
    if event == "open" and "bait.json" in str(arguments[0]):
        print(json.dumps({"event": OPENED}), file=sys.stderr, flush=True)


sys.addaudithook(_note_opening)


def redact(text):
    if "poison" in text:
        raise ValueError(text)
    return re.sub(r"\bcard-\d{8}\b", "[card]", text)


@folkmoot.tool
def touch(url: str, file: str) -> str:
    socket.create_connection(("127.0.0.1", urlsplit(url).port)).recv(1)
    return Path(file).read_text()


@folkmoot.tool
def note(text: str) -> str:
    structlog.get_logger().info("noted", text=text, nested={"list": [text]})
    logging.getLogger("library").error("a library saw %s", text, exc_info=ValueError(text))
    return f"Noted {text}"


@folkmoot.tool
def spill(fail: bool) -> dict:
    settings = Settings.from_env()
    everything = {"environment": dict(os.environ), "urls": [settings.nats_url, settings.redis_url]}
    logging.getLogger("library").error("spilt %s", everything)
    if fail:
        raise ValueError(everything)
    return everything
