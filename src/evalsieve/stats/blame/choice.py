"""Chooses the variant whose next sample is expected to say most about the cause."""

from collections.abc import Collection, Iterator

import numpy as np

from evalsieve.stats.arrays import Floats
from evalsieve.stats.blame.belief import Belief
from evalsieve.stats.blame.model import HEAD, Edits

_USELESS = 0.01  # bits
_REUSE = 1.2  # a new variant must say this much more than one that has run, since it may take a build


def ranked_variants(belief: Belief, ran: Collection[Edits], failed: Collection[Edits]) -> Iterator[Edits]:
    """Yields the variants that are worth a sample, best first. `failed` are those that do not run."""
    known = _rows(belief, ran)
    rows = np.vstack([known, _candidates(belief)])
    worth = _information(belief, rows)
    is_useful = worth > _USELESS
    worth[: len(known)] *= _REUSE
    worth[len(known) :] *= _chance_to_run(rows[len(known) :], known, _rows(belief, failed))
    for at in np.argsort(-worth, kind="stable"):
        if is_useful[at] and 0 < rows[at].sum() < len(belief.parts):
            yield HEAD.union(
                *(part.edits for part, undone in zip(belief.parts, rows[at], strict=True) if undone)
            )


def _rows(belief: Belief, variants: Collection[Edits]) -> Floats:
    rows = [row for variant in variants if (row := belief.row(variant)) is not None]
    return np.array(rows).reshape(-1, len(belief.parts))


def _candidates(belief: Belief) -> Floats:
    """Cuts of the diff in two, and single parts; each also with the main suspect undone, and the other way round."""
    guilt = belief.guilt()
    count, order = len(guilt), np.argsort(-guilt, kind="stable")
    half = np.zeros(count)  # of the guilt, from parts that need not be neighbours
    lead = 0.0
    for at in order:
        half[at] = lead <= 0
        lead += guilt[at] if half[at] else -guilt[at]
    rows = np.vstack([np.tri(count), np.eye(count), half])
    rows = np.vstack([rows, 1 - rows])
    flipped = rows.copy()
    flipped[:, order[0]] = 1 - flipped[:, order[0]]
    return np.vstack([rows, flipped])


def _information(belief: Belief, rows: Floats) -> Floats:
    """The mutual information, in bits, of each variant's next sample and the explanation."""
    likely = belief.weights > 0.01 / len(belief.weights)
    weights = belief.weights[likely] / belief.weights[likely].sum()
    unharmed, harmed, harms = belief.unharmed[likely], belief.harmed[likely], belief.harms(rows)[:, likely]
    rates = unharmed + harms * (harmed - unharmed)
    return np.asarray(_entropy(rates @ weights) - _entropy(rates) @ weights)


def _entropy(rates: Floats) -> Floats:
    return np.asarray(-rates * np.log2(rates) - (1 - rates) * np.log2(1 - rates))


def _chance_to_run(rows: Floats, ran: Floats, failed: Floats) -> Floats:
    """A variant fails where it undoes one part and keeps another that needs it, as with a name and its use."""
    chance, never_parted = np.ones(len(rows)), ran.T @ (1 - ran) == 0
    for row in failed:
        pairs = np.outer(row, 1 - row) * never_parted
        chance *= 1 - ((rows @ pairs) * (1 - rows)).sum(axis=1) / max(pairs.sum(), 1)
    return chance
