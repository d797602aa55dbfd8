"""A model server whose script is the test: it holds each request until the test says what the model does next."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue

import wire
from waiting import wait_until


class Conversation:
    """The model's side of one agent or subagent. Requests find it by its `prompt`."""

    def __init__(self, number):
        self.prompt = f"Do task-{number:03}."
        self.request = None
        self.is_gone = lambda: False
        self.arrivals = SimpleQueue()
        self.replies = SimpleQueue()
        self._is_asked = False
        self._ids = (f"call_{number}_{count}" for count in range(1000))
        self._awaited = []

    def listen(self):
        """Waits for the agent's request. Gives what it has of the last calls."""
        if not self._is_asked:
            wait_until(lambda: not self.arrivals.empty() or self.is_gone(), "a request to the model")
            if self.arrivals.empty():
                raise AssertionError("the agent ended without a request to the model")
            self.request, self._is_asked = self.arrivals.get(), True
        return [self.request.results[key] for key in self._awaited]

    def begin(self, *calls):
        """Replies with these calls, and does not wait for them. With none, the model ends its turn."""
        self.listen()
        reply = {next(self._ids): call for call in calls}
        self._awaited, self._is_asked = list(reply), False
        self.replies.put(reply)

    def call(self, *calls):
        """Gives what the model is told of these calls."""
        self.begin(*calls)
        return "\n".join(self.listen())


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.bodies.append(body)
        api = next((api for endpoint, api in wire.BY_ENDPOINT.items() if endpoint in self.path), None)
        if api is None:
            self.send_error(404)
            return
        request = api(json.loads(body))
        events = request.stream(self.server.reply_to(request))
        # An interrupted agent hangs up.
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write("".join(f"data: {event}\n\n" for event in events).encode())

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.bodies = []
        self._conversations = []
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def converse(self):
        self._conversations.append(Conversation(len(self._conversations)))
        return self._conversations[-1]

    def reply_to(self, request):
        # A subagent may inherit its parent's prompt, so the latest wins. A request without tools is for a title.
        for conversation in reversed(self._conversations):
            if request.tools and conversation.prompt in request.prompts:
                conversation.arrivals.put(request)
                return conversation.replies.get()
        return {}

    def has_seen(self, text):
        return any(text in body for body in self.bodies)

    def close(self):
        for conversation in self._conversations:
            conversation.replies.put({})
        self.shutdown()
        self.server_close()
