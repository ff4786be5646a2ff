"""Nash averaging (Balduzzi et al., 2018): how each player does against the mix that nobody can exploit.

Unlike a rating, it cannot be moved by entering many weak or alike players.
"""

import numpy as np

from sparring.core.arrays import Array

_SLACK = 1e-7
"""A mix may be exploited by this much, which keeps the optimum finite."""


def nash_mix(payoffs: Array) -> Array:
    """Returns the maximum-entropy equilibrium of an antisymmetric game. Identical players count as one."""
    from scipy import optimize, special  # slow to import

    _, representatives, groups, sizes = np.unique(
        payoffs.round(12) + 0.0, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    game = payoffs[np.ix_(representatives, representatives)]

    def dual(multipliers: Array) -> tuple[float, Array]:
        """Returns the Lagrangian dual and its gradient. Each player's constraint has one multiplier."""
        logits = game @ multipliers
        return special.logsumexp(logits) + _SLACK * multipliers.sum(), _SLACK - game @ special.softmax(logits)

    options = {"ftol": 0, "gtol": 1e-10, "maxiter": 50_000, "maxfun": 100_000, "maxcor": 40}
    bounds = [(0, None)] * len(game)
    best = optimize.minimize(
        dual, np.zeros(len(game)), jac=True, bounds=bounds, method="L-BFGS-B", options=options
    )
    return (special.softmax(game @ best.x) / sizes)[groups]
