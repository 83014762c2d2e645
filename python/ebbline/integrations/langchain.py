"""LangChain's agents, which run on LangGraph."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, SystemMessage, ToolMessage, messages_from_dict
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.constants import TAG_NOSTREAM

from .._session.port import Port, Request, run_now
from ..types import Job
from ._exchange import Link
from ._pool import Sessions, check_sessions, port_for_run
from ._recall import definition

__all__ = ["EbblineMiddleware"]

# These fields of a message reach a model. The others, such as ids, usage and artifacts, stay out of the log.
_SENT = ("name", "tool_calls", "invalid_tool_calls", "tool_call_id", "status", "additional_kwargs")
_SENT_METADATA = ("model_provider", "output_version")
_SENDABLE = (str, bytes, int, float, list, tuple, dict, type(None))
_TYPES_OF_ROLES = {"assistant": "ai", "ai": "ai", "system": "system", "developer": "system"}
_OUTPUT_LIMITS = ("max_tokens", "max_output_tokens", "num_predict")
# The session reads these of a call's settings. A job repeats the others, but for those that shape an answer.
_SETTINGS = ("cache_control", "previous_response_id", "conversation")
_NOT_FOR_JOBS = ("model", "thinking", "stop", "response_format", "tool_choice", "parallel_tool_calls", "strict")
_HIDDEN_FROM_STREAMS: RunnableConfig = {"tags": [TAG_NOSTREAM], "callbacks": []}
# A reply that calls the recall tool carries its request's ticket under this key of its metadata, through checkpoints.
_TICKET = "ebbline_ticket"
_HOW_TO_GIVE_ID = 'Run with {"configurable": {"thread_id": ...}}, or give session_id to EbblineMiddleware'


class EbblineMiddleware(AgentMiddleware[Any, Any]):
    """Compacts what an agent sends to its model, and gives it the recall tool. The agent's state stays whole.

    With a pool, the session is the one named by `session_id(runtime)`, by default the thread's id. `invoke` needs a
    `Session`, and `ainvoke` an `AsyncSession`.
    """

    def __init__(self, sessions: Sessions, *, session_id: Callable[[Any], object] | None = None) -> None:
        self._sessions = check_sessions(sessions)
        self._session_id = session_id or _thread_id
        name, description, schema = definition()
        self.tools = [StructuredTool(name=name, description=description, args_schema=schema)]

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], ModelResponse[Any]]) -> Any:
        return run_now(self._call_model(request, handler, is_async=False))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[Any], Awaitable[ModelResponse[Any]]]
    ) -> Any:
        return await self._call_model(request, handler, is_async=True)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Any]) -> Any:
        return run_now(self._recall(request)) if request.tool is self.tools[0] else handler(request)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        return await (self._recall(request) if request.tool is self.tools[0] else handler(request))

    def _port(self, runtime: Any) -> Port:
        return port_for_run(self._sessions, lambda: self._session_id(runtime), _HOW_TO_GIVE_ID)

    async def _recall(self, request: ToolCallRequest) -> ToolMessage:
        call, state = request.tool_call, request.state
        messages = state.get("messages", []) if isinstance(state, Mapping) else getattr(state, "messages", [])
        port = self._port(request.runtime)
        if ticket := _ticket_of(call["id"], messages):
            recalled = await port.recall(call["args"], call_id=call["id"], tickets=[ticket])
        else:  # Other middleware rebuilt the reply, or it comes from an older checkpoint.
            recalled = await port.recall(call["args"], call_id=call["id"], messages=list(map(_fields, messages)))
        status = "error" if recalled.failed else "success"
        return ToolMessage(recalled.content(), tool_call_id=call["id"], name=call["name"], status=status)

    async def _call_model(self, request: ModelRequest[Any], handler: Callable[[Any], Any], *, is_async: bool) -> Any:
        port = self._port(request.runtime)
        port.require(is_async=is_async, what="the agent's run")
        others = [tool for tool in request.tools if isinstance(tool, dict) or tool.name != self.tools[0].name]
        # A dict stands for a tool that the provider runs, which some models take only without functions beside it.
        if not all(isinstance(tool, dict) for tool in others):
            return await self._send(port, request, handler)

        def send(may_add_tool: bool) -> Awaitable[Any]:
            takes_tools = (
                may_add_tool and getattr(type(request.model), "bind_tools", None) is not BaseChatModel.bind_tools
            )
            return self._send(port, request if takes_tools else request.override(tools=others), handler)

        return await port.additions.offer("recall_tool", request.model._get_ls_params().get("ls_model_name"), send)

    async def _send(self, port: Port, request: ModelRequest[Any], handler: Callable[[Any], Any]) -> Any:
        # The session keeps `complete`, so that function must not keep the session.
        body, is_async = _body(request), port.is_async
        originals = dict(zip(map(id, body["messages"]), request.messages, strict=True))

        def call(prepared: Request) -> Any:
            messages = [originals.get(id(fields)) or _message(fields) for fields in prepared["messages"]]
            changes: dict[str, Any] = {"messages": messages}
            if prepared.get("system") != body.get("system"):
                changes["system_message"] = SystemMessage(prepared["system"])
            if "cache_control" not in prepared:  # The session's own markers have taken the place of this setting.
                changes["model_settings"] = _without(request.model_settings, "cache_control")
            if prepared.get("tools") != body.get("tools"):
                changes["tools"] = list(map(_with_marker_of, prepared["tools"], request.tools))
            return handler(request.override(**changes))

        def complete(job_request: Request, job: Job) -> Any:
            model = _model_for(job_request, request, body["model"])
            system = [SystemMessage(job_request["system"])] if job_request.get("system") else []
            messages = [*system, *map(_message, job_request["messages"])]
            return (model.ainvoke if is_async else model.invoke)(messages, _HIDDEN_FROM_STREAMS)

        exchange, response = await Link(port).send("langchain", body, call, complete)
        if reply := next((message for message in response.result if isinstance(message, AIMessage)), None):
            await exchange.observe(reply.model_dump(warnings=False))
            if exchange.ticket and any(tool_call["name"] == self.tools[0].name for tool_call in reply.tool_calls):
                marked = reply.model_copy()
                marked.response_metadata = {**reply.response_metadata, _TICKET: exchange.ticket}
                response.result = [marked if message is reply else message for message in response.result]
        return response


def _ticket_of(call_id: str | None, messages: list[BaseMessage]) -> str | None:
    """Returns the ticket of the request whose reply made a tool call."""
    for message in reversed(messages):
        if isinstance(message, AIMessage) and any(call["id"] == call_id for call in message.tool_calls):
            return message.response_metadata.get(_TICKET)
    return None


def _thread_id(runtime: Any) -> object:
    return runtime.execution_info and runtime.execution_info.thread_id


def _body(request: ModelRequest[Any]) -> Request:
    known = request.model._get_ls_params(**request.model_settings)
    # Bedrock's two adapters give one provider's name, but only this one takes cache points.
    provider = "bedrock_converse" if "bedrock_converse" in request.model._llm_type else known.get("ls_provider")
    body = {
        "model": f"{provider}/{known.get('ls_model_name')}",
        "max_tokens": known.get("ls_max_tokens"),
        "thinking": getattr(request.model, "thinking", None) or _bedrock_fields(request.model).get("thinking"),
        "tool_choice": request.tool_choice,
        "system": request.system_message and request.system_message.content,
        "tools": list(map(_definition_of, request.tools)),
        **{name: request.model_settings.get(name) for name in _SETTINGS},
    }
    # OpenAI's adapter speaks two APIs, and only one of them takes an image in a tool's result.
    if uses_responses := getattr(request.model, "_use_responses_api", None):
        body["use_responses_api"] = uses_responses({**request.model_settings, "tools": body["tools"]})
    return {**{name: value for name, value in body.items() if value}, "messages": list(map(_fields, request.messages))}


def _definition_of(tool: Any) -> dict[str, Any]:
    if isinstance(tool, dict):
        return tool
    marker = (tool.extras or {}).get("cache_control")
    return {**convert_to_openai_tool(tool), **({"cache_control": marker} if marker else {})}


def _with_marker_of(definition: dict[str, Any], tool: Any) -> Any:
    """The session may have taken a tool's cache marker out, or given it the longer lifetime."""
    if isinstance(tool, dict):
        return definition
    marker = {"cache_control": definition["cache_control"]} if "cache_control" in definition else {}
    return tool.model_copy(update={"extras": {**_without(tool.extras or {}, "cache_control"), **marker}})


