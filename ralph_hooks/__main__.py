from ralph_hooks.cli import main

main()
