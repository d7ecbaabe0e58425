"""An `Assembler`'s launches, traced once with stand-ins for the arrays that change from call to call."""

from collections.abc import Mapping
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly.binding import name_of
from femgpu.assembly.domain import Domain, totals
from femgpu.assembly.entities import Entities
from femgpu.assembly.fields import Field, Scalar
from femgpu.assembly.inputs import NODES, BorrowedEntityField, Form
from femgpu.assembly.loop import Data, Function, Loop
from femgpu.assembly.reference import plain_call
from femgpu.assembly.work import Work
from femgpu.errors import InputError
from femgpu.kernel.code import Launch
from femgpu.kernel.target import Buffer

# An array's name, and NODES, RESULT or a block of entities.
Key = tuple[str, str]
RESULT = "result"


def _apart(finish: Function) -> Function:
    """Results get names that no input has, so that `u` may be both read and returned."""

    @wraps(finish)
    def renamed(**given: Any) -> dict[str, Any]:
        results = finish(**given)
        named = results if isinstance(results, dict) else {"total": results}
        return {f"{RESULT} {name}": value for name, value in named.items()}

    return renamed


class Template:
    """`resident` holds the fields that stay on the device, `forms` tells of the arrays that calls bring."""

    def __init__(
        self,
        domain: Domain,
        loops: Mapping[str, Loop],
        resident: Mapping[Key, Any],
        forms: Mapping[str, Form],
        numbers: Mapping[str, Array],
    ) -> None:
        self._domain, self._numbers = domain, {name: value.copy() for name, value in numbers.items()}
        self._stand_ins: dict[Key, Buffer] = {}
        self._scalars = domain.scalars(**numbers)
        fields = dict(resident)
        for name, form in forms.items():
            for block, shape in form.shapes:
                entities = None if block == NODES else loops[block].entities
                fields[name, block] = self._stand_in((name, block), shape, entities, form.oriented)

        def data_of(block: str) -> dict[str, Any]:
            return {**self._scalars, **{name: x for (name, at), x in fields.items() if at in (NODES, block)}}

        *earlier, last = (replace(loop, data=data_of(block)) for block, loop in loops.items())
        finish: Any = last.finish or totals
        self.shapes = self._result_shapes([*earlier, last])
        results = {f"{RESULT} {name}": self._stand_in((name, RESULT), x) for name, x in self.shapes.items()}
        self._launches = domain.assemble(
            *(replace(loop, finish=None) for loop in earlier),
            replace(last, data={**last.data, **results}, finish=_apart(finish)),
        )

    def _stand_in(
        self, key: Key, shape: tuple[int, ...], entities: Entities | None = None, oriented: bool = False
    ) -> Any:
        buffer = self._stand_ins[key] = Buffer(0, 0, self._domain.backend.real, None)
        if entities:
            return BorrowedEntityField(entities, shape, oriented, buffer)
        return Field(self._domain.nodes, shape, buffer.dtype, borrowed=buffer)

    @staticmethod
    def _result_shapes(loops: list[Loop]) -> dict[str, tuple[int, ...]]:
        *others, shapes = (Work(loop).parts.shapes for loop in loops)
        last = loops[-1]
        if not shapes or any(other != shapes for other in others):
            raise InputError(
                f"{name_of(last.function)} must return contributions, of the same names and shapes for every "
                "type of cell. Their names must not be those of an entity's data."
            )
        if not callable(last.finish):
            return shapes
        data: Data = {
            name: x.shape for name, x in last.data.items() if isinstance(x, Field | Scalar)
        } | shapes
        with np.errstate(all="ignore"):
            results = plain_call(last.finish, {name: np.ones(shape)[()] for name, shape in data.items()}, {})
        return {name: np.shape(value) for name, value in results.items()}

    def launches(self, buffers: Mapping[Key, Buffer], numbers: Mapping[str, Array]) -> list[Launch]:
        """The launches on these buffers. The numbers hold for all that this template has made."""
        if any(value.tobytes() != self._numbers[name].tobytes() for name, value in numbers.items()):
            self._scalars.write(**numbers)
            self._numbers = {name: value.copy() for name, value in numbers.items()}
        actual: dict[Any, Buffer] = {stand_in: buffers[key] for key, stand_in in self._stand_ins.items()}
        return [
            replace(x, arguments=[actual.get(each, each) for each in x.arguments]) for x in self._launches
        ]
