"""A client that knows only NATS and JSON, as one in any language would. It blocks, so tests need no loop."""

import asyncio
import base64
import json
import secrets
import threading
import time
from collections import defaultdict
from contextlib import suppress

import nats

from folkmoot.bus.connection import settle

PATIENCE_S = 60
CHUNK = 500_000


def until(look, what, patience_s=PATIENCE_S):
    """Gives the first true value of `look()`. For states that nothing announces."""
    deadline = time.monotonic() + patience_s
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return found


def task(team="single", input="Which way?", **fields):
    return {"id": f"t-{secrets.token_hex(6)}", "team": team, "input": input, **fields}


def _bytes(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


class Outsider:
    def __init__(self, url):
        self._url = url
        self.results = defaultdict(list)  # by run, as heard live
        self.events = defaultdict(list)
        self._heard = threading.Condition()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        async def ignore(_):
            pass

        self._thread.start()
        self.nats = self.do(
            nats.connect(self._url, max_reconnect_attempts=-1, reconnect_time_wait=0.05, error_cb=ignore)
        )
        self.jetstream = self.nats.jetstream()
        self._listen("folkmoot.result.>", lambda m: self.results[m.subject[16:]].append(json.loads(m.data)))
        self._listen("folkmoot.events.>", lambda m: self.events[m.subject[16:]].append(json.loads(m.data)))
        return self

    def __exit__(self, *_):
        with suppress(nats.errors.Error, OSError):
            self.do(self.nats.close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def do(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def tap(self, subject):
        """A list that fills with the messages on a subject."""
        messages = []
        self._listen(subject, messages.append)
        return messages

    def publish(self, body, subject="folkmoot.submit", headers=None):
        self.do(self.nats.publish(subject, _bytes(body), headers=headers))
        self.do(settle(self.nats))

    def request(self, subject, body, headers=None):
        return self.do(self.nats.request(subject, _bytes(body), PATIENCE_S, headers=headers)).data

    def ask(self, verb, body, headers=None):
        """A verb of the API. A request or reply too large for one message goes as a blob."""
        data = _bytes(body)
        if len(data) > 2 * CHUNK:
            blob = {}
            for offset in range(0, len(data), CHUNK):
                chunk = base64.b64encode(data[offset : offset + CHUNK]).decode()
                blob = self.ask("blob_put", {"id": blob.get("id"), "offset": offset, "data": chunk})
            data = _bytes({"blob": blob["id"]})
        reply = json.loads(self.request(f"folkmoot.api.{verb}", data, headers))
        if blob := reply.get("blob"):
            whole = bytearray()
            while len(whole) < blob["size"]:
                whole += base64.b64decode(
                    self.ask("blob_get", {"id": blob["id"], "offset": len(whole)})["data"]
                )
            return json.loads(whole)
        return reply

    def submit(self, *args, **fields):
        reply = self.ask("submit", task(*args, **fields))
        assert "error" not in reply, reply
        return reply["id"]

    def run(self, *args, **fields):
        self.publish(body := task(*args, **fields))
        return self.result(body["id"])

    def result(self, id, nth=1):
        return self._wait(lambda: self.results[id][nth - 1 :], f"result {nth} of {id}", id)[0]

    def kept_result(self, id):
        """From the stream, as a durable consumer would get it."""
        stream = "FOLKMOOT_RESULTS"

        def look():
            with suppress(nats.errors.Error, TimeoutError):
                if self.backlog(stream):  # nats-server 2.9.10 panics at a read of a stream being made
                    return self.do(self.jetstream.get_last_msg(stream, f"folkmoot.result.{id}"))
            return None

        return json.loads(until(look, f"the result of {id} in its stream").data)

    def event(self, id, type, **fields):
        wanted = {"type": type, **fields}.items()
        return self._wait(lambda: [e for e in self.events[id] if wanted <= e.items()], dict(wanted), id)[0]

    def journal(self, id, type=None):
        events, more = [], True
        while more:
            page = self.ask("events", {"id": id, "after": len(events) - 1})
            events, more = events + page["events"], page["more"]
        return [event for event in events if type in (None, event["type"])]

    def status(self, id, wanted):
        def look():
            reply = self.ask("get", {"id": id})
            return reply.get("status") == wanted and reply

        return until(look, f"{id} to be {wanted}")

    def set_aside(self, subject, data):
        def look():
            kept = self.ask("set_aside", {"limit": 1000})["messages"]
            return [m for m in kept if (m["subject"], base64.b64decode(m["data"])) == (subject, data)]

        return until(look, f"{data[:40]} to be set aside")[0]["reason"]

    def backlog(self, stream):
        return self.do(self.jetstream.stream_info(stream)).state.messages

    def _listen(self, subject, keep):
        async def hear(message):
            with self._heard:
                keep(message)
                self._heard.notify_all()

        self.do(self.nats.subscribe(subject, cb=hear))
        self.do(settle(self.nats))

    def _wait(self, look, what, id):
        with self._heard:
            found = self._heard.wait_for(look, PATIENCE_S)
            assert found, f"never heard {what}; the last events: {str(self.events[id][-4:])[:2000]}"
            return found
