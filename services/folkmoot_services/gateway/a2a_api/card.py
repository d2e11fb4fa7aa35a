"""The agent card. Without a token it says only where to send tasks, and that they need one."""

from importlib.metadata import version
from urllib.parse import quote

from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, StringList
from starlette.requests import Request

from folkmoot.errors import FolkmootError
from folkmoot.validation import unknown
from folkmoot_services.gateway.caller import Caller
from folkmoot_services.gateway.gateway import gateway_of
from folkmoot_services.gateway.turns.menu import Choice, menu_of

MODES = ["text/plain", "application/json"]
_ANY_TEAM = Choice("team", "Hands a task to a team of agents. The extended card has more.", named=False)


def default_of(menu: dict[str, Choice]) -> str:
    return next((choice.name for choice in menu.values() if choice.named), "single")


async def card_for(request: Request, caller: Caller | None) -> AgentCard:
    team = request.path_params.get("team")
    skills, description = [_ANY_TEAM], "Teams of LLM agents."
    if caller:
        menu = await menu_of(caller)
        if not team:
            skills = list(menu.values())
            description += f" Name a skill as `team` in a message's metadata, or get {default_of(menu)}."
        elif team in menu:
            skills, description = [menu[team]], menu[team].description
        else:
            raise FolkmootError("not_found", unknown("team", team, menu))
    gateway = gateway_of(request)
    # Behind a proxy, only the operator's word tells whether it is https.
    known = (url for url in gateway.site.urls if url.endswith(f"//{request.url.netloc}"))
    base = next(known, str(request.base_url).rstrip("/"))
    url = f"{base}/a2a/{quote(team, safe='')}" if team else f"{base}/a2a"
    guarded = gateway.accounts.anyone is None
    card = AgentCard(
        name=team or "Folkmoot",
        description=description,
        version=version("folkmoot"),
        supported_interfaces=[
            AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=one)
            for one in ("1.0", "0.3")
        ],
        capabilities=AgentCapabilities(streaming=True, push_notifications=False, extended_agent_card=guarded),
        default_input_modes=MODES,
        default_output_modes=MODES,
        skills=[
            AgentSkill(
                id=one.name,
                name=one.name,
                description=one.description,
                tags=["team" if one.named else "pattern"],
            )
            for one in skills
        ],
    )
    if guarded:
        card.security_schemes["token"].http_auth_security_scheme.scheme = "Bearer"
        card.security_requirements.add().schemes["token"].CopyFrom(StringList())
    return card
