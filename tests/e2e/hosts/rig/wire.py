"""Serves a scripted model in the vendors' streaming formats."""

import contextlib
import itertools
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .model import Call, Request, Run, Say


class ModelServer(ThreadingHTTPServer):
    """`events(headers, body)` gives the server-sent events that answer one request."""

    def __init__(self, events):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.events = events
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        events = self.server.events(self.headers, body)
        stream = "".join(map(_server_sent, events))
        with contextlib.suppress(ConnectionError):  # The host hangs up on a turn that was interrupted.
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(stream.encode())

    def log_message(self, *_):
        pass


def _server_sent(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def chat_events(model, body, shell):
    """Chat Completions, for a host whose shell tool is called `shell`."""
    step = Say("Aside")
    if body.get("tools"):
        news = _news(body["messages"], lambda message: message["role"] == "assistant")
        step = model.reply_to(Request(news, body))
    if isinstance(step, Run):
        step = Call(shell, {"command": step.command, "description": "A step"})
    if isinstance(step, Say):
        delta, ending = {"content": step.text}, "stop"
    else:
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": _id("call"), "type": "function", "function": function}
        delta, ending = {"tool_calls": [call]}, "tool_calls"
    choices = ({"delta": {"role": "assistant", **delta}}, {"delta": {}, "finish_reason": ending})
    return [*({"id": "reply", "choices": [{"index": 0, **choice}]} for choice in choices), "[DONE]"]


def gemini_events(model, body):
    step = Say("Aside")
    if body.get("tools"):
        news = _news(body["contents"], lambda content: content["role"] == "model")
        step = model.reply_to(Request(news, body))
    if isinstance(step, Run):
        step = Call("run_shell_command", {"command": step.command})
    part = (
        {"text": step.text}
        if isinstance(step, Say)
        else {"functionCall": {"name": step.tool, "args": step.arguments}}
    )
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def anthropic_events(model, body):
    # Requests without tools ask for a title or the like, and are no part of the conversation.
    step = Say("Aside")
    if body.get("tools"):
        news = _news(body["messages"], lambda message: message["role"] == "assistant")
        step = model.reply_to(Request(news, body))
    if isinstance(step, Run):
        step = Call("Bash", {"command": step.command})
    if isinstance(step, Say):
        block, ending = {"type": "text", "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": step.text}
    else:
        block, ending = {"type": "tool_use", "id": _id("toolu"), "name": step.tool, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": body["model"]}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": ending}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_events(model_of_thread, headers, body):
    turn = json.loads(headers.get("x-codex-turn-metadata", "{}"))
    step = Say('{"title": "Aside"}')
    if turn.get("thread_source") != "thread_title":
        news = _news(body["input"], _is_from_openai_model)
        step = model_of_thread(turn.get("thread_id")).reply_to(Request(news, body))
    return [
        {"type": "response.output_item.done", "item": _openai_item(step)},
        {"type": "response.completed", "response": {"id": _id("resp")}},
    ]


def _openai_item(step):
    if isinstance(step, Say):
        content = [{"type": "output_text", "text": step.text}]
        return {"type": "message", "role": "assistant", "id": _id("msg"), "content": content}
    if isinstance(step, Run):
        step = Call("exec_command", {"cmd": step.command, "yield_time_ms": 30_000})
    call = {"call_id": _id("call"), "name": step.tool}
    if isinstance(step.arguments, str):
        return {**call, "type": "custom_tool_call", "input": step.arguments}
    return {**call, "type": "function_call", "arguments": json.dumps(step.arguments)}


def _is_from_openai_model(item):
    return item.get("role") == "assistant" or item.get("type", "").endswith("_call")


def _news(history, is_from_model):
    newest_first = itertools.takewhile(lambda entry: not is_from_model(entry), reversed(history))
    return "\n".join(_strings(list(newest_first)[::-1]))


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"
