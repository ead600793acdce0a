"""S3 and Google Cloud Storage, through pyarrow."""

import functools
import logging
import os
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from datetime import timedelta
from typing import Any

from pyarrow import fs

from a3c.errors import A3CError, InputError
from a3c.storage.ranges import open_ranges
from a3c.storage.store import StoredFile, partial_name

logger = logging.getLogger(__name__)

# How long a store may be away once it is known to be the right one.
PATIENCE_SECONDS = 600.0
# How long the first request may take: no answer to that one is more likely a wrong address.
FIRST_ANSWER_SECONDS = 6.0
_SINGLE_REQUEST_BYTES = 5 << 20

_SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_S3_VARIABLES = (
    *_SECRETS,
    *("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION"),
)
_NO_BUCKET = re.compile(r"NO_SUCH_BUCKET|Bucket '.*' not found|bucket does not exist", re.I)
_DENIED = re.compile(
    r"ACCESS_DENIED|INVALID_ACCESS_KEY|SIGNATURE_DOES_NOT_MATCH|(Invalid|Expired)Token"
    r"|PERMISSION_DENIED|UNAUTHENTICATED|HTTP status 40[13]"
)
# The answer to a HEAD request has no body, so there S3 gives an expired token a bare 400.
_EXPIRED = re.compile(r"ExpiredToken|TokenRefreshRequired|HTTP status 400\) during Head")
_REJECTED = re.compile(r"INVALID_ARGUMENT|InvalidBucketName|HTTP status (301|400)")
_CREDENTIALS = {
    "s3": "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (or AWS_PROFILE)",
    "gs": "GOOGLE_APPLICATION_CREDENTIALS",
}


