"""What goes on around any driver: the dashboard, checkpoints, the callback and a clean stop."""

from collections.abc import Callable
from contextlib import suppress

from a3c.training.dashboard import Dashboard
from a3c.training.driver import Driver
from a3c.training.failures import ParametersLost
from a3c.training.keeper import Keeper, after_grace
from a3c.training.progress import Progress
from a3c.training.run_folder import RunFolder

# Called a few times a second. Returning True ends the run.
Callback = Callable[[Progress], bool | None]


def run_to_end(
    driver: Driver,
    run: RunFolder,
    first_step: int,
    callback: Callback | None,
    interrupted: Callable[[], bool],
) -> Progress:
    driver.begin(interrupted)
    while True:
        try:
            return _run(driver, run, first_step, callback, interrupted)
        except ParametersLost as loss:
            run.outbox.drain()
            first_step = loss.recover(run.resumable())


def _run(
    driver: Driver,
    run: RunFolder,
    first_step: int,
    callback: Callback | None,
    interrupted: Callable[[], bool],
) -> Progress:
    dashboard = Dashboard(run.events, first_step + 1)
    keeper = Keeper(driver, run, dashboard)
    interval = next_point = 0.0
    try:
        while True:
            progress = driver.advance(interval)
            # Short runs get dense curves, and long ones small files.
            interval = min(1.0, max(0.1, progress.seconds / 30))
            if progress.seconds >= next_point and "time/fps" in progress.scalars:
                dashboard.add(progress.steps, progress.scalars)
                next_point = progress.seconds + min(30.0, progress.seconds / 200)
            keeper.save_if_due(progress)
            if progress.finished or interrupted() or (callback and callback(progress)):
                break
        if interrupted() and run.settings.run.record:
            # Storing the last episodes may take longer than whoever sent the signal will wait.
            keeper.save()
        progress = driver.stop()
        dashboard.add(progress.steps, progress.scalars)
    except BaseException:
        with suppress(Exception):
            keeper.save_last(give_up=lambda: True)
        with suppress(Exception):
            dashboard.close()
        raise
    keeper.save_last(after_grace(interrupted))
    dashboard.close()
    return progress
