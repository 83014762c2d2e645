"""OpenAI's Chat Completions API, and the servers that copy it. The model's name says which one answers."""

from openai_common import OpenAI

from conversation import Block, RefusalError, compact, halves


class Chat(OpenAI):
    def __init__(self, body, path, headers):
        super().__init__(body)
        for message in body["messages"]:
            if message["role"] == "tool":
                self.add_result(message["tool_call_id"], message["content"])
                continue
            self.add_content(message["role"], message.get("content") or None)
            for call in message.get("tool_calls") or []:
                function = call["function"]
                self.blocks.append(Block("assistant", "call", function["arguments"], call["id"], function["name"]))

    def check(self):
        if "stream_options" in self.body and not self.streams:
            raise RefusalError("The 'stream_options' parameter is only allowed when 'stream' is enabled.")
        if "tool_choice" in self.body and not self.body.get("tools"):
            raise RefusalError("'tool_choice' is only allowed when 'tools' are specified.")
        if "max_tokens" in self.body and self.generation >= (5, 0):
            raise RefusalError("Unsupported parameter: 'max_tokens' is not supported with this model.")
        open_calls = []
        for message in [*self.body["messages"], {"role": "user", "content": ""}]:
            if message["role"] == "tool":
                if message["tool_call_id"] not in open_calls:
                    raise RefusalError(
                        "Invalid parameter: messages with role 'tool' must be a response to a preceeding message "
                        "with 'tool_calls'."
                    )
                open_calls.remove(message["tool_call_id"])
                continue
            if open_calls:
                raise RefusalError(
                    "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
                    f"'tool_call_id'. These did not have response messages: {', '.join(open_calls)}"
                )
            open_calls = [call["id"] for call in message.get("tool_calls") or []]
            if message.get("content") is None and not open_calls:
                raise RefusalError("Invalid value for 'content': expected a string, got null.")
            if open_calls and self.model.startswith("deepseek") and "reasoning_content" not in message:
                raise RefusalError("The `reasoning_content` in the thinking mode must be passed back to the API.")

    def check_window(self, tokens, window):
        output = self.body.get("max_completion_tokens") or self.body.get("max_tokens") or 0
        if self.model.startswith("llama"):
            if tokens >= window:
                message = f"request ({tokens} tokens) exceeds the available context size ({window} tokens)"
                details = {"type": "exceed_context_size_error", "n_prompt_tokens": tokens, "n_ctx": window}
                raise RefusalError(message, body={"error": {"code": 400, "message": message, **details}})
        elif tokens + output > window:
            raise RefusalError(
                f"This model's maximum context length is {window} tokens. However, you requested {tokens + output} "
                f"tokens ({tokens} in the messages, {output} in the completion).",
                code="context_length_exceeded" if self.model.startswith("gpt-") else None,
            )

    def respond(self, reply, usage, serial):
        message = {"role": "assistant", "content": reply.text or None}
        if self.model.startswith("deepseek"):
            message["reasoning_content"] = "Keep to the order of the files."
        if reply.calls:
            message["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": compact(call.arguments)},
                }
                for call in reply.calls
            ]
        return {
            "id": f"chatcmpl-{serial}",
            "object": "chat.completion",
            "created": serial,
            "model": self.model,
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if reply.calls else "stop"}],
            "usage": {
                "prompt_tokens": usage.input,
                "completion_tokens": reply.tokens,
                "total_tokens": usage.input + reply.tokens,
                "prompt_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
            },
        }

    def events(self, response):
        [choice] = response["choices"]
        message = choice["message"]
        deltas = [{name: message[name] for name in ("role", "reasoning_content") if name in message}]
        if message["content"]:
            deltas += [{"content": half} for half in halves(message["content"])]
        for index, call in enumerate(message.get("tool_calls", [])):
            deltas.append({"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]})
            for half in halves(call["function"]["arguments"]):
                deltas.append({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
        chunk = {**response, "object": "chat.completion.chunk", "usage": None}
        for delta in deltas:
            yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
        if (self.body.get("stream_options") or {}).get("include_usage"):
            yield {**chunk, "choices": [], "usage": response["usage"]}
        yield "[DONE]"
