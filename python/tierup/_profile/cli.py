"""`tierup profile`. The exit status is 0 for success, 1 for a difference or a failed check, and 2 for an error."""

import argparse
import operator
import os
import sys
import warnings
import zipfile
from collections.abc import Sequence
from functools import reduce

from .._bundles import Unpacked
from .._classpath import split, with_apks_unpacked
from .._errors import Error
from .._terminal import harmless
from .formats import ProfileFormat
from .profile import Profile


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tierup profile", description="Read, combine and convert saved profiles.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *, reads: bool = True, writes: bool = False) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        if reads:
            sub.add_argument(
                "-cp",
                "--classpath",
                "--apk",
                action="extend",
                default=[],
                type=split,
                metavar="PATH",
                help="the JARs, directories, APKs or DEX files that the profile describes",
            )
        if writes:
            sub.add_argument("-o", "--output", required=name == "merge", metavar="FILE")
            sub.add_argument("-f", "--format", choices=[str(format) for format in ProfileFormat], default="tierup")
            sub.add_argument("--force", action="store_true", help="write over a file that is damaged or no profile")
        return sub

    dump = command("dump", "Print all that a profile holds.")
    dump.add_argument("profile", help="or an app that has a baseline profile")
    dump.add_argument("--mapping", metavar="FILE", help="R8's mapping file, for the names from the source")

    merge = command("merge", "Add profiles to the output, which is created if need be.", writes=True)
    merge.add_argument("profiles", nargs="+")

    diff = command("diff", "Print what changes from one profile to another.")
    diff.add_argument("old")
    diff.add_argument("new")

    check = command("check", "Report stale rules and coverage against the containers.")
    check.add_argument("profile")
    check.add_argument("containers", nargs="*", help="as with --classpath")
    check.add_argument("--min-coverage", type=float, default=0, metavar="PERCENT", help="fail below this, of methods")

    convert = command("convert", "Write a profile in another format.", writes=True)
    convert.add_argument("profile")
    convert.add_argument("target", nargs="?", help="as with --output")
    convert.add_argument("--metadata", metavar="FILE.profm", help="needed to convert ART's 010 to 001 or 015")

    generate = command("generate", "Write a random profile of imaginary DEX files.", reads=False, writes=True)
    generate.add_argument("target", nargs="?", help="as with --output")
    generate.add_argument("--dex-files", type=int, default=20)
    generate.add_argument("--method-percent", type=float, default=5)
    generate.add_argument("--class-percent", type=float, default=5)
    generate.add_argument("--seed", type=int, default=0)
    return parser


def _dump(path: str, classpath: list[str], mapping: str | None) -> str:
    """An app's own profile describes that app."""
    unpacked: list[Unpacked] = []
    base = with_apks_unpacked([path], unpacked)[0]
    is_app = zipfile.is_zipfile(base) or base.lower().endswith(".apk")
    return Profile.load(base, classpath or ([base] if is_app else [])).dump(mapping)


def _run(args: argparse.Namespace) -> int:
    match args.command:
        case "dump":
            print(harmless(_dump(args.profile, args.classpath, args.mapping)), end="")
        case "diff":
            difference = Profile.load(args.old, args.classpath).diff(Profile.load(args.new, args.classpath))
            print(difference)
            return 1 if difference else 0
        case "check":
            if not args.classpath + args.containers:
                raise ValueError("give the containers to check against")
            check = Profile.load(args.profile).check(*args.classpath, *args.containers)
            print(check)
            return 0 if check.ok and check.coverage * 100 >= args.min_coverage else 1
        case "merge":
            union = reduce(operator.or_, (Profile.load(path, args.classpath) for path in args.profiles))
            union.save(args.output, args.format, merge=True, force=args.force)
        case _:
            if bool(args.output) == bool(args.target):
                raise ValueError("give one file to write")
            if args.command == "convert":
                profile = Profile.load(args.profile, args.classpath, metadata=args.metadata)
            else:
                profile = Profile.generate(args.dex_files, args.method_percent, args.class_percent, args.seed)
            profile.save(args.output or args.target, args.format, force=args.force)
    return 0


def main(arguments: Sequence[str]) -> int:
    """Run `tierup profile` with the arguments that follow it, and return the exit status."""
    args = _parser().parse_args(arguments)
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            status = _run(args)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush fails too
            status = 0
        except (Error, OSError, ValueError) as error:
            print(f"tierup profile {args.command}: {error}", file=sys.stderr)
            status = 2
    for warning in caught:
        print(f"warning: {warning.message}", file=sys.stderr)
    return status
