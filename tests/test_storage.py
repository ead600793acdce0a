import itertools
import ntpath
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from a3c.errors import A3CError, InputError
from a3c.storage import Location, Outbox, location
from a3c.storage.disk import Disk


@pytest.mark.parametrize("place", ["s3://bucket/run/", "S3://bucket//run", Path("s3://bucket/run")])
def test_a_uri_is_never_a_local_folder(place):
    assert Location.of(place) == Location("s3://bucket/run")


@pytest.mark.parametrize(
    "uri",
    ["https://me:hunter2@host/x", "s3://me:hunter2@bucket/x", "gs://b/x?key=hunter2", "s3://"],
)
def test_other_uris_are_refused_without_being_repeated(uri):
    with pytest.raises(InputError) as refusal:
        Location.of(uri)
    assert "hunter2" not in str(refusal.value)


def test_a_file_uri_is_decoded(tmp_path):
    assert Location.of((tmp_path / "my runs").as_uri()) == Location.of(tmp_path / "my runs")


@pytest.mark.parametrize(
    "place", [r"C:\my runs\one", "C:/my runs/one/", "file:///C:/my%20runs/one"]
)
def test_a_path_of_windows_has_a_name_and_parents(place, monkeypatch):
    monkeypatch.setattr(location, "os", SimpleNamespace(path=ntpath, sep="\\", fspath=os.fspath))
    run = Location.of(place)
    assert (run.is_local, run.name, run.parent.parent.uri) == (True, "one", "C:/")
    assert run.parent / "one" == run == Location.of(r"C:\my runs\one")


def test_files_and_folders(tmp_path):
    folder = Location.of(f"file://{tmp_path}") / "run"
    folder.check_writable()
    assert folder.is_empty()
    assert not folder.exists()
    (folder / "a/b").write(b"old")
    (folder / "a/b").write(b"newer")
    assert (folder / "a/b").read() == b"newer"
    assert (folder.names(), [file[:2] for file in folder.files()]) == (["a"], [("a/b", 5)])
    assert not (folder / "a/b").is_empty()
    with pytest.raises(InputError, match="Cannot write"):
        (folder / "a/b/c").check_writable()
    (folder / "a/b").delete()
    with pytest.raises(FileNotFoundError):
        (folder / "a/b").read()


@pytest.mark.parametrize("looks", range(1, 8))
def test_what_is_deleted_while_it_is_looked_at_is_there_or_not(tmp_path, monkeypatch, looks):
    folder = Location.of(tmp_path / "run")

    def seen_by(ask):
        (folder / "a/b").write(b"12")
        count = itertools.count(1)

        def then_delete(look):
            def looked(*path, **options):
                answer = look(*path, **options)
                if next(count) == looks:
                    shutil.rmtree(folder.uri)
                return answer

            return looked

        with monkeypatch.context() as patch:
            patch.setattr(os, "stat", then_delete(os.stat))
            patch.setattr(os, "listdir", then_delete(os.listdir))
            return ask()

    assert seen_by((folder / "a/b").as_file).size == 2
    assert seen_by(folder.names) == ["a"]
    assert [file[:2] for file in seen_by(folder.files)] in ([], [("a/b", 2)])


def test_a_write_that_is_under_way_leaves_a_folder_empty(tmp_path, monkeypatch):
    folder, seen = Location.of(tmp_path), []
    monkeypatch.setattr(os, "fsync", lambda _: seen.append((folder.is_empty(), folder.names())))
    (folder / "file").write(b"")
    assert seen[0] == (True, [])
    assert not folder.is_empty()


def test_a_name_that_no_file_can_have_is_absent():
    assert Location.of("a\0b").is_empty()


def test_a_link_to_nothing_is_not_taken_for_a_deleted_file(tmp_path):
    (tmp_path / "march.csv").symlink_to(tmp_path / "unmounted/march.csv")
    with pytest.raises(InputError, match=r"march\.csv: it links to a file that is not there"):
        Location.of(tmp_path).files()


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    file = Location.of(tmp_path / "weights")
    file.write(b"old")
    monkeypatch.setattr(os, "fsync", disk_full)
    outbox = Outbox()
    outbox.put(file, b"new", then_delete=[file])
    with pytest.raises(A3CError, match="No space left"):
        outbox.drain()
    with pytest.raises(A3CError, match="No space left"):
        outbox.put(file, b"newer")
    assert (os.listdir(tmp_path), file.read()) == (["weights"], b"old")


def test_the_outbox_keeps_order_and_waits_only_when_full(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "pread")  # as on Windows
    store_is_back, write = threading.Event(), Disk.write
    monkeypatch.setattr(Disk, "write", lambda *call: (store_is_back.wait(), write(*call)))
    folder, outbox = Location.of(tmp_path), Outbox(memory_bytes=1, disk_bytes=2)
    outbox.put(folder / "a", b"1")
    outbox.put(folder / "b", b"2", then_delete=[folder / "a"])
    outbox.put(folder / "c", b"4")
    last = threading.Thread(target=outbox.put, args=(folder / "b", b"3"))
    last.start()
    last.join(0.1)
    assert last.is_alive()

    store_is_back.set()
    last.join()
    outbox.drain()
    assert {name: (folder / name).read() for name in folder.names()} == {"b": b"3", "c": b"4"}


def test_local_files_do_not_load_pyarrow(tmp_path):
    script = (
        "import sys; from a3c.storage import Location; "
        "Location.of(sys.argv[1]).write(b''); sys.exit('pyarrow' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "file"]).returncode == 0
