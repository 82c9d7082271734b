"""What a policy is asked, and what its answers do."""

import pickle
import sys
import warnings

import pytest

import tierup
from support.policies import Defaults, policy
from support.subjects import call, compile_waiter, events, many, reasons

SMALL_CACHE = {"max_capacity": "16k", "compile_threshold": 200, "warmup_threshold": 100}


def test_a_request_describes_its_method(vm):
    requests = []
    vm.jit.policy = policy(compile=lambda request: requests.append(request) or request.default)
    call(vm.method("Subject.sign"), 25, 1)
    size = events(vm, "compile")[0].details["bytecode_size"]
    assert reasons(vm, "compile") == ["hot"]
    vm.close()

    (request,) = requests
    assert (request.method, request.hotness, request.osr) == ("Subject.sign(I)I", 20, False)
    assert (request.bytecode_size, request.default) == (size, tierup.Tier.OPTIMIZED)
    assert (request.profile.branches[0].taken, request.profile.branches[0].not_taken) == (10, 0)
    assert "Subject.sign(I)I" in repr(request)
    assert pickle.loads(pickle.dumps(request)).profile == request.profile
    with pytest.raises(AttributeError):
        request.default = "baseline"


def test_another_tier(vm):
    vm.jit.policy = policy(compile=lambda request: "baseline")
    add = vm.method("Subject.add")
    assert call(add, 100, 1, 2) == 3
    assert (add.tier, reasons(vm, "compile")) == ("baseline", ["policy"])
    assert "the policy's way" in add.explain()


def test_declining_lasts_until_the_method_is_hot_again(vm):
    asked = []
    vm.jit.policy = policy(
        compile=lambda it: asked.append(it.hotness) or ("optimized" if it.hotness > 70 else "interpreter")
    )
    add = vm.method("Subject.add")
    call(add, 79, 1, 2)
    assert (asked, add.tier, reasons(vm, "refuse", "Subject")) == ([20, 40, 60], "interpreter", ["policy"])
    assert "the policy declined it" in add.explain()
    call(add, 1, 1, 2)
    assert (asked, add.tier) == ([20, 40, 60, 80], "optimized")


@pytest.mark.parametrize(
    ("answers", "tiers"),
    [
        ({}, ["baseline", "optimized"]),
        ({"baseline": "interpreter"}, ["optimized"]),
        ({"optimized": "baseline"}, ["baseline", "baseline"]),
    ],
)
def test_both_steps_of_a_promotion_are_offered(start, answers, tiers):
    vm, asked = start(baseline_threshold=30, compile_threshold=100), []
    vm.jit.policy = policy(
        compile=lambda it: asked.append((it.hotness, it.default)) or answers.get(it.default, it.default)
    )
    call(vm.method("Subject.add"), 1000, 1, 2)
    assert asked == [(30, "baseline"), (100, "optimized")]
    assert [event.details["tier"] for event in events(vm, "compile")] == tiers


def test_a_method_can_be_declined_and_its_loop_taken(vm):
    vm.jit.policy = policy(compile=lambda request: request.default if request.osr else "interpreter")
    loop = vm.method("Subject.loop")
    assert loop(1000) == 499_500
    assert (loop.tier, vm.jit.stats().osr_entries) == ("interpreter", 1)


def test_an_explicit_compilation_is_not_offered(vm):
    vm.jit.policy = policy(compile=lambda request: "interpreter", inline=lambda site: False)
    caller = vm.method("Subject.caller")
    caller(1)
    assert caller.compile()
    assert events(vm, "compile")[0].details["inlined"] == 0


def test_a_saved_profile_is_offered(start):
    trained = start()
    call(trained.method("Subject.add"), 30, 1, 2)
    compiled = {}
    for tier in "interpreter", "baseline":
        vm = start()
        vm.jit.policy = policy(compile=lambda request, tier=tier: tier)
        vm.method("Subject.other")(1)
        vm.precompile(trained.profile())
        vm.jit.wait()
        compiled[tier] = vm.method("Subject.add").tier, vm.jit.stats().precompiled
    assert compiled == {"interpreter": ("interpreter", 0), "baseline": ("baseline", 1)}


