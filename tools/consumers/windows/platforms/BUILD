platform(
    name = "windows_raw",
    constraint_values = [
        "@platforms//cpu:x86_64",
        "@platforms//os:windows",
        "@weft//backends:win32_raw",
    ],
)
