"""What a call to train asks for, once presets, files and options are laid over each other."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from a3c import user_code
from a3c.api.targets import Request
from a3c.api.train_candidate import is_candidate
from a3c.errors import InputError
from a3c.settings.files import reference_in
from a3c.settings.presets import for_algorithm, is_preset, is_settings_file
from a3c.settings.training import TrainingSettings, overlay
from a3c.storage import Location


@dataclass(frozen=True)
class Order:
    values: dict[str, Any]
    chosen: frozenset[str]  # the keys that the caller gave, rather than a preset or file
    objects: user_code.Code
    trust_code: bool
    parent: Location | None  # the run whose weights it starts from
    file: Location | None  # the settings file, if it names the algorithm
    spec: Any = None  # a Gymnasium id's entry, which another process may not find
    registration: bool = False  # whether that entry leads to the user's code

    @classmethod
    def of(
        cls,
        target: Any,
        settings: Mapping[str, Any] | None = None,
        from_run: str | os.PathLike[str] | None = None,
        trust_code: bool = False,
        **options: Any,
    ) -> Self:
        request = Request()
        base, changes = request.of_target(target), request.of_settings(settings, **options)
        name = os.fspath(target) if isinstance(target, str | os.PathLike) else ""
        file = Location.of(name) if is_settings_file(name) else None
        base = for_algorithm(base, changes.get("algo"))
        if file and "algo" not in changes and user_code.is_reference(str(base.get("algo"))):
            base["algo"] = reference_in(file, base["algo"], trust_code)
        if file and (file.parent / "run.json").exists():
            user_code.require_trust(TrainingSettings.parse(base).code, trust_code, str(file))
        if is_preset(name) and {"steps", "seconds"} & changes.keys():
            # The user's budget replaces the preset's ways of stopping.
            base = {key: base[key] for key in base.keys() - {"steps", "target_return"}}
        return cls(
            values=overlay(base, changes),
            chosen=frozenset(changes),
            objects=request.objects,
            trust_code=trust_code,
            parent=Location.of(from_run) if from_run else None,
            file=file if "algo" in base else None,
        )

    @property
    def is_candidate(self) -> bool:
        return is_candidate(self.values, self.objects)

    @property
    def training_values(self) -> dict[str, Any]:
        """Without what an evaluation's candidate file says of its deployment."""
        return {key: value for key, value in self.values.items() if key != "deployment"}

    @cached_property
    def settings(self) -> TrainingSettings:
        """Refuses bad ones, without any slow import."""
        if self.is_candidate:
            raise InputError("This learner runs in one process, one run at a time: use a3c train.")
        return TrainingSettings.parse(self.training_values)

    def stated(self) -> dict[str, Any]:
        """The settings not left to their defaults, as a settings file would give them."""
        return {key: value for key, value in self.settings.values().items() if key in self.values}

    def packed(self) -> Self:
        """With the user's code inside, for any machine. Refuses an environment that is missing."""
        from gymnasium.envs.registration import EnvSpec

        from a3c.envs.source import find_environment

        source = find_environment(self.settings.environment, self.objects)
        in_files = [name for name in self.settings.code if ".py:" in name]
        spec = source.maker if isinstance(source.maker, EnvSpec) else None
        return replace(
            self,
            values=self.stated(),
            objects=user_code.gather(
                (*self.objects, *filter(user_code.is_reference, in_files)), self.objects
            ),
            spec=spec,
            registration=bool(spec) and not source.is_gymnasiums,
        )

    def unpacked(self, seed: int, workers: int) -> Self:
        """For one run in this process."""
        if self.spec:
            from a3c.envs.source import register

            register(self.spec)
        return replace(self, values=self.values | {"seed": seed, "workers": workers})