def _without(fields: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}


def _bedrock_fields(model: Any) -> dict[str, Any]:
    return getattr(model, "additional_model_request_fields", None) or {}


def _fields(message: BaseMessage) -> dict[str, Any]:
    own = vars(message)
    fields: dict[str, Any] = {"type": _type_of(message), "content": message.content}
    fields.update((name, own[name]) for name in _SENT if own.get(name))
    if extras := fields.get("additional_kwargs"):
        # An application may keep its own objects here, which no adapter could send.
        fields["additional_kwargs"] = {name: value for name, value in extras.items() if isinstance(value, _SENDABLE)}
    if metadata := {name: value for name, value in message.response_metadata.items() if name in _SENT_METADATA}:
        return {**fields, "response_metadata": metadata}
    return fields


def _type_of(message: BaseMessage) -> str:
    if isinstance(message, ChatMessage):
        return _TYPES_OF_ROLES.get(message.role, "human")
    return "ai" if isinstance(message, AIMessage) else message.type


def _message(fields: dict[str, Any]) -> BaseMessage:
    return messages_from_dict([{"type": fields["type"], "data": fields}])[0]


def _model_for(job_request: Request, request: ModelRequest[Any], own_name: str) -> Any:
    """Copies the agent's model with the job's output limit, and with the agent's tools if the job reads its cache."""
    model = request.model
    changes = {**dict.fromkeys(_OUTPUT_LIMITS, job_request["max_tokens"]), "thinking": job_request.get("thinking")}
    if job_request["model"] != own_name:
        name = job_request["model"].removeprefix(own_name.partition("/")[0] + "/")
        changes.update(model=name, model_name=name, model_id=name)
    if not job_request.get("thinking"):
        changes["additional_model_request_fields"] = _without(_bedrock_fields(model), "thinking") or None
    changes.update(stop=None, stop_sequences=None)
    model = model.model_copy(update={name: changes[name] for name in changes.keys() & type(model).model_fields})
    settings = _without(request.model_settings, *_SETTINGS, *_OUTPUT_LIMITS, *_NOT_FOR_JOBS)
    if not job_request.get("tools"):
        return model.bind(**settings)
    tools = list(map(_with_marker_of, job_request["tools"], request.tools))
    return model.bind_tools(tools, tool_choice=job_request.get("tool_choice")).bind(**settings)
