import io

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from toy_solver import HEAT, ToyRuns

import femgpu
from femgpu import InputError, load_case
from femgpu.mesh import generate
from femgpu.output import charts, tables
from femgpu.output.painter import Painter
from femgpu.output.raster import rasterise
from femgpu.output.sheets import slice_sheet
from femgpu.output.views import Scene, View
from femgpu.running import pacing


@pytest.fixture
def toy(monkeypatch, tmp_path):
    return ToyRuns(monkeypatch, tmp_path)


def picture(mesh, fields, case=HEAT, **view):
    return Scene(load_case(case), mesh, View(**view), "f", lambda: [fields]).picture(fields, "step 1")


def centres(low, high, count):
    return low + (high - low) * (np.arange(count) + 0.5) / count


@pytest.mark.parametrize(("shape", "cell"), [((3, 2), "mixed"), ((150, 100), "triangle")])
@pytest.mark.parametrize("window", [None, (0.1, 0.3, 0.5, 0.6)])
def test_a_linear_field_is_exact_at_every_pixel(shape, cell, window):
    mesh = generate(shape, cell=cell, irregular=True)
    drawn = picture(mesh, {"f": mesh.points @ [2, -3]}, window=window)
    rows, columns = drawn.values.shape
    x, y = centres(*drawn.extent[:2], columns), centres(*drawn.extent[2:], rows)
    assert_allclose(drawn.values, 2 * x - 3 * y[:, None], atol=1e-6)


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearest_triangle_hides_the_other(order):
    corners = [(-1, -1), (9, -1), (-1, 9)]
    vertices = np.array([(*corner, layer, layer) for layer in (1.0, 2.0) for corner in corners])
    values, _ = rasterise(vertices, np.arange(6).reshape(2, 3)[::order], (8, 8))
    assert values[0, 0] == np.nanmin(values) == 2
    assert np.isnan(values[7, 7])


@pytest.mark.parametrize("cell", ["tetra", "hexahedron", "mixed"])
@pytest.mark.parametrize("level", [0, 0.37, 0.5, 1])
def test_a_slice_covers_the_section_once(cell, level):
    mesh = generate((4, 4, 4), cell=cell)
    sheet = slice_sheet(mesh, 1, level)
    points = sheet.sample(mesh.points)
    a, b, c = points[sheet.triangles.T]
    assert_allclose(points[:, 1], level, atol=1e-15)
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 == pytest.approx(1)


def test_a_small_displacement_is_magnified_and_labelled():
    mesh = generate((2, 2))
    drawn = picture(mesh, {"f": mesh.points[:, 0], "displacement": mesh.points * [4e-5, 0]})
    assert "magnified 2000 times" in drawn.title
    assert drawn.extent == pytest.approx((0, 1.08, 0, 1))


def test_a_flow_in_a_box_is_sliced_and_a_solid_is_seen_from_outside():
    mesh = generate((2, 2, 2))
    fields = {"f": mesh.points[:, 2]}
    flow = {"flow": {}, "boundary": {"*": {"type": "slip-wall"}}, "run": {"steps": 1}}
    assert picture(mesh, fields, flow).title.endswith("on y = 0.5")
    from_above = picture(mesh, fields, angles=(0, 90))
    assert_allclose(from_above.values, 1, atol=1e-6)


def test_plot_redraws_picks_a_field_and_animates(toy):
    toy("output.fields_every=5")
    assert {path.name for path in femgpu.plot(toy.folder)} == {
        "field.png",
        "cp.png",
        "history.png",
        "report.html",
    }
    (path,) = femgpu.plot(toy.folder, "flux.x")
    assert path.name == "field-flux.x.png"
    assert len(np.unique(np.asarray(Image.open(path))[..., 1])) > 100
    with Image.open(*femgpu.plot(toy.folder, animate=True)) as animation:
        assert animation.n_frames == 5


def test_a_running_case_can_be_read_and_drawn(toy, monkeypatch):
    monkeypatch.setattr(pacing, "_FIRST_PREVIEW_SECONDS", 0)

    def stop(solver):
        raise SystemError

    toy.events[20] = stop
    with pytest.raises(SystemError):
        toy()
    assert femgpu.read_result(toy.folder).status == "running"
    assert all(path.stat().st_size for path in femgpu.plot(toy.folder))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"field": "temprature"}, "Did you mean 'temperature'"),
        ({"slice": "y=2"}, "misses the mesh"),
        ({"slice": "middle"}, "as in y=0.3"),
        ({"boundary": "xmn"}, "Did you mean 'xmin'"),
        ({"limits": (1, 0)}, "lower bound before"),
        ({"animate": True}, "output.fields_every"),
    ],
)
def test_plot_refuses_what_it_cannot_draw(toy, options, message):
    toy(mesh=generate((2, 2, 2)))
    with pytest.raises(InputError, match=message):
        femgpu.plot(toy.folder, **options)


def test_a_result_gives_figures_that_a_notebook_shows(toy):
    result = toy("probes.a=[0, 0]")
    (line,) = result.plot_history("a.temperature").axes[0].lines
    assert_allclose(line.get_ydata(), result.history["a.temperature"])
    assert result.plot_cp().axes[0].yaxis_inverted()
    assert result.plot()._repr_png_().startswith(b"\x89PNG")
    assert "Finished at step 20" in result._repr_html_()


def test_a_second_process_draws_the_same_pictures(toy):
    pictures = toy().pictures()
    with Painter(apart=True) as apart:
        assert apart.draw(pictures) == Painter(apart=False).draw(pictures)


def test_a_long_history_is_sampled_from_its_first_row_to_its_last():
    text = b"step,value\n" + b"".join(b"%d,0.5\n" % step for step in range(100000)) + b"100000,0."
    steps = tables.read_history(io.BytesIO(text), about_rows=100)["step"]
    assert (steps[0], steps[-1]) == (0, 99999)
    assert (np.diff(steps) > 0).all()
    assert 100 <= len(steps) < 150


def test_cp_in_3d_is_drawn_on_true_sections():
    mesh = generate((4, 3, 2), irregular=True)
    wall = mesh.faces["triangle"][mesh.boundaries["zmin"]["triangle"]]
    nodes = np.unique(wall)
    x, y, z = mesh.points[nodes].T
    surface = {"node": mesh.node_ids[nodes], "x": x, "y": y, "z": z, "cp": x - 3 * y}
    (panel,) = charts.pressure_chart(surface, mesh, [wall]).panels
    for level, (along, cp) in zip((0.2, 0.5, 0.8), panel.curves.values(), strict=True):
        assert len(along) >= 4
        assert_allclose(cp, along - 3 * level, atol=1e-12)


def test_a_read_only_folder_is_refused_before_drawing(toy, monkeypatch):
    toy()
    monkeypatch.setattr("os.access", lambda *_, **__: False)  # file modes would not stop a superuser
    with pytest.raises(femgpu.InputError, match="Copy the folder"):
        femgpu.plot(toy.folder)
