"""A maze's cells, and the Q-learning planner over them. The cell in column x and row y is centred on (x, y)."""

import numpy as np

type Cell = tuple[int, int]

MOVES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])


class Grid:
    """Read from a drawing: `#` is a wall, `S` the start and `G` the goal."""

    def __init__(self, drawing: str) -> None:
        marks = np.array([list(row) for row in reversed(drawing.split())]).T
        self.walls = marks == "#"
        self.free: list[Cell] = [(x, y) for x, y in np.argwhere(~self.walls).tolist()]
        self.start, self.goal = (next(cell for cell in self.free if marks[cell] == mark) for mark in "SG")

    def q_values(self, goal: Cell) -> np.ndarray:
        """Q-learning with a reward of -1 a move, sweeping every cell and move until nothing changes."""
        q = np.full((*self.walls.shape, len(MOVES)), -np.inf)
        while True:
            value = np.where(self.walls, -np.inf, q.max(axis=2))
            value[goal] = 0
            updated = np.stack([np.roll(value, -move, axis=(0, 1)) - 1 for move in MOVES], axis=2)
            if np.array_equal(updated, q):
                return q
            q = updated

    def plan(self, start: Cell, goal: Cell, random: np.random.Generator) -> list[Cell]:
        """A shortest route, without its start. Ties break at random, or every demonstration would be the same."""
        q, route = self.q_values(goal), [start]
        while (cell := route[-1]) != goal:
            move = random.choice(np.flatnonzero(q[cell] == q[cell].max()))
            route.append(tuple((cell + MOVES[move]).tolist()))
        return route[1:]

    def forks(self) -> np.ndarray:
        """Marks the cells from which shortest routes to G leave in more than one direction."""
        q = self.q_values(self.goal)
        forks = ((q == q.max(axis=2, keepdims=True)).sum(axis=2) > 1) & ~self.walls
        forks[self.goal] = False
        return forks

    def distance(self, start: Cell, goal: Cell) -> int:
        return 0 if start == goal else int(-self.q_values(goal)[start].max())


def route_of(positions: np.ndarray) -> tuple[Cell, ...]:
    """The cells along a path, with every loop and doubling back cut out."""
    cells = np.rint(positions).astype(int)
    route: list[Cell] = []
    for x, y in cells[np.diff(cells, axis=0, prepend=-1).any(axis=1)].tolist():
        route = route[: route.index((x, y)) + 1] if (x, y) in route else [*route, (x, y)]
    return tuple(route)
