"""The CUDA back end: Numba CUDA kernels, launched through the driver and replayed in graphs."""

import numpy as np

from femgpu.kernel.target import Target


def gpu_target(real: np.dtype) -> Target:
    return Target(
        real=real,
        warp=32,
        threads=128,
        span=128,
        interleave=32,
        access_bytes=16,
        tile_threads=256,
        tile_nodes=128,
        tile_bytes=48 * 1024,
        fold_threads=1024,
    )
