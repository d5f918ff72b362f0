# shellcheck shell=bash
# Supplies every Bazel module from Debian's source packages, so that no registry is needed.

# Prints the address of the Debian archive that this machine's apt uses.
debian_mirror() {
  # shellcheck disable=SC2016  # apt expands this, not the shell.
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

# Unpacks the sources in modules.lock under FOLDER. apt gets its own state, so needs no root.
unpack_sources() {
  local folder="$1" state="$1/.apt" mirror module package version sha256 archive
  mirror="$(debian_mirror)"
  if [[ -z "${mirror}" ]] && can_be_root; then
    as_root apt-get update >/dev/null 2>&1 || true
    mirror="$(debian_mirror)"
  fi
  [[ -n "${mirror}" ]] || die "apt knows no Debian archive. As root, run: apt-get update"

  mkdir -p "${state}/lists/partial"
  echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${mirror} trixie main" \
    >"${state}/sources.list"
  local apt=(apt-get -o "Dir::Etc::SourceList=${state}/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=${state}/lists" -o "Dir::Cache=${state}"
    -o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3)
  quietly "${apt[@]}" update --error-on=any || die "could not read Debian's index of sources"

  while read -r module package version sha256; do
    (cd "${state}" && quietly "${apt[@]}" source --download-only --only-source "${package}") ||
      die "could not download Debian's source package ${package}"
    archive="$(compgen -G "${state}/${package}_${version}.orig.tar.?z")" ||
      die "Debian no longer has ${package} ${version}; update tools/setup/modules.lock"
    [[ "$(sha256sum <"${archive}")" == "${sha256} "* ]] ||
      die "${package} ${version} does not have the checksum that modules.lock gives"
    mkdir "${folder}/${module}"
    tar -xf "${archive}" -C "${folder}/${module}" --strip-components=1 --no-same-owner
  done < <(grep -v '^#' "${SETUP_DIR}/modules.lock")
  rm -rf "${state}"
}

# Usage: write_module FOLDER VERSION [DEPENDENCY...]
write_module() {
  local folder="$1" version="$2" dependency
  shift 2
  mkdir -p "${folder}"
  touch "${folder}/WORKSPACE"
  {
    echo "module(name = \"${folder##*/}\", version = \"${version}\")"
    for dependency in "$@"; do
      echo "bazel_dep(name = \"${dependency}\", version = \"0\")"
    done
  } >"${folder}/MODULE.bazel"
}

install_modules() {
  local folder="$1" install_base name
  unpack_sources "${folder}"

  # Debian's `platforms` is too old, and Bazel carries a newer one.
  write_module "${folder}/.empty" 0
  install_base="$(cd "${folder}/.empty" &&
    exec_bazel --batch --ignore_all_rc_files info install_base --noenable_bzlmod 2>/dev/null)"
  cp -rL "${install_base}/platforms" "${folder}/platforms"
  write_module "${folder}/platforms" 0.0.10 rules_license
  echo 'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")' \
    >>"${folder}/platforms/MODULE.bazel"

  write_module "${folder}/bazel_skylib" 1.0.3
  write_module "${folder}/google_benchmark" 1.9.1 platforms
  # Overriding a module that a build does not use is an error. Every build uses rules_cc, so
  # these dependencies make one list of overrides right for any workspace.
  write_module "${folder}/rules_cc" 0.0.4 platforms bazel_skylib abseil-cpp google_benchmark

  # Bazel and GoogleTest name these, but a C++ build uses nothing from them.
  for name in apple_support buildozer protobuf re2 rules_java rules_license rules_proto \
    rules_python zlib; do
    write_module "${folder}/${name}" 0
  done

  # The root package of `platforms` declares its licence with this.
  mkdir "${folder}/rules_license/rules"
  touch "${folder}/rules_license/rules/BUILD"
  echo 'def license(name, **_): native.filegroup(name = name)' \
    >"${folder}/rules_license/rules/license.bzl"

  # Without bzlmod, Bazel's own files load these.
  mkdir "${folder}/rules_python/python"
  touch "${folder}/rules_python/python/BUILD"
  echo 'def py_repositories(): pass' >"${folder}/rules_python/python/repositories.bzl"
  printf 'def %s(**_): pass\n' py_binary py_library py_test >"${folder}/rules_python/python/defs.bzl"
}
