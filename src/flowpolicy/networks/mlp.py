"""The default network: a residual MLP over the flattened chunk."""

import torch
from torch import nn

from flowpolicy.networks.base import TIME_FEATURES, Network, Output, Sizes
from flowpolicy.shapes import Chunk, Condition, PerSample


class ResidualMLP(Network):
    def __init__(self, sizes: Sizes, width: int, depth: int, chunks: int) -> None:
        super().__init__()
        chunk_size = sizes.horizon * sizes.action
        self.embedding_size = width
        self.enter = nn.Linear(sizes.condition + chunk_size + TIME_FEATURES, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
            for _ in range(depth)
        )
        self.norm = nn.LayerNorm(width)
        self.leave = nn.Linear(width, chunks * chunk_size)
        self.bypass = nn.Linear(width, 1)
        with torch.no_grad():
            # The observation starts as loud as the chunk, however many more numbers the chunk has.
            self.enter.weight[:, : sizes.condition].normal_(std=sizes.condition**-0.5)
            self.leave.weight *= 0.3
            self.bypass.weight.zero_()

    def forward(self, z: Chunk, t: PerSample, condition: Condition) -> Output:
        # bfloat16 would round a position to a few hundred levels.
        with torch.autocast(z.device.type, enabled=False):
            hidden = self.enter(torch.cat([condition, z.flatten(1), self.time_features(t)], dim=1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        hidden = self.norm(hidden)
        chunks = self.leave(hidden).float().unflatten(1, (-1, *z.shape[1:]))
        # A velocity is mostly a multiple of z, which need not squeeze through the hidden layers.
        return Output(chunks + (self.bypass(hidden).float()[..., None] * z)[:, None], hidden)
