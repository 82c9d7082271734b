"""Queries, the union, comparison, and checks against containers."""

import pickle
import zipfile
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tierup._errors import FormatError, ProfileMismatchError
from tierup._profile import Profile
from tierup._profile.data import Site, pack_sites, unpack_sites

MEASURE, MIXED = "app.Main.measure(Lapp/Shape;)I", "app.Main.mixed(Lapp/Shape;Ljava/lang/Object;I)I"


@pytest.fixture(params=["apk", "jar", "directory"])
def container(request):
    return request.getfixturevalue(request.param)


def test_adding_and_asking_in_every_spelling():
    profile = Profile().add(methods=["a.B.m(I)V", "La/B;->n()V", "SLa/C;->s()V", "a.D.any"], classes=["a.B", "[La/C;"])
    assert profile.hot_methods == {"a.B.m(I)V", "a.B.n()V", "a.D.any(**)**"}
    assert profile.startup_methods == {"a.C.s()V"}
    present = ["a.B.m(I)V", "La/B;->m(I)V", "a.B.m", "a.D.any(J)Z", "a.D.any", "a.B", "La/B;", "[La.C;"]
    absent = ["a.B.m()V", "a.B.other", "a.C", "a", 7]
    assert [name in profile for name in present + absent] == [True] * len(present) + [False] * len(absent)
    assert not profile.clear_classes().classes
    with pytest.raises(ValueError, match="is not the name of a method"):
        profile.add(methods=["a.B.m(int)"])


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("HLapp/Main;->mixed(**)**", {MIXED, "app.Main.mixed()I"}),
        ("HLapp/*;->area()?", {"app.Shape.area()I", "app.Square.area()I"}),
        ("HL**;->m*(Lapp/*;)I", {MEASURE}),
        ("HLapp/Square;->*", {"app.Square.<init>()V", "app.Square.area()I"}),
        ("HLapp/Main;->gr??e()V", {"app.Main.größe()V"}),
        ("HL*;->area()I", {"*.area()I"}),
    ],
)
def test_wildcards_expand_against_containers(rules, container, rule, expected):
    assert rules(rule, container).methods == expected


def test_flags_of_all_matching_rules_add_up(rules, container):
    profile = rules("SLapp/**;->**(**)**\nHLapp/Main;->measure(Lapp/Shape;)I\nLapp/S**", container)
    assert (len(profile.startup_methods), profile.hot_methods) == (8, {MEASURE})
    assert profile.classes == {"app.Shape", "app.Square"}


def test_union_and_difference(rules):
    a, b = rules("SLa;->x()V\nHLa;->y()V\nLa;"), rules("HLa;->x()V\nPLa;->z()V\nLb;")
    assert a | b == b | a == rules("HSLa;->x()V\nHLa;->y()V\nPLa;->z()V\nLa;\nLb;") != a
    assert a | a == a == pickle.loads(pickle.dumps(a))
    assert not a.diff(a)
    assert str(a.diff(b)).split("\n") == ["- a.y()V", "+ a.z()V", "~ a.x()V: S -> H", "- class a", "+ class b"]


sites = st.builds(
    Site,
    counts=st.tuples(st.integers(0, 9), st.integers(0, 9)),
    classes=st.dictionaries(st.sampled_from("abcdefg"), st.integers(0, 9), max_size=5).map(
        lambda d: tuple(sorted(d.items()))
    ),
    overflow=st.just(0),
    null_seen=st.booleans(),
    values=st.tuples(st.tuples(st.sampled_from(["", "a", "b", "*"]), st.booleans())),
)


@settings(deadline=None, derandomize=True)
@given(sites, sites)
def test_the_union_of_sites_is_commutative_and_saving_twice_changes_nothing(a, b):
    first, second = pack_sites({"call@1": a, "call@2": a}), pack_sites({"call@3": b, "call@1": b})
    both = first.union(second)
    assert both == second.union(first) == both.union(second) == pickle.loads(pickle.dumps(both))
    united = unpack_sites(both)
    assert (united["call@2"], united["call@3"]) == (a, b)
    assert united["call@1"].counts == tuple(map(max, a.counts, b.counts))
    assert united["call@1"].megamorphic == (len({name for name, _ in a.classes + b.classes}) >= 5)


