# shellcheck shell=bash
# Generates the locales that the culture tests use, leaving the system's own alone.

install_locales() {
  local folder="$1" name
  mkdir "${folder}"
  for name in de_DE en_US fr_FR; do
    # glibc finds this spelling when asked for either `.UTF-8` or `.utf8`.
    quietly localedef -i "${name}" -f UTF-8 "${folder}/${name}.utf8" ||
      die "could not generate the locale ${name}.UTF-8"
  done
}
