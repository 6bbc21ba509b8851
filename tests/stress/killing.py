"""Aiming `kill -9` at a random moment of a phase, and counting where it really landed."""

import os
import signal
import time
from collections import Counter, defaultdict
from contextlib import suppress

import psutil

from tests.stress.world import PATIENCE, new_world, output_of, require

_POLL = 0.004
_FASTEST_POLL = 0.0002  # on a fast machine and disk, some phases last only a millisecond or two
_FIRST_GUESS = 0.03  # seconds that a phase lasts


class Trial:
    """A subclass sets the scene, and says what must hold afterwards."""

    aims = ()  # pairs of a variant and a phase

    def __init__(self, world, rng, variant, aim, with_descendants):
        self.world, self.rng, self.variant, self.aim = world, rng, variant, aim
        self.with_descendants, self.output = with_descendants, ""
        self.family = []  # the processes that there were at the kill

    def launch(self):
        """Start the process that is to be killed."""
        raise NotImplementedError

    def phase(self):
        """The phase that the files on disk show it to be in, or nothing."""
        raise NotImplementedError

    def verify(self):
        raise NotImplementedError

    def store_is_open(self):
        return (self.world.state / "ralph.db-wal").exists()

    def wait_for_orphans(self):
        """A git whose parent alone was killed runs to its end, which it reaches sooner than a person types."""
        give_up = time.monotonic() + PATIENCE
        while any(map(_is_alive, self.family)):
            require(time.monotonic() < give_up, "an orphan does not end")
            time.sleep(_POLL)

    def in_any_order(self, *steps):
        """A rollback and a resume each clear up after a crash, and neither may lean on the other."""
        for step in self.rng.sample(steps, len(steps)):
            step()


def _frozen(process):
    """Stop a process and its descendants, so that the phase seen is the phase killed. Parents come first."""
    with suppress(psutil.NoSuchProcess):
        process.suspend()
        give_up = time.monotonic() + 2
        while process.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE) and time.monotonic() < give_up:
            time.sleep(_POLL / 4)
        return [process, *(member for child in process.children() for member in _frozen(child))]
    return []


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _is_ralph(process):
    with suppress(psutil.NoSuchProcess):
        words = process.cmdline()
        is_fork = words == psutil.Process().cmdline()
        return is_fork or any(word == "ralph_hooks" or word.endswith("/hook.py") for word in words)
    return False


def _signal(processes, how):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            how(process)


def _signal_group(process, number):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, number)


def _strike(trial, process):
    """Returns the phase that was hit."""
    _signal_group(process, signal.SIGSTOP)  # at once, since a phase can be over before the descendants are found
    family = _frozen(psutil.Process(process.pid)) if process.poll() is None else []
    trial.family = family
    trial.world.cleanup.callback(_signal, family, psutil.Process.kill)
    ralph = [member for member in family if _is_ralph(member)][:1]
    phase = trial.phase() if ralph else None
    _signal(family if trial.with_descendants else ralph, psutil.Process.kill)
    _signal(family, psutil.Process.resume)
    _signal_group(process, signal.SIGCONT)
    return phase


def _watch(trial, process, interval):
    """The time and the phase, again and again until the process ends."""
    give_up = time.monotonic() + PATIENCE
    while process.poll() is None:
        require(time.monotonic() < give_up, "it hangs")
        yield time.monotonic(), trial.phase()
        time.sleep(interval)


def _attempt(trial, process, delay):
    """Kill once `delay` seconds have been spent in the phase. Returns the phase hit, and the time that was spent."""
    spent = 0
    last = None
    for now, phase in _watch(trial, process, min(_POLL, max(delay / 4, _FASTEST_POLL))):
        if last:
            spent += now - last
        last = now if phase == trial.aim else None
        if phase == trial.aim and spent >= delay:
            return _strike(trial, process), spent
    return None, spent


class _Span:
    """How long a phase lasts. The guess grows with each kill until one comes too late, which measures it."""

    def __init__(self):
        self.seconds = _FIRST_GUESS
        self.is_measured = False

    def after_hit(self):
        self.seconds *= 1.02 if self.is_measured else 3  # a measured one creeps up too, so that its end is reached

    def after_miss(self, spent):
        self.seconds = max(spent, _FASTEST_POLL)
        self.is_measured = True


def campaign(kind, rng, kills):
    """Go on until `kills` have landed inside the phases, and at least one in each if there are enough."""
    tally = Counter()
    spans = defaultdict(_Span)
    aims = rng.sample(kind.aims, len(kind.aims))
    for number in range(kills):
        variant, aim = aims[number % len(aims)]
        span = spans[variant, aim]
        with_descendants = rng.random() < 0.5
        how = "with descendants" if with_descendants else "alone"
        for _ in range(12):
            delay = rng.random() * span.seconds
            with new_world(f"{variant}, killed {how} {delay:.3f} s into '{aim}'") as world:
                trial = kind(world, rng, variant, aim, with_descendants)
                process = trial.launch()
                hit, spent = _attempt(trial, process, delay)
                trial.output = output_of(process)
                if hit:
                    trial.verify()
            if hit == aim:
                span.after_hit()
                tally.update(["kills", how, f"in {hit}"])
                break
            span.after_miss(spent)
            tally["misses"] += 1
        else:
            require(False, f"no kill lands in '{aim}' ({variant})")
    return tally


def send(process, payload):
    with suppress(BrokenPipeError), process.stdin:  # a hook with no loop does not read its event
        process.stdin.write(payload)
    process.stdin = None
    return process
