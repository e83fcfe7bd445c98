"""Subgraph matching by replicator dynamics (Ahuja and Todorovic, equations 1 to 4; Pelillo 2002).

A match is a one-to-one pairing of some nodes. Its value, the paper's cost turned into a gain, is

    beta * sum of (node affinity - floor) over pairs  +  (1 - beta) * sum of edge affinities over pairs of pairs.

Two edges have an affinity only if they are of one type: the product of their weights, times
cos(pi / 2 * |strength - strength'|) for neighbour edges. As cos(a - b) = cos a cos b + sin a sin b, the payoff of all
pairs is a sum of products G X H', and the association matrix is never built: a step takes time
n m (n + m) at most, and n m where a node has few edges.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from partgraph.data.scene import Array

BETA = 0.6  # the weight of nodes against edges
RATES = np.geomspace(2, 12, 14, dtype=np.float32)  # Slow early steps let the edges speak before nodes commit.
QUICK_RATES, QUICK_UP_TO = np.geomspace(4, 20, 8, dtype=np.float32), 3000  # node pairs; so few settle sooner
CROWDING_ROUNDS = 2
MOST_STARTS, START_BUDGET = 12, 600  # The problem is not convex: starts x node pairs stay within the budget.
START_NOISE = 4.0  # spread of the log confidences of every start but the first, which is uniform
MOST_EXCHANGES, EXCHANGE_BUDGET = 30, 20_000  # likewise; on large graphs they cost much and change little
FAINTEST = -27.6  # log confidence; less counts as none, since subnormal numbers would slow the products tenfold
SPARSE_FROM, SPARSE_SHARE = 10_000, 0.08  # entries, and the share of them that are edges, where sparse products win


@dataclass(frozen=True)
class Edges:
    """The two types of edge of one graph, as (nodes, nodes) matrices; a weight of 0 is no edge."""

    contains: Array  # weight of "the row contains the column"
    neighbours: Array  # weight of "the row is a neighbour of the column"
    strength: Array  # the attribute of each neighbour edge, in [0, 1]

    @property
    def channels(self) -> Array:
        """(3, nodes, nodes) whose products with another graph's sum to the affinities of edges."""
        angle = (self.strength * (np.pi / 2)).astype(np.float32)
        return np.array([self.contains, self.neighbours * np.cos(angle), self.neighbours * np.sin(angle)], np.float32)


@dataclass(frozen=True)
class Match:
    left: Array  # (pairs,) nodes of the first graph
    right: Array  # (pairs,) their partners in the second
    affinity: Array  # (pairs,) node affinity
    agreement: Array  # (pairs,) summed affinity of the pair's matched edges
    value: float


