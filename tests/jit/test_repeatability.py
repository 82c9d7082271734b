"""With `background=False`, a cache under pressure gives the same events on every run."""

import pytest

import tierup
from support import subjects


@pytest.mark.parametrize("collection", ["aging", "flush"])
def test_a_small_cache_repeats(collection):
    # The library's profiles are of all sizes, so what fits depends on the order in which they were freed.
    def events():
        with tierup.VM(jit=tierup.JitOptions(background=False, max_capacity="64k", collection=collection)) as vm:
            string, pattern = vm.load_class("java.lang.String"), vm.load_class("java.util.regex.Pattern")
            for number in range(2000):
                text = string.format("%x ab %s %.2f", number, "x", number / 3)
                pattern.compile(f"(a|b)*c{number}").matcher(text).find()
            assert len(subjects.events(vm, "collect")) > 2
            return [(event.kind, event.method, event.details) for event in vm.jit.events()]

    first = events()
    for _ in range(3):
        assert events() == first
