import zipfile

import pytest

from tierup._errors import FormatError
from tierup._launcher import UsageError, parse
from tierup._options import JitOptions


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS":
        monkeypatch.delenv(name, raising=False)


def write_jar(manifest):
    with zipfile.ZipFile("app.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", manifest)


def test_what_follows_the_main_class_is_the_programs():
    launch = parse(["-Xmx64m", "-Da=b=c", "-Dflag", "a/b/Main", "-Xint", "--stats", "@x"])
    assert (launch.main_class, launch.args) == ("a.b.Main", ("-Xint", "--stats", "@x"))
    assert (launch.max_heap, launch.classpath, launch.jit) == (64 << 20, (".",), JitOptions())
    assert dict(launch.properties) == {"a": "b=c", "flag": ""}


def test_missing_class_path_entries_are_passed_over(tmp_path):
    (tmp_path / "lib").mkdir()
    launch = parse(["-cp", "lib/*:gone.jar::lib:gone/*", "Main"])
    assert (launch.classpath, launch.missing_classpath) == (("lib/*", ".", "lib"), ("gone.jar", "gone/*"))


def test_class_path_comes_from_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("CLASSPATH", str(tmp_path))
    assert parse(["Main"]).classpath == (str(tmp_path),)


def test_jit_flags():
    flags = "-Xjitthreshold:512 -Xjitmaxsize:256k -Xjitbackground:false -Xjitmaxtier:baseline -Xjitpthreadpriority:-1"
    launch = parse([*flags.split(), "-Xjitonly:a.*,b.*", "-Xjitonly:c.*", "-XX:+UseSerialGC", "Main"])
    assert launch.jit == JitOptions(
        compile_threshold=512,
        max_capacity="256k",
        background=False,
        max_tier="baseline",
        thread_priority=-1,
        only=["a.*", "b.*", "c.*"],
    )


def test_our_own_flags():
    launch = parse(["--stats", "s.json", "--report=r.html", "--stress", "gc,deopt", "--seed=7", "--log-jit", "Main"])
    assert (launch.stats, launch.report, launch.stress) == ("s.json", "r.html", ("gc", "deopt"))
    assert (launch.seed, launch.log_jit) == (7, True)


def test_saver_flags():
    launch = parse(["-Xps-min-save-period-ms:50", "-Xps-save-without-jit-notifications", "-Xps-profile-path:p", "M"])
    assert (launch.saver.min_save_period_ms, launch.saver.save_without_jit_notifications) == (50, True)
    assert (launch.saver.min_methods_to_save, launch.profile) == (10, "p")


def test_assertion_and_module_flags():
    launch = parse(["-ea", "-da:a.b...", "--add-opens", "m/p=ALL-UNNAMED", "--add-opens=m/q=n", "Main"])
    assert launch.assertions == (("", True), ("a.b...", False))
    assert dict(launch.properties) == {"jdk.module.addopens.0": "m/p=ALL-UNNAMED", "jdk.module.addopens.1": "m/q=n"}


def test_argument_file(tmp_path):
    (tmp_path / "options").write_bytes(b'\xef\xbb\xbf# comment\r\n-Xint\r\n"-Dname=two words"\r\nMain one\r\n')
    launch = parse(["@options", "two"])
    assert (launch.jit.enabled, launch.properties, launch.args) == (False, (("name", "two words"),), ("one", "two"))


def test_argument_files_serve_as_values_and_can_be_switched_off(tmp_path):
    (tmp_path / "path").write_text(".\n")
    (tmp_path / "main").write_text("Main @path")
    launch = parse(["-cp", "@path", "--stats", "@@out", "@main", "@path"])
    assert (launch.classpath, launch.stats, launch.args) == ((".",), "@out", ("@path", "@path"))
    assert parse(["--disable-@files", "@main"]).main_class == "@main"


