"""What an agent is shown of a task's documents: all of them, or their names if it has tools to read them."""

from folkmoot.journal.entries import Accepted
from folkmoot.team import Agent
from folkmoot.tools.choosing import GROUPS

MOST_NAMED = 20
_TOOLS = frozenset(GROUPS["documents"])


def sees_documents(accepted: Accepted, agent: Agent) -> bool:
    """All do, unless the tools for them are given only to others."""
    return _TOOLS.isdisjoint(accepted.tools) or not _TOOLS.isdisjoint(agent.tools)


def documents_for(accepted: Accepted, agent: Agent) -> list[str]:
    """Parts of its briefing."""
    documents = accepted.documents
    if not (documents and sees_documents(accepted, agent)):
        return []
    if _TOOLS.isdisjoint(accepted.tools):
        return [part for document in documents for part in (f"Document `{document.name}`:", document.text)]
    names = ", ".join(document.name for document in documents[:MOST_NAMED])
    return [f"The task comes with {len(documents)} documents, among them: {names}."]
