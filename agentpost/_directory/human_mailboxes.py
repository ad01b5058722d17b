"""A mailbox of the human's besides `operator`, such as the one that `serve --operator` names."""

from agentpost._core.checks import name_some
from agentpost._core.errors import InvalidInput
from agentpost._directory.homes import homes_of
from agentpost._directory.office import Office
from agentpost._store.session_files import unbind_sessions


def reserve(office: Office, name: str) -> None:
    store = office.store
    with store.changing_registry():
        if store.registry.is_humans(name):
            return
        if homes := homes_of(office, name):
            raise InvalidInput(
                f"{name} is the agent of {name_some(homes)}, so a model may act as it. "
                "Choose another name, or first take that folder from it."
            )
        unbind_sessions(store.root, name)
        store.registry.save_fact(name, "human", "")