def test_assigning(vm):
    assert vm.jit.policy is None
    vm.jit.policy = never = policy(compile=lambda request: "interpreter")
    add = vm.method("Subject.add")
    call(add, 25, 1, 2)
    assert (vm.jit.policy, add.tier) == (never, "interpreter")
    for wrong in tierup.Policy, "aging":
        with pytest.raises(TypeError, match=r"an instance of tierup\.Policy"):
            vm.jit.policy = wrong
        with pytest.raises(TypeError, match=r"an instance of tierup\.Policy"):
            tierup.VM(policy=wrong)
    vm.jit.policy = None
    add(1, 2)
    assert (vm.jit.policy, add.tier) == (None, "optimized")


def test_what_is_not_overridden_is_not_called(vm):
    vm.jit.policy = policy(evict=lambda pressure: [])
    caller, calls = vm.method("Subject.caller"), []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    try:
        for _ in range(30):
            caller(1)
    finally:
        sys.setprofile(None)
    assert (calls, caller.tier) == ([], "optimized")


def test_a_site_describes_its_call(vm):
    sites = []
    vm.jit.policy = policy(inline=lambda site: sites.append(site) or site.default)
    call(vm.method("Subject.caller"), 25, 1)
    (site,) = sites
    assert (site.root, site.caller, site.callee) == ("Subject.caller(I)I", "Subject.caller(I)I", "Subject.add(II)I")
    assert (site.offset, site.depth, site.bytecode_size, site.default) == (2, 0, 4, True)
    assert site.frequency == pytest.approx(1, abs=0.2)
    assert site.graph_size > 0
    assert site.reason == "it is trivial"
    assert set(reasons(vm, "compile")) == {"hot"}


def test_refusing_to_inline(vm):
    vm.jit.policy = policy(inline=lambda site: False)
    caller = vm.method("Subject.caller")
    assert call(caller, 25, 1) == 2
    (compiled,) = events(vm, "compile", "Subject.caller")
    assert (compiled.details["reason"], compiled.details["inlined"]) == ("policy", 0)
    assert "not inlined, the policy decided so" in caller.explain()


def test_inlining_everything_stops_at_a_cap(start):
    vm, sites = start(only=["Many.*"], compile_threshold=60_000), []
    run = vm.method("Many.run")
    expected = run(30, 20)
    vm.jit.policy = policy(inline=lambda site: sites.append(site) or True)
    assert run.compile()
    assert run(30, 20) == expected
    assert 5000 < max(site.graph_size for site in sites) <= 10_000
    assert any(not site.default and site.depth == 1 for site in sites)
    assert "not inlined" in run.explain()


def test_a_call_that_must_stay_one_is_not_offered(vm):
    sites = []
    vm.jit.policy = policy(inline=lambda site: sites.append(site) or True)
    with vm.hook("Subject.add", lambda call: 7):
        caller = vm.method("Subject.caller")
        assert (call(caller, 30, 1), caller.tier) == (7, "optimized")
    assert sites == []


def fill(vm, keep_calling=None):
    """Make more methods hot, one after the other, than the cache holds."""
    for index in range(1, 80):
        call(many(vm, index), 120, 1)
        if keep_calling:
            keep_calling(1)


@pytest.mark.parametrize("collection", ["aging", "flush"])
def test_evicting_what_the_policy_chooses(start, collection):
    vm, pressures, chosen = start(**SMALL_CACHE, collection=collection), [], []

    def evict(pressure):
        pressures.append(pressure)
        answer = [entry for entry in pressure.entries if not entry.method.startswith(("Many.m0(", "Many.m1("))]
        chosen.extend(answer)
        return iter(answer)

    vm.jit.policy = policy(evict=evict)
    busy = many(vm, 0)
    call(busy, 250, 1)
    fill(vm, keep_calling=busy)

    assert len(pressures) > 2
    assert (busy.tier, many(vm, 1).tier) == ("optimized", "optimized")
    evicted = events(vm, "evict")
    assert [(event.method, event.address) for event in evicted] == [(entry.method, entry.address) for entry in chosen]
    assert set(reasons(vm, "evict")) == set(reasons(vm, "collect")) == {"policy"}
    for number, pressure in enumerate(pressures):
        idle = {entry.method: entry.idle_collections for entry in pressure.entries if not entry.osr}
        assert (idle["Many.m0(I)I"], idle["Many.m1(I)I"]) == (0, number)
        assert pressure.needed > 0
        assert not pressure.can_grow
        is_due = lambda entry: collection == "flush" or entry.osr or entry.idle_collections > 0  # noqa: E731
        assert pressure.default == list(filter(is_due, pressure.entries))


