"""Compares evalsieve's resolution of imports with TypeScript's own, on every import of a repository.

    python benchmarks/typescript_resolver.py REPOSITORY --typescript PATH/node_modules/typescript

The repository needs no install: its workspace's packages are linked for TypeScript in memory.
The exit code is 1 if evalsieve lacks an import or a file that TypeScript finds.
"""

import argparse
import json
import posixpath
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from evalsieve.impact.cache import Cache
from evalsieve.impact.file_facts import FileFacts
from evalsieve.impact.graph import Graph
from evalsieve.impact.languages.typescript.analyser import TypeScriptAnalyser
from evalsieve.impact.languages.typescript.file_kinds import EXTENSIONS, is_declaration
from evalsieve.project.revision import WorkingTree


def typescript_imports(tree, files, typescript):
    """Returns [file, specifier, resolved file or None] for each import that is not only of types."""
    manifests = [path for path in tree.files if posixpath.basename(path) == "package.json"]
    script = Path(__file__).with_suffix(".cjs")
    given = json.dumps({"root": str(tree.root), "files": files, "manifests": manifests})
    command = ["node", script, typescript.resolve()]
    return json.loads(
        subprocess.run(command, input=given, text=True, check=True, stdout=subprocess.PIPE).stdout
    )


def compare(theirs, ours):
    """Names the kind of agreement between TypeScript's file and evalsieve's `Resolution`."""
    if theirs is None and ours.built_packages:
        return "a workspace package that is not built: evalsieve takes its sources"
    if theirs is None and ours.files:
        is_code = any(path.endswith(EXTENSIONS) for path in ours.files)
        return f"only evalsieve finds {'code' if is_code else 'a file that is not code'}"
    if theirs is None:
        return "agree: not in the repository"
    if theirs in ours.files:
        return "agree: the same file" if len(ours.files) == 1 else "the same file, and another that may load"
    stem = re.sub(r"\.d\.[cm]?ts$", ".", theirs)
    if is_declaration(theirs) and (ours.built_packages or any(path.startswith(stem) for path in ours.files)):
        return "TypeScript finds the declaration, and evalsieve the code"
    return "file not found by evalsieve"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--typescript", type=Path, required=True, help="the folder of the npm package")
    parser.add_argument("--examples", type=int, default=3, help="to print of each kind of difference")
    options = parser.parse_args()
    tree, cache = WorkingTree(options.repository), Cache(None)
    analyser = TypeScriptAnalyser(Graph(tree, "", cache).index, FileFacts(tree, cache))
    files = [path for path in tree.files if path.endswith(EXTENSIONS) and not is_declaration(path)]
    ours = {(path, each.specifier) for path in files for each in analyser.facts.imports(path)}
    theirs = {
        (path, name): found for path, name, found in typescript_imports(tree, files, options.typescript)
    }
    tracked, kinds = set(tree.files), defaultdict(list)
    theirs = {key: found if found in tracked else None for key, found in theirs.items()}
    for path, name in sorted(ours.union(theirs)):
        found = analyser.modules.resolve(name, path)
        if (path, name) not in theirs:
            kind = "import not found by TypeScript"
        else:
            kind = (
                compare(theirs[path, name], found)
                if (path, name) in ours
                else "import not found by evalsieve"
            )
        kinds[kind].append(f"{path}: {name} → {theirs.get((path, name))} / {list(found.files[:3])}")
    print(f"{len(files):,} files, {len(theirs):,} imports")
    for kind, rows in sorted(kinds.items()):
        print(f"{len(rows):7,}  {kind}")
        for row in (
            []
            if kind.startswith("agree")
            else rows[:: max(len(rows) // options.examples, 1)][: options.examples]
        ):
            print(f"         {row}")
    return int(any(kind.endswith("not found by evalsieve") for kind in kinds))


if __name__ == "__main__":
    sys.exit(main())
