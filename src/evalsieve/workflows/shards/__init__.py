"""One run over several machines. A run in one piece is a run of one shard, so both end in the same code."""
