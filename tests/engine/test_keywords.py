"""A misspelt keyword is refused, with the nearest one."""

import pytest

import folkmoot
from folkmoot import InvalidInput
from folkmoot.testing import ScriptedModel, rehearse


def test_of_a_rehearsal():
    with pytest.raises(InvalidInput, match="unknown direction 'shufle'; did you mean 'shuffle'"):
        rehearse("single", "Task", ScriptedModel("Done"), shufle=7)


@pytest.mark.parametrize(("given", "hint"), [("best_fr", "did you mean 'best_for'"), ("hosted", "")])
def test_of_a_pattern(given, hint):
    with pytest.raises(InvalidInput, match=f"unknown option of @folkmoot.pattern '{given}'; {hint}"):
        folkmoot.pattern(**{given: True})
