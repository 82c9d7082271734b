"""`maven:` entries, resolved from repositories that the tests make and serve themselves."""

import hashlib
import io
import subprocess
import sys
import threading
import zipfile
from base64 import b64encode
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

import tierup
from support import launched
from tierup import _classpath


def elements(**texts):
    return "".join(f"<{tag}>{text}</{tag}>" for tag, text in texts.items())


def needs(name, version="1", **more):
    return elements(dependency=elements(groupId="com.example", artifactId=name, version=version, **more))


class Repository:
    """A folder, which a server on the loopback interface offers as the mirror of everything."""

    def __init__(self, folder, home):
        self.folder, self.home = folder, home
        self.requests, self.login = [], None

    def put(self, path, data):
        file = self.folder / "com/example" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        Path(f"{file}.sha1").write_text(hashlib.sha1(data).hexdigest())

    def publish(self, name, version="1", *dependencies, jar=None, **more):
        own = elements(groupId="com.example", artifactId=name, version=version, dependencies="".join(dependencies))
        self.put(f"{name}/{version}/{name}-{version}.pom", elements(project=own + elements(**more)).encode())
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            archive.writestr(f"{name}.txt", version)
        self.put(f"{name}/{version}/{name}-{version}.jar", jar or data.getvalue())

    def settle(self, **more):
        mirror = elements(mirror=elements(id="ours", url=self.url, mirrorOf="*"))
        (self.home / ".m2").mkdir(parents=True, exist_ok=True)
        (self.home / ".m2/settings.xml").write_text(elements(settings=elements(mirrors=mirror, **more)))


@pytest.fixture
def repository(tmp_path, monkeypatch):
    repository = Repository(tmp_path / "remote", tmp_path / "home")

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            repository.requests.append(self.path)
            if repository.login and self.headers["Authorization"] != f"Basic {b64encode(repository.login).decode()}":
                return self.send_error(401)
            return super().do_GET()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("HOME", str(repository.home))
    monkeypatch.setenv("TIERUP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in "M2_REPO", "M2_HOME", "MAVEN_HOME":
        monkeypatch.delenv(name, raising=False)
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=repository.folder)) as server:
        repository.url = f"http://127.0.0.1:{server.server_port}"
        repository.settle()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield repository
        server.shutdown()


def resolved(*names):
    return [Path(jar).stem for jar in _classpath.expand(f"maven:com.example:{name}" for name in names)]


def test_a_vm_has_the_jar_and_its_dependencies(repository, capsys):
    repository.publish("app", "1", needs("lib"))
    repository.publish("lib")
    with tierup.VM("maven:com.example:app:1") as vm:
        assert vm.load_class("java.lang.ClassLoader").getSystemResource("lib.txt") is not None
        local = repository.home / ".m2/repository/com/example"
        assert vm.classpath == (f"{local}/app/1/app-1.jar", f"{local}/lib/1/lib-1.jar")
    assert "downloading lib-1.jar from ours" in capsys.readouterr().err


def test_the_launcher_takes_coordinates_among_other_entries(repository, tmp_path):
    repository.publish("app", jar=launched.write_jar(tmp_path / "app.jar").read_bytes())
    command = [sys.executable, "-m", "tierup", "run", "-cp", "maven:com.example:app:1:absent.jar", "Launched", "a", "b"]
    assert subprocess.check_output(command, text=True) == "a|b\n"


@pytest.mark.parametrize(
    "entries",
    [
        ["a.jar", "maven:g.h:a:1.0", "b.jar", "maven:g:a:1:linux-x86_64", "lib/*"],
        ["maven:g:a:1", "maven:g:b:2", "", "maven:g:c:[1,2)", "out/classes"],
        ["maven", "./classes", "maven"],
    ],
)
def test_splitting_a_class_path(entries):
    assert _classpath.split(":".join(entries)) == entries


def test_only_what_runs_is_taken(repository):
    unwanted = [needs("absent", scope="test"), needs("absent2", scope="provided"), needs("absent3", optional="true")]
    exclusion = elements(exclusion=elements(groupId="*", artifactId="absent4"))
    repository.publish("app", "1", *unwanted, needs("lib", scope="runtime", exclusions=exclusion))
    repository.publish("lib", "1", needs("deep"))
    repository.publish("deep", "1", needs("absent4"), needs("app"))
    assert resolved("app:1") == ["app-1", "lib-1", "deep-1"]


def test_the_nearest_version_wins_across_entries(repository):
    repository.publish("far", "1", needs("middle"))
    repository.publish("middle", "1", needs("lib", "3"))
    repository.publish("near", "1", needs("lib", "2"))
    for version in "123":
        repository.publish("lib", version)
    assert resolved("far:1", "near:1") == ["far-1", "middle-1", "near-1", "lib-2"]
    assert resolved("near:1", "lib:1") == ["near-1", "lib-1"]


