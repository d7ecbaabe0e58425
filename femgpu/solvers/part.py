"""The mesh as a solver holds it: renumbered for speed, on a back end. Users see only the file's order.

One process holds the whole mesh. Under MPI each rank builds the same solver on its own part, and a solver
that keeps to these rules needs to know no more:

- `mesh` has the rank's `owned` nodes, then a halo, and every cell and face that touches an owned node.
  So whatever is assembled from cells or faces, on the host or the device, is complete at owned nodes alone.
  The domain refreshes the halo of a field before a loop gathers it, and its reductions span all ranks.
  A kernel made by hand gets the same service by listing its fields in `Launch.gathers` and `Launch.writes`.
- Every rank makes the same calls in the same order: on this class, and on the domain (fields, loops,
  programs). So branch on the case, on device scalars, or on what `sum`, `min`, `max`, `any`, `least` and
  `of_whole` give; never on a clock, nor on the rank's own arrays (`if len(nodes)`, `if source.any()`).
- Any group, cell type or face type may have no rows on a rank, and keeps its key. Build its subset, entities
  and loops all the same: empty ones are allowed. Give NumPy's `min` and `max` an `initial`, and avoid
  `reshape(n, -1)`. A halo node may be missing from a boundary that it lies on.
- A sum on the host keeps its bits if it runs over cells, faces, or edges in `topology.edges.whole_order`.
- Just raise an InputError, even where one rank alone can see the fault. It ends all ranks.
- Arrays in the file's order exist on the reading rank alone, and have no rows on the others. That holds for
  the nodal and per-cell arrays of a state too, while its few plain numbers reach every rank.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Domain, Field
from femgpu.backends import Backend
from femgpu.mesh import Mesh
from femgpu.topology import renumber

Item = TypeVar("Item")


class Part:
    def __init__(self, mesh: Mesh, backend: Backend, strategy: str, ordering: str) -> None:
        self._whole = mesh
        self.mesh, nodes, cells = renumber(mesh, ordering)
        self._rows: dict[Any, Array] = {None: nodes, **cells}  # by cell type, and None for nodes
        self.owned = len(nodes)
        self.node_count = len(nodes)  # of the whole mesh
        self.domain = Domain(len(nodes), backend, strategy)

    def owns(self, nodes: Array) -> Array:
        """Which of these nodes this rank counts in a sum. A cell or face goes with its first node."""
        return nodes < self.owned

    def place_of(self, node: int) -> dict[str, Any]:
        """The file's number and the coordinates of a node, as `Failure` takes them."""
        return {"number": int(self.mesh.node_ids[node]), "place": tuple(self.mesh.points[node].tolist())}

    def owned_of(self, file_rows: Array) -> tuple[Array, Array]:
        """The nodes that this rank owns among these ascending rows of the file, and their places there."""
        mine = self._rows[None][: self.owned]
        nodes = np.flatnonzero(np.isin(mine, file_rows))
        return nodes, np.searchsorted(file_rows, mine[nodes])

    # Every rank must call each method from here on, and all get the same answer unless it says otherwise.

    def of_each(self, item: Item) -> list[Item]:
        """A small item from every rank, in the order of the ranks."""
        return [item]

    def sum(self, value: Any) -> Any:
        """The sum over ranks of a number or small array, element by element. Leave out what is not owned."""
        return np.sum(self.of_each(value), axis=0)

    def min(self, value: Any) -> Any:
        return np.min(self.of_each(value), axis=0)

    def max(self, value: Any) -> Any:
        return np.max(self.of_each(value), axis=0)

    def any(self, flags: Any) -> bool:
        """Whether any of these flags is set on any rank."""
        return bool(self.max(np.any(flags)))

    def least(self, key: Any, item: Item | None) -> Item | None:
        """The item with the least key, such as the worst `Failure`. A rank that has none offers None.

        End the key with the file's number of the place, so that ties do not depend on the ranks.
        """
        offers = [offer for offer in self.of_each((key, item)) if offer[1] is not None]
        return min(offers, key=lambda offer: offer[0])[1] if offers else None

    def of_whole(self, function: Callable[[Mesh], Item]) -> Item:
        """A small result, such as bounds, worked out by the reading rank from the mesh as the file has it."""
        return function(self._whole)

    def with_halo(self, values: Array) -> Array:
        """Nodal values on the host, with the halo's rows as their owners have them."""
        return values

    def from_file_order(self, values: Array, cell_type: str | None = None) -> Array:
        """The part's rows, halo included, of a row for each node, or for each cell of this type."""
        return values[self._rows[cell_type]]

    def in_file_order(self, values: Array, cell_type: str | None = None) -> Array:
        """The reverse of `from_file_order`. Only owned rows are used."""
        ordered = np.empty_like(values)
        ordered[self._rows[cell_type]] = values
        return ordered

    def collect(self, field: Field) -> Array:
        return self.in_file_order(field.read())

    def joined(self, table: Mapping[str, Array]) -> dict[str, Array]:
        """On the reading rank, all ranks' rows of these columns. Give owned rows; sort them afterwards."""
        return dict(table)
