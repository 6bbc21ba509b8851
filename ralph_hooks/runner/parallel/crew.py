"""The agents that a parallel run's tasks ask for."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ralph_hooks.core.settings import Settings
from ralph_hooks.core.tasks import Task
from ralph_hooks.runner import agents
from ralph_hooks.runner.parallel.job import settings_for
from ralph_hooks.workspace import worktrees

Crew = dict[tuple[str, str], agents.Agent]  # by a task's agent and model


def choose_agents(project: Path, settings: Settings, tasks: Sequence[Task]) -> Crew:
    """Find every agent that the plan names. A missing one, or a missing commit, is reported before the run starts."""
    worktrees.require_commit(project, "--parallel")
    kinds = {(task.agent, task.model): task for task in tasks if not task.done}
    return {kind: agents.choose(settings_for(settings, task), root=project) for kind, task in kinds.items()}
