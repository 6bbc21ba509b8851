"""Choosing the agent that reviews, where --review-agent or --review-model names another than the one that works."""

from __future__ import annotations

from pathlib import Path

from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.settings import Settings
from ralph_hooks.runner import agents

CREW_KEY = ("review", "")  # its place in a run's crew; no agent has this name


def choose(settings: Settings, project: Path) -> agents.Agent | None:
    """Return the reviewer, or None if each piece of work is reviewed by the agent that did it, in a fresh context."""
    if not settings.review or not (settings.review_agent or settings.review_model):
        return None
    if settings.agent_cmd and not settings.review_agent:
        raise UsageError(
            "--review-model cannot switch the model of an --agent-cmd. Name a reviewer with --review-agent, "
            "or have your command choose a model when RALPH_ROLE is `review`."
        )
    # The run's model may be another vendor's, and a reviewer gets no more tools whatever the worker has.
    own = settings.updated(
        agent=settings.review_agent or settings.agent, agent_cmd="", model=settings.review_model, allowed_tools=""
    )
    return agents.choose(own, root=project)
