"""Ray's job settings, without its habit of importing from the working folder."""

import os
import sys
from collections.abc import Iterable
from typing import Any


class _DriversFolders(list[str]):
    def extend(self, folders: Iterable[str]) -> None:
        own = {os.path.abspath(folder) for folder in sys.path}
        super().extend(folder for folder in folders if folder in own)


def job_config() -> Any:
    """Ray puts the working folder first on every worker's import path, so a stray `torch.py` in a
    downloaded run would be executed. Workers get it only if this process imports from it too."""
    from ray.job_config import JobConfig

    config = JobConfig()
    config._py_driver_sys_path = _DriversFolders()
    return config
