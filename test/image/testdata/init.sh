#!/bin/sh
# The container's first process. It keeps the program's exit status apart from the runtime's.

(
  until [ -e /control/abort ]; do sleep 0.1; done
  pid=$(cat /control/pid)
  kill -TERM "$pid"
  # Concourse's patience.
  sleep 10
  kill -KILL "$pid"
) >/dev/null 2>&1 &
watcher=$!

sh -c 'echo $$ >/control/pid && exec "$@"' sh "$@"
echo $? >/control/status
kill "$watcher"
# So that a test without root can read and remove what was written.
[ ! -d /tmp/build/step ] || chown -R --reference=/control /tmp/build/step
