"""`python -m tierup.jpype script.py [arguments]`, or `-m module`: runs a program for which `jpype` is this package."""

import os
import runpy
import sys

from ._alias import install


def main() -> None:
    match sys.argv[1:]:
        case ["-m", module, *arguments]:
            install()
            sys.argv = [module, *arguments]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *arguments] if not script.startswith("-"):
            if not os.path.exists(script):
                sys.exit(f"tierup.jpype: there is no file {script}")
            install()
            sys.argv = [script, *arguments]
            if not sys.flags.safe_path:
                sys.path[0] = os.path.dirname(os.path.realpath(script))
            runpy.run_path(script, run_name="__main__")
        case _:
            sys.exit("usage: python -m tierup.jpype (SCRIPT | -m MODULE) [arguments]")


if __name__ == "__main__":
    main()
