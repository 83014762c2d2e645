"""Plain agent loops over each provider's SDK. They know nothing of Ebbline but its recall tool.

Each is written once, as a coroutine that awaits only what an async client returns.
"""

import inspect
import json
from contextlib import AsyncExitStack

import anthropic
import openai
from google import genai

from loopback import read_file

SYSTEM = "You read files."
MAX_OUTPUT = 1100
READ_FILE = {"name": "read_file", "description": read_file.__doc__}
SCHEMA = {
    "type": "object",
    "properties": {"path": {"type": "string"}, "lines": {"type": "integer"}},
    "required": ["path", "lines"],
}


async def settle(value):
    return await value if inspect.isawaitable(value) else value


async def collect(stream):
    return [item async for item in stream] if hasattr(stream, "__aiter__") else list(stream)


async def final(manager, method):
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context if hasattr(manager, "__aenter__") else stack.enter_context
        return await settle(getattr(await settle(enter(manager)), method)())


class Agent:
    def __init__(self, client, session=None, *, task="alpha", stream=False, **parameters):
        self.client, self.session, self.stream = client, session, stream
        self.parameters = {"model": self.model, **parameters}
        self.history = [self.user(f"Task {task}")]
        self.recall = session.tools if session else []

    def user(self, text):
        return {"role": "user", "content": text}

    async def run(self):
        while (answer := await self.step()) is None:
            pass
        return answer


class AnthropicAgent(Agent):
    model = "claude-sonnet-4-5"

    @staticmethod
    def connect(url, *, asynchronous=False):
        kind = anthropic.AsyncAnthropic if asynchronous else anthropic.Anthropic
        return kind(base_url=url, api_key="test", max_retries=0)

    def request(self):
        tools = [{**READ_FILE, "input_schema": SCHEMA}, *self.recall]
        return dict(self.parameters, max_tokens=MAX_OUTPUT, system=SYSTEM, tools=tools, messages=self.history)

    def open_stream(self):
        return self.client.messages.create(**self.request(), stream=True)

    async def step(self):
        if self.stream:
            message = await final(self.client.messages.stream(**self.request()), "get_final_message")
        else:
            message = await settle(self.client.messages.create(**self.request()))
        self.history.append({"role": "assistant", "content": message.content})
        calls = [block for block in message.content if block.type == "tool_use"]
        if not calls:
            return message.content[-1].text
        self.history.append({"role": "user", "content": [await self.answer(call) for call in calls]})
        return None

    async def answer(self, call):
        if call.name != "read_file":
            return await settle(self.session.run_tool(call))
        return {"type": "tool_result", "tool_use_id": call.id, "content": read_file(**call.input)}


class ChatAgent(Agent):
    model = "gpt-4.1"

    @staticmethod
    def connect(url, *, asynchronous=False):
        kind = openai.AsyncOpenAI if asynchronous else openai.OpenAI
        return kind(base_url=f"{url}/v1", api_key="test", max_retries=0)

    def request(self):
        tools = [{"type": "function", "function": {**READ_FILE, "parameters": SCHEMA}}, *self.recall]
        messages = [{"role": "system", "content": SYSTEM}, *self.history]
        return dict(self.parameters, max_completion_tokens=MAX_OUTPUT, tools=tools, messages=messages)

    def open_stream(self):
        return self.client.chat.completions.create(**self.request(), stream=True)

    async def step(self):
        if self.stream:
            chunks = await collect(await settle(self.open_stream()))
            message = self.assemble(chunk.choices[0].delta for chunk in chunks)
            self.history.append(message)
        else:
            completion = await settle(self.client.chat.completions.create(**self.request()))
            self.history.append(completion.choices[0].message)
            message = completion.choices[0].message.to_dict()
        self.history += [await self.answer(call) for call in message.get("tool_calls", [])]
        return None if message.get("tool_calls") else message["content"]

    @staticmethod
    def assemble(deltas):
        message = {"content": ""}
        for delta in map(openai.BaseModel.to_dict, deltas):
            message["content"] += delta.pop("content", "")
            for call in delta.pop("tool_calls", []):
                index = call.pop("index")
                if "id" in call:
                    message.setdefault("tool_calls", []).append(call)
                else:
                    message["tool_calls"][index]["function"]["arguments"] += call["function"]["arguments"]
            message.update(delta)
        return message

    async def answer(self, call):
        if call["function"]["name"] != "read_file":
            return await settle(self.session.run_tool(call))
        content = read_file(**json.loads(call["function"]["arguments"]))
        return {"role": "tool", "tool_call_id": call["id"], "content": content}


class ResponsesAgent(Agent):
    model = "gpt-5.6"
    connect = staticmethod(ChatAgent.connect)

    def request(self):
        tools = [{"type": "function", **READ_FILE, "parameters": SCHEMA}, *self.recall]
        return dict(self.parameters, max_output_tokens=MAX_OUTPUT, instructions=SYSTEM, tools=tools, input=self.history)

    def open_stream(self):
        return self.client.responses.create(**self.request(), stream=True)

    async def step(self):
        if self.stream:
            events = await collect(await settle(self.open_stream()))
            response = events[-1].response
        else:
            response = await settle(self.client.responses.create(**self.request()))
        calls = [item for item in response.output if item.type == "function_call"]
        self.history += response.output + [await self.answer(call) for call in calls]
        return None if calls else response.output_text

    async def answer(self, call):
        if call.name != "read_file":
            return await settle(self.session.run_tool(call))
        output = read_file(**json.loads(call.arguments))
        return {"type": "function_call_output", "call_id": call.call_id, "output": output}


class GeminiAgent(Agent):
    model = "gemini-3.5-flash"

    @staticmethod
    def connect(url, *, asynchronous=False):
        return genai.Client(api_key="test", vertexai=False, http_options={"base_url": url})

    def user(self, text):
        return {"role": "user", "parts": [{"text": text}]}

    def request(self):
        tools = [{"function_declarations": [{**READ_FILE, "parameters_json_schema": SCHEMA}]}, *self.recall]
        config = {"system_instruction": SYSTEM, "tools": tools, "max_output_tokens": MAX_OUTPUT}
        return dict(self.parameters, contents=self.history, config=config)

    def open_stream(self):
        return self.client.models.generate_content_stream(**self.request())

    async def step(self):
        if self.stream:
            chunks = await collect(await settle(self.open_stream()))
        else:
            chunks = [await settle(self.client.models.generate_content(**self.request()))]
        parts = [part for chunk in chunks for part in chunk.parts]
        self.history.append(genai.types.Content(role="model", parts=parts))
        calls = [part for part in parts if part.function_call]
        if not calls:
            return parts[-1].text
        self.history.append({"role": "user", "parts": [await self.answer(call) for call in calls]})
        return None

    async def answer(self, part):
        if part.function_call.name != "read_file":
            return await settle(self.session.run_tool(part))
        output = read_file(**part.function_call.args)
        return genai.types.Part.from_function_response(name="read_file", response={"output": output})
