"""From a sheet to a log."""

import numpy as np

from a3c.episodes.arrow import release_memory
from a3c.episodes.log import Header, Log
from a3c.episodes.tables.actions import read_actions
from a3c.episodes.tables.available import read_available
from a3c.episodes.tables.behaviour import read_behaviour
from a3c.episodes.tables.cells import read_numbers
from a3c.episodes.tables.ends import read_end_flags
from a3c.episodes.tables.observations import read_observations
from a3c.episodes.tables.offers import read_offers
from a3c.episodes.tables.order import Order, order_rows
from a3c.episodes.tables.roles import RLLIB_ADVICE
from a3c.episodes.tables.sheet import Sheet


def build_log(sheet: Sheet) -> Log:
    roles = sheet.roles
    order = order_rows(sheet)
    sheet.done_with(*roles.all("episode"), *roles.all("step"))

    def ordered(values: np.ndarray | None) -> np.ndarray | None:
        return None if values is None else order.of(values)

    rewards = order.of(read_numbers(sheet, roles.outcome))
    if costs := bool(roles.all("cost")):
        rewards = 0.0 - rewards  # unlike -rewards, never -0.0
    sheet.done_with(roles.outcome)
    terminated = _terminated(sheet, order)
    observations = read_observations(sheet, order, terminated)
    offers = read_offers(sheet)
    actions = read_actions(sheet, offers)
    available = read_available(sheet, actions, offers)
    behaviour = read_behaviour(sheet, actions, available)
    sheet.columns.clear()
    release_memory()
    return Log(
        source=sheet.source,
        header=Header(observations.space, actions.space, costs=costs),
        starts=order.starts,
        observations=observations.rows,
        actions=order.of(actions.values),
        rewards=rewards,
        final_observations=observations.finals,
        terminated=terminated,
        log_probabilities=ordered(behaviour.log_probabilities),
        distributions=behaviour.distributions,
        distribution_of_row=ordered(behaviour.distribution_of_row),
        available=ordered(available),
        features=observations.features,
        action_labels=actions.labels,
        filled=sheet.filled,
        notes=tuple(sheet.notes),
    )


def _terminated(sheet: Sheet, order: Order) -> np.ndarray | None:
    """For each episode. None if the log does not say."""
    roles = sheet.roles
    flags = {role: order.of(raised) for role, raised in read_end_flags(sheet).items()}
    for role, raised in flags.items():
        if (early := raised & ~order.last).any():
            way_out = (
                "Give each episode its own identifier; --column episode=a,b joins two columns. "
                f"If this column is no end flag, write --column {role}="
            )
            raise sheet.refusal(
                order.row(np.argmax(early)),
                roles.one(role) or role,
                "the episode ends here, yet it has later steps. "
                + (RLLIB_ADVICE if roles.rllib else way_out),
            )
    if "terminated" not in flags:
        if order.last.all() and not roles.all("episode"):
            return order.last
        sheet.notes.append(
            "There is no terminated column, so the log does not say how episodes end."
        )
        return None
    terminated = flags["terminated"][order.last]
    if roles.terminated_is_done and "truncated" in flags:
        return terminated & ~flags["truncated"][order.last]
    return terminated
