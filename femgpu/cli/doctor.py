"""`femgpu doctor`."""

import femgpu


def doctor() -> None:
    """Check the GPU, CUDA packages, threads and MPI, and say what to install."""
    for subject, finding in femgpu.diagnose().items():
        print(f"{subject:<15}{finding}")
