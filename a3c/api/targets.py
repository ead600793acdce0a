"""From a caller's arguments to settings and an environment."""

import os
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from a3c import user_code
from a3c.credentials import refuse_secrets
from a3c.errors import InputError
from a3c.settings.presets import settings_of
from a3c.settings.training import overlay

if TYPE_CHECKING:
    from a3c.training.run_folder import RunFolder


class Request:
    """Settings as plain values, with the objects among them set aside under their names."""

    def __init__(self, objects: user_code.Code | None = None) -> None:
        self.objects = dict(objects or {})

    @classmethod
    def for_run(cls, run: RunFolder, env: Any) -> Self:
        """The target's name is taken first, as in training, since a file's lambdas share one."""
        return cls({run.settings.environment.target: env})

    @property
    def given(self) -> user_code.Code:
        return {name: code for name, code in self.objects.items() if code is not None}

    def of_target(self, target: Any) -> dict[str, Any]:
        if isinstance(target, str | os.PathLike):
            values = settings_of(os.fspath(target))
            refuse_secrets(values)
            return values
        return {"target": self._named(target)}

    def of_settings(self, settings: Mapping[str, Any] | None, **options: Any) -> dict[str, Any]:
        """`settings`, under those of the `options` that were given."""
        given = {key: value for key, value in options.items() if value is not None}
        values = overlay({}, {**(settings or {}), **given})
        for key in ("target", "encoder", "policy", "algo"):
            if values.get(key) is not None and callable(values[key]):
                values[key] = self._named(values[key])
        if isinstance(values.get("wrappers"), list | tuple):
            values["wrappers"] = [
                self._named(wrapper) if callable(wrapper) else wrapper
                for wrapper in values["wrappers"]
            ]
        refuse_secrets(values)
        return values

    def _named(self, code: Any) -> str:
        if not (callable(code) or hasattr(code, "step")):
            raise InputError(f"{code!r} is not a name, an environment, a class or a function.")
        name = user_code.name_of(code.func if isinstance(code, partial) else code)
        # A name alone cannot bring back an instance or bound arguments, nor tell two lambdas apart.
        if not hasattr(code, "__qualname__") or self.objects.get(name, code) is not code:
            name += f".<{sum(known.startswith(name) for known in self.objects)}>"
        self.objects[name] = code
        return name
