#!/bin/sh
# Runs a command with loopback as its only network, where a network namespace can be made.
up='PATH=$PATH:/usr/sbin:/sbin ip link set lo up'
if unshare -n sh -c "$up" 2>/dev/null; then
  exec unshare -n sh -c "$up"' && exec "$@"' sh "$@"
fi

# Any other user has to stand in for root to bring loopback up, and then turns back into themselves.
as_before="unshare --map-user=$(id -u) --map-group=$(id -g)"
if unshare -rn sh -c "$up && $as_before true" 2>/dev/null; then
  exec unshare -rn sh -c "$up && exec $as_before"' "$@"' sh "$@"
fi
echo "No network namespace can be made here; the hosts still get only a dummy key and a loopback model." >&2
exec "$@"
