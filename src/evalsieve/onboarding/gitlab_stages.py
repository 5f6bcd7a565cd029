"""The stages of a GitLab pipeline. A job in any other stage makes the whole pipeline invalid."""

from evalsieve.impact.ci.files import CiFiles
from evalsieve.impact.ci.includes import Includes
from evalsieve.onboarding.repository import GITLAB_PIPELINE
from evalsieve.project.revision import Revision
from evalsieve.schema import as_dict

DEFAULT_STAGE = "test"
_EDGES = (".pre", ".post")  # these always exist, but GitLab starts no pipeline whose jobs are all in them


def declared_stages(revision: Revision) -> list[str]:
    """Returns the `stages` that the pipeline or its local includes set, if any."""
    return _stages_in(Includes(CiFiles(revision)).pipeline(GITLAB_PIPELINE).get("stages"))


def gate_stage(revision: Revision) -> str:
    """Returns a stage for the gate. Its job needs no other, so it starts at once in any of them."""
    stages = declared_stages(revision)
    return stages[0] if stages and DEFAULT_STAGE not in stages else DEFAULT_STAGE


def undeclared_stage(revision: Revision, job: str) -> str | None:
    """Returns a job's stage if the pipeline's `stages` leave it out."""
    pipeline = Includes(CiFiles(revision)).pipeline(GITLAB_PIPELINE)
    stages = _stages_in(pipeline.get("stages"))
    stage = str(as_dict(pipeline.get(job)).get("stage", DEFAULT_STAGE))
    return stage if job in pipeline and stages and stage not in (*stages, *_EDGES) else None


def _stages_in(node: object) -> list[str]:
    """Flattens `stages`, in which an alias or a reference may nest lists."""
    if isinstance(node, list):
        return [stage for item in node for stage in _stages_in(item)]
    return [node] if isinstance(node, str) and node not in _EDGES else []
