"""Lets the user's own AutoGen agents act as a role's model or as a person."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import wait
from functools import cache
from typing import Any, TypeVar

from autogen_agentchat.agents import UserProxyAgent
from autogen_agentchat.agents._user_proxy_agent import cancellable_input
from autogen_agentchat.base import ChatAgent
from autogen_agentchat.messages import TextMessage
from autogen_core import CancellationToken

from dsagent.agents.models.base import Progress, Reply, Request
from dsagent.agents.people import Person, Question
from dsagent.runtime.errors import DsagentError, InputError

T = TypeVar("T")
Loop = asyncio.AbstractEventLoop | None
"""This is the caller's event loop, if it is free to run, because an agent's client may be bound to it."""


def is_proxy(value: object) -> bool:
    return isinstance(value, UserProxyAgent)


class AgentModel:
    """Uses an agent as a language model. Each prompt holds all that the agent needs, so it is reset before each."""

    small = False

    def __init__(self, agent: Any, loop: Loop = None) -> None:
        if not isinstance(agent, ChatAgent):
            raise InputError(
                f"A {type(agent).__name__} is not an AutoGen agent. Give a BaseChatAgent, such as an AssistantAgent."
            )
        self.name, self._agent, self._loop = f"agent {agent.name}", agent, loop

    def complete(self, request: Request, progress: Progress) -> Reply:
        token = CancellationToken()

        async def turn() -> Any:
            await self._agent.on_reset(token)
            return await self._agent.on_messages(
                [TextMessage(content=f"{request.system}\n\n{request.user}", source="dsagent")], token
            )

        future = asyncio.run_coroutine_threadsafe(turn(), self._loop or _own_loop())
        try:
            while not wait([future], timeout=0.2).done:
                progress(f"waiting for {self.name}")
        finally:
            future.cancel()
        if error := future.exception():
            # Our message goes into the run's files, and the agent's may quote a key that we do not know.
            raise DsagentError(f"The {self.name} failed ({type(error).__name__}). See the cause above.") from error
        response = future.result()
        used = [m.models_usage for m in (*(response.inner_messages or ()), response.chat_message) if m.models_usage]
        return Reply(
            text=response.chat_message.to_text(),
            prompt_tokens=sum(usage.prompt_tokens for usage in used),
            completion_tokens=sum(usage.completion_tokens for usage in used),
            cost=None if used else 0.0,
        )


def as_person(given: Any, at_terminal: Person | None, loop: Loop = None) -> Person | None:
    """Makes a Person from a UserProxyAgent, or from a function of a Question, which may be async."""
    if given is None or (is_proxy(given) and given.input_func is cancellable_input):
        # A proxy's own input would show no question, and would hold up the exit.
        return at_terminal
    if not is_proxy(given) and not callable(given):
        raise InputError(f"A {type(given).__name__} cannot be asked. Give a function or a UserProxyAgent.")
    ask: Callable[[Question], Any] = given
    if is_proxy(given):
        more = (CancellationToken(),) * inspect.iscoroutinefunction(given.input_func)

        def ask(question: Question) -> Any:
            return given.input_func(str(question), *more)

    def person(question: Question) -> Any:
        answer = ask(question)
        if inspect.isawaitable(answer):
            return asyncio.run_coroutine_threadsafe(_awaited(answer), loop or _own_loop()).result()
        return answer

    return person


async def _awaited(answer: Awaitable[T]) -> T:
    return await answer


@cache
def _own_loop() -> asyncio.AbstractEventLoop:
    """The process has one such loop, so that an agent can serve in several runs."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
