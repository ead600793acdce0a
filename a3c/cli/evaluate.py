"""`a3c evaluate`."""

from contextlib import closing
from dataclasses import dataclass
from json import dumps
from typing import Annotated

from cyclopts import Parameter

from a3c.cli.log_options import Column, Missing, parse_pairs
from a3c.cli.options import Address, Json, Set, TrustCode
from a3c.cli.output import chatter_to_stderr

WORKERS = "Ray workers. 0 runs here. By default, one a CPU if the job is long enough to gain by it."


@Parameter(name="*")
@dataclass(frozen=True)
class Options:
    """
    Parameters
    ----------
    repeats
        Shuffled replays of the whole log; by default, as many as the verdict needs.
    episodes
        Stop a replay after this many episodes. By default it goes as far as the log allows.
    seed
        Results depend on this, and not on the number of workers.
    horizon
        Steps in an episode; the log's own by default.
    window
        Replay pieces of this many decisions, ignoring later effects. 1 is a contextual bandit.
    bound
        PERS's bound on an episode's ratio: exact, ratio, floor or a number. By default, the
        tightest that is sure to hold.
    min_probability
        A floor that the behaviour policy kept on every available action.
    abstraction
        States for continuous observations: bins:N, clusters:N or file.py:function.
    successors
        A YAML file of the possible start states and transitions, for the exact bound.
    discount
        Discount the reported returns by this much a step.
    """

    repeats: int | None = None
    episodes: int | None = None
    seed: int = 0
    horizon: int | None = None
    window: int | None = None
    bound: str | None = None
    min_probability: float | None = None
    abstraction: str | None = None
    successors: str | None = None
    discount: float | None = None


def evaluate(
    log: str,
    /,
    *,
    learner: tuple[str, ...] = (),
    method: tuple[str, ...] = (),
    options: Options = Options(),
    assignments: Set = (),
    column: Column = (),
    missing: Missing = (),
    out: Annotated[str | None, Parameter(help="The folder for the report and results.")] = None,
    workers: Annotated[int | None, Parameter(help=WORKERS)] = None,
    address: Address = None,
    trust_code: TrustCode = False,
    json: Json = False,
) -> None:
    """Replay learners on a log to see how they would have learned.

    Parameters
    ----------
    log
        A log, a run that recorded, or a table: a path or a URI.
    learner
        uniform, behaviour, q-learning, sarsa, psrl, epsilon-greedy, ucb, thompson, linucb, a
        training algorithm such as a3c, a YAML file, a run, or file.py:Class. Can be repeated.
    method
        queue, psrs, pers, pers-unbiased, model or importance. Can be repeated. By default,
        psrs, pers or queue, whichever suits the log.
    """
    from a3c.api.evaluate import evaluate as run
    from a3c.cli.evaluate_progress import TerminalWatcher
    from a3c.offline.results import as_json
    from a3c.settings.files import parse_assignments

    with chatter_to_stderr(), closing(TerminalWatcher()) as watcher:
        evaluation = run(
            log,
            learner,
            method,
            settings=parse_assignments(assignments),
            columns=parse_pairs(column),
            missing=parse_pairs(missing),
            out=out,
            workers=workers,
            address=address,
            trust_code=trust_code,
            watcher=watcher,
            **vars(options),
        )
    if json:
        print(dumps(evaluation, default=as_json))
    else:
        from a3c.cli.evaluate_output import print_evaluation

        print_evaluation(evaluation)
