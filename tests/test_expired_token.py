"""pyarrow's S3 client against a small server on loopback, whose tokens expire."""

import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from a3c.errors import InputError
from a3c.storage import Location, Outbox, bucket


def unchunked(stream):
    data = b""
    while size := int(stream.readline(), 16):
        data += stream.read(size + 2)[:-2]
    stream.readline()
    return data


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        server, body = self.server, self._body()
        if self.headers["x-amz-security-token"] != server.token:
            server.refused += 1
            server.on_refusal()
            status, code = server.refusal
            return self._send(status, f"<Error><Code>{code}</Code></Error>".encode())
        if self.command == "PUT":
            server.objects[self.path] = body
            return self._send(200, b"")
        data = server.objects[self.path]
        first, last = map(int, self.headers.get("Range", f"bytes=0-{len(data)}")[6:].split("-"))
        return self._send(200, data[first : last + 1])

    do_GET = do_HEAD = do_PUT = answer

    def _body(self):
        if self.headers["Transfer-Encoding"] == "chunked":
            body = unchunked(self.rfile)
        else:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return unchunked(io.BytesIO(body)) if self.headers["Content-Encoding"] else body

    def _send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, credentials):
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects, self.token, self.refused = {}, "first", 0
        self.refusal, self._credentials = (400, "ExpiredToken"), credentials
        self.hand_out()

    def hand_out(self):
        keys = "aws_access_key_id=id\naws_secret_access_key=key"
        self._credentials.write_text(f"[default]\n{keys}\naws_session_token={self.token}\n")

    def expire(self, renewed_after):
        """The new token reaches the file after that many refusals."""
        self.token, self._renewed_after = "second", renewed_after

    def on_refusal(self):
        if self.refused == self._renewed_after:
            self.hand_out()


@pytest.fixture
def server(tmp_path, monkeypatch):
    with Server(tmp_path / "credentials") as running:
        for name in bucket._S3_VARIABLES:
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{running.server_port}")
        monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()
    bucket._connect.cache_clear()


FILE = Location("s3://bucket/file")


@pytest.mark.parametrize(
    ("refusal", "renewed_after"), [((400, "ExpiredToken"), 4), ((403, "InvalidAccessKeyId"), 1)]
)
def test_queued_writes_arrive_with_the_new_token(server, refusal, renewed_after):
    FILE.write(b"old", patient=True)
    server.refusal, outbox = refusal, Outbox()
    server.expire(renewed_after)
    outbox.put(FILE, b"new")
    outbox.put(Location("s3://bucket/next"), b"next")
    outbox.drain()
    assert server.objects == {"/bucket/file": b"new", "/bucket/next": b"next"}


@pytest.mark.parametrize("is_open", [False, True])
def test_a_read_goes_on_with_the_new_token(server, is_open):
    FILE.write(b"old")
    file = FILE.open() if is_open else FILE
    server.expire(renewed_after=3)
    assert file.read() == b"old"


def test_a_token_that_was_never_good_and_a_plain_denial_are_refused_at_once(server):
    server.expire(renewed_after=10)
    with pytest.raises(InputError, match="was denied"):
        FILE.write(b"")
    server.refusal = 403, "AccessDenied"
    with pytest.raises(InputError, match="was denied"):
        FILE.write(b"", patient=True)


def test_the_wait_for_a_new_token_ends(server, monkeypatch):
    monkeypatch.setattr(bucket, "PATIENCE_SECONDS", 0.2)
    server.expire(renewed_after=None)
    with pytest.raises(InputError, match=r"was denied.*ExpiredToken"):
        FILE.write(b"", patient=True)
