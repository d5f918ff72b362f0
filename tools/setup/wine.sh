# shellcheck shell=bash
# Keeps one Wine prefix and one server for all tests, which then start in milliseconds.

# Usage: in_wine PREFIX ARGUMENT...
# Wine's services outlive the command, so they must not hold our terminal or pipes.
in_wine() {
  WINEPREFIX="$1" setsid -w "${SETUP_DIR}/../runners/wine.sh" "${@:2}" </dev/null >/dev/null 2>&1
}

install_wine() {
  in_wine "$1" wineboot --init || die "wineboot could not make a prefix in $1"
  WINEPREFIX="$1" wineserver --wait
}

# Bazel kills whatever a test leaves running, so a server that tests share has to start out here.
# It ends after half an hour without a program; running one restarts that clock.
start_wine() {
  # This fails if the server is already running.
  WINEPREFIX="$1" wineserver --persistent=1800 </dev/null >/dev/null 2>&1 || true
  in_wine "$1" cmd /c exit || die "Wine does not start. Delete $1 and try again."
}
