"""What there is to know of each scene without running it, and where each thing lies in an observation."""

from dataclasses import dataclass

import numpy as np

from flowpolicy.tasks.camera import View

# An observation is RoboMimic's four keys, joined in alphabetical order. Quaternions are x, y, z, w.
OBJECT, OBJECT_QUATERNION = slice(0, 3), slice(3, 7)
HAND, HAND_QUATERNION, FINGERS = slice(-9, -6), slice(-6, -2), slice(-2, None)
ROBOT_KEYS = {"robot0_eef_pos": 3, "robot0_eef_quat": 4, "robot0_gripper_qpos": 2}
REACH, TURN = 0.05, 0.5  # The metres and radians that an action of 1 asks for.

BOWL_RADIUS, BOWL_HEIGHT = 0.06, 0.045  # Wider than the open gripper, so only its rim can be held.
PLATE_RADIUS, PLATE_HEIGHT = 0.075, 0.008
OVER_THE_TABLE = View((-0.02, 0, 0.92), 0.7, elevation=-18)
LIFTED = 0.015


@dataclass(frozen=True)
class Scene:
    environment: str
    """robosuite's name for it."""
    body: str
    """Of the object to move."""
    goal: tuple[float, float, float]
    """Where that object's origin should come to rest."""
    symmetry: int
    """How many turns about the vertical offer the same grasp; 0 if all do."""
    grip: tuple[float, float, float] = (0, 0, 0)
    """Where the object is held, in its own frame."""
    in_hand_frame: bool = True
    """Whether `object` ends with its pose seen from the hand, or only with the hand's offset from it."""
    view: View = OVER_THE_TABLE

    @property
    def keys(self) -> dict[str, int]:
        return {"object": 14 if self.in_hand_frame else 10, **ROBOT_KEYS}


LIFT = Scene("Lift", "cube_main", (0, 0, 0.9), 4, in_hand_frame=False)
CAN = Scene(
    "PickPlaceCan", "Can_main", (0.16, 0.36, 0.86), 0, (0, 0, 0.015), view=View((0.1, 0.03, 0.95), 1.3, elevation=-35)
)
SQUARE = Scene(
    "NutAssemblySquare", "SquareNut_main", (0.23, 0.1, 0.83), 2, (0.06, 0, 0), view=View((0.05, 0.1, 0.92), 0.9, 215)
)
BOWL = Scene("TwoSidedPick", "bowl_root", (0.12, 0, 0.8 + PLATE_HEIGHT), 0, (0, 0, 0.035), in_hand_frame=False)


def lifted_at(observations: np.ndarray) -> int | None:
    """The step of an episode at which the object first rises. It may start by falling onto the table."""
    heights = observations[:, OBJECT][:, 2]
    risen = np.flatnonzero(heights > np.minimum.accumulate(heights) + LIFTED)
    return int(risen[0]) if len(risen) else None


def side_taken(observations: np.ndarray) -> int:
    """1 if an episode lifted the object with the hand on the robot's left of it, -1 on its right, and 0 if never."""
    step = lifted_at(observations)
    return 0 if step is None else int(np.sign(observations[step, HAND][1] - observations[step, OBJECT][1]))
