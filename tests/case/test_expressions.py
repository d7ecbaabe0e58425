import numpy as np
import pytest
from numpy.testing import assert_allclose

from femgpu import InputError
from femgpu.case import evaluate

POINTS = np.random.default_rng(0).random((40000, 2))
X, Y = POINTS.T


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (2, 2.0),
        (" 1  # a comment\n / 2 + z", 0.5),
        ("2 ** -1 * sin(pi * x) - exp(-y)", 0.5 * np.sin(np.pi * X) - np.exp(-Y)),
        (
            "where(0.2 < x <= 0.5 and not y > 0.5, 1, 0.125)",
            np.where((X > 0.2) & (X <= 0.5) & (Y <= 0.5), 1, 0.125),
        ),
        ("(x < 0.5) + (y < 0.5)", 1.0 * (X < 0.5) + (Y < 0.5)),
        ("x if (x < 0.1) | (y < 0.1) else y", np.where((X < 0.1) | (Y < 0.1), X, Y)),
        ("max(x, y, 0.5)", np.maximum(np.maximum(X, Y), 0.5)),
        ("where(x > 0.5, sqrt(x - 0.5), 0)", np.sqrt(np.maximum(X - 0.5, 0))),
    ],
    ids=range(8),
)
def test_formulas_agree_with_numpy(formula, expected):
    values = evaluate(formula, POINTS)
    assert values.shape == X.shape
    assert_allclose(values, expected, rtol=1e-15)


@pytest.mark.parametrize(
    "formula",
    [
        "open('case.toml').read()",
        "__import__('os')",
        "x.tofile",
        "x[0]",
        "[x for x in x]",
        "(lambda: 1)()",
        "'a' * 10**10",
        "9**9**9**9",
        "1 << 10**10",
        "1" + "0" * 400,
        "sin(x, y)",
        "sin(x, out=y)",
        "sin",
        "x(1)",
        "max()",
        "(x := 1)",
        "1j",
        "",
        "-" * 1900 + "1",
        "(" * 900 + "1" + ")" * 900,
        "1+" * 2000 + "1",
    ],
    ids=lambda formula: formula[:20],
)
def test_nothing_but_bounded_arithmetic_is_evaluated(formula):
    points = POINTS[:3].copy()
    with pytest.raises(InputError):
        evaluate(formula, points)
    assert (points == POINTS[:3]).all()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x^2", r"\*\*"),
        ("xx", "Did you mean 'x'"),
        ("x < 1 & y < 1", "`and`"),
        ("1 / x", r"key: .*inf at \(0, 2\)"),
    ],
)
def test_common_slips_are_explained(formula, message):
    with pytest.raises(InputError, match=message):
        evaluate(formula, np.array([[1.0, 1.0], [0.0, 2.0]]), "key")
