# shellcheck shell=bash
# Where set-up puts things, and the ways it has of installing them. Source this file.

SETUP_DIR="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)"
WEFT_CACHE="${WEFT_CACHE:-${XDG_CACHE_HOME:-${HOME}/.cache}/weft}"
readonly SETUP_DIR WEFT_CACHE

say() {
  echo "weft: $*" >&2
}

die() {
  say "$@"
  exit 1
}

# Succeeds where set-up can install the pinned tools, unless WEFT_OWN_BAZEL is set.
can_set_up() {
  [[ -z "${WEFT_OWN_BAZEL-}" && "$(uname -sm)" == 'Linux x86_64' ]] &&
    grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release &&
    { command -v micromamba >/dev/null || [[ -f "$(home_of bazel)/.installed" ]]; }
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  if ! output="$("$@" 2>&1 </dev/null)"; then
    echo "${output}" >&2
    return 1
  fi
}

# Prints the folder of a component. Its name carries a hash of the files in this folder that
# describe it, so checkouts with different pins never disturb each other.
home_of() {
  local hash
  hash="$(cat "${SETUP_DIR}/$1".* | sha256sum)"
  echo "${WEFT_CACHE}/$1-${hash:0:8}"
}

# Usage: install_once COMPONENT COMMAND...
# Calls `COMMAND... FOLDER` to fill the component's folder. The stamp comes last, so a run that
# was interrupted starts again from nothing.
install_once() {
  local component="$1" folder
  shift
  folder="$(home_of "${component}")"
  [[ -f "${folder}/.installed" ]] && return
  mkdir -p "${WEFT_CACHE}"
  (
    flock 9
    [[ -f "${folder}/.installed" ]] && exit
    say "installing ${component} in ${folder}"
    rm -rf "${folder}"
    "$@" "${folder}" 9>&-
    touch "${folder}/.installed"
  ) 9>"${folder}.lock"
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    sudo "$@"
  fi
}

# Succeeds if as_root will work, asking for a password if there is a terminal to ask on.
can_be_root() {
  ((EUID == 0)) || sudo -n true 2>/dev/null || { [[ -t 2 ]] && sudo -v 2>/dev/null; }
}

# Installs those of the given Debian packages that are missing.
debian_packages() {
  command -v dpkg-query >/dev/null ||
    die "set-up needs Debian's apt. Elsewhere, install the equivalents of: $*; then use plain bazel."
  local package missing=()
  for package in "$@"; do
    if [[ "$(dpkg-query -W -f '${db:Status-Status} ' "${package}" 2>/dev/null)" != installed* ]]; then
      missing+=("${package}")
    fi
  done
  ((${#missing[@]} == 0)) && return
  local how="apt-get update && apt-get install --no-install-recommends ${missing[*]}"
  can_be_root || die "some packages are missing. As root, run: ${how}"
  say "installing ${missing[*]}"
  # An unrelated source may be unreachable; if ours is, the install says so.
  as_root apt-get update >/dev/null 2>&1 || true
  # Finishes an install that was interrupted, without which apt refuses to start.
  as_root dpkg --configure -a >/dev/null 2>&1 </dev/null || true
  quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 \
    install -y --no-install-recommends "${missing[@]}" || die "could not run: ${how}"
}

# Usage: conda_packages LOCK_FILE FOLDER
# The file's first line names the platform, and each line that is no comment is
# `name=version=build sha256`. Nothing else is installed.
conda_packages() {
  local lock="$1" folder="$2" specs spec sha256 platform
  [[ "$(uname -sm)" == 'Linux x86_64' ]] ||
    die "the pinned tools are for Linux on x86-64. Here, use plain bazel: see docs/bazel.md."
  command -v micromamba >/dev/null ||
    die "micromamba is missing. It is a single file; put it on PATH as described at" \
      "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" \
      "and run this again. Or use plain bazel: see docs/bazel.md."
  mapfile -t specs < <(awk '!/^#/ { print $1 }' "${lock}")
  platform="$(sed -n '1s/.* for \([a-z0-9-]*\):.*/\1/p' "${lock}")"
  quietly micromamba create -y -p "${folder}" --override-channels -c conda-forge --no-deps \
    --platform "${platform}" "${specs[@]}" ||
    die "micromamba could not install the packages in ${lock}"
  # micromamba checks each download against the sum that it records, but takes none from us.
  while read -r spec sha256; do
    grep -q "\"sha256\": *\"${sha256}\"" "${folder}/conda-meta/${spec//=/-}.json" ||
      die "${spec} does not have the checksum that ${lock} gives"
  done < <(grep -v '^#' "${lock}")
}

# Runs the pinned Bazel. conda's own `bazel` script splits quoted arguments, so this calls the
# binary, whose helpers find their libraries only if the output root is at this place.
exec_bazel() {
  local prefix
  prefix="$(home_of bazel)"
  JAVA_HOME="${prefix}/lib/jvm" exec "${prefix}/bin/bazel-real" \
    "--output_user_root=${prefix}/share/bazel" "$@"
}
