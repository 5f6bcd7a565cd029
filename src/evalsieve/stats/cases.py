"""What happened to each case."""

from typing import get_args

import numpy as np

from evalsieve.stats.arrays import Flags
from evalsieve.stats.constants import GAIN, RANGE_Z
from evalsieve.stats.model import CaseFinding, CaseStatus
from evalsieve.stats.scores import Scores

_FINDINGS = [CaseFinding(status, stale) for status in get_args(CaseStatus) for stale in (False, True)]


def case_findings(scores: Scores, blamed: Flags) -> list[CaseFinding]:
    """Gives each row its status. A `blamed` one is the only member of a rule that failed."""
    significant = scores.drop_total**2 >= RANGE_Z**2 * scores.drop_squares - 1e-9
    moved = scores.confirmed & (significant | (not scores.noisy)) & (np.abs(scores.drop) > GAIN)
    stale = scores.stale & scores.base_flipped
    conditions = [  # in the order of CaseStatus
        (moved | blamed) & (scores.drop > 0),
        moved & (scores.drop < 0),
        stale & (scores.base < scores.first_base.mean),
        scores.varies | (scores.drop != 0),
    ]
    status = np.select(conditions, range(len(conditions)), len(conditions))
    return [_FINDINGS[code] for code in (2 * status + stale).tolist()]
