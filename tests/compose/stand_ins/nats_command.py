"""Stands in for `nats pub SUBJECT BODY`."""

import asyncio
import os
import sys

import nats


async def main(verb, subject, body):
    assert verb == "pub"
    async with await nats.connect(os.environ["NATS_URL"], allow_reconnect=False) as connection:
        await connection.publish(subject, body.encode())
        await connection.drain()


asyncio.run(main(*sys.argv[1:]))
