"""What the corpus must print as DEX, which HotSpot cannot run.

Most cases print what their class files do. Where desugaring shows, the oracle is HotSpot on the class files that D8
desugars in the same way. What only DEX changes is listed here, as corrections to HotSpot's output.
"""

import json
import re
from dataclasses import dataclass

from support import dex

_READS_CLASS_FILES = "it defines classes from its own class files, which are gone"
_TESTS_NOTHING_OF_DEX = {
    "Assertions": "D8 removes assertions",
    "ClassLoaders": _READS_CLASS_FILES,
    "ClassUnloading": _READS_CLASS_FILES,
    "ResolutionRaces": _READS_CLASS_FILES,
}
LEFT_OUT = _TESTS_NOTHING_OF_DEX | {
    "Serialization": "a record's stream has a hash of the plain class that it becomes; it runs desugared",
}
LEFT_OUT_IF_DESUGARED = _TESTS_NOTHING_OF_DEX | {
    "RecordsAndEnums": "the `equals` that D8 3.3 writes for a record throws when it is given null",
    **dict.fromkeys(dex.NOT_DESUGARED, "D8 cannot desugar it"),
}


@dataclass(frozen=True)
class Correction:
    reason: str
    pattern: str
    """A regular expression, which must match somewhere in HotSpot's output. `^` and `$` match at each line."""
    replacement: str
    status: int | None = None
    """The exit status, if that changes too."""


def _ends_at_record_components(line):
    reason = "a record becomes a plain class, so the program fails when it asks for the components"
    return Correction(reason, rf"^{re.escape(line)}(?s:.*)", "", status=1)


def _null_message(kinds, message):
    reason = "the message is ART's, from its common_throws.cc"
    return Correction(reason, rf"^({'|'.join(map(str, kinds))}) .*", rf"\1 {message}")


def _null_call(kind, method):
    return f"Attempt to invoke {kind} method '{method}' on a null object reference"


_HASH_CODE = _null_call("virtual", "int java.lang.Object.hashCode()")
_REGION_MATCHES = "boolean java.lang.String.regionMatches(boolean, int, java.lang.String, int, int)"
_NO_NESTS = "D8 drops nests, so reflection cannot reach a nested class's private members"
_NO_RECORDS = "a record becomes a plain class"
_NO_SEALING = "DEX has no sealed classes"
_REFUSED = "java.lang.IllegalAccessException"

_CORRECTIONS = {
    "Annotations": [
        Correction("DEX has no type annotations", r"@Annotations\.Use\(\d\) ", ""),
        _ends_at_record_components('[@Annotations.Tag("component")]'),
    ],
    "Initialisation": [
        Correction("`Ping.late = 2` becomes a static value, which is set before any code runs", "= 10 10$", "= 12 12"),
    ],
    "InlinedExceptions": [Correction("the message is ART's", r'Cannot invoke "Object\.hashCode\(\)"', _HASH_CODE)],
    "NullMessages": [
        # Only 15 throws null in the source. D8 knows that the others fail, and writes `throw null` for them.
        _null_message([0, 5, 14, 15, 17, 19], "throw with null exception"),
        _null_message([1], "Attempt to write to field 'long NullMessages.value' on a null object reference"),
        _null_message([2], "Attempt to read from field 'NullMessages NullMessages.next' on a null object reference"),
        _null_message([3, 22], "Attempt to get length of null array"),
        _null_message([4, 6], "Attempt to write to null array"),
        _null_message([7, 18], "Attempt to read from null array"),
        _null_message([8], _HASH_CODE),
        _null_message([9], _null_call("virtual", _REGION_MATCHES)),
        _null_message([10], _null_call("interface", "void java.lang.Runnable.run()")),
        _null_message([11], _null_call("virtual", "int java.lang.Integer.intValue()")),
        _null_message([12, 13, 16], _null_call("virtual", "NullMessages NullMessages.self()")),
        _null_message([21], _null_call("virtual", "int java.lang.String.length()")),
    ],
    "RecordsAndEnums": [_ends_at_record_components("[java.lang.Object first, java.lang.Object second]")],
    "Reflection": [
        Correction(_NO_SEALING, " (non-)?sealed ", " "),
        Correction(_NO_SEALING, r"\[class Reflection\$Square, class Reflection\$Blob\]", "null"),
        Correction(_NO_RECORDS, r"final record (Reflection\$Square.*), true,", r"final class \1, false,"),
        Correction(f"{_NO_RECORDS}, whose final field can be set", f"^changed\n{_REFUSED}$", "changed\nnull"),
        Correction(
            "D8 drops nests, so each class is its own host",
            r"^(\[[a-z ]*((?:class|interface) Reflection\$\w+)[,<].*), class Reflection, false, false,",
            r"\1, \2, false, false,",
        ),
        Correction("D8 drops nests, so a host has one member", "^51 7$", "51 1"),
        Correction(_NO_NESTS, r"^class java\.lang\.Byte$", _REFUSED),
        Correction(_NO_NESTS, r"^.*java\.io\.IOException: size 1$", _REFUSED),
        Correction(_NO_NESTS, r"^-9\.0 -9\n.*", f"{_REFUSED}\n{_REFUSED}"),
    ],
}
_FURTHER_IF_DESUGARED = {
    "Concatenation": [Correction('for DEX, D8 folds `"" + "x"` to a constant', "^false( true true true)$", r"true\1")],
    "Reflection": [
        Correction("records get D8's own superclass", r"java\.lang\.Record", "com.android.tools.r8.RecordTag")
    ],
}


def expected(case, *, desugared):
    """Return the exit status and the standard output."""
    status, stdout = case.expected()
    corrections = _CORRECTIONS.get(case.name, [])
    if desugared:
        corrections = corrections + _FURTHER_IF_DESUGARED.get(case.name, [])
        if case.name in dex.SHOW_DESUGARING:
            stdout = "".join(json.loads(dex.DESUGARED_OUTPUT.read_text())[case.name])
    for correction in corrections:
        stdout, count = re.subn(correction.pattern, correction.replacement, stdout, flags=re.MULTILINE)
        assert count, f"{case.name} no longer prints what needed correcting because {correction.reason}"
        status = status if correction.status is None else correction.status
    return status, without_lambda_numbers(stdout)


def without_lambda_numbers(stdout):
    """D8 numbers the classes of lambdas differently for DEX and for class files."""
    return re.sub(r"(\$\$ExternalSyntheticLambda)\d+", r"\1", stdout)
