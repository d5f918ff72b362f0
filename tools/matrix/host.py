"""What this machine can run by itself, where set-up does not install what is missing."""

import locale
import os
import platform
import shutil

_MINGW = ["x86_64-w64-mingw32-gcc-posix", "wine"]
# Beyond the host's own compiler. weft's toolchains run only on Linux for x86-64.
_PROGRAMS = {
    "win32-crt": _MINGW,
    "win32-raw": _MINGW,
    "ucrt-crt": ["zig", "wine"],
    "ucrt-raw": ["zig", "wine"],
    "systemd": ["systemd-analyze"],
    "musl": ["zig"],
    "arm64": ["aarch64-linux-gnu-gcc", "qemu-aarch64"],
    "clang": ["clang-19"],
    "asan": ["clang-19"],
    "tsan": ["clang-19"],
    "macos": ["zig"],
    "freebsd": ["zig"],
}
_LOCALES = ["de_DE.UTF-8", "en_US.UTF-8", "fr_FR.UTF-8"]


def is_on_its_own() -> bool:
    return bool(os.environ.get("WEFT_OWN_BAZEL"))


def obstacle(config: str) -> str:
    """Returns why the configuration cannot run here, or an empty string."""
    if config.startswith("ms-"):
        return "only set-up installs Microsoft's runtime"
    programs = _PROGRAMS.get(config, [])
    if programs and (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return "it needs Linux on x86-64"
    missing = [program for program in programs if not shutil.which(program)]
    return f"{' and '.join(missing)} must be on PATH" if missing else ""


def missing_locales() -> list[str]:
    """Returns those that the tests of cultures need."""
    missing = []
    original = locale.setlocale(locale.LC_NUMERIC)
    for name in _LOCALES:
        try:
            locale.setlocale(locale.LC_NUMERIC, name)
        except locale.Error:
            missing.append(name)
    locale.setlocale(locale.LC_NUMERIC, original)
    return missing
