"""Ctrl-C, SIGTERM and a closed terminal as a flag, so that no update or file is cut in half."""

import os
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from a3c.training.forks import undone_in_forks

_HANG_UP = getattr(signal, "SIGHUP", None)


@contextmanager
def deferred_signals() -> Iterator[Callable[[], bool]]:
    """Gives a function that says whether one has come. A second one interrupts at once."""
    received: list[float] = []

    def handle(number: int, _: object) -> None:
        received.append(time.monotonic())
        if number == _HANG_UP:
            # It comes from the shell and again from the kernel, and nobody is waiting.
            _silence_lost_outputs()
        # `make` and `timeout` pass on a signal that the terminal has already delivered.
        elif received[-1] - received[0] > 0.5:
            raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]
    # `nohup` asks for it to be ignored.
    if _HANG_UP and signal.getsignal(_HANG_UP) != signal.SIG_IGN:
        numbers.append(_HANG_UP)
    # An environment's child with this handler could not be ended, and `Pool.terminate` would hang.
    with undone_in_forks() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                undo.callback(
                    signal.signal, number, signal.signal(number, handle) or signal.SIG_DFL
                )
        yield lambda: bool(received)


def _silence_lost_outputs() -> None:
    """Printing to a terminal that has closed fails, and so it does to a `tee` that went with it."""
    outputs = select.poll()
    for descriptor in (1, 2):
        outputs.register(descriptor, select.POLLOUT)
    with open(os.devnull, "wb") as nowhere:
        for descriptor, events in outputs.poll(0):
            if events & (select.POLLHUP | select.POLLERR):
                os.dup2(nowhere.fileno(), descriptor)
