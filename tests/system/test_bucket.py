"""The storage layer and the log readers against a real server."""

import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from a3c.episodes.reader import read_log
from a3c.episodes.recorder import Recorder, create_log
from a3c.storage import Location
from a3c.storage.bucket import Bucket
from tests.episodes.simulated import TABULAR, Simulation, assert_holds
from tests.episodes.test_other_libraries import minari_set
from tests.episodes.test_recorder import HEADERS, record, slide


def test_files_and_folders(bucket):
    bucket.check_writable()
    assert Bucket("s3", "tests", patient=False).names(bucket.uri) == []
    large = os.urandom(12 << 20)
    for name, data in {"a/é b.gz": b"not packed", "large": large, "nothing": b""}.items():
        (bucket / name).write(data)
        assert (bucket / name).read() == data
    assert bucket.names() == ["a", "large", "nothing"]
    assert [file.name for file in bucket.files()] == ["a/é b.gz", "large", "nothing"]
    assert not (bucket / "large").is_empty()
    for _ in range(2):
        (bucket / "large").delete()
    with pytest.raises(FileNotFoundError):
        (bucket / "large").read()


def test_a_file_that_another_process_deletes_first_is_deleted(bucket, monkeypatch):
    (file := bucket / "lease").write(b"")
    as_it_was = file.as_file()
    file.delete()
    monkeypatch.setattr(Bucket, "file_at", lambda *_: as_it_was)
    file.delete()
    assert not file.exists()


def test_a_log_of_more_than_1000_parts_is_read_whole(bucket, tmp_path):
    simulation, local = Simulation(TABULAR, environments=1, end_chance=1), Location.of(tmp_path)
    create_log(local, TABULAR)
    writer = Recorder(local, TABULAR, "w")
    for _ in range(1100):
        writer.add(simulation.steps(2))
        writer.flush()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: (bucket / name).write((local / name).read()), local.names()))

    assert len(bucket.names()) == 1102
    assert_holds(read_log(bucket), simulation.fair)


def test_images_are_streamed_from_a_bucket(bucket):
    simulation = Simulation(HEADERS["image"], successor=slide)
    record(bucket, simulation)
    assert_holds(read_log(bucket), simulation.fair)


def test_a_minari_data_set_is_read_from_a_bucket(bucket, tmp_path):
    local = Location.of(minari_set(tmp_path, "hdf5"))
    for file in local.files():
        (bucket / file.name).write((local / file.name).read())
    assert read_log(bucket).rewards.tolist() == [2, 2, 3, 3, 3]


def test_a_delta_table_is_read_from_a_bucket(bucket, tmp_path):
    for rewards in ([1, 2], [3, 4]):
        write_deltalake(tmp_path, pa.table({"action": [0, 1], "reward": rewards}), mode="overwrite")
    local = Location.of(tmp_path)
    for file in local.files():
        (bucket / file.name).write((local / file.name).read())
    assert read_log(bucket).rewards.tolist() == [3, 4]


class Relay:
    """Passes a client's bytes on to the server, and holds back all after the first `limit`."""

    def __init__(self, server, limit):
        self.stalled, self._left = threading.Event(), limit
        self._server = ("127.0.0.1", int(server.address.rpartition(":")[2]))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        for connection in self._sockets:
            with suppress(OSError), connection:
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(self._server)
                self._sockets += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._copy, args=pair, daemon=True).start()

    def _copy(self, source, target):
        with suppress(OSError):
            while self._left > 0 and (data := source.recv(4096)):
                self._left -= len(data)
                target.sendall(data)
        if self._left <= 0:
            self.stalled.set()


@pytest.mark.parametrize("megabytes", [2, 24], ids=["one request", "multipart"])
def test_a_writer_killed_in_mid_write_leaves_a_readable_log(server, bucket, megabytes):
    simulation = Simulation(TABULAR)
    record(bucket, simulation)
    relay = Relay(server, limit=megabytes * 3 << 18)
    script = (
        "import sys; from a3c.storage import Location; "
        f"Location.of(sys.argv[1]).write(bytes({megabytes} << 20), patient=True)"
    )
    writer = subprocess.Popen(
        [sys.executable, "-c", script, str(bucket / "part-x-000000.parquet")],
        env=os.environ | {"AWS_ENDPOINT_URL": relay.url},
    )
    try:
        assert relay.stalled.wait(30)
        assert writer.poll() is None
    finally:
        writer.kill()
        writer.wait()
        relay.close()
    assert_holds(read_log(bucket), simulation.fair)
