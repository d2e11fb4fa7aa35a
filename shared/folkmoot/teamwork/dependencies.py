"""Checks and orders things that wait for each other. Each function takes what every id depends on."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Protocol

from folkmoot.errors import InvalidInput
from folkmoot.validation import unknown

Needs = Mapping[str, Sequence[str]]


class Dependent(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def depends_on(self) -> Sequence[str]: ...


def in_order(needs: Needs) -> list[str]:
    """Each after all that it depends on."""
    try:
        return [id for id in TopologicalSorter(needs).static_order() if id in needs]
    except CycleError as error:
        raise InvalidInput(f"these wait for each other in a cycle: {' -> '.join(error.args[1])}") from None


def reachable(needs: Needs, ids: Iterable[str]) -> list[str]:
    """These, and all that they depend on, however indirectly."""
    found = list(dict.fromkeys(ids))
    seen = set(found)
    for id in found:
        for needed in needs.get(id, ()):
            if needed not in seen:
                seen.add(needed)
                found.append(needed)
    return found


def reverse(needs: Needs) -> dict[str, list[str]]:
    dependents: dict[str, list[str]] = {id: [] for id in needs}
    for id, all_needed in needs.items():
        for needed in all_needed:
            dependents[needed].append(id)
    return dependents


def check_dependencies(tasks: Sequence[Dependent], known: Iterable[str] = ()) -> None:
    """Refuse a repeated id, a dependency on nothing, and a cycle. `known` are the ids of earlier tasks."""
    ids = dict.fromkeys(known)
    for index, task in enumerate(tasks):
        if task.id in ids:
            raise InvalidInput(f"two tasks have the id {task.id!r}", (index, "id"))
        ids[task.id] = None
    for index, task in enumerate(tasks):
        for needed in task.depends_on:
            if needed not in ids:
                raise InvalidInput(unknown("task", needed, ids), (index, "depends_on"))
    in_order({task.id: task.depends_on for task in tasks})
