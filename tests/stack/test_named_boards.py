import pytest

WRITES = 6  # of 3 MiB, so each run passes the 16 MiB after which history goes


@pytest.fixture
def stack(fragile):
    return fragile


@pytest.mark.parametrize("writes", [2, WRITES], ids=["whole", "trimmed"])
def test_a_board_that_redis_has_lost_is_written_afresh(stack, client, writes):
    team = {"pattern": "hoard", "board": f"cellar-{writes}"}
    assert client.run(team, writes)["output"][-1] == writes
    with stack.store() as store:  # as a failover, or an older backup, would leave it
        assert store.delete(f"fm:board:named/cellar-{writes}", "fm:boards:first")
    assert client.run(team, 1)["output"] == [1]


def test_replicas_agree_on_a_board_whose_history_has_been_trimmed(stack, client):
    first = stack.running("blackboard")
    stack.start("blackboard")
    team = {"pattern": "hoard", "board": "attic"}
    assert client.run(team, WRITES)["output"] == list(range(1, WRITES + 1))
    first.stop()
    stack.start("blackboard")  # it has seen nothing of the board
    assert client.run(team, WRITES)["output"] == list(range(WRITES + 1, 2 * WRITES + 1))
    with stack.store() as store:
        assert sum(map(len, store.lrange("fm:board:named/attic", 0, -1))) < 16 * 2**20
