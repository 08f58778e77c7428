"""A model server on loopback whose every answer is given by the test."""

from __future__ import annotations

import json
import queue
import threading
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Protocol

Json = dict[str, Any]


@dataclass
class Answer:
    """A tool call, or without `tool` the end of the turn."""

    tool: str | None = None
    arguments: Json | str = ""
    # A harness compacts when this nears the model's window.
    tokens: int = 100
    text: str = "Done."


@dataclass
class Request:
    body: Json
    answer: queue.Queue[Answer] = field(default_factory=queue.Queue)


class Dialect(Protocol):
    """One model API."""

    def messages(self, body: Json) -> list[Json]: ...

    def is_from_model(self, message: Json) -> bool: ...

    def is_housekeeping(self, body: Json) -> bool:
        """Whether this asks for a title or a summary, not for the agent's next step."""

    def events(self, answer: Answer, call_id: str) -> list[Json | str]: ...


class Responses:
    """OpenAI's Responses API, as Codex speaks it. A tool is `namespace.name`."""

    def messages(self, body: Json) -> list[Json]:
        return list(body["input"])

    def is_from_model(self, message: Json) -> bool:
        return message.get("role") == "assistant" or str(message.get("type")).endswith("_call")

    def is_housekeeping(self, body: Json) -> bool:
        # Some models are given their tools among the input.
        return not body.get("tools") and all(item.get("type") != "additional_tools" for item in body["input"])

    def events(self, answer: Answer, call_id: str) -> list[Json | str]:
        text = {"type": "output_text", "text": answer.text}
        item: Json = {"type": "message", "role": "assistant", "content": [text]}
        if answer.tool and isinstance(answer.arguments, str):
            item = {"type": "custom_tool_call", "call_id": call_id, "name": answer.tool, "input": answer.arguments}
        elif answer.tool:
            namespace, _, name = answer.tool.rpartition(".")
            item = {"type": "function_call", "call_id": call_id, "name": name, "namespace": namespace or None}
            item["arguments"] = json.dumps(answer.arguments)
        usage = {"input_tokens": answer.tokens, "output_tokens": 0, "total_tokens": answer.tokens}
        return [
            {"type": "response.created", "response": {"id": call_id}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": call_id, "usage": usage, "output": [item]}},
        ]


class GenerateContent:
    """Google's Gemini API."""

    def messages(self, body: Json) -> list[Json]:
        return list(body["contents"])

    def is_from_model(self, message: Json) -> bool:
        return message.get("role") == "model"

    def is_housekeeping(self, body: Json) -> bool:
        return not body.get("tools")

    def events(self, answer: Answer, call_id: str) -> list[Json | str]:
        call = {"functionCall": {"id": call_id, "name": answer.tool, "args": answer.arguments}}
        content = {"role": "model", "parts": [call if answer.tool else {"text": answer.text}]}
        return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


class ChatCompletions:
    """OpenAI's Chat Completions API, as opencode, pi and Copilot CLI speak it."""

    def messages(self, body: Json) -> list[Json]:
        return list(body["messages"])

    def is_from_model(self, message: Json) -> bool:
        return message.get("role") == "assistant"

    def is_housekeeping(self, body: Json) -> bool:
        # Some ask for a summary with the tools still on offer.
        last = "".join(strings(body["messages"][-1]))
        return not body.get("tools") or any(words in last for words in ("write the summary", "structured summary"))

    def events(self, answer: Answer, call_id: str) -> list[Json | str]:
        function = {"name": answer.tool, "arguments": json.dumps(answer.arguments)}
        call = {"tool_calls": [{"index": 0, "id": call_id, "type": "function", "function": function}]}
        usage = {"prompt_tokens": answer.tokens, "completion_tokens": 0, "total_tokens": answer.tokens}
        finish = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if answer.tool else "stop"}
        return [
            {"choices": [{"index": 0, "delta": call if answer.tool else {"content": answer.text}}]},
            {"choices": [finish], "usage": usage},
            "[DONE]",
        ]


def strings(value: object) -> Iterator[str]:
    """Every string inside a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from strings(list(value.values()))
    elif isinstance(value, list):
        for element in value:
            yield from strings(element)


class Model(ThreadingHTTPServer):
    """Queues each request for the test, and holds the connection until the test answers."""

    def __init__(self, dialect: Dialect) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.dialect = dialect
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: queue.Queue[Request] = queue.Queue()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def news(self, request: Request) -> str:
        """All that the model is told after its own last message."""
        messages = self.dialect.messages(request.body)
        own = [n for n, message in enumerate(messages) if self.dialect.is_from_model(message)]
        return "\n".join(strings(messages[own[-1] + 1 if own else 0 :]))


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = Request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if self.server.dialect.is_housekeeping(request.body):
            # opencode 2 takes no summary without its first heading.
            answer = Answer(text="## Objective\n- Done.")
        else:
            self.server.requests.put(request)
            answer = request.answer.get()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in self.server.dialect.events(answer, f"call_{uuid.uuid4().hex[:12]}"):
            self.wfile.write(f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass
