"""Whether JetStream is on, and the streams are as the services need them."""

from nats import errors
from nats.aio.client import Client
from nats.js import errors as js_errors
from nats.js.api import RetentionPolicy, StorageType, StreamConfig

from folkmoot.bus import subjects
from folkmoot.contract.health import Finding, fault, fine, unchecked, warning

TIMEOUT_S = 2
_REMAKE = "Delete the stream while it is empty, and restart a service, which makes it again."


async def check_streams(connection: Client) -> list[Finding]:
    jetstream = connection.jetstream(timeout=TIMEOUT_S)
    findings = []
    for name in (subjects.TASKS_STREAM, subjects.RESULTS_STREAM, subjects.WORK_STREAM):
        check = f"stream {name}"
        try:
            info = await jetstream.stream_info(name)
        except js_errors.NotFoundError:
            findings.append(fault(check, "it does not exist", "Start any service, which makes it."))
        except (js_errors.ServiceUnavailableError, errors.NoRespondersError):
            return [fault("jetstream", "it is off or unavailable", "Start nats-server with --jetstream.")]
        except (errors.Error, TimeoutError):
            found = "it does not answer, or this user may not ask it"
            return [unchecked("jetstream", found, "Run the doctor with the services' NATS user.")]
        else:
            findings.append(_flaw(check, info.config) or fine(check, f"messages: {info.state.messages:,}"))
    return [fine("jetstream", "on"), *findings]


def _flaw(check: str, config: StreamConfig) -> Finding | None:
    if config.name != subjects.RESULTS_STREAM and config.retention != RetentionPolicy.WORK_QUEUE:
        return fault(check, "it is not a work queue, so messages stay after they are taken", _REMAKE)
    if config.name != subjects.WORK_STREAM and config.storage != StorageType.FILE:
        return warning(check, "it is kept in memory, so a restart of NATS empties it", _REMAKE)
    return None
