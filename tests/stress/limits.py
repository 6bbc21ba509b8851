"""Each limit on input holds under a memory cap, and a long run stays flat."""

import json
import os
import resource
import statistics
from collections import Counter
from itertools import pairwise

import psutil

from tests.rig.scripted import DONE, SAY_DONE, put
from tests.stress.drivers import Hook, Run
from tests.stress.world import CHECK, new_world, require, require_plain

MEMORY = 500_000_000
HUGE = 600_000_000
_QUICK = 5  # seconds of processor time, for a refusal


def _sparse(path):
    with path.open("ab") as file:
        file.truncate(HUGE)
    return path.name


def _saved(world, name, text):
    put(world.project, {name: text})
    return name


def _children_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _stories(count):
    return json.dumps({"userStories": [{"id": f"{n}", "title": "t", "passes": False} for n in range(count)]})


# What follows the command, and the limit that the refusal must name.
_REFUSED = {
    "a typed task": (lambda w: ["x" * 100_001], " KB"),
    "a prompt file": (lambda w: ["--prompt", _sparse(w.project / "task.md")], " KB"),
    "a plan's size": (lambda w: ["--plan", _sparse(w.project / "plan.md")], "10 MB"),
    "20,001 tasks": (lambda w: ["--plan", _saved(w, "plan.md", "- [ ] t\n" * 20_001)], "20,000"),
    "a million tasks": (lambda w: ["--plan", _saved(w, "plan.md", "- [ ] t\n" * 1_300_000)], "20,000"),
    "200,000 stories": (lambda w: ["--plan", _saved(w, "prd.json", _stories(200_000))], "20,000"),
    "a .ralphrc": (lambda w: [_sparse(w.project / ".ralphrc")], "1 MB"),
}


def _quickly(run, limit):
    before = _children_time()
    require_plain(run(), limit)
    require((took := _children_time() - before) < _QUICK, f"the refusal takes {took:.1f} s")


def _typed(world, text):
    hook = Hook(world)
    require(not hook.type(f"/ralph:loop {text}"), f"the prompt reaches the model: {hook.said[-600:]}")
    return hook.said


def _refused_by_both(world, arguments, limit):
    _quickly(lambda: _typed(world, " ".join(arguments)), limit)
    _quickly(lambda: world.ralph("run", *arguments, "--agent-cmd", "touch called", code=2), limit)


def _pasted_task(world):
    _quickly(lambda: _typed(world, "word --verify x " * 1_000_000), " KB")


def _requirements(world):
    _quickly(lambda: world.ralph("import", _sparse(world.project / "prd.md"), "--no-agent", code=2), "50 MB")


def _swelling_values(world):
    put(world.project, {".ralphrc": f"A={'😀' * 9000}\n" + "".join(f"B{n}=$A.\n" for n in range(70_000))})
    _quickly(lambda: world.ralph("run", "Do it", "--agent-cmd", SAY_DONE), "are ignored")


def _transcript(world):
    for host in ("gemini", "claude"):
        hook = Hook(world, host)
        hook.start("--completion-promise", "DONE", "--max-tokens", "1m")  # with a budget, all of it is read
        _sparse(hook.host.transcript)
        hook.host.record("")
        hook.turn(DONE)
        require((world.loop().state, world.loop().tokens) == ("done", hook.spent), f"not done: {hook.said[-600:]}")


def _output(world):
    flood = f"yes a line of output | head -c {HUGE}; echo"
    world.ralph("run", "Do it", "--agent-cmd", f"{flood}; {SAY_DONE}", "--verify", flood)


def _large_file(world):
    require_plain(world.ralph("run", _sparse(world.project / "film"), "--agent-cmd", SAY_DONE), "film (over 50 MB)")


def _many_files(world):
    for number in range(501):
        put(folder := world.project / str(number), {"first": ""})
        for name in range(999):
            os.link(f"{folder}/first", f"{folder}/{name}")
    require_plain(world.ralph("run", "Do it", "--agent-cmd", SAY_DONE), "500,000 files")


def input_limits(rng, options):
    refused = list(_REFUSED)[: 4 if options.short else None]
    for name in refused:
        with new_world(name) as world:
            world.limits[resource.RLIMIT_DATA] = MEMORY
            make, limit = _REFUSED[name]
            _refused_by_both(world, make(world), limit)
            require(not world.loop() and not (world.project / "called").exists(), "a loop started")
    cases = [_requirements, _large_file, _pasted_task]
    cases += [] if options.short else [_swelling_values, _transcript, _output, _many_files]
    for case in cases:
        with new_world(case.__name__.replace("_", " ").strip()) as world:
            world.limits[resource.RLIMIT_DATA] = MEMORY
            if options.mounts:  # half a million files are made and removed far sooner in memory
                world.mount_disk(world.project, "100m")
            case(world)
    return Counter({f"limits under {MEMORY // 1_000_000} MB": len(refused) + len(cases)})


def long_run(rng, options):
    count = 20 if options.short else 1000
    with new_world(f"{count:,} iterations") as world:
        world.furnish()
        world.may_fork = False  # a fork's memory would be mostly the campaign's
        run, samples = Run(world), []
        asked = run.start("--verify", CHECK, "--progress", "--calls", 0, "--max-iterations", count)
        runner = psutil.Process(run.process.pid)
        while asked:
            times = runner.cpu_times()
            spent = times.user + times.system + times.children_user + times.children_system
            samples.append((len(run.prompt), runner.memory_info().rss, runner.num_fds(), spent))
            put(world.project, {"step": f"{len(samples)}\n"})
            asked = run.turn(f"Step {len(samples)} is made.")
        require(len(samples) == world.loop().finished == count, f"it ends after {len(samples)}: {run.said[-600:]}")
        world.require_restorable()

        prompts, memory, files, clock = zip(*samples, strict=True)
        # Memory gains a few megabytes while SQLite's page cache fills.
        figures = {"prompt": (prompts, 1.02), "memory": (memory, 1.15), "open files": (files, 1.2)}
        if not options.short:
            figures["time"] = ([after - before for before, after in pairwise(clock)], 1.5)
        tally = Counter(iterations=count)
        for name, (values, most) in figures.items():
            ratio = statistics.mean(values[-count // 5 :]) / statistics.mean(values[count // 10 : count * 3 // 10])
            require(ratio < most, f"{name} grows {ratio:.2f} times")
            tally[f"times the early {name}"] = round(ratio, 2)
    return tally
