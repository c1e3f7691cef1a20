"""An OpenAI-compatible chat endpoint on loopback, which answers as a test tells it to."""

import json
import math
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """A reply as it is. A body that is not bytes goes as JSON."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)


# Replies that never begin, that never end, and that break off in the middle.
HANG, DRIP, DROP = object(), object(), object()


def completion(text, chances=None, finish="stop", **message):
    """`chances` maps the alternatives to the first token, which is the text's first word."""
    choice = {"index": 0, "message": {"role": "assistant", "content": text, **message}}
    if chances:
        top = [{"token": token, "logprob": math.log(p)} for token, p in chances.items()]
        rest = {"token": text.removeprefix(top[0]["token"]), "logprob": 0, "top_logprobs": []}
        choice["logprobs"] = {"content": [{**top[0], "top_logprobs": top}, rest]}
    return Raw(body={"object": "chat.completion", "choices": [choice | {"finish_reason": finish}]})


def refusal(status, message="no", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Raw(status, {"error": {"message": message, "code": status}}, headers)


class ChatServer:
    """`answer` gets each prompt, and returns text, a Raw, HANG, DRIP or DROP. It can be replaced
    at any time. The replies in `first` are used up before it is asked."""

    def __init__(self, answer=lambda prompt: "Yes.", first=(), port=0):
        self.answer, self.first = answer, list(first)
        self.requests, self.most_at_once, self.at_once = [], 0, 0
        self.lock, self.stopped = threading.Lock(), threading.Event()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.chat = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def prompts(self):
        return [each["messages"][-1]["content"] for each in self.requests]


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        chat = self.server.chat
        with suppress(OSError, ValueError):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with chat.lock:
                chat.requests.append(request | {"path": self.path, "headers": self.headers})
                chat.at_once += 1
                chat.most_at_once = max(chat.most_at_once, chat.at_once)
                reply = chat.first.pop(0) if chat.first else None
            reply = reply or chat.answer(request["messages"][-1]["content"])
            with chat.lock:
                chat.at_once -= 1
            self._send(completion(reply) if isinstance(reply, str) else reply, chat.stopped)

    def _send(self, reply, stopped):
        if reply is HANG:
            stopped.wait()
        elif reply is DRIP or reply is DROP:
            self._begin(200, {"Content-Length": "1000000"})
            while reply is DRIP and not stopped.wait(0.02):
                self.wfile.write(b" ")
        else:
            body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self._begin(reply.status, {"Content-Length": len(body), **reply.headers})
            self.wfile.write(body)

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass
