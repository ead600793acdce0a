"""Which of a table's columns plays which role."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache

from a3c.errors import InputError, suggest

ROLES = (
    *("episode", "step", "observation", "action", "reward", "cost", "next_observation"),
    *("terminated", "truncated", "probability", "log_probability", "available"),
)
_JOINABLE = ("episode", "observation", "next_observation", "action")
_BY_ACTION = ("probability", "available")
# Other usual names, in the order of preference. Beside `terminated`, `done` marks the other ends.
_DONE = ("done", "dones")
_USUAL = {
    "terminated": ("terminal", "terminals", *_DONE),
    "truncated": ("timeout", "timeouts", *_DONE),
}
_RLLIB = {
    "episode": ("eps_id",),
    "step": ("t",),
    "observation": ("obs",),
    "action": ("actions",),
    "reward": ("rewards",),
    "next_observation": ("new_obs",),
    "terminated": ("terminateds", "dones"),
    "truncated": ("truncateds",),
    "probability": ("action_prob",),
    "log_probability": ("action_logp",),
}
# Without a number of rows RLlib writes all earlier rows again at each iteration. With less than
# one iteration's it drops rows, and without the last option it keeps the final ones to itself.
RLLIB_ADVICE = (
    "Export with config.offline_data(output=…, output_write_episodes=False, "
    "output_compress_columns=[], output_max_rows_per_file=100_000, "
    "output_write_remaining_data=True), and end with algo.stop()."
)


@dataclass(frozen=True)
class Roles:
    # By role, such as "reward" or "probability:left". Empty if the user switched the role off.
    columns: dict[str, tuple[str, ...]]
    rllib: bool

    def all(self, role: str) -> tuple[str, ...]:
        return self.columns.get(role, ())

    def one(self, role: str) -> str | None:
        return next(iter(self.all(role)), None)

    @property
    def outcome(self) -> str:
        """The column of rewards, or else of costs."""
        return (self.all("reward") or self.all("cost"))[0]

    @property
    def terminated_is_done(self) -> bool:
        """`done` is true at a time limit too."""
        return plain(self.one("terminated") or "").rpartition(".")[2] in _DONE

    def by_action(self, role: str) -> dict[str, str]:
        """The column for each action that is named, as in `probability:left`."""
        return {
            key.partition(":")[2]: names[0]
            for key, names in self.columns.items()
            if key.startswith(f"{role}:") and names
        }

    @cached_property
    def used(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.columns.values() for name in names))


@lru_cache(1 << 16)
def plain(name: str) -> str:
    """A column's name without the differences that people do not mean."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def check_roles(given: Mapping[str, str]) -> dict[str, str]:
    checked = {}
    for key, names in given.items():
        role, colon, label = key.partition(":")
        if plain(role) not in ROLES:
            raise InputError(
                f"There is no column role '{role}'. {suggest(role, ROLES)}"
                " Write --column ROLE=NAME."
            )
        if colon and plain(role) not in _BY_ACTION:
            raise InputError(f"Only probability and available take an action's label, not '{key}'.")
        joined = ",".join(names) if isinstance(names, list | tuple) else str(names or "")
        checked[plain(role) + colon + label.strip()] = joined
    if checked.get("reward") and checked.get("cost"):
        raise InputError("A log has rewards or costs. Give only one of reward= and cost=.")
    return checked


def header_scores(rows: Sequence[Sequence[str]], given: Mapping[str, str]) -> list[int]:
    """How many of each row's cells name a column that is looked for."""
    wanted = {*ROLES, *(name for names in given.values() for name in names.split(","))}
    wanted = set(map(plain, wanted | {names[0] for names in _RLLIB.values()})) - {""}
    return [len(wanted.intersection(map(plain, cells))) for cells in rows]


