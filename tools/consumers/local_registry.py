"""Usage: local_registry.py MODULES FOLDER MODULE_FILE...

Writes a Bazel registry in FOLDER. It offers each folder of MODULES as every version that some
module's file asks for.
"""

import json
import pathlib
import re
import sys

DEPENDENCY = re.compile(r'bazel_dep\(\s*name = "([^"]+)",\s*version = "([^"]+)"')
OWN_VERSION = re.compile(r'(module\([^)]*?version = ")[^"]*')


def main(modules: pathlib.Path, registry: pathlib.Path, *others: pathlib.Path) -> None:
    for file in [*modules.glob("*/MODULE.bazel"), *others]:
        for name, version in DEPENDENCY.findall(file.read_text()):
            source = modules / name
            if not source.exists():
                continue
            entry = registry / "modules" / name / version
            entry.mkdir(parents=True, exist_ok=True)
            text = OWN_VERSION.sub(rf"\g<1>{version}", (source / "MODULE.bazel").read_text())
            (entry / "MODULE.bazel").write_text(text)
            (entry / "source.json").write_text(
                json.dumps({"type": "local_path", "path": str(source)}))
    (registry / "bazel_registry.json").write_text("{}")


if __name__ == "__main__":
    main(*map(pathlib.Path, sys.argv[1:]))