def test_parents_ranges_and_relocations(repository):
    managed = elements(dependencies=needs("lib", "${wanted}"))
    repository.publish("parent", packaging="pom", dependencyManagement=managed, properties=elements(wanted="[1,11)"))
    parent = elements(groupId="com.example", artifactId="parent", version="1")
    repository.publish("app", "1", needs("lib", ""), needs("old", "${project.parent.version}"), parent=parent)
    versions = "".join(elements(version=version) for version in ("9", "10", "11"))
    repository.put(
        "lib/maven-metadata.xml", elements(metadata=elements(versioning=elements(versions=versions))).encode()
    )
    repository.publish("lib", "10")
    repository.publish("old", distributionManagement=elements(relocation=elements(artifactId="new")))
    repository.publish("new")
    assert resolved("app:1") == ["app-1", "lib-10", "new-1"]


def test_a_snapshot_is_its_newest_build(repository):
    repository.publish("app", "1-SNAPSHOT")
    folder, build = repository.folder / "com/example/app/1-SNAPSHOT", "1-20240102.030405-6"
    for file in list(folder.iterdir()):
        file.rename(folder / file.name.replace("1-SNAPSHOT", build))
    builds = "".join(elements(snapshotVersion=elements(extension=it, value=build)) for it in ("pom", "jar"))
    newest = elements(snapshot=elements(timestamp="20240102.030405", buildNumber="6"), snapshotVersions=builds)
    repository.put("app/1-SNAPSHOT/maven-metadata.xml", elements(metadata=elements(versioning=newest)).encode())
    assert resolved("app:1-SNAPSHOT") == ["app-1-SNAPSHOT"]


def test_what_has_been_fetched_needs_no_network(repository, monkeypatch):
    repository.publish("app", "1", needs("lib"))
    repository.publish("lib")
    assert resolved("app:1") == ["app-1", "lib-1"]
    repository.requests.clear()
    # The second time not even the resolver is imported.
    code = "import sys, tierup; tierup.VM('maven:com.example:app:1'); assert 'jgo' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
    monkeypatch.setenv("TIERUP_CACHE", "")
    assert resolved("app:1") == ["app-1", "lib-1"]
    assert repository.requests == []


def test_a_deleted_jar_is_fetched_again(repository):
    repository.publish("app")
    (jar,) = map(Path, _classpath.expand(["maven:com.example:app:1"]))
    jar.unlink()
    assert resolved("app:1") == ["app-1"]
    assert jar.exists()


def test_settings(repository, tmp_path, monkeypatch):
    repository.publish("app")
    repository.login = b"me:secret"
    with pytest.raises(PermissionError, match="check the server 'ours'"):
        resolved("app:1")

    repository.settle(offline="true")
    with pytest.raises(FileNotFoundError, match="stay offline"):
        resolved("app:1")

    monkeypatch.setenv("TOKEN", "secret")
    server = elements(server=elements(id="ours", username="me", password="${env.TOKEN}"))
    repository.settle(servers=server, localRepository=tmp_path / "elsewhere")
    assert resolved("app:1") == ["app-1"]
    assert (tmp_path / "elsewhere/com/example/app/1/app-1.jar").exists()

    (repository.home / ".m2/settings.xml").write_text("<settings>")
    with pytest.raises(ValueError, match=r"cannot read Maven's settings in .*settings\.xml"):
        resolved("other:1")


def test_what_is_missing_is_named_with_what_needs_it(repository):
    repository.publish("app", "1", needs("lib", "7"))
    with pytest.raises(FileNotFoundError, match=r"com.example:lib:7, needed by com.example:app:1: .* ours \(http"):
        resolved("app:1")


def test_a_damaged_download_leaves_nothing(repository):
    repository.publish("app")
    (repository.folder / "com/example/app/1/app-1.jar").write_bytes(b"half")
    with pytest.raises(tierup.FormatError, match=r"app-1\.jar .* checksum"):
        resolved("app:1")
    assert [file.name for file in (repository.home / ".m2/repository").rglob("app-*")] == ["app-1.pom"]


@pytest.mark.parametrize("name", ["app", "app:", "app:1:a:b", "../app:1", "app:.."])
def test_malformed_coordinates(repository, name):
    with pytest.raises(ValueError, match="maven:GROUP:ARTIFACT:VERSION"):
        resolved(name)


def test_without_the_extra(repository):
    code = "import sys, tierup; sys.modules['jgo'] = None; tierup.VM('maven:com.example:app:1')"
    assert "its `maven` extra" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
