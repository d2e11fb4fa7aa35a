import pytest

import folkmoot


def refund(order: str) -> str:
    return order


@pytest.mark.parametrize(
    ("declare", "told"),
    [
        (lambda: folkmoot.tool(aproval=True), "(?i)did you mean 'approval'"),
        (lambda: folkmoot.tool(needs_approval=True), "needs_approval"),
        (lambda: folkmoot.agent(read_only=True), "read_only"),
        (lambda: folkmoot.tool("refund"), r"tool\(name='refund'\)"),
        (lambda: folkmoot.tool(name="python")(refund), "give yours a `name`"),
        (lambda: folkmoot.tool(name="program")(refund), "give yours a `name`"),
    ],
)
def test_a_declaration_that_would_not_do_what_it_says_is_refused(declare, told):
    with pytest.raises(folkmoot.InvalidInput, match=told):
        declare()
