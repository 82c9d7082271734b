"""A generated class with thousands of small methods, for putting the code cache under pressure."""

from pathlib import Path

from . import cache

COUNT = 3000
_GROUP = 100

_METHOD = """
    public static int m{index}(int x) {{
        for (int i = 0; i < 8; i++) {{
            x = (x & 1) == 0 ? x * {factor} + i : x ^ (x >>> 3) + {index};
        }}
        return x;
    }}"""

_RUN = """
    /** Calls each of the first 100 * groups methods once in each round. */
    public static int run(int groups, int rounds) {{
        int x = 1;
        for (int round = 0; round < rounds; round++) {{
            {calls}
        }}
        return x;
    }}

    public static int late(int x) {{
        return x * 31 + 7;
    }}

    public static int runLate(int calls) {{
        int x = 0;
        for (int i = 0; i < calls; i++) {{
            x = late(x);
        }}
        return x;
    }}"""


def classes() -> Path:
    """Return the directory that holds `Many.class`."""
    parts = [_METHOD.format(index=index, factor=2 * index + 3) for index in range(COUNT)]
    for group in range(COUNT // _GROUP):
        calls = " ".join(f"x = m{index}(x);" for index in range(group * _GROUP, (group + 1) * _GROUP))
        parts.append(f"static int group{group}(int x) {{ {calls} return x; }}")
    parts.append(_RUN.format(calls=" ".join(f"if (groups > {g}) x = group{g}(x);" for g in range(COUNT // _GROUP))))
    source = "public class Many {" + "\n".join(parts) + "}"

    def compile_into(directory: Path) -> None:
        (directory / "Many.java").write_text(source)
        cache.javac([directory / "Many.java"], directory)

    return cache.directory(cache.entry("Many", source), compile_into)
