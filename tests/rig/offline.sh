#!/bin/sh
# Runs a command with loopback as its only network, where a network namespace can be made.
up='PATH=$PATH:/usr/sbin:/sbin ip link set lo up'
for how in -n -rn; do
  if unshare "$how" sh -c "$up" 2>/dev/null; then
    exec unshare "$how" sh -c "$up"' && exec "$@"' sh "$@"
  fi
done
echo "No network namespace can be made here; the hosts still get only a dummy key and a loopback model." >&2
exec "$@"
