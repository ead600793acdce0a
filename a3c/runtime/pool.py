"""A pool of Ray tasks over one large input that they all read."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from a3c.envs.torch_settings import users_torch
from a3c.runtime.loan import Loan, lend
from a3c.runtime.private_cluster import preloading
from a3c.runtime.session import connect, cpu_count, uses_cluster
from a3c.runtime.shipment import Shipment
from a3c.storage import Location

RETRIES = 3


@ray.remote(max_retries=RETRIES)
def _call(function: Shipment, loader: Shipment | None, inputs: list[ray.ObjectRef]) -> Any:
    # This process may go on to other work, and outlive the loan.
    with closing(function):
        if loader:
            # The input may refer to the user's code, so Ray must not unpickle it before this.
            loader.unpack()
        task, arguments = function.unpack(), [_result(reference) for reference in inputs]
        if arguments and isinstance(arguments[0], Lost):
            return arguments[0]
        with users_torch():
            return task(*arguments)


class Lost(Exception):
    """A task whose process died on every try."""


class Pool[Input]:
    """One task loads the input from storage into Ray's object store. Ray copies it once to each
    node, where all workers share its arrays, and loads it again if it is lost."""

    def __init__(self, load: Callable[[], Input], workers: int, loan: Loan | None) -> None:
        self._workers, self._loan = workers, loan
        # Training holds its CPUs for as long as it runs; asking for one could wait for ever.
        cpus = 1 if ray.available_resources().get("CPU", 0) >= 1 else 0
        self._call = _call.options(num_cpus=cpus, scheduling_strategy="SPREAD")
        loader = Shipment(load, loan)
        self._input, self._loader = self._call.remote(loader, None, []), loader.emptied()

    def run[Task: Callable[..., Any]](self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Any]]:
        """Each task with its result, or with `Lost`, as it ends. Tasks are taken one at a time."""
        ray.wait([self._input], fetch_local=False)
        waiting = iter(tasks)
        running: dict[ray.ObjectRef, Task] = {}
        while True:
            for task in itertools.islice(waiting, self._workers - len(running)):
                sent = Shipment(task, self._loan)
                running[self._call.remote(sent, self._loader, [self._input])] = task
            if not running:
                return
            (ended,), _ = ray.wait(list(running))
            yield running.pop(ended), _result(ended)


def _result(reference: ray.ObjectRef) -> Any:
    try:
        return ray.get(reference)
    except RayTaskError as error:
        raise error.cause from None
    except RayError as error:
        return Lost(f"Its process died on each of {RETRIES + 1} tries ({type(error).__name__}).")


@contextmanager
def task_pool[Input](
    load: Callable[[], Input],
    workers: int | None,
    address: str | None,
    reads: Iterable[Location] = (),
    own_code: bool = False,
    modules: Sequence[str] = (),
) -> Iterator[Pool[Input]]:
    """`reads` are the places that `load` and the tasks open, from whichever node they run on.
    `modules` are those that they import, which a private Ray loads once for all of its workers."""
    with (
        nullcontext() if uses_cluster(address) else preloading([__name__, *modules]),
        connect(address, workers or cpu_count(), own_code=own_code),
        lend(reads) as loan,
    ):
        yield Pool(load, workers or cpu_count(), loan)
