"""`ralph run --parallel`: each task is an ordinary loop in a worktree, and one queue lands their commits."""

from ralph_hooks.runner.parallel.cleanup import forget, worktrees_left
from ralph_hooks.runner.parallel.crew import choose_agents
from ralph_hooks.runner.parallel.scheduler import Scheduler

__all__ = ["Scheduler", "choose_agents", "forget", "worktrees_left"]
