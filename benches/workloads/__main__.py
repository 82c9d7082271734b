"""Prints the class path of a workload."""

import argparse
import os

from . import CHECKSUMS, classpath

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benches.workloads", description=__doc__)
    parser.add_argument("name", choices=CHECKSUMS)
    print(os.pathsep.join(map(str, classpath(parser.parse_args().name))))
