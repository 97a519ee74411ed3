"""What every method is told of Push-T's geometry."""

import numpy as np
import torch
from torch import Tensor

from flowpolicy.data.episodes import Episodes
from flowpolicy.data.features import Actions, Features, Windows
from flowpolicy.tasks.pusht.physics import ANGLE, BLOCK, PUSHER, SIDE

GOAL, GOAL_ANGLE = SIDE / 2, np.pi / 4
CENTRE_OF_MASS = 45  # Along the stem, from the block's origin.
NEAR, NEAR_ANGLE = 15, 0.2  # The errors that the last pushes correct.
PUSHER_JITTER = 4


def rotate(points: Tensor, angle: Tensor) -> Tensor:
    x, y, cos, sin = points[..., 0], points[..., 1], angle.cos(), angle.sin()
    return torch.stack([cos * x - sin * y, sin * x + cos * y], dim=-1)


class BlockFrame(Features):
    """Pushing works the same wherever the block lies, so everything is seen from the block."""

    def extend(self, episodes: Episodes) -> Episodes:
        states, actions = (
            torch.tensor(rows, dtype=torch.float32) for rows in (episodes.observations, episodes.actions)
        )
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
