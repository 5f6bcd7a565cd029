"""Every constant of the quality gate, with its reason.

The two risks are the proven bounds. The rest decide where calls go and which real drops are caught, so no value
of theirs can break a bound.
"""

FALSE_BLOCK_RISK = 0.01  # of a run in which no case got worse
FALSE_PASS_RISK = 0.1  # of a slice that fell by its resolution
REPEATS_RISK = 0.01  # the most of it that goes to trusting exact repeats; a small slice can sweep instead
REPEATS_RISK_SHARDED = 0.05  # enough for any default resolution, since a shard cannot make the others sweep
# Rules share the risk of a false block by their drop in the screen, plus this much for each case.
RISK_PER_CASE = 0.01

# Bets
LARGEST_BET = 0.95  # one lost pair must not end a test
# Ruling out a drop averages three bets. Each is (its weight, the variance of a pair that it suits, its cap).
# The first suits a swap of models, the second a flaky suite, and the third a steady one.
RULING_OUT_BETS = ((0.3, 0.45, 0.4), (0.5, 0.18, 0.8), (0.2, 0.0, LARGEST_BET))
# The weight of the e-value that leaves the screen out. With more, a steady slice could not pass at once.
FRESH_ONLY = 0.2

# How far one case must move, on the scale from 0 to 1
FLIP = 0.5  # to be followed: it went from mostly passing to mostly failing
OUTRIGHT = 0.74  # to be broken outright: three pairs in four, which allows for a judge that errs
GAIN = 0.3  # to count against broken cases: lower, so that a trade between cases errs towards passing

# Pairs of one case
CONFIRM_PAIRS = 3  # with the screen, a coin-flip case falls four times in a row once in 256 runs
STALE_PAIRS = 5  # before stored samples are thrown out; with fewer, flaky cases bias the mean
CRITICAL_PAIRS = 5  # one sample misses half of a drop from 100% to 50%
ROUND_PAIRS = 8  # aimed at a proof in one round: about what a broken case needs
HEAD_SAMPLES = 12  # tell a broken case from an unlucky one where base's answers run out
# To weigh an apparent gain, or a broken case that varies. 97 times in 100, noise has then fallen below GAIN, and a
# drop of a half below OUTRIGHT.
MOST_PAIRS = 20

# Standard errors
RANGE_Z = 2.0  # a 95% range
BEYOND_Z = 1.0  # past `max_drop` to block; any more, and a drop of the resolution would take twice the calls
SIGNIFICANT_Z = 3.0  # a real move, allowing for a look after every round
DRIFT_Z = 2.2  # five flips one way; a false alarm only costs a sweep
SEARCH_Z = 0.7  # by which broken cases must pass the limit before the search for gains may end early
UNSEEN_FLIPS = 2  # added to the variance, which a few samples tend to understate

# A win rate's default limit. A lead is counted in standard errors of a sign test over the cases.
SIGN_DOUBT_Z = 1.7  # to be too close to call: three losses and no win
SIGN_NOISE = 2  # times the variance of the samples is added, since the test is repeated after every round
SIGN_SWEEPS = 24  # the budget: the test counts cases, so more samples of a few add little
FEWEST_COMPARED = 4  # to block: a judge with arbitrary tastes prefers base in three cases once in 64 runs

# Sweeps
SLICE_PAIRS = 300  # a slice's budget: about what a small one needs to prove a drop of 20 points
FEWEST_SWEEPS, MOST_SWEEPS = 6, 64  # the bounds on that budget, for large and for tiny slices
SEARCH_SWEEPS = 3  # with the screen, they miss a gain of 0.5 once in 16 runs
TIE_SWEEPS = 10  # where a pass rules nothing out; a drop from 90% to 40% ties once in 40 runs after five
SLIGHT = 0.25  # of the resolution: in a small slice, less than one case's outright break
SMALLEST_SWEEP = 0.2  # a smaller one would save fewer calls than its round is worth
STEP = 0.6  # of the pairs that a test is expected to need, drawn at once: luck often makes up the rest
FEW_FLIPS = 0.2  # up to this share of a slice, following the flips is cheaper than a sweep
DRIFT_CASES = 100  # enough to see a drift of 15 points
SHARD_EVIDENCE = 6.0  # log e-value that shards plan for: the 3 that a pass needs, and room for bad luck
