#!/bin/sh
# Installs or upgrades the `agentpost` command for this user. It is safe to run again, and while agents run.
#
#   AGENTPOST_SOURCE   anything that `pip install` takes (default: the clone that holds this script, with all extras)
#   PYTHON             the interpreter to use (default: the first of Python 3.11 or newer on PATH)
set -eu

environments="$HOME/.local/share/agentpost/environments"
bin="$HOME/.local/bin"

fail() {
    echo "install.sh: $1" >&2
    exit 1
}

find_source() {
    clone=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
    [ -f "$clone/agentpost/__init__.py" ] || fail "This is not a clone of AgentPost. Set AGENTPOST_SOURCE to one."
    echo "${clone}[all]"
}

find_python() {
    for candidate in "$@"; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    fail "AgentPost needs Python 3.11 or newer. Install it, or set PYTHON to its path."
}

# Takes an exclusive lock on a descriptor of this shell, or fails at once. macOS has no flock command.
try_lock() {
    "$python" -c "import fcntl; fcntl.flock($1, fcntl.LOCK_EX | fcntl.LOCK_NB)" 2>/dev/null
}

# Git hooks that 2.0.0 wrote name its interpreter, in repositories that we cannot find. So that path
# stays, as a script that runs the current command.
forward_git_hooks() {
    mkdir -p "$1/bin"
    cat >"$1/forwarder" <<'END'
#!/bin/sh
# Git hooks that AgentPost 2.0.0 wrote run this as `python -P -m agentpost_cli ARGUMENTS`.
[ "${1-} ${2-} ${3-}" = "-P -m agentpost_cli" ] || { echo "$0: An upgrade has replaced this Python." >&2; exit 127; }
shift 3
"$HOME/.local/bin/agentpost" "$@" || [ $? -ge 126 ]
END
    chmod 755 "$1/forwarder"
    mv -f "$1/forwarder" "$1/bin/python"
}

# A running process still imports from the environment that started it, so that one stays. Each command
# locks the file `in-use` there. 2.0.0 has no such file, and on macOS `ps` does not show the environment,
# so one of 2.0.0 stays while any AgentPost command runs.
remove_unused_environments() {
    running=$(ps -Aww -o args=) || running=unknown
    for old in "$environments"/*; do
        [ "$old" != "$fresh" ] || continue
        [ -e "$old/in-use" ] || forward_git_hooks "$old"
        case "$running" in unknown | *"$old/"*) continue ;; esac
        if [ -e "$old/in-use" ]; then
            if try_lock 8; then rm -rf -- "$old"; fi 8<"$old/in-use"
        else
            case "$running" in *"/bin/agentpost "* | *" -m agentpost_cli "*) continue ;; esac
            rm -rf -- "$old"
            forward_git_hooks "$old"
        fi
    done
}

source=${AGENTPOST_SOURCE:-$(find_source)}
if [ -n "${PYTHON-}" ]; then
    python=$(find_python "$PYTHON")
else
    python=$(find_python python3 python3.14 python3.13 python3.12 python3.11)
fi

# Each install gets a new environment, and the link moves only once that works.
mkdir -p "$environments" "$bin"
exec 9<"$environments"
try_lock 9 || fail "Another install.sh is running. Wait for it to end."
fresh=$(mktemp -d "$environments/XXXXXXXX")
trap 'rm -rf -- "$fresh"' EXIT
trap 'exit 1' HUP INT TERM
"$python" -m venv "$fresh" || fail "Cannot make an environment. On Debian and Ubuntu, install python3-venv."
"$fresh/bin/python" -m pip install --quiet --disable-pip-version-check "$source" ||
    fail "pip could not install $source. Nothing was changed."
version=$("$fresh/bin/agentpost" --version) || fail "$source has no working agentpost. Nothing was changed."
if [ -f "${AGENTPOST_ROOT:-$HOME/.agentpost}/config.toml" ]; then
    "$fresh/bin/agentpost" migrate || fail "The existing mail could not be migrated. The command was not replaced."
fi
ln -s "$fresh/bin/agentpost" "$fresh/link"
trap - EXIT
mv -f "$fresh/link" "$bin/agentpost"
# The first run ended the old watchers. Only now do the hooks that replace them find the new command.
"$bin/agentpost" migrate >/dev/null 2>&1 || true
remove_unused_environments

echo "Installed $version as $bin/agentpost."
case ":$PATH:" in
    *":$bin:"* | *":$bin/:"*) ;;
    *) echo "Warning: $bin is not on PATH, so hosts cannot find agentpost. Add to your shell's profile:
    export PATH=\"\$HOME/.local/bin:\$PATH\"" >&2 ;;
esac
echo "Next: agentpost install, which sets up the coding agents on this machine."
