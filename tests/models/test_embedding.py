import struct

import pytest

from folkmoot.models.types import EmbedCall, ModelError
from tests.models.calls import KEY
from tests.support.model_server import Reply

CALL = EmbedCall(model="m", texts=["one", "second"])


def numbers(vector):
    return struct.unpack(f"<{len(vector) // 4}f", vector)


async def test_vectors_come_in_order_at_length_one_with_the_providers_usage(remote, server):
    server.meaning = {"one": [3.0, 4.0], "second": [0.0, 2.0]}.get
    made = await remote(usd_per_mtok={"input": 1e6, "output": 0}, params={"user": "u"}).embed(CALL)
    assert list(map(numbers, made.vectors)) == [pytest.approx((0.6, 0.8)), (0, 1)]
    assert (made.spend.input_tokens, made.spend.output_tokens, made.spend.cost_usd) == (3, 0, 3)
    assert (server.headers[0]["Authorization"], server.requests[0]["user"]) == (f"Bearer {KEY}", "u")


async def test_a_listed_model_has_its_listed_price(offer, server):
    models = offer(model="openai/text-embedding-3-small", api_base=server.url)
    price = (await models.describe("m")).price
    assert price.input > 0
    assert (await models.embed(CALL)).spend.cost_usd == pytest.approx(3 * price.input / 1e6)


async def test_no_usage_is_made_up(remote, server):
    server.respond = lambda _: Reply(usage=False)
    assert (await remote().embed(CALL)).spend is None


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Reply(f"Bad key {KEY}", status=401), "auth"),
        (Reply(status=429, headers={"Retry-After": "2"}), "rate_limited"),
        (Reply(raw=b'{"data": [{"index": 0, "embedding": [1.0]}]}'), "provider_error"),
        (
            Reply(raw=b'{"data": [{"index": 0, "embedding": [1.0]}, {"index": 1, "embedding": []}]}'),
            "provider_error",
        ),
        (Reply(drop=True), "provider_error"),
    ],
)
async def test_a_failure_is_one_request_and_names_its_kind_without_the_key(remote, server, reply, code):
    server.respond = lambda _: reply
    with pytest.raises(ModelError) as raised:
        await remote().embed(CALL)
    assert (raised.value.code, len(server.requests)) == (code, 1)
    assert KEY not in str(raised.value)


async def test_a_callers_own_key_pays(offer, server):
    await offer(model="house", url=server.url, own_key="house").embed(CALL, ("house", "the-callers-own-key"))
    assert server.headers[0]["Authorization"] == "Bearer the-callers-own-key"


def test_a_basis_is_a_model_at_a_place_with_its_parameters(offer):
    specs = [{}, {"model": "b"}, {"url": "http://127.0.0.1:2/v1"}, {"params": {"dimensions": 8}}, {"rpm": 5}]
    bases = [offer(**{"model": "a", "url": "http://127.0.0.1:1/v1"} | spec).basis("m") for spec in specs]
    assert len(set(bases)) == 4 and bases[0] == bases[-1]


@pytest.mark.local_model
async def test_the_small_local_model_knows_a_paraphrase(offer):
    models = offer(model="local/Xenova/all-MiniLM-L6-v2", embedding=True)
    made = await models.embed(
        EmbedCall(model="m", texts=["Where do I park?", "A garage for cars", "Tea " * 900])
    )
    asked, *others = map(numbers, made.vectors)
    near, far = (sum(map(float.__mul__, asked, other)) for other in others)
    assert near > far + 0.2
    assert made.spend.cost_usd == 0 and 512 < made.spend.input_tokens < 540


async def test_a_folder_without_weights_says_what_it_needs(offer, tmp_path):
    with pytest.raises(ModelError, match=r"onnx/model\.onnx"):
        await offer(model=f"local/{tmp_path}", embedding=True).embed(CALL)
