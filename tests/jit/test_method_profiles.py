"""Each row of a method's profile, as Python reads it."""

import pytest

from support.subjects import call


@pytest.fixture
def vm(start):
    return start(enabled=False, profiling=True, warmup_threshold=0)


def test_branches_and_jumps(vm):
    sign = vm.method("Subject.sign")
    call(sign, 3, 1)
    call(sign, 2, -1)
    assert [(site.offset, site.taken, site.not_taken) for site in sign.profile.branches] == [(1, 3, 2)]
    loop = vm.method("Subject.loop")
    loop(7)
    assert [(site.offset, site.taken, site.not_taken) for site in loop.profile.branches] == [(6, 1, 7), (16, 7, 0)]


def test_switches(vm):
    pick = vm.method("Subject.pick")
    for key in 1, 5, 5, 7, 8, 9:
        pick(key)
    [switch] = pick.profile.switches
    assert (switch.offset, switch.cases, switch.default) == (1, {1: 1, 5: 2}, 3)


def test_an_inline_cache_fills_and_overflows(vm):
    sides = vm.method("Subject.sides")
    for shape in 0, 1, 1, 2, 3:
        sides(shape)
    [site] = sides.profile.calls
    assert (site.offset, site.callee, site.count, site.megamorphic) == (5, "Subject$Shape.sides()I", 5, False)
    assert site.receivers == {"Subject$S1": 2, "Subject$S0": 1, "Subject$S2": 1, "Subject$S3": 1}
    sides(4)
    assert sides.profile.calls[0].megamorphic
    call(sides, 3, 5)
    [site] = sides.profile.calls
    assert (len(site.receivers), site.overflow, site.count) == (5, 3, 9)


def test_racing_threads_claim_one_row_for_each_class(vm):
    assert vm.method("Subject.sidesOnThreads")(4, 100_000) == 600_000
    [site] = vm.method("Subject.sides").profile.calls
    assert sorted(site.receivers) == [f"Subject$S{index}" for index in range(4)]
    assert not site.megamorphic
    assert 0 < site.count <= 400_000


def test_arguments_results_and_parameters(vm):
    pass_, shape = vm.method("Subject.pass"), vm.method("Subject.shape")
    pass_("text", None)
    [site] = pass_.profile.calls
    assert (site.argument_types, site.return_type, site.receivers) == (("java.lang.String", "null"), "null", {})
    pass_(shape(0), shape(1))
    [site] = pass_.profile.calls
    assert pass_.profile.parameters == site.argument_types == ("many", "Subject$S1")
    assert [seen.null_seen for seen in site.argument_types] == [False, True]
    assert (site.return_type, site.return_type.null_seen) == ("Subject$S1", True)


def test_the_receiver_is_a_parameter(vm):
    vm.method("Subject.baseValue")()
    assert vm.method("Subject$Base.value").profile.parameters == ("Subject$Base",)


def test_stores_instanceof_and_casts(vm):
    check, shape = vm.method("Subject.check"), vm.method("Subject.shape")
    assert [check(shape(index)) for index in (1, 1, 2, -1)] == [True, True, False, False]
    store, instanceof, cast = ((site.classes, site.null_seen) for site in check.profile.type_checks)
    assert store == instanceof == ({"Subject$S1": 2, "Subject$S2": 1}, True)
    assert cast == ({"Subject$S1": 2}, False)


def test_a_compilation_finds_what_happens_to_parameters(start):
    effects = start().method("Subject.effects")
    call(effects, 15, [1], [2], "kept")
    assert effects.profile.modified_parameters is None
    effects.compile()
    assert 1 in effects.profile.modified_parameters
    assert 0 not in effects.profile.modified_parameters
    assert effects.profile.escaping_parameters == (2,)


def test_a_profile_lives_in_the_data_space(vm):
    add = vm.method("Subject.add")
    before = vm.code_cache.stats()
    add(1, 2)
    after = vm.code_cache.stats()
    assert (after.code_bytes, after.data_bytes > before.data_bytes) == (0, True)
    vm.code_cache.collect(full=True)
    assert (add.profile, vm.code_cache.stats().data_bytes) == (None, 0)
    add(1, 2)
    assert add.profile.entries == 1


def test_a_profile_prints_as_annotated_bytecode(vm):
    sides = vm.method("Subject.sides")
    call(sides, 2, 3)
    lines = [line.strip() for line in str(sides.profile).splitlines()]
    assert lines[0] == "Subject.sides(I)I: 2 entries"
    assert "invoke-interface Subject$Shape.sides()I" in lines[lines.index("^ 2 calls; on Subject$S3 x2") - 1]