def test_options_come_from_the_environment_in_order(tmp_path, monkeypatch):
    (tmp_path / "more").write_text("-De=file")
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", r"-Da='x y'\z -Db=tool -agentlib:watch")
    monkeypatch.setenv("JDK_JAVA_OPTIONS", "-Db=jdk -Dc=jdk @more")
    monkeypatch.setenv("_JAVA_OPTIONS", "-Dd=last -Xmx8m")
    launch = parse(["-Dc=line", "-Dd=line", "-Xmx64m", "Main"])
    assert dict(launch.properties) == {"a": r"x y\z", "b": "jdk", "c": "line", "d": "last", "e": "file"}
    assert launch.max_heap == 8 << 20
    assert "tierup: agents in C are not supported, so -agentlib:watch is left out" in launch.notices


@pytest.mark.parametrize(("value", "message"), [("Main", "only options"), ("-Da='", "quotation"), ("-Xfast", "-Xfast")])
def test_a_bad_variable_is_named(monkeypatch, value, message):
    monkeypatch.setenv("JDK_JAVA_OPTIONS", value)
    with pytest.raises(UsageError, match=f"JDK_JAVA_OPTIONS: .*{message}"):
        parse(["Main"])


def test_more_of_hotspots_flags(tmp_path):
    (tmp_path / "options").write_text("-XX:ReservedCodeCacheSize=4g -mx20m")
    (tmp_path / "boot").mkdir()
    launch = parse(["-XX:VMOptionsFile=options", "-Xbootclasspath/a:boot", "-Xlog:gc*", "-verbose:class", "Main"])
    assert (launch.jit.max_capacity, launch.max_heap, launch.classpath) == (1 << 30, 20 << 20, ("boot", "."))


def test_jar_names_its_main_class():
    write_jar(b"Manifest-Version: 1.0\r\nmain-class: com.exa\r\n mple.Main\r\n\r\nName: x\r\nMain-Class: No\r\n")
    launch = parse(["-cp", "ignored", "-jar", "-Xint", "app.jar", "x"])
    assert (launch.main_class, launch.classpath, launch.args) == ("com.example.Main", ("app.jar",), ("x",))


def test_unusable_jars_are_named(tmp_path):
    write_jar("Manifest-Version: 1.0\n")
    with pytest.raises(FormatError, match=r"app\.jar: its manifest has no Main-Class"):
        parse(["-jar", "app.jar"])
    (tmp_path / "app.jar").write_bytes((tmp_path / "app.jar").read_bytes()[:50])
    with pytest.raises(FormatError, match=r"app\.jar: truncated"):
        parse(["-jar", "app.jar"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "give a main class"),
        ("-cp", "-cp needs a value"),
        ("-jar", "-jar needs a file"),
        ("-jar gone.jar", "cannot open gone.jar: No such file"),
        ("-Xfast Main", "unknown option -Xfast"),
        ("-Xmxlots Main", "-Xmx must be a number of bytes"),
        ("-XX:MaxRAMPercentage=200 Main", "-XX:MaxRAMPercentage must be a number from 0 to 100"),
        ("-XX:ActiveProcessorCount=many Main", "-XX:ActiveProcessorCount must be an integer"),
        ("-Xjitthreshold Main", "-Xjitthreshold needs a value"),
        ("-Xjitthreshold:hot Main", "-Xjitthreshold must be an integer of at least 0, not 'hot'"),
        ("-Xjitmaxsize:2g Main", "-Xjitmaxsize must be from 8k to 1g"),
        ("-Xusejit:maybe Main", "-Xusejit must be True or False"),
        ("-Xps-min-methods-to-save:x Main", "-Xps-min-methods-to-save must be an integer"),
        ("--stress heat Main", "--stress takes any of gc, deopt, code-cache"),
        ("@gone Main", "cannot read the argument file gone"),
    ],
)
def test_usage_errors_are_one_line(arguments, message):
    with pytest.raises(UsageError, match=message) as error:
        parse(arguments.split())
    assert "\n" not in str(error.value)
