"""Importance sampling: the value of a fixed policy, from every episode of the log."""

import numpy as np

from a3c.errors import InputError
from a3c.offline.learners.catalogue import Learner, has_policy_table, policy_table
from a3c.offline.logged.evidence import Evidence
from a3c.offline.replay.on_rows import block_rows, log_probabilities_on, policies_on

MAX_POLICY_CELLS = 100_000_000
CHECKED_ROWS = 10_000


def importance_values(
    learner: Learner, evidence: Evidence, discount: float
) -> tuple[np.ndarray, dict[str, float]]:
    """Each episode's term in the weighted estimate's error, and all the estimates."""
    rows, behaviour = evidence.rows, evidence.behaviour
    assert behaviour is not None
    learner.begin_episode()
    table = kinds = None
    if evidence.interface.actions:
        table, kinds = _policy_rows(learner, evidence)
        with np.errstate(divide="ignore"):
            own = np.log(table[kinds, rows.actions])
    else:
        own = np.concatenate(
            [log_probabilities_on(learner, evidence, b) for b in _blocks(evidence)]
        )
    log_ratios = own - behaviour.log_probabilities

    # For each step, the episodes that last that long.
    lengths = np.minimum(np.diff(rows.starts), evidence.horizon)
    longest_first = np.argsort(-lengths, kind="stable")
    alive = [longest_first[:count] for count in np.bincount(lengths)[:0:-1].cumsum()[::-1]]
    log_weights, per_decision = np.zeros((2, evidence.episodes))
    for step, episodes in enumerate(alive):
        at = rows.starts[episodes] + step
        log_weights[episodes] += log_ratios[at]
        if log_weights[episodes].max() > 300:
            raise InputError("The importance weights overflow. Use --horizon or --window.")
        per_decision[episodes] += discount**step * np.exp(log_weights[episodes]) * rows.rewards[at]

    returns, weights = evidence.returns(discount), np.exp(log_weights)
    if not np.isfinite(log_weights.max()):
        raise InputError("No logged episode is one that this policy could have made.")
    relative = np.exp(log_weights - log_weights.max())
    estimates = {
        "ordinary": (weights * returns).mean(),
        "weighted": relative @ returns / relative.sum(),
        "per_decision": per_decision.mean(),
    }
    if table is not None and kinds is not None:
        robust = _doubly_robust(evidence, alive, table, kinds, np.exp(log_ratios), discount)
        estimates["doubly_robust"] = robust.mean()
    estimates["effective_sample_size"] = relative.sum() ** 2 / (relative @ relative)
    estimates["mean_weight"] = weights.mean()
    terms = relative / relative.mean() * (returns - estimates["weighted"])
    return terms, {name: float(value) for name, value in estimates.items()}


def _blocks(evidence: Evidence) -> list[slice]:
    size = block_rows(evidence)
    return [slice(first, first + size) for first in range(0, evidence.log.steps, size)]


def _policy_rows(learner: Learner, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """π(·|s) on row i is `table[kinds[i]]`."""
    log, interface = evidence.log, evidence.interface
    if has_policy_table(learner, interface) and log.available is None:
        table, kinds = policy_table(learner, interface), evidence.rows.states
    elif log.steps * interface.actions > MAX_POLICY_CELLS:
        raise InputError(f"Rows × actions may be at most {MAX_POLICY_CELLS:,} for this policy.")
    else:
        table, kinds = np.empty((log.steps, interface.actions)), np.arange(log.steps)
        for block in _blocks(evidence):
            table[block] = policies_on(learner, evidence, block)
    if evidence.has_gaps:
        _require_support(table, kinds, evidence)
    return table, kinds


def _require_support(table: np.ndarray, kinds: np.ndarray, evidence: Evidence) -> None:
    for first in range(0, len(kinds), CHECKED_ROWS):
        rows = slice(first, first + CHECKED_ROWS)
        for row, action in np.argwhere((table[kinds[rows]] > 0) & evidence.never_taken(rows)):
            raise evidence.lack_of_support(evidence.rows.states[first + row], action, first + row)


def _doubly_robust(
    evidence: Evidence,
    alive: list[np.ndarray],
    table: np.ndarray,
    kinds: np.ndarray,
    ratios: np.ndarray,
    discount: float,
) -> np.ndarray:
    """Jiang and Li's recursion. Q is a table for each step, fitted on the other half of the log."""
    rows, interface = evidence.rows, evidence.interface
    folds = evidence.users % 2
    corrected = np.zeros(evidence.episodes)
    modelled = np.zeros((2, evidence.episodes))  # V of the following step, by each fold's model
    for step, episodes in reversed(list(enumerate(alive))):
        at = rows.starts[episodes] + step
        seen, states = np.unique(rows.states[at], return_inverse=True)
        actions, rewards, size = rows.actions[at], rows.rewards[at], len(seen) * interface.actions
        cells = states * interface.actions + actions
        # Rows of one kind share a state and a policy, and so a value.
        _, examples, kind_of_row = np.unique(kinds[at], return_index=True, return_inverse=True)
        policies = table[kinds[at[examples]]]
        for fold in range(2):
            known = folds[episodes] != fold
            targets = (rewards + discount * modelled[fold, episodes])[known]
            # Each cell is pulled towards the overall mean by one row's worth.
            prior = targets.mean() if len(targets) else 0.0
            sums = np.bincount(cells[known], targets, size) + prior
            q = (sums / (np.bincount(cells[known], minlength=size) + 1)).reshape(len(seen), -1)
            values = np.einsum("ka,ka->k", policies, q[states[examples]])[kind_of_row]
            modelled[fold, episodes] = values
            errors = rewards + discount * corrected[episodes] - q[states, actions]
            corrected[episodes[~known]] = (values + ratios[at] * errors)[~known]
    return corrected
