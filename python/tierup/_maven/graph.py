"""Chooses the libraries that a program needs at run time, as Maven would for a project that depends on the roots.

jgo builds each POM's effective model. The walk over those is here, since jgo's follows neither relocations nor ranges
of versions, and passes in silence over a POM that it fails to fetch.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cmp_to_key
from xml.etree.ElementTree import ParseError

import requests
from jgo.maven import POM, Component, Dependency, Model, compare_versions, version_in_range

from .._errors import FormatError
from .coordinates import Coordinates
from .downloads import Downloader
from .settings import Settings

_JAVA_RELEASE = "25"
# The types of dependency that are JARs for the class path, and the classifier that each implies.
_JAR_TYPES = {"jar": "", "bundle": "", "ejb": "", "maven-plugin": "", "test-jar": "tests", "ejb-client": "client"}
_RELOCATION = {"group": "groupId", "artifact": "artifactId", "version": "version"}


@dataclass
class _Node:
    coordinates: Coordinates
    parent: _Node | None = None
    exclusions: frozenset[tuple[str, str]] = frozenset()
    """Groups and artifacts, either of which may be `*`, that are left out below this node."""
    has_jar: bool = True
    children: list[_Node] = field(default_factory=list)
    """Those of its dependencies that no nearer node has too."""
    former: list[Coordinates] = field(default_factory=list)
    """What it was before each relocation."""

    def excludes(self, other: Coordinates) -> bool:
        return any(group in ("*", other.group) and name in ("*", other.artifact) for group, name in self.exclusions)

    def __str__(self) -> str:
        return f"{self.coordinates}, needed by {self.parent}" if self.parent else str(self.coordinates)


def fetch_all(roots: Sequence[Coordinates]) -> list[list[str]]:
    """Return the JARs of each root, in the order of Maven's class path."""
    with requests.Session() as session:
        graph = _Graph(Downloader(Settings(), session))
        nodes = [_Node(root) for root in roots]
        chosen = graph.choose(nodes)
        return [list(graph.jars(node)) if chosen[node.coordinates.library] is node else [] for node in nodes]


class _Graph:
    def __init__(self, downloader: Downloader) -> None:
        self._downloader = downloader
        self._context = downloader.context

    def choose(self, roots: list[_Node]) -> dict[tuple[str, str, str], _Node]:
        """Give the roots their descendants. The walk is breadth first, since the nearest version of a library wins."""
        chosen: dict[tuple[str, str, str], _Node] = {}
        waiting = deque(roots)
        while waiting:
            node = waiting.popleft()
            if chosen.setdefault(node.coordinates.library, node) is not node:
                continue
            pom = self._settle(node)
            if pom and (moved := _relocated(node.coordinates, pom)):
                if moved in node.former:
                    raise FormatError(f"the POMs of {node} and {moved} relocate to each other")
                node.former.append(node.coordinates)
                if moved.library == node.coordinates.library:
                    del chosen[moved.library]
                node.coordinates = moved
                waiting.appendleft(node)
                continue
            if node.parent:
                node.parent.children.append(node)
            if pom:
                node.has_jar &= pom.value("packaging") != "pom" or bool(node.coordinates.classifier)
                waiting += self._dependencies(node, pom)
        return chosen

    def jars(self, node: _Node) -> Iterator[str]:
        if node.has_jar:
            try:
                yield str(self._component(node.coordinates).artifact(node.coordinates.classifier).resolve())
            except FileNotFoundError as error:
                raise FileNotFoundError(f"cannot find {node}: {error}") from None
        for child in node.children:
            yield from self.jars(child)

    def _component(self, coordinates: Coordinates) -> Component:
        return self._context.project(coordinates.group, coordinates.artifact).at_version(coordinates.version)

    def _settle(self, node: _Node) -> POM | None:
        """Give the node one version, and return its POM. As for Maven, a JAR without one has no dependencies."""
        if not node.coordinates.is_valid:
            raise FormatError(f"a POM has coordinates that name no file: {node}")
        if node.coordinates.version in ("RELEASE", "LATEST"):
            node.coordinates = node.coordinates.replace(version="[0,)")
        if node.coordinates.is_range:
            node.coordinates = node.coordinates.replace(version=self._newest(node))
        try:
            return self._component(node.coordinates).pom()
        except FileNotFoundError:
            return None
        except ParseError as error:
            raise FormatError(f"cannot read the POM of {node}: {error}") from None

    def _newest(self, node: _Node) -> str:
        ranges = re.findall(r"[\[(].*?[\])]", node.coordinates.version)
        if len(ranges) == 1 and "," not in ranges[0]:
            return str(ranges[0][1:-1].strip())
        project = self._component(node.coordinates).project
        self._downloader.update_metadata(project.path_prefix)
        releases = [it.version for it in project.versions() if node.coordinates.replace(version=it.version).is_valid]
        fitting = [release for release in releases if any(version_in_range(release, it) for it in ranges)]
        if not fitting:
            raise FileNotFoundError(f"cannot find {node}: no release is in that range")
        return max(fitting, key=cmp_to_key(compare_versions))

    def _dependencies(self, node: _Node, pom: POM) -> Iterator[_Node]:
        for dependency in self._declared(node, pom):
            is_needed = dependency.scope in ("compile", "runtime") and not dependency.optional
            coordinates = Coordinates(
                group=dependency.groupId,
                artifact=dependency.artifactId,
                version=dependency.artifact.component.version,
                classifier=dependency.classifier or _JAR_TYPES.get(dependency.type, ""),
            )
            if is_needed and not node.excludes(coordinates):
                exclusions = node.exclusions | {(it.groupId, it.artifactId) for it in dependency.exclusions}
                yield _Node(coordinates, node, exclusions, has_jar=dependency.type in _JAR_TYPES)

    def _declared(self, node: _Node, pom: POM) -> list[Dependency]:
        constraints = replace(self._downloader.profile_constraints, jdk=_JAVA_RELEASE, properties=_aliases(pom))
        try:
            return list(Model(pom, self._context, profile_constraints=constraints).deps.values())
        except FileNotFoundError as error:
            raise FileNotFoundError(f"cannot find a POM that is part of {node}: {error}") from None
        except (ParseError, RuntimeError, ValueError) as error:
            raise FormatError(f"cannot read the POM of {node}: {error}") from None


def _aliases(pom: POM) -> dict[str, str]:
    """Return the properties that Maven predefines and jgo does not."""
    values = {
        "project.parent.version": pom.value("parent/version"),
        "project.parent.groupId": pom.value("parent/groupId"),
        "parent.version": pom.value("parent/version"),
        "pom.version": pom.version,
        "pom.groupId": pom.groupId,
    }
    return {name: value for name, value in values.items() if value}


def _relocated(coordinates: Coordinates, pom: POM) -> Coordinates | None:
    given = {part: pom.value(f"distributionManagement/relocation/{tag}") for part, tag in _RELOCATION.items()}
    # What refers to a property is, in practice, the project's own value.
    moved = coordinates.replace(**{part: value for part, value in given.items() if value and "${" not in value})
    return None if moved == coordinates else moved
