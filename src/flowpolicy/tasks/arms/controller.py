"""robosuite's operational-space controller, compiled into one loop with MuJoCo's own steps.

robosuite solves the physics three times a step: twice to read the arm's pose, and once to move it. Here the
controller runs between the two halves of a single step, which gives the same torques.
"""

from pathlib import Path

import mujoco
import numpy as np
from llvmlite.binding import load_library_permanently
from numba import njit, types

from flowpolicy.tasks.arms.scenes import REACH, TURN

JOINTS = 7
SUBSTEPS = 25  # Of 2 ms each, in one control step.
STIFFNESS, POSTURE_STIFFNESS = 150.0, 10.0
FINGER_SPEED, FINGER_TRAVEL = 0.01, 0.04

# What the controller remembers of an episode.
POSTURE, ORIENTATION, OPENING, MEMORY = slice(0, 7), slice(7, 16), 16, 17

load_library_permanently(str(next(Path(mujoco.__file__).parent.glob("*mujoco.*"))))
_address, _int = types.uintp, types.intc
_sense = types.ExternalFunction("mj_step1", types.void(_address, _address))
_move = types.ExternalFunction("mj_step2", types.void(_address, _address))
_jacobian = types.ExternalFunction("mj_jacSite", types.void(_address, _address, _address, _address, _int))
_inertia = types.ExternalFunction("mj_fullM", types.void(_address, _address, _address))
_factor = types.ExternalFunction("mju_cholFactor", _int(_address, _int, types.double))
_substitute = types.ExternalFunction("mju_cholSolve", types.void(_address, _address, _address, _int))
_multiply = types.ExternalFunction("mju_mulMatMatT", types.void(_address, _address, _address, _int, _int, _int))

Array = np.ndarray


class Controller:
    """OSC_POSE with robosuite's default gains, for a Panda whose joints and motors come first in the model."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, site: int) -> None:
        self.model, self.data = model, data  # The compiled loop holds only their addresses.
        self.pose = data.site_xpos[site], data.site_xmat[site].reshape(3, 3)
        state = data.qpos, data.qvel, data.qM, data.qfrc_bias, data.ctrl
        self.arguments = (model._address, data._address, site, *self.pose, *state)

    def memory(self) -> Array:
        """For an episode that starts as the arm now stands."""
        return np.r_[self.data.qpos[:JOINTS], self.pose[1].ravel(), 0]

    def step(self, action: Array, memory: Array) -> None:
        _step(action, memory, *self.arguments)


@njit(cache=True)
def _step(
    action: Array,
    memory: Array,
    model: int,
    data: int,
    site: int,
    position: Array,
    rotation: Array,
    qpos: Array,
    qvel: Array,
    sparse_inertia: Array,
    bias: Array,
    ctrl: Array,
) -> None:
    jacobian, inertia, error = np.empty((6, len(qvel))), np.empty((len(qvel), len(qvel))), np.empty(6)
    goal, orientation = np.empty(3), memory[ORIENTATION].reshape(3, 3)
    for substep in range(SUBSTEPS):
        _sense(model, data)
        if substep == 0:
            goal = position + REACH * action[:3]
            if action[3:6].any():  # Otherwise the last goal stands.
                memory[ORIENTATION] = _turned(rotation, TURN * action[3:6]).ravel()
        for axis in range(3):
            second, third = (axis + 1) % 3, (axis + 2) % 3
            error[axis] = goal[axis] - position[axis]
            error[3 + axis] = (
                _dot(rotation[second], orientation[third]) - _dot(rotation[third], orientation[second])
            ) / 2
        _jacobian(model, data, jacobian.ctypes.data, jacobian[3:].ctypes.data, site)
        _inertia(model, inertia.ctypes.data, sparse_inertia.ctypes.data)
        arm = jacobian[:, :JOINTS].copy(), inertia[:JOINTS, :JOINTS].copy()
        torques = _torques(*arm, error, memory[POSTURE] - qpos[:JOINTS], qvel[:JOINTS])
        for joint in range(JOINTS):
            ctrl[joint] = torques[joint] + bias[joint]  # MuJoCo clips it to the motor's range.
        memory[OPENING] = min(max(memory[OPENING] - FINGER_SPEED * np.sign(action[6]), -1), 1)
        ctrl[JOINTS] = FINGER_TRAVEL * (1 + memory[OPENING]) / 2
        ctrl[JOINTS + 1] = -ctrl[JOINTS]
        _move(model, data)


@njit(cache=True)
def _torques(jacobian: Array, inertia: Array, error: Array, posture_error: Array, velocity: Array) -> Array:
    """Critically damped springs: on the hand's position, on its orientation, and on the posture that leaves both be."""
    hand = STIFFNESS * error - 2 * np.sqrt(STIFFNESS) * _apply(jacobian, velocity)
    posture = POSTURE_STIFFNESS * posture_error - 2 * np.sqrt(POSTURE_STIFFNESS) * velocity
    mobility, moved = np.empty((6, 6)), _solve(inertia, jacobian)
    _multiply(mobility.ctypes.data, jacobian.ctypes.data, moved.ctypes.data, 6, JOINTS, 6)
    wrench = -_solve(mobility, _apply(jacobian, posture))
    wrench[:3] += _solve(mobility[:3, :3], hand[:3])
    wrench[3:] += _solve(mobility[3:, 3:], hand[3:])
    return _apply(jacobian.T, wrench) + _apply(inertia, posture)


@njit(cache=True)
def _turned(rotation: Array, turn: Array) -> Array:
    """Rodrigues' formula."""
    angle = np.sqrt(_dot(turn, turn))
    axis, columns = turn / max(angle, 1e-300), rotation.T
    across = np.cross(axis, columns)
    return (columns + np.sin(angle) * across + (1 - np.cos(angle)) * np.cross(axis, across)).T


# At these sizes, a call into LAPACK or BLAS costs more than its arithmetic.


@njit(cache=True)
def _solve(matrix: Array, rows: Array) -> Array:
    """For a positive definite matrix, and one vector or several rows."""
    factor, solved, size = matrix.copy(), rows.copy(), len(matrix)
    _factor(factor.ctypes.data, size, 1e-12)
    for row in solved.reshape(-1, size):
        _substitute(row.ctypes.data, factor.ctypes.data, row.ctypes.data, size)
    return solved


@njit(cache=True)
def _apply(matrix: Array, vector: Array) -> Array:
    return np.array([_dot(row, vector) for row in matrix])


@njit(cache=True)
def _dot(first: Array, second: Array) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total
