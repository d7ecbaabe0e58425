"""The CUDA back end: Numba CUDA kernels, launched through the driver and replayed in graphs."""

import numpy as np

from femgpu.kernel.target import Target

_KEPT_FOR_REDUCTIONS = 4096


def gpu_target(real: np.dtype, shared_bytes: int = 227 * 1024) -> Target:
    """`shared_bytes` is what the card allows a block; the default is Hopper's."""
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
        shared_bytes=shared_bytes - _KEPT_FOR_REDUCTIONS,
        fold_threads=1024,
    )