class Bucket:
    """`patient` is for stores that were checked at the start, perhaps by another process."""

    def __init__(self, scheme: str, name: str, patient: bool) -> None:
        self._scheme, self._name, self._patient = scheme, name, patient

    @property
    def _key(self) -> tuple[str | None, ...]:
        return self._scheme, self._name, *map(os.environ.get, _S3_VARIABLES)

    def exists(self, uri: str) -> bool:
        return self._info(uri).type != fs.FileType.NotFound

    def file_at(self, uri: str) -> StoredFile | None:
        info = self._info(uri)
        return StoredFile(info.base_name, info.size, info.mtime_ns) if info.is_file else None

    def names(self, uri: str) -> list[str]:
        return [info.base_name for info in self._list(uri, recursive=False)]

    def files(self, uri: str) -> list[StoredFile]:
        prefix = _path(uri)
        return [
            StoredFile(info.path[len(prefix) + 1 :], info.size, info.mtime_ns)
            for info in self._list(uri, recursive=True)
            if info.is_file and "/." not in info.path[len(prefix) :]
        ]

    def read(self, uri: str) -> bytes:
        return self._ask(uri, lambda: self._system().open_input_file(_path(uri)).read())

    def open(self, uri: str) -> Any:
        connection: fs.FileSystem | None = None
        file: Any = None

        def opened() -> Any:
            """A file keeps the credentials that it was opened with."""
            nonlocal connection, file
            if connection is not (current := self._system()):
                file, connection = current.open_input_file(_path(uri)), current
            return file

        # Each read rides out an outage.
        size = self._ask(uri, lambda: opened().size())
        return open_ranges(size, lambda *span: self._ask(uri, lambda: opened().read_at(*span)))

    def write(self, uri: str, data: bytes) -> None:
        def upload() -> None:
            # pyarrow publishes a stream however it is closed, so nothing may fail between open
            # and close: one write, of a small file to a buffer or of a large one to a begun upload.
            system = self._system(delayed_open=len(data) < _SINGLE_REQUEST_BYTES)
            with system.open_output_stream(_path(uri), compression=None) as stream:
                stream.write(data)

        self._ask(uri, upload)

    def delete(self, uri: str) -> None:
        if self.file_at(uri):
            # Another process may get there first, and so may a try whose answer was lost.
            with suppress(FileNotFoundError):
                self._ask(uri, lambda: self._system().delete_file(_path(uri)))

    def check_writable(self, uri: str) -> None:
        _answered.discard(self._key)
        probe = f"{_path(uri)}/{partial_name()}"

        def write_and_delete() -> None:
            self._system().open_output_stream(probe).close()
            self._system().delete_file(probe)

        try:
            self._ask(uri, write_and_delete)
        except FileNotFoundError:
            raise self._no_bucket() from None

    def _system(self, delayed_open: bool = True) -> fs.FileSystem:
        return _connect(self._key, delayed_open, self._is_known())

    def _is_known(self) -> bool:
        return self._patient or self._key in _answered

    def _info(self, uri: str) -> fs.FileInfo:
        return self._ask(uri, lambda: self._system().get_file_info(_path(uri)))

    def _list(self, uri: str, recursive: bool) -> list[fs.FileInfo]:
        selector = fs.FileSelector(_path(uri), allow_not_found=True, recursive=recursive)
        found = self._ask(uri, lambda: self._system().get_file_info(selector))
        if not found and self._is_absent():
            raise self._no_bucket()
        return found

    def _is_absent(self) -> bool:
        try:
            return not self.exists(f"{self._scheme}://{self._name}")
        except InputError:
            # The right to a folder does not always include the right to ask about its bucket.
            return False

    def _ask[T](self, uri: str, request: Callable[[], T]) -> T:
        """Make a request, again and again while a store that is known to exist is away, or its
        credentials have expired."""
        patient, refusals = self._is_known(), 0
        deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.1
        while True:
            try:
                answer = request() if patient else _within(FIRST_ANSWER_SECONDS, request)
            except FileNotFoundError:
                raise
            except (OSError, ValueError) as error:
                cause = _without_secrets(str(error))
                rejected = isinstance(error, ValueError) or bool(_REJECTED.search(cause))
            else:
                _answered.add(self._key)
                return answer
            if _NO_BUCKET.search(cause):
                raise self._no_bucket()
            denied, expired = _DENIED.search(cause), _EXPIRED.search(cause)
            has_time = time.monotonic() < deadline
            # Not every server says that a token has expired, so any first refusal gets another try.
            if patient and has_time and (expired or (denied and not refusals)):
                refusals += 1
                if refusals == 3:
                    logger.warning(
                        "The credentials for %s have expired. Waiting for new ones.", uri
                    )
            elif denied or (expired and patient):
                raise InputError(
                    f"Access to {uri} was denied. Check the credentials in "
                    f"{_CREDENTIALS[self._scheme]}, and their rights on the bucket. ({cause})"
                )
            elif rejected or not patient:
                advice = "AWS_ENDPOINT_URL, AWS_REGION" if self._scheme == "s3" else "credentials"
                raise InputError(
                    f"Cannot reach {uri}. Check the name, {advice} and the network. ({cause})"
                )
            elif not has_time:
                raise A3CError(f"{uri} has been away for {PATIENCE_SECONDS:.0f} s. ({cause})")
            time.sleep(pause)
            # A new connection looks for credentials afresh.
            _connect.cache_clear()
            pause = min(2 * pause, 2.0)

    def _no_bucket(self) -> InputError:
        return InputError(
            f"There is no bucket {self._scheme}://{self._name}. Create it, or correct the name."
        )


_answered: set[tuple[str | None, ...]] = set()


@functools.cache
def _connect(key: tuple[str, ...], delayed_open: bool, patient: bool) -> fs.FileSystem:
    scheme, bucket = key[:2]
    if scheme == "gs":
        # An emulator takes no credentials, so none are looked for.
        emulated = bool(os.environ.get("CLOUD_STORAGE_EMULATOR_ENDPOINT"))
        return fs.GcsFileSystem(anonymous=emulated, retry_time_limit=timedelta(seconds=2))
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    return fs.S3FileSystem(
        endpoint_override=endpoint.rstrip("/") if endpoint else None,
        region=region or ("us-east-1" if endpoint else fs.resolve_s3_region(bucket)),
        allow_delayed_open=delayed_open,
        connect_timeout=5 if patient else 2.5,
        # The process cannot exit while a request is open, so a first one must soon give up.
        request_timeout=20 if patient else 2,
        retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=2),
    )


def _within[T](seconds: float, request: Callable[[], T]) -> T:
    """An executor's thread would keep the process from exiting while the request hangs."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(request())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    if not wait([outcome], seconds).done:
        raise TimeoutError(f"no answer in {seconds:.0f} s")
    return outcome.result()


def _path(uri: str) -> str:
    return uri.partition("://")[2]


def _without_secrets(message: str) -> str:
    for secret in filter(None, map(os.environ.get, _SECRETS)):
        message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", message)
    return re.sub(r"://[^/\s]*@", "://***@", message)