def test_keys_of_build_tools_and_installers_mean_the_same_dex_file(rules, apk, tmp_path):
    profile = rules("HLapp/Square;->area()I", apk)
    (tmp_path / apk).rename("base.apk")
    installed = rules("HLapp/Square;->area()I", "base.apk")
    installed.save("installed.prof", "art-010")
    assert installed == profile
    assert (installed | profile).dump().count("checksum") == 1
    (tmp_path / "base.apk").rename(apk)
    assert Profile.load("installed.prof").methods == {"base.apk!classes2.dex#1"}
    assert Profile.load("installed.prof", apk).methods == {"app.Square.area()I"}


def test_generated_profiles():
    profile = Profile.generate(dex_files=2, method_percent=1, class_percent=2, seed=1)
    assert (len(profile.hot_methods), len(profile.classes)) == (2 * 655, 2 * 1310)
    assert profile == Profile.generate(2, 1, 2, seed=1) != Profile.generate(2, 1, 2, seed=2)
    assert len((profile | Profile.generate(2, 1, 2, seed=2)).methods) > len(profile.methods)
    with pytest.raises(ValueError, match="method_percent must be from 0 to 100"):
        Profile.generate(method_percent=101)


def test_check_reports_stale_rules_and_coverage(rules, container):
    check = rules("HLapp/Main;->mixed(**)**\nHLapp/Main;->gone()V\nHLold/**;->**(**)**\nLapp/Main;\nLapp/Gone;").check(
        container
    )
    assert check.stale == ("app.Gone", "app.Main.gone()V", "old.**.**(**)**")
    assert (check.ok, check.coverage, check.covered_classes, check.total_classes) == (False, 2 / 8, 1, 3)
    assert rules("HLapp/Main;->mixed()I").check(container)


def test_a_changed_jar_is_named(rules, jar, apk):
    old = rules("HLapp/Main;->mixed()I", jar)
    old.save("old")
    with zipfile.ZipFile(jar, "a") as archive:
        archive.writestr("new.txt", "")
    assert old.check(jar).changed == (str(jar.absolute()),)
    assert old.check(apk).missing == ("app.jar",)
    with pytest.raises(ProfileMismatchError, match=r"app\.jar has changed"):
        Profile.load("old", jar)
    with pytest.raises(ProfileMismatchError, match=r"app\.jar has the checksums"):
        old | rules("HLapp/Main;->mixed()I", jar)


def test_in_a_directory_only_the_profiled_classes_count(rules, directory):
    profile = rules("HLapp/Main;->mixed()I", directory)
    (directory / "app/Square.class").unlink()
    assert profile.check(directory).ok
    main = directory / "app/Main.class"
    main.write_bytes(main.read_bytes().replace(b"mixed", b"fixed"))
    check = profile.check(directory)
    assert (check.changed, check.stale) == ((str(directory.absolute()),), ("app.Main.mixed()I",))


@pytest.mark.parametrize(("stored", "name"), [(b"gr??e.txt", "gr??e.txt"), (b"gr\x94\xe1e.txt", "größe.txt")])
def test_a_jars_checksum_is_over_its_decoded_names(rules, jar, stored, name):
    with zipfile.ZipFile(jar, "a") as archive:
        archive.writestr("gr??e.txt", "")
    jar.write_bytes(jar.read_bytes().replace(b"gr??e.txt", stored))
    with zipfile.ZipFile(jar) as archive:
        listing = "".join(sorted(f"{entry.filename} {entry.CRC:08x}\n" for entry in archive.infolist()))
    assert name in listing
    assert f"{zlib.crc32(listing.encode()):08x}" in rules("Lapp/Main;", jar).dump()


def test_a_container_whose_name_is_not_unicode_keeps_its_key(rules, jar):
    profile = rules("Lapp/Main;", jar.rename("caf\udce9.jar"))
    profile.save("saved")
    assert list(Profile.load("saved")._contents.sections) == ["caf\udce9.jar"]


def test_a_bad_class_file_is_named(rules, directory):
    main = directory / "app/Main.class"
    main.write_bytes(main.read_bytes()[:100])
    with pytest.raises(FormatError, match=r"classes: .*app/Main\.class: Truncated"):
        rules("Lapp/Main;", directory)


def test_bad_containers_are_named(rules, tmp_path):
    (tmp_path / "cut.dex").write_bytes(b"dex\n038\0" + bytes(20))
    with pytest.raises(FormatError, match=r"cut\.dex: truncated"):
        rules("La;", "cut.dex")
    with pytest.raises(FileNotFoundError):
        rules("La;", "absent.jar")
