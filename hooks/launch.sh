#!/bin/sh
# Usage: launch.sh HOST EVENT [HOST_PID]
# Runs at every prompt, request and turn, so it starts Python only for a Ralph command or a conversation with a loop.

[ -z "$RALPH_RUN" ] || exit 0 # `ralph run` drives its own agent

if [ "$1" = gemini ]; then key=$GEMINI_SESSION_ID; else key=$CLAUDE_PID; fi
name=armed/$1-${key:-*}

# The same folders as in ralph_hooks/system/home.py. $name is unquoted, as it is a pattern when the key is unknown.
marker=
for path in "${RALPH_HOME:-${XDG_STATE_HOME:-$HOME/.local/state}/ralph}"/$name "$HOME/${RALPH_HOME#\~/}"/$name \
  "$HOME/Library/Application Support/ralph"/$name "$HOME/.cache/ralph"/$name "${TMPDIR:-/tmp}"/ralph-*/$name; do
  [ ! -e "$path" ] || marker=$path
done

# Only a loop with --review has anything to say about a tool.
if [ "$2" = tool ]; then
  [ -n "$marker" ] && grep -q '"review"' "$marker" || exit 0
fi

python=${RALPH_PYTHON:-python3}
hook() {
  if command -v "$python" >/dev/null; then exec "$python" -IS "${0%/*}/hook.py" "$@"; fi
  [ -z "$key" ] || [ -z "$marker" ] || rm -f "$marker"
  echo '{"systemMessage": "Ralph cannot run: Python was not found. Put python3 (3.9 or later) on PATH, or run `ralph install` again."}'
}

if [ -n "$marker" ]; then
  hook "$@"
elif [ "$2" = prompt ]; then
  event=$(cat)
  case $event in
    *'/ralph:'* | *'[ralph:'* | *'[Ralph loop '*) printf %s "$event" | hook "$@" ;;
  esac
fi
