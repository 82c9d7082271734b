"""Each format's bytes, what survives in it, and what bad files do."""

import struct
import zlib
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tierup._errors import ProfileDataError, ProfileError, ProfileVersionError, ProfileWarning
from tierup._profile import Profile, formats
from tierup._profile.data import Dropped

RULES = """\
Lapp/Main;
HSLapp/Main;->measure(Lapp/Shape;)I+Lapp/Square;
HPLapp/Main;->mixed(Lapp/Shape;Ljava/lang/Object;I)I+]Lapp/Shape;megamorphic_types]Ljava/lang/Object;missing_types
SLapp/Main;->größe()V
HLapp/Square;->area()I
"""
BINARY = ["tierup", "art-001", "art-005", "art-009", "art-010", "art-015"]


def load(data, name="input"):
    Path(name).write_bytes(data)
    return Profile.load(name)


def deflated(body):
    return struct.pack("<II", len(body), len(zlib.compress(body))) + zlib.compress(body)


def art_010(*bodies, method_ids=16, region=b""):
    line = struct.pack("<HHIII", 1, 0, len(region), 7, method_ids) + b"k"
    return (
        b"pro\x00010\x00" + bytes([len(bodies)]) + deflated(line * len(bodies) + b"".join(region + b for b in bodies))
    )


# One DEX file, "a.apk!classes2.dex" with checksum 0xabcd: methods 3 and 5 are hot, and class 9 is resolved.
KEY, OLD_KEY = b"a.apk!classes2.dex", b"a.apk:classes2.dex"
CACHE = struct.pack("<HBBBHH", 4, 1, 0, 2, 6, 8)  # at offset 4, one group: DEX file 0, types 6 and 8
REGION = struct.pack("<HH", 3, 1) + CACHE + struct.pack("<HH", 2, 0)
BODY = struct.pack("<HHIII", 18, 1, len(REGION), 0xABCD, 8) + KEY + REGION + b"\x09\0" + bytes([0b1000, 0b10])
BY_HAND = {
    "art-001": b"pro\x00001\0" + struct.pack("<HHHHI", 1, 18, 2, 1, 0xABCD) + OLD_KEY + struct.pack("<3H", 3, 5, 9),
    "art-005": b"pro\x00005\0\1" + struct.pack("<HHII", 18, 1, 17, 0xABCD) + OLD_KEY + REGION[:-4] + b"\5\0\0\0\x09\0",
    "art-009": b"pro\x00009\0\1" + deflated(BODY),
    "art-010": b"pro\x00010\0\1" + deflated(BODY),
    "art-boot": b"\x12" + KEY + b"\0" + struct.pack("<4I", 0, 5, 0, 3),
}


@pytest.mark.parametrize("format", BY_HAND)
def test_layouts_assembled_by_hand(format):
    profile = load(BY_HAND[format])
    assert profile.hot_methods == {"a.apk!classes2.dex#3", "a.apk!classes2.dex#5"}
    assert len(profile.classes) == (format != "art-boot")
    if format in ("art-009", "art-010"):
        assert profile.startup_methods == {"a.apk!classes2.dex#3"}
        assert profile.post_startup_methods == {"a.apk!classes2.dex#1"}
        assert "call@4: #6, #8" in profile.dump()
    profile.save("copy", format)
    assert Path("copy").read_bytes() == BY_HAND[format]


@pytest.mark.parametrize("format", ["tierup", "art-009", "art-010", "art-015", "text"])
def test_lossless_formats_keep_names_flags_and_inline_caches(rules, apk, format):
    profile = rules(RULES, apk)
    assert "call@0: app.Square" in profile.dump()
    profile.save("saved", format)
    assert Profile.load("saved", apk) == profile
    assert Profile.load("saved") == profile


@pytest.mark.parametrize(
    ("format", "classes"), [("art-001", {"app.Main"}), ("art-005", {"app.Main"}), ("art-boot", set())]
)
def test_lossy_formats_say_what_they_drop(rules, apk, format, classes):
    profile = rules(RULES, apk)
    with pytest.warns(ProfileWarning, match=f"{format} dropped 3 startup and post-startup flags"):
        profile.save("saved", format)
    copy = Profile.load("saved", apk)
    assert copy.methods == profile.hot_methods
    assert copy.classes == classes


def test_art_formats_cannot_hold_a_jar(rules, jar):
    with pytest.warns(ProfileWarning, match="dropped 4 methods of no DEX file at hand"):
        rules(RULES, jar).save("saved", "art-010")


def test_text_needs_names():
    with pytest.warns(ProfileWarning, match="3 methods known only by index; give the DEX files"):
        load(BY_HAND["art-010"]).save("saved", "text")


