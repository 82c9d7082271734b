"""Finding a method's call sites in an APK, beside androguard: `python -m benches.callers app.apk 'La/B;->m(I)V'`.

Each runs once, in a process of its own, from opening the file to the list. The figures are CPU seconds.
"""

import resource
import subprocess
import sys

_PROGRAMS = {
    "tierup": """
import tierup
with tierup.VM(path) as vm:
    print(len(vm.callers(method)))
""",
    "androguard": """
import re
from loguru import logger
logger.disable("androguard")
from androguard.misc import AnalyzeAPK
holder, name, descriptor = re.fullmatch(r"(.*)->(.*)(\\(.*)", method).groups()
overloads = AnalyzeAPK(path)[2].find_methods(re.escape(holder), re.escape(name) + "$")
print(sum(len(it.get_xref_from()) for it in overloads if it.descriptor.replace(" ", "") == descriptor))
""",
}


def _measure(program: str, path: str, method: str) -> tuple[float, int]:
    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    output = subprocess.check_output([sys.executable, "-c", f"path, method = {path!r}, {method!r}\n{program}"])
    return spent() - before, int(output)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    results = {name: _measure(program, *sys.argv[1:]) for name, program in _PROGRAMS.items()}
    for name, (seconds, sites) in results.items():
        print(f"{name:12}{seconds:8.2f} s {sites:8} sites")
    print(f"tierup ÷ androguard: {results['tierup'][0] / results['androguard'][0]:.3f}")


if __name__ == "__main__":
    main()
