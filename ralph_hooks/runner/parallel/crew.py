"""The agents that a parallel run's tasks ask for."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ralph_hooks.core.model import Loop
from ralph_hooks.core.settings import Settings
from ralph_hooks.core.tasks import Task
from ralph_hooks.core.text import listed
from ralph_hooks.engine import Owner, starting
from ralph_hooks.runner import agents
from ralph_hooks.runner.parallel.job import settings_for
from ralph_hooks.workspace import worktrees

Crew = dict[tuple[str, str], agents.Agent]  # by a task's agent and model


def choose_agents(project: Path, settings: Settings, tasks: Sequence[Task]) -> Crew:
    """Find every agent that the plan names. A missing one, or a missing commit, is reported before the run starts."""
    worktrees.require_commit(project, "--parallel")
    kinds = {(task.agent, task.model): task for task in tasks if not task.done}
    return {kind: agents.choose(settings_for(settings, task), root=project) for kind, task in kinds.items()}


def choose_late(project: Path, run: Loop, owner: Owner, task: Task) -> agents.Agent:
    """Find the agent of a task that was added or reopened. It too must be able to keep the run's budgets."""
    agent = agents.choose(settings_for(run.settings, task), root=project)
    reporting = owner._replace(reports_cost=agent.reports_cost, reports_tokens=agent.reports_tokens)
    starting.require_budgets_can_be_kept(run, reporting)
    return agent


def cost_notices(crew: Crew) -> list[str]:
    """Say so if the cost that Ralph shows is that of only some of the agents."""
    unpriced = sorted({agent.title for agent in crew.values() if not agent.reports_cost})
    if unpriced and any(agent.reports_cost for agent in crew.values()):
        return [f"Ralph gets no cost from {listed(unpriced)}, so the dollars that it shows are only part of the bill."]
    return []
