# shellcheck shell=bash
# Gives the sandbox a child of our own cgroup in each hierarchy, so that it stays within our limits.

# Prints the directory of this process's cgroup in each hierarchy.
own_cgroups() {
  local controllers path
  while IFS=: read -r _ controllers path; do
    controllers=${controllers#name=}
    if [[ -d /sys/fs/cgroup/${controllers:=unified} ]]; then
      echo "/sys/fs/cgroup/$controllers${path%/}"
    fi
  done </proc/self/cgroup
}

enter_cgroups() {
  local parent
  for parent in $(own_cgroups); do
    mkdir "$parent/$1"
    if [[ $parent == /sys/fs/cgroup/cpuset* ]]; then
      cat "$parent/cpuset.cpus" >"$parent/$1/cpuset.cpus"
      cat "$parent/cpuset.mems" >"$parent/$1/cpuset.mems"
    fi
    echo "$BASHPID" >"$parent/$1/cgroup.procs"
  done
}

# Fails while a process is left in one.
remove_cgroups() {
  local parent
  for parent in $(own_cgroups); do
    if [[ -d $parent/$1 ]]; then
      find "$parent/$1" -depth -type d -delete || return
    fi
  done
}
