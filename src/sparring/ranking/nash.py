"""Nash averaging (Balduzzi et al., 2018): how each player does against the mix that nobody can exploit.

Unlike a rating, it cannot be moved by entering many weak or alike players.
"""

import numpy as np

from sparring.core.arrays import Array

_SLACK = 1e-7
"""A mix may be exploited by this much, which keeps the optimum finite."""


def nash_mix(payoffs: Array) -> Array:
    """Of all equilibria of an antisymmetric game, the one with the most entropy. Twins count as one."""
    from scipy import optimize, special  # slow to import

    _, firsts, kinds, sizes = np.unique(
        payoffs.round(12) + 0.0, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    game = payoffs[np.ix_(firsts, firsts)]

    def dual(prices: Array) -> tuple[float, Array]:
        """Each player's threat to exploit the mix has a price, and the mix is the softmax of what is paid."""
        earnings = game @ prices
        return special.logsumexp(earnings) + _SLACK * prices.sum(), _SLACK - game @ special.softmax(earnings)

    limits = {"ftol": 0, "gtol": 1e-10, "maxiter": 50_000, "maxfun": 100_000, "maxcor": 40}
    bounds = [(0, None)] * len(game)
    best = optimize.minimize(
        dual, np.zeros(len(game)), jac=True, bounds=bounds, method="L-BFGS-B", options=limits
    )
    return (special.softmax(game @ best.x) / sizes)[kinds]
