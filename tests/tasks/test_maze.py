import numpy as np
import pytest
import torch

from flowpolicy import metrics, rollout
from flowpolicy.experiments.maze_demos import MazeDemos, paths
from flowpolicy.tasks.maze import FIXED_TARGET, TASKS
from flowpolicy.tasks.maze.grid import Grid, route_of

DEMOS = MazeDemos(scale="smoke", count=100, jitters=(0.1, 0.2))


@pytest.mark.parametrize("name", TASKS)
def test_the_demonstrator_succeeds_by_many_shortest_routes(name):
    maze = TASKS[name]
    rollouts = DEMOS.demonstrate(maze, range(100))
    routes = [route_of(path) for path in paths(rollouts.episodes)]
    assert rollouts.success.all() and metrics.route_entropy(routes) > 2.5
    assert all(len(route) == maze.grid.distance(route[0], route[-1]) + 1 for route in routes)


@pytest.mark.parametrize("name", FIXED_TARGET)
def test_one_route_scores_low_diversity_and_the_demonstrator_high(name):
    maze = TASKS[name]
    shown = paths(DEMOS.demonstrate(maze, range(100)).episodes)
    fresh = paths(DEMOS.demonstrate(maze, range(100, 150), maze.fixed_start(50)).episodes)
    radius = metrics.diversity_radius(shown)
    assert max(metrics.diversity(shown, [path], radius) for path in fresh[:15]) < 0.4
    assert metrics.diversity(shown, fresh, radius) > 0.95


@pytest.mark.parametrize("name", FIXED_TARGET)
def test_demonstrated_moves_made_blindly_do_not_reach_the_goal(name):
    maze, random = TASKS[name], np.random.default_rng(0)
    shown = DEMOS.demonstrate(maze, range(20)).episodes
    moves = shown.actions - shown.observations[:, :2]

    class Blind:
        history = execute = 1

        def decide(self, rows, windows):
            return windows[..., :2] + random.choice(moves, (len(rows), 1)), 0 * rows

    assert rollout.run(Blind(), maze.start(range(50)), maze.max_steps).success.mean() < 0.1


def test_walls_stop_the_ball():
    balls = TASKS["maze1"].fixed_start(1)
    for _ in range(200):
        balls.step(np.array([0]), np.array([[-5.0, 7]]))
    assert balls.observations[0, 0] == pytest.approx(0.6, abs=0.02)


def test_a_route_drops_its_loops():
    assert route_of(np.array([[1, 1], [2, 1], [2.2, 2], [2, 0.9], [3, 1]])) == ((1, 1), (2, 1), (3, 1))


def test_hindsight_keeps_each_demonstration_and_adds_its_beginnings():
    maze = TASKS["maze6"]
    episodes = DEMOS.demonstrate(maze, [3]).episodes
    extended = maze.features.extend(episodes)
    assert len(extended) > 1 and extended.lengths.max() == episodes.steps
    last = extended.observations[extended.episode_ends - 1]
    assert np.linalg.norm(last[:, :2] - last[:, 4:], axis=1).max() < 0.6


@pytest.mark.parametrize("name", ["maze1", "maze5"])
def test_actions_come_back_from_the_frame(name):
    features, windows, actions = TASKS[name].features, torch.rand(4, 2, 6), torch.rand(4, 8, 2)
    torch.testing.assert_close(features.from_frame(features.to_frame(actions, windows), windows), actions)


def test_a_fork_is_a_choice_between_shortest_routes_and_not_a_dead_end():
    grid = Grid("####### ##...## #S.#.G# ##...## ###.### #######")
    assert np.argwhere(grid.forks()).tolist() == [[2, 3]]
