"""`name in profile` goes by an index, which must follow the profile's changes."""

from tierup import Profile
from tierup._profile import names


def test_lookups_follow_changes():
    profile = Profile().add(classes=["a.B"])
    assert ("a.B" in profile, "a.B.m" in profile) == (True, False)
    profile.add(methods=["a.B.m(I)V"])
    assert ("a.B.m" in profile, "a.B.m" in profile.hot_methods, "a.B.m(J)V" in profile) == (True, True, False)
    profile.clear_classes()
    assert "a.B" not in profile


def test_only_patterns_that_begin_alike_are_tried(rules, monkeypatch):
    profile = rules("".join(f"HLa/C{i};->get*(**)**\n" for i in range(2000)) + "HL**/Any;->?()V\nHLb/B;->m(*)V\n")
    tried, glob = [], names.glob
    monkeypatch.setattr(names, "glob", lambda pattern, text: tried.append(pattern) or glob(pattern, text))
    found = ["a.C1999.getX(I)V", "La/C7;->get()I", "a.C7.getY", "x.y.Any.m()V", "b.B.m", "b.B.m(I)V"]
    absent = ["a.C2000.getX()V", "a.C7.set()V", "x.Any.mm()V", "b.B.m(I)I", "a.C7"]
    assert [name for name in found + absent if name in profile] == found
    assert len(tried) < 100
