"""Push-T on gym-pusht: push a T-shaped block onto its outline. The state is pusher x, y, block x, y, and angle."""

from collections.abc import Sequence
from types import MappingProxyType

import numpy as np
import torch
from torch import Tensor

from flowpolicy.data.episodes import Episodes
from flowpolicy.data.features import Actions, Features, Windows
from flowpolicy.errors import needs_extra
from flowpolicy.tasks.task import Task

SIDE = 512
GOAL, GOAL_ANGLE = SIDE / 2, np.pi / 4
CENTRE_OF_MASS = 45  # Along the stem, from the block's origin.
NEAR, NEAR_ANGLE = 15, 0.2  # The errors that the last pushes correct.
PUSHER_JITTER = 4

PUSHER, BLOCK, ANGLE = slice(0, 2), slice(2, 4), 4


def rotate(points: Tensor, angle: Tensor) -> Tensor:
    x, y, cos, sin = points[..., 0], points[..., 1], angle.cos(), angle.sin()
    return torch.stack([cos * x - sin * y, sin * x + cos * y], dim=-1)


class BlockFrame(Features):
    """Pushing works the same wherever the block lies, so everything is seen from the block."""

    def extend(self, episodes: Episodes) -> Episodes:
        states, actions = (torch.tensor(rows, dtype=torch.float32) for rows in (episodes.observations, episodes.actions))
        points = torch.stack([states[:, PUSHER], states[:, BLOCK], actions], dim=1)

        # People stop a few pixels short. Moved rigidly onto the goal, each demonstration is a perfect one.
        final = states[np.repeat(episodes.episode_ends - 1, episodes.lengths)]
        turn = GOAL_ANGLE - final[:, ANGLE]
        points, angles = rotate(points - final[:, None, BLOCK], turn[:, None]) + GOAL, states[:, ANGLE] + turn

        # The goal's stem lies on a diagonal of the table, so its mirror image in that diagonal is itself.
        both = [(points, angles), (SIDE - points.flip(2), 2 * GOAL_ANGLE - angles)]
        return Episodes.join(
            [
                Episodes(np.c_[points[:, 0], points[:, 1], angles], points[:, 2].numpy(), episodes.episode_ends)
                for points, angles in both
            ]
        )

    def perturb(self, windows: Windows, generator: torch.Generator) -> Windows:
        """An action is a place to go to, which stays right when the pusher is a little off."""
        offset = PUSHER_JITTER * torch.randn(len(windows), 1, 2, generator=generator, device=windows.device)
        return windows + torch.nn.functional.pad(offset, (0, 3))

    def observe(self, windows: Windows) -> Tensor:
        block, angle = windows[:, -1, BLOCK], windows[:, -1, ANGLE]
        pusher = rotate(windows[:, :, PUSHER] - block[:, None], -angle[:, None])
        goal, turn = rotate(GOAL - block, -angle), GOAL_ANGLE - angle
        cos, sin = turn.cos()[:, None], turn.sin()[:, None]
        centre_error = goal + CENTRE_OF_MASS * torch.cat([-sin, cos - 1], dim=1)
        close_up = (centre_error / NEAR).tanh(), (sin / NEAR_ANGLE).tanh()
        return torch.cat([pusher.flatten(1), pusher.diff(dim=1).flatten(1), goal, cos, sin, *close_up], dim=1)

    def to_frame(self, actions: Actions, windows: Windows) -> Actions:
        return rotate(actions - windows[:, -1:, PUSHER], -windows[:, -1:, ANGLE])

    def from_frame(self, actions: Actions, windows: Windows) -> Actions:
        return rotate(actions, windows[:, -1:, ANGLE]) + windows[:, -1:, PUSHER]


class Tables:
    """gym-pusht, unchanged: its starts, its physics, and its score of min(coverage / 0.95, 1)."""

    def __init__(self, seeds: Sequence[int]) -> None:
        with needs_extra("sim"):
            from gym_pusht.envs import PushTEnv
        self.tables = [PushTEnv(visualization_width=SIDE, visualization_height=SIDE) for _ in seeds]
        self.observations = np.stack([table.reset(seed=seed)[0] for table, seed in zip(self.tables, seeds, strict=True)])

    def step(self, rows: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outcomes = [self.tables[row].step(action)[:3] for row, action in zip(rows, actions.astype(float), strict=True)]
        self.observations[rows], scores, successes = zip(*outcomes, strict=True)
        return np.array(scores), np.array(successes)

    def render(self, row: int) -> np.ndarray:
        return self.tables[row].render()


class PushT(Task):
    name = "pusht"
    observation_size, action_size, max_steps, steps_per_second = 5, 2, 300, 10
    features = BlockFrame()
    settings = MappingProxyType({"steps": 12000, "learning_rate": 3e-3, "weight_decay": 0.3})

    def start(self, seeds: Sequence[int]) -> Tables:
        return Tables(seeds)


TASKS = {"pusht": PushT()}
