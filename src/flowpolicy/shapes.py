"""Names for the tensors that pass between modules. All are in the network's scaled units."""

from typing import TypeAlias

from jaxtyping import Float, Int
from torch import Tensor

Chunk: TypeAlias = Float[Tensor, "batch horizon action"]
Condition: TypeAlias = Float[Tensor, "batch condition"]
Embedding: TypeAlias = Float[Tensor, "batch width"]
PerSample: TypeAlias = Float[Tensor, " batch"]
Count: TypeAlias = Int[Tensor, " batch"]
Loss: TypeAlias = Float[Tensor, ""]


def over_chunk(values: PerSample) -> Float[Tensor, "batch 1 1"]:
    """One value a sample, shaped to multiply that sample's chunk."""
    return values[:, None, None]
