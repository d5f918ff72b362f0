bcr_test_module:
  module_path: tools/consumers/module
  matrix:
    platform: [ubuntu2404, macos_arm64, windows]
    bazel: [7.x, 8.x, 9.x]
  tasks:
    run_consumer:
      name: Run a program that depends on weft
      platform: ${{ platform }}
      bazel: ${{ bazel }}
      test_targets:
        - //:main
