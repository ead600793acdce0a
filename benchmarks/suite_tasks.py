"""The suite's tasks that need more than a Gymnasium id."""

import gymnasium as gym


def cliff():
    """It has no time limit of its own."""
    return gym.make("CliffWalking-v1", max_episode_steps=200)


def _minigrid(name):
    """The agent's view, without the mission's text."""
    from minigrid.wrappers import ImgObsWrapper

    return ImgObsWrapper(gym.make(f"MiniGrid-{name}-v0"))


def door_key():
    return _minigrid("DoorKey-6x6")


def lava_gap():
    return _minigrid("LavaGapS7")


def unlock():
    return _minigrid("Unlock")


def freeway():
    from minatar.gym import BaseEnv

    return BaseEnv("freeway", use_minimal_action_set=True)


def higher_lower():
    return gym.make("popgym:popgym-HigherLowerEasy-v0")


def hidden_speeds():
    return gym.make("popgym:popgym-PositionOnlyCartPoleEasy-v0")
