"""Copies a revision's files to a folder, where its code can run without touching the checkout."""

import asyncio
import os
import shutil
import stat
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from evalsieve.errors import GitError
from evalsieve.project.git import git, git_files
from evalsieve.project.patched import Patched
from evalsieve.project.revision import Commit, Revision, WorkingTree

T = TypeVar("T")
LARGE_BYTES = 64 * 2**20  # larger things are linked rather than copied


async def in_thread(work: Callable[..., T], *arguments: object) -> T:
    """Runs work on files in a thread, and lets it end before being cancelled."""
    task = asyncio.create_task(asyncio.to_thread(work, *arguments))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])  # or the thread would keep writing after the folder is deleted
        raise


def copy_revision(revision: Revision, copy: Path) -> None:
    copy.mkdir(parents=True)
    if isinstance(revision, Commit):
        _export(revision, copy, copy.with_name("index"))
    elif isinstance(revision, Patched):
        _copy_files(revision.tree, copy)
        _patch(revision, copy)
    else:
        _copy_files(revision, copy)
    if revision.commit:
        _link_git_history(revision.root, revision.commit, copy / ".git")


def _export(commit: Commit, copy: Path, index: Path) -> None:
    """Checks a commit out through a temporary index. `git archive` would obey export-ignore."""
    environ = {**os.environ, "GIT_INDEX_FILE": str(index), "GIT_TERMINAL_PROMPT": "0"}
    settings = ("core.splitIndex=false", "core.sparseCheckout=false", "core.fsmonitor=false")
    command = ["git", *(part for setting in settings for part in ("-c", setting)), f"--work-tree={copy}"]
    for step in (["read-tree", commit.commit], ["checkout-index", "--all", "--force"]):
        done = subprocess.run([*command, *step], cwd=commit.root, env=environ, capture_output=True)
        if done.returncode:
            raise GitError(f"git could not export {commit.commit[:7]}: {os.fsdecode(done.stderr).strip()}")
    index.unlink()
    for path in commit.links:
        if (link := copy / path).is_symlink():
            written = link.readlink()
            link.unlink()
            copy_link(path, written, commit.root, copy)
    for folder, module in commit.submodules.items():
        _export(module, copy / folder, index)


def _copy_files(tree: Revision, copy: Path) -> None:
    paths = set(tree.files)
    if isinstance(tree, WorkingTree) and tree.in_git:  # `files` leaves out links to folders
        listed = git_files(tree.root, "--cached")
        paths.update(path for path in listed if path not in paths and (tree.root / path).is_symlink())
    for folder in {path.rpartition("/")[0] for path in paths}:
        (copy / folder).mkdir(parents=True, exist_ok=True)
    for path in paths:
        copy_file(path, tree.root, copy)


def _patch(revision: Patched, copy: Path) -> None:
    """A file is replaced and never written to, since it may be a link into the checkout."""
    for path, content in revision.contents.items():
        file, original = copy / path, revision.root / path
        if not file.parent.resolve().is_relative_to(copy.resolve()):
            raise OSError(f"{path} lies behind a link that leaves the repository")
        file.unlink(missing_ok=True)
        if content is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            if original.is_file():
                shutil.copymode(original, file)


def copy_file(path: str, root: Path, copy: Path) -> None:
    """Copies one file. One that is large, special or unreadable is linked instead."""
    source, destination = f"{root}/{path}", f"{copy}/{path}"  # this runs for every file; pathlib is slow
    about = os.lstat(source)
    if stat.S_ISLNK(about.st_mode):
        copy_link(path, Path(source).readlink(), root, copy)
    elif stat.S_ISREG(about.st_mode) and about.st_size <= LARGE_BYTES and os.access(source, os.R_OK):
        create = partial(os.open, mode=stat.S_IMODE(about.st_mode))
        with open(source, "rb", buffering=0) as old, open(destination, "wb", opener=create) as new:  # noqa: PTH123
            new.write(old.read())
    else:
        Path(destination).symlink_to(source)


def copy_link(path: str, written: Path, root: Path, copy: Path) -> None:
    """Recreates a symlink. One that pointed into the checkout points into the copy instead."""
    target = Path(os.path.normpath((root / path).parent / written))
    (copy / path).symlink_to(copy / target.relative_to(root) if target.is_relative_to(root) else target)


def _link_git_history(root: Path, commit: str, folder: Path) -> None:
    """Makes a minimal `.git`, for code that looks for one or takes its version from it."""
    shared = root / git(root, "rev-parse", "--git-common-dir")
    (folder / "objects/info").mkdir(parents=True)
    (folder / "refs").mkdir()
    (folder / "HEAD").write_text(f"{commit}\n")
    (folder / "objects/info/alternates").write_bytes(os.fsencode(shared / "objects"))
    if (shared / "shallow").is_file():
        shutil.copy(shared / "shallow", folder)
