"""Assembly: combining the contributions of edges and cells at nodes. Nothing here names an equation."""

from femgpu.assembly.domain import Domain
from femgpu.assembly.entities import Entities, EntityField
from femgpu.assembly.fields import Field, Log, Scalar, Scalars
from femgpu.assembly.loop import Finish, Loop
from femgpu.assembly.spaces import Subset
from femgpu.assembly.strategies import STRATEGIES
from femgpu.kernel.code import Launch

__all__ = [
    "STRATEGIES",
    "Domain",
    "Entities",
    "EntityField",
    "Field",
    "Finish",
    "Launch",
    "Log",
    "Loop",
    "Scalar",
    "Scalars",
    "Subset",
]