def assign_roles(source: str, names: Sequence[str], given: Mapping[str, str]) -> Roles:
    policy = _rllib_prefix(source, names)
    rllib = policy is not None
    columns = {role: _named(source, names, role, text) for role, text in given.items()}
    taken = {name for found in columns.values() for name in found}
    free = [name for name in names if name not in taken]
    if columns.get("terminated") == ():
        free = [name for name in free if plain(name) not in _DONE]
    spoken_for = {role.partition(":")[0] for role in given}
    # RLlib's two columns check each other, unless the user wants neither.
    unwanted = columns.get("probability") == ()
    if spoken_for & {"probability", "log_probability"} and (unwanted or not rllib):
        spoken_for |= {"probability", "log_probability"}
    if columns.get("cost"):
        spoken_for.add("reward")
    for role in (role for role in ROLES if role not in spoken_for):
        if role == "cost" and columns.get("reward"):
            continue
        for default in (role, *(f"{policy}{name}" for name in _RLLIB.get(role, ()) if rllib)):
            if role not in columns and (found := _matching(source, free, default)):
                columns[role] = found
        for usual in _USUAL.get(role, ()):
            found = tuple(name for name in free if plain(name) == usual)
            if role not in columns and found and found != columns.get("terminated"):
                columns[role] = found
        for name in free if role in _BY_ACTION else ():
            prefix, colon, label = name.partition(":")
            if colon and plain(prefix) == role:
                columns[f"{role}:{label.strip()}"] = (name,)
    for role in _BY_ACTION:
        # A JSON object such as {"left": 0.2, "right": 0.8} arrives as one column for each key.
        if len(columns.get(role, ())) > 1 and "," not in given.get(role, ""):
            columns |= {f"{role}:{name.partition('.')[2]}": (name,) for name in columns.pop(role)}
    _check(source, names, columns)
    return Roles(columns, rllib)


def _rllib_prefix(source: str, names: Sequence[str]) -> str | None:
    """What precedes RLlib's column names: nothing, or `policy_batches.POLICY.`."""
    prefixes = [
        name.removesuffix("eps_id")
        for name in names
        if re.fullmatch(r"(policy_batches\..+\.)?eps_id", name)
    ]
    if len(prefixes) > 1:
        raise InputError(f"{source} holds the steps of several policies. Export one alone.")
    return next((prefix for prefix in prefixes if f"{prefix}rewards" in names), None)


def _named(source: str, names: Sequence[str], role: str, text: str) -> tuple[str, ...]:
    found: list[str] = []
    for wanted in [text] if text in names and text else filter(str.strip, text.split(",")):
        if not (matches := _matching(source, names, wanted)):
            raise InputError(
                f"{source} has no column '{wanted.strip()}' (for {role}). {_listing(names)}"
            )
        found += matches
    return tuple(found)


def _matching(source: str, names: Sequence[str], wanted: str) -> tuple[str, ...]:
    """The column of that name, or else the fields nested in it, or those that a * matches."""
    key = plain(wanted)
    same = [wanted] * names.count(wanted) or [name for name in names if plain(name) == key]
    if len(same) > 1:
        raise _named_twice(source, wanted, len(same))
    return tuple(same) or tuple(
        name
        for name in names
        if plain(name).startswith(f"{key}.") or ("*" in key and fnmatchcase(plain(name), key))
    )


def _named_twice(source: str, name: str, count: int) -> InputError:
    return InputError(f"{source} has {count} columns named '{name}'. Rename all but one.")


def _check(source: str, names: Sequence[str], columns: Mapping[str, tuple[str, ...]]) -> None:
    if not columns.get("action"):
        raise InputError(
            f"{source} has no 'action' column. Name it with --column action=NAME. {_listing(names)}"
        )
    if not (columns.get("reward") or columns.get("cost")):
        raise InputError(
            f"{source} has no 'reward' column. Name it with --column reward=NAME if higher is "
            f"better, or --column cost=NAME if lower is. {_listing(names)}"
        )
    if columns.get("episode") and "observation" not in columns:
        raise InputError(
            f"{source} has no 'observation' column. Name it with --column observation=NAME, or "
            f"write --column observation= if there is none. {_listing(names)}"
        )
    counts = Counter(names)
    for role, found in columns.items():
        if repeated := [name for name in found if counts[name] > 1]:
            raise _named_twice(source, repeated[0], counts[repeated[0]])
        if len(found) > 1 and role not in _JOINABLE:
            way_out = f" Give --column {role}:LABEL=NAME for each action." * (role in _BY_ACTION)
            raise InputError(f"{role} takes one column, not {', '.join(found)}.{way_out}")
    before, after = columns.get("observation", ()), columns.get("next_observation")
    if after and len(after) != len(before):
        raise InputError(
            f"observation has {len(before)} columns and next_observation {len(after)}. Name the "
            "same number in the same order, or write --column next_observation= to do without."
        )


def _listing(names: Sequence[str]) -> str:
    shown = [name[:40] for name in names if name]
    return f"Its columns: {', '.join(shown[:30])}{', …' if len(shown) > 30 else '.'}"
