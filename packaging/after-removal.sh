#!/bin/sh
# Follows a removal or upgrade. Only dpkg's purge takes the state; the operator's key always stays.
set -e

has_scheduler() {
  for sign in /etc/slurm* /etc/nhc /run/slurm* /etc/systemd/system/slurmd.service; do
    [ ! -e "$sign" ] || return 0
  done
  command -v slurmd >/dev/null || grep -qsx slurmd /proc/[0-9]*/comm
}

# Slurm drains a node whose Prolog is missing, and NHC one whose check is. What names these may be
# on another host, or in a script of the site's, so they are left wherever either is found.
leave_stubs() {
  shared=/usr/share/ibmedic
  note='# ibmedic was removed. Delete this file once Slurm and NHC no longer name it.'
  mkdir -p $shared/slurm $shared/nhc
  printf '#!/bin/sh\n%s\nexit 0\n' "$note" >$shared/slurm/prolog
  cp $shared/slurm/prolog $shared/slurm/task-prolog
  # These two run the site's own checks as well.
  printf '#!/bin/sh\n%s\nexec "$@"\n' "$note" >$shared/slurm/health-check
  # shellcheck disable=SC2016
  printf '#!/bin/sh\n%s\nPATH=$PATH:/usr/local/sbin:/usr/sbin exec nhc\n' "$note" >$shared/nhc/health-check
  printf '%s\ncheck_ibmedic() { return 0; }\n' "$note" >$shared/nhc/ibmedic.nhc
  chmod -R a+rx $shared
  echo "ibmedic: scripts that do nothing stay in $shared. Delete it once Slurm and NHC name none."
}

# For a removal dpkg says "remove", and rpm that 0 copies are left.
if { [ "$1" = remove ] || [ "$1" = 0 ]; } && has_scheduler; then
  leave_stubs
fi
if [ "$1" = purge ]; then
  rm -rf /var/lib/ibmedic /var/lib/ibmedic-drained.*
fi
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
fi
