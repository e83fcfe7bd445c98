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
        angle = self.strength * (np.pi / 2)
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
    gain = beta * (affinity[np.ix_(rows, columns)] - floor).astype(np.float32)
    game = _Game(gain, left.channels[:, rows][:, :, rows], right.channels[:, columns][:, :, columns], 1 - beta)
    count = min(MOST_STARTS, START_BUDGET // gain.size) * restarts
    starts = np.random.default_rng(0).normal(0, START_NOISE, (count, *gain.shape))
    starts = np.concatenate([np.zeros((1, *gain.shape)), starts], dtype=np.float32)
    chosen = max(
        map(game.intersect, game.replicate(starts, axis=-1), game.replicate(starts, axis=-2), strict=True),
        key=game.value,
    )
    here, there = np.nonzero(chosen)
    pairs = rows[here], columns[there]
    return Match(*pairs, affinity[pairs], game.support(chosen)[here, there], game.value(chosen))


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

    def payoff(self, state: Array) -> Array:
        return (self.gain + self.edge_weight * self.support(state)) * self.allowed

    def value(self, state: Array) -> float:
        return float(((self.gain + self.edge_weight / 2 * self.support(state)) * state).sum())

    def replicate(self, starts: Array, axis: int) -> Array:
        """One direction: each node spreads a confidence of 1 along `axis`, over its partners and "no match".

        The dynamics are the exponential form, x <- x exp(rate * payoff), renormalised.
        """
        fitness = np.where(self.allowed, starts, -np.inf)  # the logarithm of the unnormalised confidence
        chosen = fitness.swapaxes(axis, -1)  # a view, in which the choosing nodes are the rows
        state, _ = _shares(chosen, 0)
        for rate in QUICK_RATES if self.gain.size <= QUICK_UP_TO else RATES:
            fitness += rate * self.payoff(state.swapaxes(axis, -1))
            state, worth = _shares(chosen, CROWDING_ROUNDS)
            chosen += np.log(worth)
        return state.swapaxes(axis, -1)

    def intersect(self, forward: Array, backward: Array) -> Array:
        """The pairs on which both directions agree, and then the best partner left for the other nodes."""
        agreed = (forward > 0.5) & (backward > 0.5)
        payoff = self.payoff(np.sqrt(forward * backward))
        state = np.zeros_like(payoff)
        state[linear_sum_assignment(payoff + agreed * payoff.sum(dtype=float), maximize=True)] = 1
        return self.exchange(state * self.allowed)

    def exchange(self, state: Array) -> Array:
        """Climb out of near misses: move one node to another partner, which its owner swaps for the one set free."""
        for _ in range(min(MOST_EXCHANGES, EXCHANGE_BUDGET // state.size)):
            payoff = self.payoff(state)
            mine, owner = state.argmax(axis=1)[:, None], state.argmax(axis=0)
            has, owned = state.sum(axis=1, keepdims=True) > 0, state.sum(axis=0) > 0
            row, column = np.arange(len(state))[:, None], np.arange(state.shape[1])
            swap = has & owned & self.allowed[owner, mine]
            held = payoff * state
            change = payoff - held.sum(axis=1, keepdims=True) - held.sum(axis=0) + swap * payoff[owner, mine]
            between = self.left[:, row, owner]
            edges = (between * (self.right[:, mine, column] + swap * self.right[:, column, mine])).sum(axis=0)
            change = (change + self.edge_weight * edges * (has & owned)) * (self.allowed & (state == 0))
            node, partner = np.unravel_index(change.argmax(), change.shape)
            if change[node, partner] < 1e-5:
                break
            state[node], state[:, partner] = 0, 0
            state[node, partner] = 1
            if swap[node, partner]:
                state[owner[partner], mine[node, 0]] = 1
        return state


def _compact(matrix: Array) -> Array | sparse.csr_array:
    """In the form that multiplies faster."""
    places = np.flatnonzero(matrix != 0)
    if matrix.size < SPARSE_FROM or len(places) > SPARSE_SHARE * matrix.size:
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
    worth = np.ones_like(weights[..., :1, :])
    for _ in range(rounds):
        claims = np.reciprocal(weights @ worth.mT + unmatched).mT @ weights
        worth = np.minimum(worth, np.reciprocal(claims + 1e-30))
    return weights * worth / (weights @ worth.mT + unmatched), worth
