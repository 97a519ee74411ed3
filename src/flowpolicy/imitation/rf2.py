"""2-RF: a flow trained again on its own (noise, sample) pairs, which straightens it enough for one step."""

import torch

from flowpolicy.flow.loss import Batch
from flowpolicy.flow.solvers import euler
from flowpolicy.imitation.rf1 import RectifiedFlow
from flowpolicy.training import Draw, Phase

REFLOW_SHARE = 0.4
TEACHER_STEPS = 10
USES_OF_A_PAIR = 8
PAIRS_A_PASS = 4096
MAX_PASSES = 256


class Reflow(RectifiedFlow):
    default_steps = 1

    def phases(self) -> list[Phase]:
        return [
            Phase("flow", 1 - REFLOW_SHARE, self, self.loss),
            Phase("reflow", REFLOW_SHARE, self, self.loss, data=self.own_pairs),
        ]

    @torch.no_grad()
    def own_pairs(self, draw: Draw, samples: int, generator: torch.Generator) -> Draw:
        def solved(batch: Batch) -> Batch:
            return batch._replace(actions=euler(self.velocity, batch.noise, batch.condition, TEACHER_STEPS).chunk)

        passes = min(samples // (USES_OF_A_PAIR * PAIRS_A_PASS) + 1, MAX_PASSES)
        batches = [solved(draw(min(samples, PAIRS_A_PASS), generator)) for _ in range(passes)]
        pairs = Batch(*map(torch.cat, zip(*batches, strict=True)))

        def draw_pairs(count: int, generator: torch.Generator) -> Batch:
            rows = torch.randint(len(pairs.t), (count,), generator=generator, device=generator.device)
            t = torch.rand(count, generator=generator, device=generator.device)
            return Batch(pairs.condition[rows], pairs.actions[rows], pairs.noise[rows], t)

        return draw_pairs
