#!/bin/bash
# Runs a command with what Linux can imitate of macOS, in namespaces that end with it. It needs root.
#
#   run.sh fast COMMAND...       temporary files are in memory, and a full flush takes 5 ms
#   run.sh caseless COMMAND...   they are on zfs-fuse, whose names ignore case and composition, as those of
#                                APFS do. As on any FUSE volume of macOS, a full flush is refused.
set -euo pipefail
if [ $$ != 1 ]; then
    exec unshare --mount --pid --fork --kill-child bash "$0" "$@"
fi

mount -t tmpfs tmpfs /run
mkdir -p /run/lock /run/processes /run/private
mount -t proc proc /run/processes
mount -t proc proc /proc

if [ "$1" = caseless ]; then
    mount -t tmpfs tmpfs /var/lib/zfs
    truncate --size 4G /run/pool
    zfs-fuse --no-daemon --no-kstat-mount --fuse-attr-timeout 0 --fuse-entry-timeout 0 >/dev/null 2>&1 &
    for _ in {1..100}; do zpool list >/dev/null 2>&1 && break || sleep 0.1; done
    zpool create -o cachefile=none -m /run/private -O casesensitivity=insensitive -O normalization=formD \
        -O atime=off macos /run/pool
    export MACOS_FLUSH=refused
fi
shift

# The temporary folder of macOS has a long path, which leads through a link.
ln -s private /run/var
export TMPDIR=/run/var/folders/zz/0123456789abcdefghijklmnopqrst/T/
mkdir -p "$TMPDIR"

# There is no /proc, but there is /dev/fd, which Linux keeps there.
mount -t tmpfs tmpfs /proc
mkdir /proc/self
ln -s /run/processes/self/fd /proc/self/fd

ulimit -S -n 256
"$@" # This shell stays as the first process, to reap orphans.
exit