def test_rules_as_people_save_them(rules):
    untidy = "\ufeff# rules\r\n\r\n" + "".join(
        f" \t{line.replace('->', ' -> ')}  # why\r\n" for line in RULES.splitlines()
    )
    assert rules(untidy) == rules(RULES) == rules(RULES.replace("HS", "SH ").replace("+", " + ").rstrip())


@pytest.mark.parametrize(
    "line",
    ["app.Main", "HSLapp/Main;->m", "XLapp/Main;->m()V", "Lapp/Main", "HLa;->m(Q)V", "HLa;->m()V+a", "HLa;->m()V+]"],
)
def test_a_bad_rule_is_reported_with_its_line(rules, line):
    with pytest.raises(ProfileDataError, match=r"rules\.txt: line 3: "):
        rules(f"Lapp/Main;\n\n{line}\n")


@pytest.mark.parametrize("data", [b"pro\x00016\0", b"pro\x00999\0rest", b"tierup profile 2\nrest", b"prm\x00003\0"])
def test_other_versions(data):
    with pytest.raises(ProfileVersionError, match=r"input: .* version"):
        load(data)


@pytest.fixture
def samples(rules, apk):
    profile = rules(RULES, apk)
    return {format: profile._encode(formats.ProfileFormat(format), Dropped()) for format in formats.ProfileFormat}


@pytest.mark.parametrize("format", BINARY)
def test_every_truncation_is_bad_data(samples, format):
    accepted = []
    for size in range(1, len(samples[format])):
        with suppress(ProfileDataError):
            load(samples[format][:size])
            accepted.append(size)
    # Android 7 writes files that end after any DEX file's line, so such a cut cannot be told from a whole file.
    assert len(accepted) == (2 if format == "art-001" else 0)


@settings(
    max_examples=400, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.sampled_from([*BINARY, "art-boot", "text"]), st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255))))
def test_damage_raises_only_profile_errors(samples, format, changes):
    def damage(data):
        data = bytearray(data)
        for position, byte in changes[:3]:
            data[position % len(data)] = byte
        return bytes(data)

    # Damage goes inside the zlib streams, whose checksums would otherwise catch it all.
    data = samples[format]
    if format == "tierup":
        head, _, body = data.partition(b"\n")
        data = head + b"\n" + zlib.compress(damage(zlib.decompress(body)))
    elif format in ("art-009", "art-010"):
        data = data[:9] + deflated(damage(zlib.decompress(data[17:])))
    else:
        data = damage(data)
    with suppress(ProfileError):
        profile = load(data)
        profile.dump()
        for other in formats.ProfileFormat:
            profile._encode(other, Dropped())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"order":[]', b'"order":[["app.apk","a.B.m()V"]]', "the order names an absent method"),
        (b'"order"', b'"other"', "missing field `order`"),
        (b'"method_ids":0', b'"method_ids":65537', "more than 65536 methods"),
        (b'"class_defs":[]', b'"class_defs":[-1]', "integer `-1`"),
        (b'"app.Main"]', b"7]", "expected a string"),
        (b"[1,{}]", b"[8,{}]", "unknown flags 8"),
    ],
)
def test_malformed_contents_are_explained(samples, old, new, cause):
    first_line, _, body = samples["tierup"].partition(b"\n")
    with pytest.raises(ProfileDataError, match=f"input: its contents are malformed .*{cause}"):
        load(first_line + b"\n" + zlib.compress(zlib.decompress(body).replace(old, new)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bytes(33 << 20), "larger than the limit of 32 MB"),
        (lambda: b"tierup profile 1\n" + zlib.compress(bytes(33 << 20)), "inflates to more than the limit of 32 MB"),
        (lambda: b"tierup profile 1\n" + zlib.compress(b"[" * 100_000), "malformed"),
        (lambda: b"tierup profile 1\n" + zlib.compress(b"[]," * 9_000_000), "limit of 1,000,000 entries"),
        (lambda: b"pro\x00010\0\1" + struct.pack("<II", 1 << 31, 1) + b"x", "inflates to more than the limit"),
        (lambda: art_010(b"", method_ids=1 << 31), "method count 2147483648 is out of range"),
        (lambda: art_010(bytes(4), region=b"\x10\0\0\0"), "method 16 is out of range"),
        (lambda: art_010(*[b"\xff" * 16384] * 200, method_ids=65536), "limit of 1,000,000 entries"),
        (lambda: b"PK\3\4" + bytes(100), "damaged zip file"),
        (lambda: "Lapp/Main;".encode("utf-16"), "nor text in UTF-8"),
    ],
)
def test_limits(make, message):
    with pytest.raises(ProfileDataError, match=message):
        load(make())
