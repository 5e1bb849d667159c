# Rollbook's hook. The agent's shell sources or runs it, with the agent's name in $1 and the payload on stdin.
# The agent waits for this, so it runs one program and leaves the rest to the shipper.
exec >/dev/null 2>&1
umask 077
cd @HOME@ || exit 0

if [ "${ROLLBOOK_OFF:-0}" != 0 ]; then
    id=$(LC_ALL=C grep -ao '"session_id" *: *"[A-Za-z0-9._-]*"')
    id=${id#*:*\"}
    [ -d off ] || mkdir off
    true >"off/$1-${id%%\"*}"
    exit 0
fi

[ -d spool/calls ] || mkdir -p spool/calls
call=spool/calls/$$
while [ -e "$call.v1" ]; do call=$call+; done
set -C
# Fields end in NUL, and the payload is the last. Its NUL shows that the file is whole.
{ printf '%s\0' "agent=$1" "token=${ROLLBOOK_TOKEN:+set}" @NOTED@ ""; LC_ALL=C cat; printf '\0'; } >"$call.v1"

# A pid alone may be stale. A running shipper dates its pid file ahead, and works in this directory.
read -r pid <shipper.pid && kill -0 "$pid" && [ shipper.pid -nt "$call.v1" ] &&
    { [ ! -d "/proc/$pid" ] || [ "/proc/$pid/cwd" -ef . ]; } && exit 0
/bin/sh ./start-shipper.sh </dev/null &
exit 0
