import json
from pathlib import Path

from ralph_hooks import plans

FOLDER = Path(__file__).parents[1] / "cases/plans"
CASES = json.loads(FOLDER.with_suffix(".json").read_text())["cases"]
GOOD = {case["file"]: (FOLDER / case["file"]).read_bytes() for case in CASES if "refused" not in case}


def saved(content):
    return (content if isinstance(content, str) else json.dumps(content, indent=2)).encode()


def read(content):
    return plans.read(saved(content), "plan")


def unplaced(tasks):
    """Tasks without their line and context, which say where they stand in one file."""
    return tuple(task._replace(line=0, context=()) for task in tasks)


def column(plan, field):
    return [getattr(task, field) for task in plan.tasks]


def story(name, **fields):
    return {"id": name, "title": f"Story {name}", "passes": False, **fields}


def prd(*stories):
    return {"userStories": list(stories)}
