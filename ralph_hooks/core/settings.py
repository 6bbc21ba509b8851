"""Every setting, declared once. The slash-command grammar, the CLI's options, help and reference derive from this."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Generic, Literal, TypeVar, cast

from ralph_hooks.core import values as v
from ralph_hooks.core.agents import PRODUCTS
from ralph_hooks.core.errors import UsageError
from ralph_hooks.core.text import one_line

T = TypeVar("T")
RC_FILE = ".ralphrc"
Scope = Literal["loop", "run", "init"]  # both drivers, `ralph run` alone, `ralph init` alone
SETTINGS: dict[str, Setting[Any]] = {}


class Setting(Generic[T]):
    """One setting. As an attribute of `Settings`, it gives the value that was set, or else its default."""

    name: str

    def __init__(
        self,
        kind: v.Kind[T],
        default: T,
        help: str,
        key: str = "",  # in .ralphrc and the environment
        *,
        flag: bool | str = True,  # False: a key only; a string: the option, where the name does not give it
        short: str = "",
        scope: Scope = "loop",
        run_default: T | None = None,
        risky: bool = False,  # a command or a wider permission, so a project's file needs approval to set it
        resumable: bool = False,  # a resume may change it
    ) -> None:
        self.kind = kind
        self.default = default
        self.help = help
        self.key = key
        self._flag = flag
        self.short = short
        self.scope = scope
        self.run_default = run_default
        self.risky = risky
        self.resumable = resumable

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        SETTINGS[name] = self

    def __get__(self, settings: Settings, owner: type) -> T:
        return cast(T, settings.values.get(self.name, self.default))

    @property
    def option(self) -> str:
        if isinstance(self._flag, str):
            return self._flag
        if not self._flag:
            return ""
        return "--" + self.name.replace("_", "-")

    @property
    def is_switch(self) -> bool:
        return not self.kind.metavar

    @property
    def negation(self) -> str:
        """A switch that a key can turn on needs an option that turns it off."""
        if self.is_switch and self.key and self.option:
            return f"--no-{self.option.removeprefix('--')}"
        return ""

    def parse(self, text: str, written_as: str = "") -> T:
        try:
            return self.kind.parse(text)
        except ValueError as error:
            raise UsageError(f"{written_as or self.option}: '{one_line(text, 60)}' {error}.") from None


class Settings:
    """A loop's frozen settings. `values` holds those that were set, a newer release's unknown ones included."""

    def __init__(self, values: Mapping[str, Any] | None = None) -> None:
        self.values = dict(values or {})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self.values == other.values

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"Settings({self.values})"

    def updated(self, **values: Any) -> Settings:
        return Settings({**self.values, **values})

    @property
    def measure(self) -> str:
        """The command that prints the number to improve, if there is one."""
        return self.minimize or self.maximize

    # fmt: off
    max_iterations = Setting(v.COUNT, 5, "Stop after this many iterations; 0 means no limit.", "MAX_ITERATIONS",
                             run_default=100, resumable=True)
    completion_promise = Setting(v.PROMISE, "", "What the agent says to claim done; DONE when there is a check, a "
                                 "plan or a review.", "COMPLETION_PROMISE", run_default="DONE")
    prompt = Setting(v.text("FILE"), "", "Read the task from this file.", "PROMPT_FILE", short="-p")
    plan = Setting(v.text("FILE"), "", "Work through this task list, one task an iteration.", "PLAN_FILE")
    verify = Setting(v.several("CMD"), [], "A check that must pass, run by the shell in the project root. "
                     "Repeatable; `auto` detects one.", "VERIFY_COMMAND", risky=True, resumable=True)
    results = Setting(v.several("GLOB"), [], "JUnit XML that a check writes, for a test runner that Ralph does not "
                      "know. Repeatable.", "RALPH_RESULTS", resumable=True)
    require_proof = Setting(v.SWITCH, False, "Refuse a claim or a tick until a test or check proves it.",
                            "RALPH_REQUIRE_PROOF", resumable=True)
    allow_known_failures = Setting(v.SWITCH, False, "Tests that failed before the loop may still fail.",
                                   "RALPH_ALLOW_KNOWN_FAILURES", resumable=True)
    flag_test_changes = Setting(v.SWITCH, False, "Accept and list changed expectations, instead of waiting for "
                                "approval.", "RALPH_FLAG_TEST_CHANGES", resumable=True)
    review = Setting(v.SWITCH, False, "Have a reviewer with a fresh context accept each claim and each task.",
                     "RALPH_REVIEW", resumable=True)
    review_rounds = Setting(v.COUNT, 3, "Stop, or park the task, after this many rejections; 0 means no limit.",
                            "RALPH_REVIEW_ROUNDS", resumable=True)
    review_model = Setting(v.text("NAME"), "", "The reviewer's model.", "RALPH_REVIEW_MODEL", resumable=True)
    minimize = Setting(v.text("CMD"), "", "Keep an iteration only if it lowers the last number that this command "
                       "prints, and revert any other.", "RALPH_MINIMIZE", risky=True)
    maximize = Setting(v.text("CMD"), "", "The same as --minimize, for a number to raise.", "RALPH_MAXIMIZE",
                       risky=True)
    target = Setting(v.NUMBER, None, "The loop is done when that number reaches this value.", "RALPH_TARGET",
                     resumable=True)
    verify_timeout = Setting(v.DURATION, 600.0, "A check that takes longer is ended and counts as failed.",
                             "VERIFY_TIMEOUT", resumable=True)
    protect = Setting(v.several("GLOB"), [], "More files for the test guard; !GLOB takes some away. Repeatable.",
                      "RALPH_PROTECT", resumable=True)
    allow_test_changes = Setting(v.SWITCH, False, "Lift the test guard.", resumable=True)
    trust = Setting(v.SWITCH, False, "Approve the commands and permissions in the project's files.", resumable=True)
    max_time = Setting(v.DURATION, 0.0, "Stop once the loop has run this long.", "RALPH_MAX_TIME", resumable=True)
    until = Setting(v.CLOCK, "", "Start no iteration after this local time.", "RALPH_UNTIL", resumable=True)
    max_tokens = Setting(v.TOKENS, 0, "Stop after this many tokens, cache and sub-agents included.",
                         "RALPH_MAX_TOKENS", resumable=True)
    max_cost = Setting(v.MONEY, 0.0, "Stop at this cost, as the host reports it.", "RALPH_MAX_COST", resumable=True)
    stall_after = Setting(v.COUNT, 5, "Stop after this many iterations without progress; 0 turns it off. "
                          "With --minimize or --maximize, the default is 10.",
                          "CB_NO_PROGRESS_THRESHOLD", run_default=3, resumable=True)
    strict = Setting(v.SWITCH, False, "Have the agent repair a check that it breaks, or revert the iteration.",
                     "RALPH_STRICT")
    commit = Setting(v.SWITCH, False, "Commit after every iteration. Needs a clean tree.", "RALPH_COMMIT")
    clean = Setting(v.several("GLOB"), [], "Remove matching files that an iteration created. Repeatable.",
                    "RALPH_CLEAN")
    progress = Setting(v.SWITCH, False, "Keep .ralph/progress.md; on where .ralph/PROMPT.md exists.",
                       "RALPH_PROGRESS")
    job_wait = Setting(v.DURATION, 60.0, "How long to wait for a background job in Claude Code before asking the "
                       "agent about it.", "RALPH_JOB_WAIT", flag=False)
    optional_sections = Setting(v.NAMES, ["Optional", "Future", "Future Enhancements", "Nice to Have"],
                                "Headings of a checklist whose tasks do not block.", "OPTIONAL_SECTIONS", flag=False)
    task_iterations = Setting(v.COUNT, 10, "Park a plan's task that is not marked done after this many iterations; 0 "
                              "turns it off.", "MAX_TASK_ITERATIONS", flag=False)
    same_error_limit = Setting(v.COUNT, 5, "The same failure this many times in a row opens the breaker.",
                               "CB_SAME_ERROR_THRESHOLD", flag=False)
    decline_percent = Setting(v.COUNT, 70, "A reply this many percent shorter, with no progress, half-opens the "
                              "breaker.", "CB_OUTPUT_DECLINE_THRESHOLD", flag=False)
    test_loop_limit = Setting(v.COUNT, 3, "With a plan, this many TESTING iterations in a row that achieve nothing "
                              "count as no progress.", "MAX_CONSECUTIVE_TEST_LOOPS", flag=False)
    done_signals = Setting(v.COUNT, 2, "EXIT_SIGNALs in a row that end a loop with no check and no plan.",
                           "MAX_CONSECUTIVE_DONE_SIGNALS", flag=False)

    agent = Setting(v.choice(*PRODUCTS), "", "The agent; by default the first one installed.",
                    "RALPH_AGENT", scope="run", resumable=True)
    agent_cmd = Setting(v.text("CMD"), "", "Any other agent: prompt on stdin, reply on stdout.", "RALPH_AGENT_CMD",
                        scope="run", risky=True, resumable=True)
    model = Setting(v.text("NAME"), "", "The agent's model.", "RALPH_MODEL", scope="run", resumable=True)
    review_agent = Setting(v.choice(*PRODUCTS), "", "The agent that reviews; by default the one that works.",
                           "RALPH_REVIEW_AGENT", scope="run", resumable=True)
    allowed_tools = Setting(v.text("LIST"), "", "More tools for the agent, such as 'Bash(npm *),WebFetch'.",
                            "ALLOWED_TOOLS", scope="run", risky=True, resumable=True)
    yolo = Setting(v.SWITCH, False, "Let the agent use every tool without asking.", scope="run", resumable=True)
    sandbox = Setting(v.SWITCH, False, "Turn on the agent's own sandbox. Checks run outside it.", scope="run",
                      resumable=True)
    confine = Setting(v.SWITCH, False, "Run the agent and the checks in Ralph's sandbox, where every tool is "
                      "allowed. Linux only.", "RALPH_CONFINE", scope="run", resumable=True)
    confine_write = Setting(v.several("DIR"), [], "One more folder that can be written under --confine. Repeatable.",
                            "RALPH_CONFINE_WRITE", scope="run", risky=True, resumable=True)
    timeout = Setting(v.MINUTES, 900.0, "End an iteration after this many minutes, or a duration such as 90s.",
                      "CLAUDE_TIMEOUT_MINUTES", short="-t", scope="run", resumable=True)
    calls = Setting(v.COUNT, 100, "Agent calls an hour; 0 means no limit.", "MAX_CALLS_PER_HOUR", short="-c",
                    scope="run", resumable=True)
    hourly_tokens = Setting(v.TOKENS, 0, "Input and output tokens an hour; 0 means no limit.", "MAX_TOKENS_PER_HOUR",
                            scope="run", resumable=True)
    continuity = Setting(v.SWITCH, False, "Keep one conversation across iterations.", "SESSION_CONTINUITY",
                         flag="--continue", scope="run")
    session_expiry = Setting(v.HOURS, 86400.0, "Hours after which --continue starts a new conversation.",
                             "SESSION_EXPIRY_HOURS", scope="run")
    parallel = Setting(v.COUNT, 0, "Work on up to N of the plan's tasks at once, each in a git worktree.",
                       scope="run")
    branch = Setting(v.text("NAME"), "", "Work on this git branch, in a worktree, and leave your checkout alone.",
                     "RALPH_BRANCH", scope="run")
    pr = Setting(v.SWITCH, False, "When the run ends, push its --branch and open or update a pull request.",
                 "RALPH_PR", scope="run", risky=True, resumable=True)
    worktree_setup = Setting(v.text("CMD"), "", "Prepares each fresh worktree of --branch or --parallel.",
                             "WORKTREE_SETUP", scope="run", risky=True)
    backup = Setting(v.SWITCH, False, "Also keep each snapshot as a git branch.", short="-b", scope="run")
    auto_reset_circuit = Setting(v.SWITCH, False, "Start even though the breaker is open.", "CB_AUTO_RESET",
                                 scope="run")
    live = Setting(v.SWITCH, False, "Stream the agent's text and tool calls.", short="-l", scope="run",
                   resumable=True)
    verbose = Setting(v.SWITCH, False, "Also show each command, and the output of failed checks.", "RALPH_VERBOSE",
                      short="-v", scope="run", resumable=True)
    notify = Setting(v.SWITCH, False, "Send a notice when the loop ends or starts a long wait.", short="-n",
                     scope="run", resumable=True)
    output_format = Setting(v.choice("json", "text"), "json", "How iteration logs are kept: the agent's raw events, "
                            "or its text.", "CLAUDE_OUTPUT_FORMAT", scope="run")
    cooldown = Setting(v.MINUTES, 1800.0, "Minutes for which an open breaker refuses a new run.",
                       "CB_COOLDOWN_MINUTES", flag=False, scope="run")
    denial_limit = Setting(v.COUNT, 2, "Iterations in a row with a denied tool and no progress that end the loop.",
                           "CB_PERMISSION_DENIAL_THRESHOLD", flag=False, scope="run")
    claude_cmd = Setting(v.text("CMD"), "claude", "How to start Claude Code; may be several words.",
                         "CLAUDE_CODE_CMD", flag=False, scope="run", risky=True)
    claude_model = Setting(v.text("NAME"), "", "Claude Code's model, unless --model is given.", "CLAUDE_MODEL",
                           flag=False, scope="run")
    claude_effort = Setting(v.text("LEVEL"), "", "Claude Code's effort level.", "CLAUDE_EFFORT", flag=False,
                            scope="run")
    claude_min_version = Setting(v.text("VERSION"), "", "Refuse an older Claude Code.", "CLAUDE_MIN_VERSION",
                                 flag=False, scope="run")
    shell_init = Setting(v.text("FILE"), "", "The agent starts in the environment that this file sets up.",
                         "RALPH_SHELL_INIT_FILE", flag=False, scope="run", risky=True)
    project_name = Setting(v.text("NAME"), "", "The project's name.", "PROJECT_NAME", flag=False, scope="init")
    project_type = Setting(v.text("TYPE"), "", "The project's language.", "PROJECT_TYPE", flag=False, scope="init")
    task_sources = Setting(v.NAMES, [], "Where `ralph init` takes tasks from.", "TASK_SOURCES", flag=False,
                           scope="init")
    github_label = Setting(v.text("LABEL"), "", "The label of the GitHub issues to take.", "GITHUB_TASK_LABEL",
                           flag=False, scope="init")
    beads_filter = Setting(v.text("FILTER"), "", "Which beads to take, such as status:open.", "BEADS_FILTER",
                           flag=False, scope="init")
    # fmt: on
