import numpy as np
import pytest

from femgpu import InputError, load_case
from femgpu.case.load import LARGEST_FILE

FLOW = """mesh = "maillages récents/aile 1.su2"
[flow]
mach = 2.0
pressure = 100000.0
[boundary.wing]
type = "slip-wall"
[run]
steady = true
"""
SOLID = {
    "solid": {},
    "material": [{"model": "neo-hookean", "density": 1, "young": 3, "poisson": 0.25}],
    "run": {"steps": 1},
}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "case.toml").write_text(FLOW, encoding="utf-8")
    return tmp_path / "case.toml"


def test_defaults_and_a_mesh_beside_the_case(path):
    case = load_case(path)
    assert case.mesh == path.parent / "maillages récents" / "aile 1.su2"
    assert (case.physics, case.flow.gamma, case.flow.order, case.run.tolerance) == ("flow", 1.4, 2, 1e-6)
    assert case.flow.entropy_fix is case.run.cfl is case.run.max_steps is None
    assert load_case(case.resolved()).resolved() == case.resolved()


@pytest.mark.parametrize(
    "text",
    [
        FLOW.replace("\n", "\r\n"),
        "\ufeff" + FLOW,
        FLOW.replace(".0", ""),
        FLOW.replace("slip-wall", " Slip_Wall"),
        FLOW.replace("\n", "  \n\n\t").replace(" = ", "="),
        FLOW.replace("\n", "\r"),
        FLOW.replace("flow", "Flow")
        .replace("mach", "MACH")
        .replace("bound", "Bound")
        .replace("type", "Type"),
    ],
    ids=["crlf", "bom", "integers", "letter case", "spacing", "cr", "capital keys"],
)
def test_a_file_as_people_save_it_is_the_same_case(path, text):
    clean = load_case(path).resolved()
    path.write_bytes(text.encode())
    assert repr(load_case(path).resolved()) == repr(clean)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (FLOW.encode("utf-16"), "Save it as UTF-8"),
        (FLOW.replace("2.0", "2,0").encode(), "line 3"),
        (b"", r"one of \[flow\], \[solid\] and \[heat\]"),
        (FLOW.replace("[flow]", "[flw]").encode(), "Did you mean 'flow'"),
        (FLOW.replace("[flow]", "[flow]\nMach = 1").encode(), "flow.mach is given twice"),
        (FLOW.encode() + b"[heat]", "flow and heat"),
        (b"a = " + b"[" * 10000, "not valid TOML"),
        (b"#" * (LARGEST_FILE + 1), "at most 4 MiB"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_by_name(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"case.toml: .*{cause}"):
        load_case(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nowhere\.toml: cannot read"):
        load_case(tmp_path / "nowhere.toml")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("flow.mahc=1", "flow: unknown key 'mahc'. Did you mean 'mach'"),
        ("flow.reference.aera=1", "Did you mean 'area'"),
        ("flow.flux=hlc", "Did you mean 'hllc'"),
        ("flow.pressure=-1", "flow.pressure: should be greater than 0"),
        ("flow.mach=nan", "finite"),
        ("flow.mach=true", "not true or false"),
        ("flow.gamma=1", "greater than 1"),
        ("flow.initial.density=inf", "finite number"),
        ("flow.initial.density=sine(x)", "flow.initial.density: .*Did you mean 'sin'"),
        ("boundary.wing.type=outlet", "boundary.wing: type outlet needs pressure"),
        ("boundary.wing.pressure=1", "does not use pressure"),
        ("boundary.wing.type=no-slip-wall", "Set flow.reynolds"),
        ("probes.a=[1]", "2 or 3 components"),
        ("run.steady=false", "say when to stop"),
        ("run.steps=1.5", "integer"),
        ("run.wall_time=10:00", "HH:MM:SS"),
        ("flow.mach", "KEY=VALUE"),
        ("flow.mach.x=1", "not a table"),
    ],
)
def test_a_bad_value_is_refused_with_its_key(path, setting, message):
    with pytest.raises(InputError, match=message):
        load_case(path, [setting])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("material.poisson=0.5", "material.0.poisson: should be less than 0.5"),
        ("material.0.shear=1", "either young and poisson, or shear and bulk"),
        ("material.model=j2", "needs yield_stress"),
        ("material.1.density=1", "0 to 0"),
        ("material={density=1}", "double brackets"),
        ("boundary.a.curve=[[1, 0], [1, 1]]", "rising times"),
    ],
)
def test_a_bad_solid_is_refused(setting, message):
    with pytest.raises(InputError, match=message):
        load_case(SOLID, [setting])


def test_moduli_follow_from_young_and_poisson():
    assert load_case(SOLID).material[0].moduli == pytest.approx((1.2, 2.0))


def test_set_takes_toml_values_bare_words_and_quoted_keys(path):
    settings = ["flow.flux = hllc", 'probes."a.b=c"=[1, 2]', "boundary.*.type=symmetry"]
    case = load_case(path, [*settings, "run.wall_time=1-02:00:30", "run.max_steps=1e4"])
    assert (case.flow.flux, case.probes, case.boundary["*"].type) == ("hllc", {"a.b=c": (1, 2)}, "symmetry")
    assert (case.run.wall_time, case.run.max_steps) == (93630, 10000)
    assert load_case(path, ["run.wall_time=03:55:00"]).run.wall_time == 14100


@pytest.mark.parametrize("settings", [["run.steady=false", "run.steps=40"], ["run.steps=40"]])
def test_a_new_way_to_stop_replaces_the_files(path, settings):
    run = load_case(path, settings).run
    assert (run.steady, run.steps) == (False, 40)


def test_two_ways_to_stop_are_refused(path):
    with pytest.raises(InputError, match="end_time and steps"):
        load_case(path, ["run.steps=4", "run.end_time=1"])


def test_python_values_override_and_leave_the_source_alone():
    case = load_case(SOLID, {"material.0.density": np.float32(2), "probes.a": np.array([1.0, 2.0])})
    assert (case.material[0].density, case.probes["a"], SOLID["material"][0]["density"]) == (2, (1, 2), 1)


def test_overrides_and_expressions_take_any_letter_case():
    changes = ["Material.Young=6", "RUN={End_Time = 2}", "Probes.Tip=[1, 2]"]
    case = load_case(SOLID | {"solid": {"Initial_Velocity": ["SIN(Pi * X)", 0]}}, changes)
    assert (case.material[0].young, case.run.end_time, list(case.probes)) == (6, 2, ["Tip"])


@pytest.mark.parametrize(
    "change", ["material.young=1e300", "material.density=1e-300", "solid.gravity=[0, -1e60]"]
)
def test_numbers_that_would_overflow_are_refused(change):
    with pytest.raises(InputError, match=r"the limit of 1e.50"):
        load_case(SOLID, change)


def test_a_dict_may_hold_numpy_numbers_and_numbered_groups():
    case = load_case(
        SOLID | {"solid": {"initial_velocity": [np.int64(1), np.float32(2)]}, "boundary": {7: {}}}
    )
    assert (case.solid.initial_velocity, list(case.boundary)) == ((1, 2), ["7"])
