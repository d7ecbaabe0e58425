"""Pointwise functions as users write them."""

import numpy as np

from femgpu.pointwise import where


def advection(u, normal, wind):
    speed = normal @ wind
    flux = speed * where(speed > 0, u[0], u[1])
    return -flux, flux


def spread(u, x, weight):
    reach = ((x - x.mean(axis=0)) ** 2).sum()
    return {"net": reach * weight * (u.mean(axis=0) - u), "heaviest": [weight] * len(u)}


def relax(u, net, heaviest, volume, dt):
    return {"u": u + dt * net / volume, "heaviest": heaviest}


def close(got, wanted):
    assert got.shape == wanted.shape
    np.testing.assert_allclose(got, wanted, rtol=0, atol=100 * np.finfo(got.dtype).eps * abs(wanted).max())
