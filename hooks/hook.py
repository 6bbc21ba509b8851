"""Starts Ralph's hook from wherever a host copied it. It must load on any Python, in order to name an old one."""

import gc
import os
import sys

gc.disable()  # collecting during the imports, and tidying up at exit, would take a fifth of the hook's time
try:
    if sys.version_info < (3, 9):  # noqa: UP036
        raise RuntimeError("python3 is older than 3.9")
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    from ralph_hooks.system.startup import defer_slow_imports

    defer_slow_imports()
    from ralph_hooks.hosts.hook import main

    gc.freeze()
    gc.enable()
    main(sys.argv[1:])
    sys.stdout.flush()
    os._exit(0)
except Exception as error:
    import json

    cause = " ".join(str(error).split())
    print(json.dumps({"systemMessage": "Ralph cannot run: " + cause + ". Fix that, or run `ralph install`."}))
