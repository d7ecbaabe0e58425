"""The CUDA back end: Numba CUDA kernels, launched through the driver and replayed in graphs."""

import numpy as np

from femgpu.kernel.target import KEPT_FOR_REDUCTIONS, Target


def gpu_target(real: np.dtype, shared_bytes: int = 227 * 1024, major: int = 9) -> Target:
    """For a card that allows a block `shared_bytes`, of compute capability `major`; by default a Hopper."""
    return Target(
        real=real,
        warp=32,
        threads=128,
        span=128,
        interleave=32,
        access_bytes=16,
        tile_threads=256,
        tile_nodes=256,
        tiled_from=40_000,
        tile_rows=512,
        shared_bytes=shared_bytes - KEPT_FOR_REDUCTIONS,
        fold_threads=1024,
        copies_ahead=major >= 8,
    )
