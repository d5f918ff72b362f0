# The conformance suite with each system's own compiler, plain Bazel and the public registry.
name: native

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  conformance:
    name: ${{ matrix.system.config }} on ${{ matrix.system.os }}, Bazel ${{ matrix.bazel }}
    runs-on: ${{ matrix.system.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        bazel: [7.x, 8.x, 9.x]
        system:
          - os: ubuntu-latest
            config: posix
          # std::stop_token is experimental in libc++ before version 20.
          - os: macos-latest
            config: posix
            flags: --config=with-clang --cxxopt=-fexperimental-library --linkopt=-fexperimental-library
          - os: windows-latest
            config: win32-crt
            startup: --noworkspace_rc --bazelrc=tools/msvc.bazelrc
          - os: windows-latest
            config: win32-raw
            startup: --noworkspace_rc --bazelrc=tools/msvc.bazelrc
    env:
      # Bazelisk, which the runners have as `bazel`, prefers this to .bazelversion.
      USE_BAZEL_VERSION: ${{ matrix.bazel }}
    steps:
      - uses: actions/checkout@v4
      - name: Generate locales
        if: runner.os == 'Linux'
        run: sudo locale-gen de_DE.UTF-8 en_US.UTF-8 fr_FR.UTF-8
      - name: Test
        run: >-
          bazel ${{ matrix.system.startup }} test --config=${{ matrix.system.config }}
          ${{ matrix.system.flags }} --keep_going //platform_tests/...
