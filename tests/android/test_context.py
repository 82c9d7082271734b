"""The `Context` of an app, in each form that apps come in."""

import json
import os
import zipfile

import pytest

import tierup
from support import apk, dex, engines

INFO = "[com.example.secrets, 4.2, 42, 42, true, true, Hello ✓, -7, true, 0.5, 3, 28]"
RESOURCES = "[Hello ✓, Ann has 3, [one, Hello ✓], -42, 0, raw, asset, [texts]]"


def parts():
    """Return the app as a base APK, and as a split that has its assets and a translation."""
    entries = apk.entries(apk.APK)
    assets = {name: entries.pop(name) for name in list(entries) if name.startswith("assets/")}
    return entries, assets | apk.entries(apk.SPLIT)


@pytest.fixture(params=["apk", "v1", "splits", "folder", "xapk", "apks", "aab"])
def app(request, tmp_path):
    base, split = (
        apk.write(tmp_path / name, it) for name, it in zip(["base.apk", "split_a.apk"], parts(), strict=True)
    )
    if request.param in ("xapk", "apks"):
        names = {
            "xapk": ["config.a.apk", "../com.example.apk"],
            "apks": ["splits/base-a.apk", "splits/base-master.apk"],
        }
        contents = dict(zip(names[request.param], [split.read_bytes(), base.read_bytes()], strict=True))
        return [apk.write(tmp_path / f"app.{request.param}", contents | {"standalones/old.apk": b"unused"})]
    if request.param == "v1":  # a new zip has no signing block
        return [apk.write(tmp_path / "v1.apk", apk.entries(apk.APK))]
    return {"apk": [apk.APK], "splits": [split, base], "folder": [tmp_path], "aab": [apk.BUNDLE]}[request.param]


def test_java_sees_the_app(app):
    with tierup.VM(*app, apk.PROBE, deny=["files"]) as vm:
        context = vm.android.context
        assert vm.method("Probe.info")(context) == INFO
        assert vm.method("Probe.resources")(context) == RESOURCES
        info = context.getPackageManager().getPackageInfo(context.getPackageName(), 64)
        assert [it.toByteArray() for it in info.signatures] == [apk.CERTIFICATE.read_bytes()]
        assert len(vm.classes("*.Screen*")) == 5
        paths = vm.classpath
    assert [
        path for path in paths if "tierup-" in os.path.basename(os.path.dirname(path)) and os.path.exists(path)
    ] == []


def test_what_the_app_lacks_throws_as_on_a_device(vm):
    assert vm.method("Probe.absent")(vm.android.context) == "com.other, String resource ID #0x5, nothing"


def test_preferences_are_kept_in_memory(vm):
    assert vm.method("Probe.preferences")(vm.android.context) == "[kept, 5, -1, true, false]"


@pytest.mark.parametrize("source", [apk.APK, apk.BUNDLE], ids=["apk", "aab"])
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data[:9] + b"\xff" * 99])
@pytest.mark.parametrize(("name", "part"), [("AndroidManifest.xml", "manifest"), ("resources.", "resource table")])
def test_a_damaged_part_is_named_and_spoils_no_other(tmp_path, source, damage, name, part):
    entries = {path: damage(data) if name in path else data for path, data in apk.entries(source).items()}
    with tierup.VM(apk.write(tmp_path / source.name, entries), apk.PROBE) as vm:
        with pytest.raises(tierup.FormatError, match=f"its {part} is damaged"):
            vm.method("Probe.info")(vm.android.context)
        assert vm.method("Probe.own")() == 7
        assert bytes(vm.android.context.getAssets().open("texts/note.txt").readAllBytes()) == b"asset\n"


def test_what_is_not_there_is_not_made_up(tmp_path):
    with tierup.VM(apk.PROBE) as vm, pytest.raises(tierup.Error, match="no base APK"):
        vm.method("Probe.packageOf")(vm.android.context)
    unsigned = {name: data for name, data in apk.entries(apk.APK).items() if not name.startswith("META-INF")}
    with (
        tierup.VM(apk.write(tmp_path / "a.apk", unsigned), apk.PROBE) as vm,
        pytest.raises(tierup.Error, match="signed"),
    ):
        vm.method("Probe.info")(vm.android.context)


