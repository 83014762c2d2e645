"""Gemini's generateContent API."""

import re

from conversation import Block, RefusalError, compact, digest, version

FIELDS = {"contents", "systemInstruction", "tools", "toolConfig", "generationConfig", "safetySettings", "cachedContent"}


class Gemini:
    def __init__(self, body, path, headers):
        self.body, self.streams = body, ":stream" in path
        self.model = re.search(r"models/([^:]+):", path)[1]
        declared = [function for tool in body.get("tools", []) for function in tool.get("functionDeclarations", [])]
        self.blocks = [Block("system", "tool", compact(function), name=function["name"]) for function in declared]
        self.blocks += [_block("system", part) for part in body.get("systemInstruction", {}).get("parts", [])]
        self.turns = []  # (role, parts), with the model's neighbouring turns merged, as a stream leaves them
        for content in body["contents"]:
            role = "assistant" if content.get("role") == "model" else "user"
            if role == "user" or not self.turns or self.turns[-1][0] == "user":
                self.turns.append((role, []))
            self.turns[-1][1].extend(content["parts"])
            self.blocks += [_block(role, part) for part in content["parts"]]

    def check(self):
        for name in self.body.keys() - FIELDS:
            raise RefusalError(f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.')
        if not all(content["parts"] for content in self.body["contents"]):
            raise RefusalError("contents.parts must not be empty.")
        open_calls, unsigned = 0, []
        for index, (role, parts) in enumerate([*self.turns, ("user", [])]):
            calls = [part for part in parts if "functionCall" in part]
            responses = [part["functionResponse"] for part in parts if "functionResponse" in part]
            if calls and index == 0:
                raise RefusalError(
                    "Please ensure that function call turn comes immediately after a user turn or after a function "
                    "response turn."
                )
            if responses and not open_calls:
                raise RefusalError(
                    "Please ensure that function response turn comes immediately after a function call turn."
                )
            if len(responses) != open_calls:
                raise RefusalError(
                    "Please ensure that the number of function response parts is equal to the number of function "
                    "call parts of the function call turn."
                )
            if not all(isinstance(response["response"], dict) for response in responses):
                raise RefusalError("Invalid value at 'function_response.response' (google.protobuf.Struct)")
            if role == "user" and parts and not responses:
                unsigned = []
            unsigned += [part for part in calls[:1] if not part.get("thoughtSignature")]
            open_calls = len(calls)
        if unsigned and version(self.model) >= (3, 0):
            raise RefusalError("Function call is missing a thought_signature in functionCall parts.")

    def check_window(self, tokens, window):
        if tokens > window:
            raise RefusalError(
                f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window})."
            )

    def use_cache(self, cache):
        minimum = 4096 if version(self.model) >= (3, 0) else 2048
        return cache.automatic(self.model, self.blocks, minimum=minimum, step=1)

    def respond(self, reply, usage, serial):
        calls = [{"functionCall": {"name": call.name, "args": call.arguments}} for call in reply.calls]
        if calls and version(self.model) >= (3, 0):
            calls[0]["thoughtSignature"] = digest(str(serial))
        parts = [{"text": reply.text}, *calls] if reply.text else calls
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}],
            "usageMetadata": {
                "promptTokenCount": usage.input,
                **({"cachedContentTokenCount": usage.cache_read} if usage.cache_read else {}),
                "candidatesTokenCount": reply.tokens,
                "totalTokenCount": usage.input + reply.tokens,
            },
            "modelVersion": self.model,
            "responseId": str(serial),
        }

    def events(self, response):
        [candidate] = response["candidates"]
        first, *rest = candidate["content"]["parts"]
        if "text" in first and rest:
            yield {"candidates": [{"content": {"role": "model", "parts": [first]}, "index": 0}]}
            candidate = {**candidate, "content": {"role": "model", "parts": rest}}
        yield {**response, "candidates": [candidate]}

    @staticmethod
    def error(refusal):
        status = "RESOURCE_EXHAUSTED" if refusal.status == 429 else "INVALID_ARGUMENT"
        return {"error": {"code": refusal.status, "message": refusal.message, "status": status}}


def _block(role, part):
    if call := part.get("functionCall"):
        return Block(role, "call", compact(call["args"]), name=call["name"])
    if response := part.get("functionResponse"):
        return Block(role, "result", compact(response["response"]), name=response["name"])
    return Block(role, "text", part["text"]) if "text" in part else Block(role, "attachment", compact(part))
