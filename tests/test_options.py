import dataclasses
import pickle

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tierup import Collection, JitOptions, Tier, _core
from tierup._sizes import format_size, parse_size


def thresholds(options):
    return options.warmup_threshold, options.compile_threshold, options.osr_threshold


def test_defaults():
    options = JitOptions()
    assert thresholds(options) == (256, 2048, 4096)
    assert (options.sample_batch, options.initial_capacity, options.max_capacity) == (128, 1 << 20, 64 << 20)
    assert options.collection is Collection.AGING
    assert options.max_tier is Tier.OPTIMIZED


def test_what_is_derived_from_the_cores_defaults_is_the_cores_default_too():
    assert JitOptions().as_dict() == _core.JIT_DEFAULTS | {"dump_on_close": False}


def test_art_defaults():
    options = JitOptions.art()
    assert thresholds(options) == (5120, 10240, 20480)
    assert (options.priority_thread_weight, options.invoke_transition_weight) == (5, 10)
    assert (options.sample_batch, options.initial_capacity, options.thread_priority) == (512, 64 << 10, 9)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"compile_threshold": 1000}, (512, 1024, 2048)),
        ({"compile_threshold": 1}, (0, 512, 1024)),
        ({"compile_threshold": 0}, (5120, 0, 0)),
        ({"compile_threshold": 40_000}, (5120, 40_448, 65_024)),
        ({"compile_threshold": 1_000_000}, (5120, 64_512, 65_024)),
        ({"osr_threshold": 0}, (0, 512, 1024)),
        ({"osr_threshold": 6000}, (5120, 5632, 6144)),
        ({"warmup_threshold": 20_000}, (9728, 10_240, 20_480)),
        ({"sample_batch": 1, "warmup_threshold": 3, "compile_threshold": 7}, (3, 7, 14)),
    ],
)
def test_thresholds_are_rounded_and_ordered(changes, expected):
    assert thresholds(JitOptions.art(**changes)) == expected


@settings(deadline=None, derandomize=True)
@given(st.integers(1, 32767), st.integers(0, 100_000), st.integers(1, 100_000), st.none() | st.integers(0, 100_000))
def test_thresholds_always_fit_the_counter(step, warmup, compile_, osr):
    options = JitOptions(sample_batch=step, warmup_threshold=warmup, compile_threshold=compile_, osr_threshold=osr)
    low, middle, high = thresholds(options)
    assert 0 <= low < middle < high <= 65535
    assert low % step == middle % step == high % step == 0


def test_copies_derive_afresh():
    options = pickle.loads(pickle.dumps(JitOptions.art(compile_threshold=512)))
    assert thresholds(options) == (0, 512, 1024)
    assert thresholds(options.replace(compile_threshold=20_480)) == (5120, 20_480, 40_960)
    assert options.replace(compile_threshold=None) == JitOptions.art()


def test_capacities():
    assert JitOptions(max_capacity="70k").max_capacity == 64 << 10
    assert JitOptions(max_capacity="256k").initial_capacity == 256 << 10
    assert JitOptions.art(max_capacity="16k").initial_capacity == 16 << 10


def test_implied_options():
    assert JitOptions(perf_map=True).collection == "off"
    assert not JitOptions(enabled=False).profiling
    assert JitOptions(enabled=False, profiling=True).profiling


def test_values_are_taken_as_people_give_them():
    options = JitOptions(only="a.B.*", exclude=iter(["x", "y"]), threads=numpy.int64(2), max_tier="baseline")
    assert (options.only, options.exclude, options.threads) == (("a.B.*",), ("x", "y"), 2)
    assert repr(options) == "JitOptions(threads=2, max_tier='baseline', only=('a.B.*',), exclude=('x', 'y'))"
    assert options.replace(threads=1).exclude == ("x", "y")


def test_options_are_frozen_and_hashable():
    with pytest.raises(dataclasses.FrozenInstanceError):
        JitOptions().enabled = False
    assert len({JitOptions(), JitOptions(compile_threshold=2000), JitOptions.art()}) == 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"compile_threshold": -1}, "compile_threshold must be an integer of at least 0"),
        ({"compile_threshold": 1.5}, "compile_threshold must be an integer"),
        ({"sample_batch": 0}, "sample_batch must be an integer from 1 to 32767"),
        ({"priority_thread_weight": 0}, "priority_thread_weight must be an integer of at least 1"),
        ({"invoke_transition_weight": 257}, r"invoke_transition_weight must be from 1 to .* \(256\)"),
        ({"max_capacity": "2g"}, "max_capacity must be from 8k to 1g"),
        ({"max_capacity": "lots"}, "max_capacity must be a number of bytes"),
        ({"initial_capacity": "2m", "max_capacity": "1m"}, r"initial_capacity must be at most .* \(1m\)"),
        ({"collection": "never"}, "collection must be one of flush, aging, off"),
        ({"max_tier": "interpreter"}, "max_tier must be one of baseline, optimized"),
        ({"background": "false"}, "background must be True or False"),
        ({"only": [1]}, "only must be a list of strings"),
        ({"treshold": 1}, "treshold is no JIT option"),
    ],
)
def test_a_bad_option_is_named_with_its_range(changes, message):
    with pytest.raises(ValueError, match=message):
        JitOptions().replace(**changes)


def test_sizes():
    assert [parse_size(size) for size in (7, "7", "64K", " 256m ", "1g")] == [7, 7, 64 << 10, 256 << 20, 1 << 30]
    assert [format_size(size) for size in (0, 1000, 1536 << 10, 1 << 30)] == ["0", "1000", "1536k", "1g"]


@pytest.mark.parametrize("size", ["", "m", "-1", "1.5g", "1_0", -1, True, 1.0])
def test_bad_sizes(size):
    with pytest.raises(ValueError, match="max_heap must be"):
        parse_size(size, "max_heap")