def match(
    affinity: Array, left: Edges, right: Edges, floor: float = 0.0, beta: float = BETA, restarts: bool = True
) -> Match:
    """Match two graphs, given the (left nodes, right nodes) affinities in [0, 1].

    Any node may stay unmatched, and a pair whose affinity is not above `floor` is never made. Without
    `restarts`, small problems are solved several times faster and a little less surely.
    """
    rows, columns = (np.flatnonzero((affinity > floor).any(axis=axis)) for axis in (1, 0))
    if not rows.size:
        return Match(rows, columns, np.zeros(0), np.zeros(0), 0.0)
    gain = beta * (affinity[rows][:, columns] - floor).astype(np.float32)
    game = _Game(gain, _among(left.channels, rows), _among(right.channels, columns), 1 - beta)
    starts = np.zeros((1 + min(MOST_STARTS, START_BUDGET // gain.size) * restarts, *gain.shape), np.float32)
    if len(starts) > 1:
        starts[1:] = np.random.default_rng(0).normal(0, START_NOISE, starts[1:].shape)
    found = [game.intersect(*both) for both in zip(*game.replicate(starts), strict=True)]
    chosen, support = max(found, key=lambda one: game.value(*one))
    here, there = np.nonzero(chosen)
    pairs = rows[here], columns[there]
    return Match(*pairs, affinity[pairs], support[here, there], game.value(chosen, support))


class _Game:
    """The payoffs of one matching problem. A state is a (left nodes, right nodes) matrix of confidences."""

    def __init__(self, gain: Array, left: Array, right: Array, edge_weight: float) -> None:
        self.gain, self.allowed, self.edge_weight = gain, gain > 0, edge_weight
        used = left.any(axis=(1, 2)) & right.any(axis=(1, 2))
        # Each channel stands twice, so that a node hears from its incoming edges as well as its outgoing ones.
        self.left, self.right = (np.concatenate([side[used], side[used].transpose(0, 2, 1)]) for side in (left, right))
        # The channels lie one below the other on the left and side by side on the right, so two products sum them all.
        self.stacked = _compact(self.left.reshape(-1, gain.shape[0]))
        self.abreast = _compact(self.right.transpose(1, 0, 2).reshape(gain.shape[1], -1))

    def support(self, state: Array) -> Array:
        """The sum of G X H' over the channels, for one state or a stack of them."""
        (rows, columns), starts = self.gain.shape, state.size // self.gain.size
        heard = self.stacked @ state.reshape(starts, rows, columns).transpose(1, 0, 2).reshape(rows, -1)
        heard = heard.reshape(len(self.left), rows, starts, columns).transpose(0, 3, 2, 1).reshape(-1, starts * rows)
        return (self.abreast @ heard).T.reshape(state.shape)

    def payoff(self, support: Array) -> Array:
        return (self.gain + self.edge_weight * support) * self.allowed

    def value(self, state: Array, support: Array) -> float:
        return float(((self.gain + self.edge_weight / 2 * support) * state).sum())

    def replicate(self, starts: Array) -> Array:
        """The final states of both directions, in each of which a node has a confidence of 1 to spread.

        The dynamics are the exponential form, x <- x exp(rate * payoff), renormalised. Small problems spend their time
        in NumPy's calls, so the directions run as one stack of square matrices, whose rows are the nodes that choose.
        """
        (rows, columns), side = self.gain.shape, max(self.gain.shape)
        fitness = np.full((2, len(starts), side, side), -np.inf, np.float32)  # logarithms of unnormalised confidences
        forward, backward = fitness[0, :, :rows, :columns], fitness[1, :, :columns, :rows].mT
        forward[:] = backward[:] = np.where(self.allowed, starts, -np.inf)
        state = np.empty((2, *starts.shape), np.float32)

        def choose(rounds: int) -> Array:
            shares, worth = _shares(fitness, rounds)
            state[0], state[1] = shares[0, :, :rows, :columns], shares[1, :, :columns, :rows].mT
            return worth

        choose(0)
        for rate in QUICK_RATES if self.gain.size <= QUICK_UP_TO else RATES:
            gains = rate * (self.gain + self.edge_weight * self.support(state))
            forward += gains[0]
            backward += gains[1]
            fitness += np.log(choose(CROWDING_ROUNDS))
        return state

    def intersect(self, forward: Array, backward: Array) -> tuple[Array, Array]:
        """The pairs on which both directions agree, then the best partner left for the others; and their support."""
        agreed = (forward > 0.5) & (backward > 0.5)
        payoff = self.payoff(self.support(np.sqrt(forward * backward)))
        state = np.zeros_like(payoff)
        state[linear_sum_assignment(payoff + agreed * payoff.sum(dtype=float), maximize=True)] = 1
        state *= self.allowed
        support = self.support(state)
        for _ in range(min(MOST_EXCHANGES, EXCHANGE_BUDGET // state.size)):
            if not self.exchange(state, self.payoff(support)):
                break
            support = self.support(state)
        return state, support

    def exchange(self, state: Array, payoff: Array) -> bool:
        """Mend one near miss, if any: move a node to another partner, which its owner swaps for the one set free."""
        mine, owner = state.argmax(axis=1), state.argmax(axis=0)
        both = state.any(axis=1)[:, None] & state.any(axis=0)
        swap, held = both & self.allowed[owner].T[mine], payoff * state
        change = payoff - held.sum(axis=1, keepdims=True) - held.sum(axis=0) + swap * payoff[owner].T[mine]
        between = self.left.take(owner, axis=2)
        kept, swapped = ((between * side.take(mine, axis=1)).sum(axis=0) for side in (self.right, self.right.mT))
        change = (change + self.edge_weight * (kept + swap * swapped) * both) * (self.allowed & (state == 0))
        node, partner = divmod(int(change.argmax()), len(owner))
        if change[node, partner] < 1e-5:
            return False
        state[node], state[:, partner] = 0, 0
        state[node, partner] = 1
        if swap[node, partner]:
            state[owner[partner], mine[node]] = 1
        return True


def _among(channels: Array, nodes: Array) -> Array:
    return channels if len(nodes) == channels.shape[1] else channels.take(nodes, axis=1).take(nodes, axis=2)


def _compact(matrix: Array) -> Array | sparse.csr_array:
    """In the form that multiplies faster."""
    if matrix.size < SPARSE_FROM or len(places := np.flatnonzero(matrix != 0)) > SPARSE_SHARE * matrix.size:
        return matrix
    starts = np.searchsorted(places, np.arange(len(matrix) + 1) * matrix.shape[1])
    return sparse.csr_array((matrix.ravel()[places], places % matrix.shape[1], starts), matrix.shape)


def _shares(fitness: Array, rounds: int) -> tuple[Array, Array]:
    """Each row's confidences, among which "no match" is a further option with a payoff of 0, and each column's worth.

    In each round, a column that is claimed more than once loses worth, or all would flock to a hub.
    """
    top = fitness.max(axis=-1, keepdims=True, initial=0)
    logarithms = np.maximum(fitness - top, FAINTEST)
    weights, unmatched = np.exp(logarithms) * (logarithms > FAINTEST), np.exp(-top)
    worth = np.ones((1, fitness.shape[-1]), np.float32)
    totals = weights @ worth.mT + unmatched
    for _ in range(rounds):
        worth = np.minimum(worth, np.reciprocal(np.reciprocal(totals).mT @ weights + 1e-30))
        totals = weights @ worth.mT + unmatched
    return weights * worth / totals, worth
