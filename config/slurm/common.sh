#!/bin/bash
# What the Prolog, the health check and the NHC function share. They source it.
# shellcheck disable=SC2034 # They read its variables.

# Slurm gives its scripts no PATH. The program that was installed with this file comes first, so
# that a tarball works wherever it is unpacked.
export PATH=${PATH:+${PATH%:.}:}/usr/local/bin:/usr/bin:/bin
if [[ ${BASH_SOURCE[0]} == */share/ibmedic/slurm/* ]]; then
  PATH=${BASH_SOURCE[0]%/share/ibmedic/slurm/*}/bin:$PATH
fi

# slurm.env.example explains these.
CHECK_OPTIONS=''
CHECK_SECONDS=10
BOOT_SECONDS=300
BOOT_WAIT_SECONDS=60
PROLOG_NOTE=/run/ibmedic-prolog-failed
OTHER_CHECKS=''
if nhc_program=$(PATH=$PATH:/usr/local/sbin:/usr/sbin command -v nhc); then
  OTHER_CHECKS="$nhc_program MARK_OFFLINE=0 DETACHED_MODE=0"
fi
settings=${IBMEDIC_SLURM_SETTINGS:-/etc/ibmedic/slurm.env}
if [[ -e $settings ]]; then
  # shellcheck source=/dev/null
  source <(tr -d '\r' <"$settings" | LC_ALL=C sed '1s/^\xef\xbb\xbf//') || exit 2
fi

readonly our_mark='ibmedic: '
readonly node=${SLURMD_NODENAME:-${HOSTNAME%%.*}}

log() {
  printf '%s\n' "$2" >&2
  timeout 2 logger -t ibmedic-slurm -p "daemon.$1" -- "$2" >/dev/null 2>&1
}

for name in CHECK_SECONDS BOOT_SECONDS BOOT_WAIT_SECONDS; do
  if [[ ! ${!name} =~ ^(0|[1-9][0-9]{0,8})$ ]]; then
    log err "$settings: $name must be a whole number of seconds"
    exit 2
  fi
done

is_booting() {
  local uptime
  read -r uptime _ </proc/uptime
  ((${uptime%.*} < BOOT_SECONDS))
}

# Prints the check's output and then its status, and is given up on after so many seconds. A
# process that is stuck in a driver cannot be killed, so nothing here waits for one to end, and
# it is handed none of Slurm's pipes.
run_check() {
  local seconds=$1 line
  shift
  while IFS= read -r -t "$seconds" line; do
    printf '%s\n' "$line"
    [[ $line != 'status '* ]] || break
  done < <(
    exec </dev/null 2>/dev/null 3>&- 4>&-
    timeout -s KILL "$seconds" ibmedic check --drain "$@" \
      2> >(exec logger -t ibmedic-slurm -p daemon.warning >/dev/null)
    printf '\nstatus %d\n' $?
  )
}

# Waits so many seconds for the ports, and sets `verdict` to drain, keep or fit, `reason`, and
# `granted` to whether a collector has counted the drain. More arguments go to the check.
# Whatever is not a well-formed answer with its own exit status is keep.
judge() {
  local wait=$1 answer options
  shift
  read -ra options <<<"$CHECK_OPTIONS"
  ((wait == 0)) || options+=(--wait "${wait}s")
  answer=$(run_check $((wait + CHECK_SECONDS + 5)) --timeout "${CHECK_SECONDS}s" "${options[@]}" "$@")
  local LC_ALL=C end=$'\n\nstatus'
  verdict=keep reason='' granted=true
  if [[ $answer =~ ^drain\ ([[:print:]]+)$end\ 1$ ]]; then
    verdict=drain reason=${BASH_REMATCH[1]}
    if [[ ${reason#* } == '[no collector] '* ]]; then
      granted=false reason=${reason/'[no collector] '/}
    fi
  elif [[ $answer =~ ^keep\ ([[:print:]]+)$end\ 0$ ]]; then
    reason=${BASH_REMATCH[1]}
    log warning "not draining $node: $reason"
  elif [[ $answer == "fit$end 0" ]]; then
    verdict=fit
  else
    answer=${answer//[^[:print:]]/ }
    log err "not draining $node: the check gave no verdict: ${answer:0:300}${answer:+.}"
  fi
}

# Sets `node_state` and `node_reason` to what Slurm holds.
read_node() {
  local text
  if ! text=$(timeout -s KILL 5 scontrol show node "$node" 2>&1) ||
    [[ ! $text =~ $'\n'\ *State=([^[:space:]]+) ]]; then
    log err "scontrol cannot show $node: ${text:-no answer}"
    return 1
  fi
  node_state=${BASH_REMATCH[1]} node_reason=''
  if [[ $text =~ $'\n'\ *Reason=([^$'\n']*) ]]; then
    node_reason=${BASH_REMATCH[1]% \[*@*\]}
  fi
}

update_node() {
  local text
  text=$(timeout -s KILL 5 scontrol update "NodeName=$node" "$@" 2>&1) && return
  log err "scontrol cannot update $node: ${text:-no answer}"
  return 1
}

# Slurm itself gives the second reason, where the Prolog failed and could not give its own.
reason_is_ours() {
  [[ $node_reason == "$our_mark"* || ($node_reason == 'Prolog error' && -e $PROLOG_NOTE) ]]
}

# A node that only waits to reboot has a reason too, and still takes jobs.
is_out_of_service() {
  [[ $node_state =~ DRAIN|FAIL|(^|\+)DOWN ]]
}

# Prints the check's --state.
standing() {
  if ! is_out_of_service || [[ -z $node_reason ]]; then
    echo in-service
  elif reason_is_ours; then
    echo drained
  else
    echo out-of-service
  fi
}

# A reason's code, and its silence if it has one.
heading_of() {
  [[ $1 =~ ^[^\ ]*(\ \[[^]]*\])? ]] && printf %s "${BASH_REMATCH[0]}"
}

# Sets `newly_drained`.
drain_node() {
  newly_drained=false
  read_node || return
  local before
  before=$(standing)
  if [[ $before == out-of-service ]]; then
    log warning "$node keeps its reason \"$node_reason\", and also has $reason"
  elif [[ $node_state != *DRAIN* ||
    $(heading_of "${node_reason#"$our_mark"}") != "$(heading_of "$reason")" ]]; then
    # The same fault with new figures is left alone, so that Slurm shows when it began.
    update_node State=DRAIN "Reason=$our_mark$reason" || return
    log err "drained $node: $reason"
    is_out_of_service || newly_drained=true
  fi
  rm -f "$PROLOG_NOTE"
}

# With no collector, nodes that fail together each find room under the cap. So each looks again once
# the others' drains are in Slurm, and this succeeds where it came too late and is back in service.
withdraw_past_cap() {
  if $granted || ! $newly_drained; then
    return 1
  fi
  sleep 2
  judge 0 --state in-service
  [[ $verdict == keep && $reason == *'(not drained: the cap '* ]] && update_node State=UNDRAIN
}

resume_node() {
  # Slurm and NHC say nothing of a second fault on a node that is drained already.
  if [[ -n $OTHER_CHECKS ]] && ! bash -c "$OTHER_CHECKS" </dev/null >/dev/null 2>&1; then
    log warning "not resuming $node: its fabric is fit, but another of its checks fails"
    return
  fi
  read_node || return
  if [[ $node_state == *DRAIN* ]] && reason_is_ours; then
    # Someone may be waiting for the drain to end in a reboot or a power-down.
    [[ ! $node_state =~ DOWN|FAIL|REBOOT ]] || return 0
    update_node State=UNDRAIN || return
    log notice "resumed $node, which was drained for ${node_reason#"$our_mark"}"
  fi
  rm -f "$PROLOG_NOTE"
}

# Sets `slurm_config` to what slurmctld runs with.
read_config() {
  slurm_config=$(timeout -s KILL 5 scontrol show config 2>&1) && return
  log err "scontrol cannot show the configuration: ${slurm_config:-no answer}"
  return 1
}

# Prints each value of one of its settings, and nothing for one that is unset.
setting() {
  sed -nE "/= *\(null\) *$/d; s/^$1(\[[0-9]+\])? *= *(.*[^ ]) *$/\2/p" <<<"$slurm_config"
}
