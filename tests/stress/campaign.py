"""Puts Ralph through seeded faults. Prints a line for each scenario, and exits 1 if a promise is broken.

The seed fixes every choice. Where a kill or a race lands also depends on the machine.
"""

import argparse
import os
import random
import subprocess
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.stress import (
    branch_kills,
    clock_and_folder,
    crowd,
    disks,
    killing,
    kills,
    limits,
    losses,
    metric_kills,
    properties,
    rescue_kills,
    review_kills,
    scaling,
    stop_kills,
    stores,
)

# Each with its share of the kills.
KILLS = {
    "kill-hooks": (kills.Hooks, 0.35),
    "kill-runs": (kills.Runs, 0.12),
    "kill-guard": (kills.Guards, 0.12),
    "kill-proof": (kills.Proofs, 0.08),
    "kill-rollbacks": (kills.Rollbacks, 0.2),
    "kill-merges": (kills.Merges, 0.06),
    "kill-branches": (branch_kills.BranchRuns, 0.06),
    "kill-reverts": (branch_kills.Reverts, 0.03),
    "kill-reviews": (review_kills.Reviews, 0.06),
    "kill-attempts": (metric_kills.Attempts, 0.04),
    "kill-rescues": (rescue_kills.Rescues, 0.06),
    "kill-stops": (stop_kills.Stops, 0.06),
}
OTHERS = {
    "crowd-one-loop": crowd.on_one_loop,
    "crowd-many-loops": crowd.on_many_loops,
    "full-disk": disks.full_disk,
    "read-only-home": disks.read_only_home,
    "corrupt-store": stores.corrupt_store,
    "newer-store": stores.newer_store,
    "jumping-clock": clock_and_folder.jumping_clock,
    "lost-project": clock_and_folder.lost_project,
    "destructive-agent": losses.destructive_agent,
    "edits-in-a-wait": losses.edits_in_a_wait,
    "refused-rollback": losses.refused_rollback,
    "input-limits": limits.input_limits,
    "long-run": limits.long_run,
    "parser-scaling": scaling.parser_scaling,
    "state-machine": properties.state_machine,
    "fuzz": properties.fuzz,
}
_BATCH = 100  # kills that one worker makes in a row
_OUTER = "RALPH_STRESS_OUTER_MOUNTS"


def _options():
    names = [*KILLS, *OTHERS]
    parser = argparse.ArgumentParser(prog="python -m tests.stress", description=__doc__)
    parser.add_argument("names", metavar="NAME", nargs="*", help=f"by default all of: {', '.join(names)}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=1000, help="shared among the kill scenarios that are run")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 4), help="scenarios at once")
    parser.add_argument("--short", action="store_true", help="one kill of each kind, and few cases of the rest")
    parser.add_argument("--no-mounts", dest="mounts", action="store_false", help="do without a mount namespace")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in names]:
        parser.error(f"there is no scenario {unknown[0]}; choose from {', '.join(names)}")
    if min(options.kills, options.jobs) < 1:
        parser.error("--kills and --jobs must be at least 1")
    options.names = list(dict.fromkeys(options.names or names))
    return options


def _has_own_mounts():
    """Start again in a mount namespace, if one can be made, so that nobody else sees our mounts."""
    if sys.platform != "linux":
        return False
    current = os.readlink("/proc/self/ns/mnt")
    if os.environ.setdefault(_OUTER, current) != current:
        return True
    for how in ("-m", "-rm"):
        if not subprocess.run(f"unshare {how} mount -t tmpfs tmpfs /tmp", shell=True, capture_output=True).returncode:
            os.execvp("unshare", ["unshare", how, sys.executable, "-m", __package__, *sys.argv[1:]])
    return False


def _batches(name, options):
    if name not in KILLS:
        return [0]
    if options.short:
        return [1]
    shares = sum(share for other, (_, share) in KILLS.items() if other in options.names)
    count = max(1, round(options.kills * KILLS[name][1] / shares))
    return [min(_BATCH, count - start) for start in range(0, count, _BATCH)]


def _cpu_seconds():
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def _work(name, batch, count, options):
    """What was counted, what broke, and the CPU time taken."""
    rng, began = random.Random(f"{options.seed} {name} {batch}"), _cpu_seconds()
    try:
        tally = killing.campaign(KILLS[name][0], rng, count) if count else OTHERS[name](rng, options)
    except Exception as error:
        traceback.print_exception(error.__cause__ or error)
        return Counter(), str(error) or repr(error), _cpu_seconds() - began
    return tally, "", _cpu_seconds() - began


def main():
    options = _options()
    options.mounts = options.mounts and _has_own_mounts()
    began, broken = time.monotonic(), []
    with ProcessPoolExecutor(options.jobs) as pool:
        jobs = {
            name: [pool.submit(_work, name, *batch, options) for batch in enumerate(_batches(name, options))]
            for name in options.names
        }
        for name, batches in jobs.items():
            tallies, complaints, seconds = zip(*(batch.result() for batch in batches), strict=True)
            counted = ", ".join(f"{count:,} {what}" for what, count in sum(tallies, Counter()).items())
            complaint = "; ".join(filter(None, complaints))
            broken += [name] if complaint else []
            print(
                f"{'BROKEN' if complaint else 'ok':6} {name:17} {sum(seconds):6.1f}s of CPU  {complaint or counted}",
                flush=True,
            )
    verdict = f"broken in {', '.join(broken)}" if broken else "every promise held"
    print(f"Seed {options.seed}, {time.monotonic() - began:.0f}s: {verdict}.")
    return bool(broken)