def test_a_bad_bundle_is_named(tmp_path):
    (tmp_path / "cut.aab").write_bytes(apk.BUNDLE.read_bytes()[:999])
    apk.write(tmp_path / "empty.xapk", {"manifest.json": "{}"})
    for name, cause in {"cut.aab": "truncated", "empty.xapk": "it holds no APK"}.items():
        with pytest.raises(tierup.FormatError, match=f"{name}: {cause}"):
            tierup.VM(tmp_path / name)


def test_one_command_for_each_scheme_recovers_every_string(command):
    with tierup.VM(apk.APK) as vm:
        decoders = [name for name in vm.methods() if "Screen" not in name and name.endswith("String;")]
    by_parameters = {"([BI)": 0, "(Landroid/content/Context;Ljava/lang/String;)": 1, "(Ljava/lang/String;)": 2}
    for parameters, scheme in by_parameters.items():
        [decoder] = [name for name in decoders if parameters in name]
        status, output, errors = command("call", apk.APK, decoder, "--callers")
        records = list(map(json.loads, output.splitlines()))
        assert (status, errors) == (0, "")
        assert sorted(record["result"] for record in records) == sorted(apk.SECRETS[scheme::3])
        assert list(records[0]) == ["caller", "offset", "args", "result"]


def test_an_apps_own_profile_is_dumped_by_name(tmp_path, command):
    (rules := tmp_path / "rules.txt").write_text("HL**;->**([BI)**\n")
    tierup.Profile.load(rules, [apk.APK]).save(profile := tmp_path / "baseline.prof", "art-010")
    (app := tmp_path / "app.apk").write_bytes(apk.APK.read_bytes())
    with zipfile.ZipFile(app, "a") as archive:
        archive.write(profile, "assets/dexopt/baseline.prof")
    status, output, _ = command("profile", "dump", app)
    assert (status, "([BI)Ljava/lang/String;" in output, "Decoders" in output) == (0, True, False)
    _, output, _ = command("profile", "dump", app, "--mapping", apk.MAPPING)
    assert "com.example.secrets.Decoders.xor([BI)Ljava/lang/String;" in output
    status, _, errors = command("profile", "dump", app, "--mapping", rules)
    assert (status, "line 1 is not of a mapping file" in errors) == (2, True)


def test_a_mapping_has_inlined_moved_and_changed_methods(tmp_path):
    lines = [
        "com.Big -> a.a:",
        "    int size -> a",
        "    1:2:int com.Small.inlined():7:8 -> b",
        "    1:2:int outer(com.Big[]):20 -> b",
        "    void com.Small.moved(long) -> b",
        "    3:3:void fewer(int,int):30:30 -> c",
        '      # {"id":"com.android.tools.r8.residualsignature","signature":"(I)V"}',
    ]
    (mapping := tmp_path / "mapping.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    (rules := tmp_path / "rules.txt").write_text(
        "HLa/a;->b([La/a;)I\nHLa/a;->b(J)V\nHLa/a;->c(I)V\nHLa/a;->b()I\nLa/a;"
    )
    names = {line.split()[-1] for line in tierup.Profile.load(rules).dump(mapping).splitlines()[1:]}
    assert names == {
        "com.Big.outer([Lcom/Big;)I",
        "com.Small.moved(J)V",
        "com.Big.fewer(II)V",
        "com.Big.b()I",
        "com.Big",
    }


def test_the_launcher_runs_a_bundle_and_leaves_nothing_behind(tmp_path, monkeypatch):
    base = apk.write(tmp_path / "base.apk", {"classes.dex": (dex.BUILT / "app.dex").read_bytes()})
    bundle = apk.write(tmp_path / "app.xapk", {"base.apk": base.read_bytes()})
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    assert engines.tierup("-cp", bundle, "app.App").stdout == "DEX []\n"
    assert list(scratch.glob("tierup-*")) == []
