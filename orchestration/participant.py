"""Puts a role into an AutoGen group chat."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, get_args

from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import BaseChatMessage, StructuredMessage
from autogen_core import CancellationToken

from dsagent.agents.history import History
from dsagent.agents.messages import AnyMessage
from dsagent.agents.models.background import in_background
from dsagent.agents.role import Role

ENVELOPES: dict[type, type[StructuredMessage[Any]]] = {
    kind: StructuredMessage[kind]  # type: ignore[valid-type]
    for kind in get_args(AnyMessage)
}


def wrap(message: AnyMessage) -> BaseChatMessage:
    return ENVELOPES[type(message)](source=message.source, content=message)


def unwrap(messages: Sequence[object]) -> list[AnyMessage]:
    return [message.content for message in messages if isinstance(message, StructuredMessage)]


class Participant(BaseChatAgent):
    def __init__(self, role: Role, take_turn: Callable[[Role, History], AnyMessage]) -> None:
        """`take_turn` must have the message on disk when it returns, because the chat runs ahead of its readers."""
        super().__init__(role.name, description=type(role).__doc__ or role.name)
        self._role, self._take_turn = role, take_turn
        self._heard: list[AnyMessage] = []

    @property
    def produced_message_types(self) -> Sequence[type[BaseChatMessage]]:
        return list(ENVELOPES.values())

    async def on_messages(self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken) -> Response:
        self._heard += unwrap(messages)
        turn = asyncio.wrap_future(in_background(lambda: self._take_turn(self._role, History(self._heard))))
        cancellation_token.link_future(turn)
        message = await turn
        # The chat does not send an agent its own message.
        self._heard.append(message)
        return Response(chat_message=wrap(message))

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        self._heard.clear()
