"""`ralph run --parallel`: each task is an ordinary loop in a worktree, and one queue lands their commits."""

from ralph_hooks.runner.parallel.job import choose_agents
from ralph_hooks.runner.parallel.team import Team

__all__ = ["Team", "choose_agents"]
