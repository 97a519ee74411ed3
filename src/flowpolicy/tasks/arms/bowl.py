"""The two-sided pick as a robosuite environment: carry a bowl by its rim, and set it down on a plate."""

from typing import Any

import numpy as np
from robosuite.environments.manipulation.lift import Lift
from robosuite.models.arenas import TableArena
from robosuite.models.objects import CompositeObject
from robosuite.models.tasks import ManipulationTask
from robosuite.utils.mjcf_utils import new_geom
from robosuite.utils.placement_samplers import UniformRandomSampler
from scipy.spatial.transform import Rotation

from flowpolicy.tasks.arms.scenes import BOWL, BOWL_HEIGHT, BOWL_RADIUS, PLATE_HEIGHT, PLATE_RADIUS

START, SCATTER = (-0.08, 0), 0.03
STAVES, FOOT, WALL = 12, 0.045, 0.003
OFF_CENTRE, ABOVE, UPRIGHT = 0.03, 0.003, 0.99  # The limits of success: metres, metres, and a cosine.


class TwoSidedPick(Lift):
    """Lift's table, robot and observations, with a bowl for its cube."""

    def _load_model(self) -> None:
        super(Lift, self)._load_model()
        robot = self.robots[0].robot_model
        robot.set_base_xpos(robot.base_xpos_offset["table"](self.table_full_size[0]))
        arena = TableArena(self.table_full_size, self.table_friction, self.table_offset)
        plate = {"size": (PLATE_RADIUS, PLATE_HEIGHT / 2), "pos": np.subtract(BOWL.goal, (0, 0, PLATE_HEIGHT / 2))}
        arena.worldbody.append(new_geom("plate", "cylinder", group=1, rgba=(0.87, 0.56, 0.02, 1), **plate))
        self.cube = _bowl()
        self.placement_initializer = UniformRandomSampler(
            "bowl",
            self.cube,
            x_range=(-SCATTER, SCATTER),
            y_range=(-SCATTER, SCATTER),
            rotation=0,
            ensure_object_boundary_in_range=False,
            reference_pos=(*START, self.table_offset[2] - BOWL_HEIGHT / 2),  # The bowl's origin is in its foot.
        )
        self.model = ManipulationTask(arena, [robot], self.cube)

    def _check_success(self) -> bool:
        """The bowl stands upright on the middle of the plate, and the gripper has let go."""
        bowl = self.sim.data._data.body(self.cube_body_id)
        *across, above = bowl.xpos - BOWL.goal
        placed = np.hypot(*across) < OFF_CENTRE and abs(above) < ABOVE and bowl.xmat[8] > UPRIGHT
        return bool(placed and not self.check_contact(self.robots[0].gripper, self.cube))


def _bowl() -> Any:
    """A foot and a ring of staves that lean outwards, since MuJoCo collides only convex shapes."""
    flare = BOWL_RADIUS - FOOT
    around = Rotation.from_euler("z", np.linspace(0, 2 * np.pi, STAVES, endpoint=False)[:, None])
    leaning = around * Rotation.from_euler("y", np.arctan2(flare, BOWL_HEIGHT))
    stave = WALL, BOWL_RADIUS * np.tan(np.pi / STAVES), np.hypot(flare, BOWL_HEIGHT) / 2
    return CompositeObject(
        "bowl",
        total_size=(BOWL_RADIUS, BOWL_RADIUS, BOWL_HEIGHT / 2),
        geom_types=["cylinder", *["box"] * STAVES],
        geom_sizes=[(FOOT, WALL), *[stave] * STAVES],
        geom_locations=[(0, 0, WALL), *around.apply((FOOT + flare / 2, 0, BOWL_HEIGHT / 2 + WALL))],
        geom_quats=[(1, 0, 0, 0), *leaning.as_quat(scalar_first=True)],
        rgba=(0, 0.45, 0.7, 1),
        density=700,
        locations_relative_to_center=True,
    )