def test_a_policy_that_frees_nothing_leaves_the_rest_interpreted(start):
    vm = start(**SMALL_CACHE)
    vm.jit.policy = policy(evict=lambda pressure: [])
    fill(vm)
    assert vm.code_cache.stats().evictions == 0
    assert "cache-full" in reasons(vm, "refuse")


def test_code_on_a_stack_is_not_offered(start):
    vm, offered = start(**SMALL_CACHE), set()
    assert compile_waiter(vm)
    vm.load_class("Subject").startWaiter()
    vm.jit.policy = policy(evict=lambda it: offered.update(entry.method for entry in it.entries) or it.entries)
    fill(vm)
    assert "Many.m1(I)I" in offered
    assert "Subject.waitInside(I)I" not in offered
    assert vm.load_class("Subject").finishWaiter() == 41


def fail(_):
    raise KeyError("oops")


def leave(_):
    raise SystemExit(3)


@pytest.mark.parametrize(
    ("name", "answer", "why"),
    [
        ("compile", fail, r"compile raised KeyError: 'oops' \(.*test_policies.py, line \d+\)"),
        ("compile", leave, "raised SystemExit: 3"),
        ("compile", lambda _: "fast", "returned 'fast', which is not one of interpreter, baseline, optimized"),
        ("compile", lambda _: [], r"returned \[\]"),
        ("inline", fail, "inline raised KeyError"),
        ("inline", lambda _: None, "returned None, which is not True or False"),
        ("inline", lambda _: "no", "returned 'no'"),
        ("evict", fail, "evict raised KeyError"),
        ("evict", lambda _: None, "returned None, which is not a list of entries"),
        ("evict", lambda it: [*it.entries, 7], "returned 7, which is not one of the entries"),
        ("evict", lambda it: map(fail, it.entries), "evict raised KeyError"),
    ],
)
def test_a_fault_gives_the_default_and_one_warning(start, name, answer, why):
    def run(policy):
        vm = start(**SMALL_CACHE)
        vm.jit.policy = policy
        call(vm.method("Subject.caller"), 300, 1)
        call(vm.method("Subject.signOf"), 300, 1)
        fill(vm)
        return vm.jit.events()

    with pytest.warns(RuntimeWarning, match=why) as caught:
        assert run(policy(**{name: answer})) == run(None)
    assert len(caught) == 1


def test_a_warning_that_is_an_error_is_printed(vm, capsys):
    vm.jit.policy = policy(compile=fail)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert call(vm.method("Subject.add"), 30, 1, 2) == 3
    assert vm.method("Subject.add").tier == "optimized"
    assert "RuntimeWarning: the policy's" in capsys.readouterr().err


@pytest.mark.parametrize("collection", ["aging", "flush"])
def test_answering_with_the_defaults_gives_the_built_in_events(collection):
    def run(policy):
        options = tierup.JitOptions(background=False, initial_capacity="16k", max_capacity="64k", collection=collection)
        with tierup.VM(jit=options, policy=policy) as vm:
            string, pattern = vm.load_class("java.lang.String"), vm.load_class("java.util.regex.Pattern")
            for number in range(600):
                text = string.format("%x ab %s %.2f", number, "x", number / 3)
                pattern.compile(f"(a|b)*c{number}").matcher(text).find()
            return vm.jit.events()

    defaults, built_in = Defaults(), run(None)
    assert run(defaults) == built_in
    assert run(tierup.Policy()) == built_in
    assert defaults.asked.keys() == {"compile", "inline", "evict"}
    assert "evict" in {event.kind for event in built_in}
