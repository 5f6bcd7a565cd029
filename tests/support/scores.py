"""Projects with graded scores. The prompt is a JSON object, and a check returns what it holds for the case."""

import json

from tests.support.projects import config

SCORER = """
import json

def score(output, id):
    given = json.loads(output)
    return given.get(id, given.get("all"))

def other(output):
    return json.loads(output).get("other", True)
"""
SCORE = {"python": "scorer:score"}
QUALITY = {**SCORE, "metric": "quality"}


def scores(everyone, **by_case):
    return {"prompt.md": json.dumps({"all": everyone, **by_case})}


def numbered(count, **keys):
    return [{"id": f"c{n}", "input": f"Q{n}", **keys} for n in range(count)]


def scored_config(server, *checks, **suite):
    settings = config(server, {"checks": checks or [QUALITY], "template": False, **suite})
    return {"evalsieve.yaml": settings | {"gate": {"max_latency_increase": None}}}


def scored_project(server, *checks, cases=8, start=1.0, **suite):
    listed = numbered(cases) if isinstance(cases, int) else cases
    return {
        **scored_config(server, *checks, **suite),
        "cases.json": listed,
        "scorer.py": SCORER,
        **scores(start),
    }


def mean(ran, name="quality"):
    return ran.suite()["overall"]["metrics"][name]


def breaches(ran):
    return [(breach["kind"], breach.get("name")) for breach in ran.suite()["overall"].get("breaches", [])]
