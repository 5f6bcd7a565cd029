"""Plays a CI matrix: every shard starts with an empty store, and the merge has no checkout."""

import shutil


def run_shards(repo, count, *command, numbers=None, keep_store=False):
    """Each shard's result file, and how its command ended."""
    shards = {}
    for number in numbers or range(1, count + 1):
        if not keep_store:
            forget(repo)
        file = repo.path.parent / f"{command[0]}-{number}-of-{count}.json"
        shards[file] = repo.cli(*command, "--shard", f"{number}/{count}", "--json", file)
    return shards


def merge(repo, files):
    return repo.with_outputs("merge", *files, cwd="..")


def forget(repo):
    shutil.rmtree(repo.path / ".evalsieve", ignore_errors=True)


def findings(ran):
    """A result without what shards do not look for, and what depends on the clock or the number of samples."""

    def clean(value):
        if isinstance(value, list):
            return [clean(item) for item in value]
        if isinstance(value, dict):
            if "samples" in value:
                return value["passed"] / value["samples"]
            varying = ("latency", "low", "high", "seconds", "created", "calls", "spend", "shared")
            return {key: clean(item) for key, item in value.items() if key not in varying}
        return round(value, 9) if isinstance(value, float) else value

    return clean(
        {key: value for key, value in ran.result.items() if not key.startswith(("blame", "untested"))}
    )


def same_when_sharded(repo, count, *command):
    forget(repo)
    whole = repo.with_outputs(*command)
    merged = merge(repo, reversed(run_shards(repo, count, *command)))
    assert findings(merged) == findings(whole)
    assert merged.code == whole.code
    return merged
