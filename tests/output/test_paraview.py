"""VTK's own readers, which ParaView uses, open what a run writes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from toy_solver import DT, ToyRuns, ToySolver
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter
from vtkmodules.vtkIOXdmf2 import vtkXdmfReader
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

from femgpu.mesh import generate

MESHES = [((3, 2), "triangle"), ((3, 2), "mixed"), ((2, 2, 2), "tetra"), ((3, 2, 2), "mixed")]


@pytest.fixture(params=MESHES, ids=str)
def toy(request, monkeypatch, tmp_path):
    runs = ToyRuns(monkeypatch, tmp_path / "deux mots é")
    runs.mesh = generate(request.param[0], cell=request.param[1])
    plain = ToySolver.fields
    stress = np.arange(6.0 * len(runs.mesh.points)).reshape(-1, 6).astype(np.float32)
    monkeypatch.setattr(ToySolver, "fields", lambda self: plain(self) | {"<b>&=1+1": stress})
    return runs


def opened(reader, path):
    reader.SetFileName(str(path))
    reader.Update()
    return reader


def assert_holds(grid, mesh, fields):
    assert_array_equal(vtk_to_numpy(grid.GetPoints().GetData())[:, : mesh.dimension], mesh.points)
    for name, values in fields.items():
        read = vtk_to_numpy(grid.GetPointData().GetArray(name))
        assert_allclose(read[:, : values.shape[1]] if values.ndim == 2 else read, values, rtol=1e-14)
    sizer = vtkCellSizeFilter()
    sizer.SetInputData(grid)
    sizer.Update()
    sizes = vtk_to_numpy(
        sizer.GetOutput().GetCellData().GetArray("Area" if mesh.dimension == 2 else "Volume")
    )
    assert len(sizes) == sum(map(len, mesh.cells.values()))
    assert sizes.min() > 0
    assert sizes.sum() == pytest.approx(1)


@pytest.mark.parametrize(("kind", "reader"), [("vtu", vtkXMLUnstructuredGridReader), ("xdmf", vtkXdmfReader)])
def test_final_fields(toy, kind, reader):
    result = toy(f"output.format={kind}")
    assert_holds(
        opened(reader(), toy.folder / f"fields.{kind}").GetOutputDataObject(0), toy.mesh, result.fields
    )


def test_a_series_across_a_restart(toy):
    halfway = toy("output.fields_every=5", "run.steps=10")
    end = toy("output.fields_every=5", restart=True)
    reader = opened(vtkXdmfReader(), toy.folder / "series.xdmf")
    times = reader.GetOutputInformation(0).Get(Pipeline.TIME_STEPS())
    assert_allclose(times, DT * np.arange(0, 21, 5))
    for time, result in ((times[2], halfway), (times[4], end)):
        reader.UpdateTimeStep(time)
        assert_holds(reader.GetOutputDataObject(0), toy.mesh, result.fields)
