"""One Atari game under the protocol of ale-py's vector environment, for what that one lacks."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import FrameStackObservation, TimeLimit
from PIL import Image


def make_game(
    *, stack_num: int | None = None, max_episode_steps: int | None = None, **arguments: Any
) -> gym.Env:
    game: gym.Env = _Preprocessed(**arguments)
    # The console's memory is its whole state, so it needs no history.
    if stack := stack_num or (None if arguments.get("obs_type") == "ram" else 4):
        game = FrameStackObservation(game, stack, padding_type="zero")
    return TimeLimit(game, max_episode_steps) if max_episode_steps else game


class _Preprocessed(gym.Wrapper):
    """Gymnasium's own AtariPreprocessing needs OpenCV, and cannot show the console's memory."""

    def __init__(
        self,
        obs_type: str | None = None,
        grayscale: bool = True,
        img_height: int = 84,
        img_width: int = 84,
        frameskip: int = 4,
        maxpool: bool = True,
        noop_max: int = 30,
        use_fire_reset: bool = True,
        max_num_frames_per_episode: int = 108_000,
        **console: Any,
    ) -> None:
        from ale_py import AtariEnv

        shown: Any = obs_type or ("grayscale" if grayscale else "rgb")
        super().__init__(
            AtariEnv(
                obs_type=shown,
                frameskip=1,
                max_num_frames_per_episode=max_num_frames_per_episode,
                **console,
            )
        )
        self._size = None if shown == "ram" else (img_width, img_height)
        self._frameskip, self._pools = frameskip, maxpool and shown != "ram"
        self._noop_max, self._fires = noop_max, use_fire_reset
        if self._size:
            shape = (img_height, img_width) + (3,) * (shown == "rgb")
            self.observation_space = gym.spaces.Box(0, 255, shape, np.uint8)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        from ale_py import Action

        game: Any = self.env
        game.reset(seed=seed)
        for _ in range(self.np_random.integers(self._noop_max + 1)):
            game.ale.act(Action.NOOP)
            if game.ale.game_over():
                game.ale.reset_game()
        if self._fires and "FIRE" in game.get_action_meanings():
            game.ale.act(Action.FIRE)
        return self._resized(game._get_obs()), {"lives": game.ale.lives()}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        frames, total = [], 0.0
        for _ in range(self._frameskip):
            frame, reward, terminated, truncated, info = self.env.step(action)
            frames.append(frame)
            total += float(reward)
            if terminated or truncated:
                break
        frame = np.max(frames[-2:], axis=0) if self._pools else frames[-1]
        return self._resized(frame), total, terminated, truncated, {"lives": info["lives"]}

    def _resized(self, frame: np.ndarray) -> np.ndarray:
        if not self._size:
            return frame
        return np.asarray(Image.fromarray(frame).resize(self._size, Image.Resampling.BOX))
