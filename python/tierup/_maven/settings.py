"""What Maven's `settings.xml` says of where artifacts come from. jgo does not read it."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import quote, urlsplit
from xml.etree.ElementTree import Element, ParseError

from jgo.constants import MAVEN_CENTRAL_URL, default_maven_repo
from jgo.maven import XML

from .places import settings_files


@dataclass(frozen=True)
class Repository:
    id: str
    url: str
    login: tuple[str, str] | None = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    proxy: str | None = field(repr=False)

    @property
    def has_encrypted_password(self) -> bool:
        return bool(self.login and re.fullmatch(r"\{.+\}", self.login[1]))

    def __str__(self) -> str:
        return f"{self.id} ({re.sub(r'//[^/]*@', '//', self.url)})"


class Settings:
    """The settings files, merged. Raises `ValueError` for one that is no XML."""

    def __init__(self) -> None:
        self._files = [_read(path) for path in settings_files()]

    @property
    def local_repository(self) -> Path:
        given = self._value("localRepository")
        return (Path(given).expanduser() if given else default_maven_repo()).absolute()

    @property
    def is_offline(self) -> bool:
        return self._value("offline").lower() == "true"

    def repositories(self) -> list[Repository]:
        """Return those to ask, in order: the active profiles' and then Central, or the mirrors of these."""
        urls = {
            _text(repository, "id"): _text(repository, "url")
            for profile in self._active_profiles()
            for repository in profile.findall("repositories/repository")
        }
        urls.setdefault("central", MAVEN_CENTRAL_URL)
        mirrored = dict(filter(None, (self._mirrored(name, url) for name, url in urls.items())))
        return [self._repository(name, url.rstrip("/")) for name, url in mirrored.items()]

    def _elements(self, path: str) -> list[Element]:
        return [element for file in self._files for element in file.elements(path)]

    def _value(self, path: str) -> str:
        return next((_text(element, ".") for element in self._elements(path)), "")

    def _active_profiles(self) -> list[Element]:
        named = [_text(element, ".") for element in self._elements("activeProfiles/activeProfile")]
        return [
            profile
            for profile in self._elements("profiles/profile")
            if _text(profile, "id") in named or _text(profile, "activation/activeByDefault") == "true"
        ]

    def _mirrored(self, name: str, url: str) -> tuple[str, str] | None:
        """Return the id and URL to use for a repository, unless it is blocked."""
        mirrors = self._elements("mirrors/mirror")
        by_name = [mirror for mirror in mirrors if _text(mirror, "mirrorOf") == name]
        by_pattern = [mirror for mirror in mirrors if _is_mirror_of(_text(mirror, "mirrorOf"), name, url)]
        for mirror in by_name + by_pattern:
            return None if _text(mirror, "blocked") == "true" else (_text(mirror, "id"), _text(mirror, "url"))
        return name, url

    def _repository(self, name: str, url: str) -> Repository:
        server = next((it for it in self._elements("servers/server") if _text(it, "id") == name), Element("server"))
        user = _text(server, "username")
        headers = server.findall("configuration/httpHeaders/property")
        return Repository(
            id=name,
            url=url,
            login=(user, _text(server, "password")) if user else None,
            headers={_text(header, "name"): _text(header, "value") for header in headers},
            proxy=self._proxy(url),
        )

    def _proxy(self, url: str) -> str | None:
        target = urlsplit(url)
        for proxy in self._elements("proxies/proxy"):
            exceptions = re.split(r"\s*[|,]\s*", _text(proxy, "nonProxyHosts").lower())
            is_excepted = any(fnmatch(target.hostname or "", pattern) for pattern in exceptions)
            # As in Maven, a proxy for HTTP serves HTTPS too.
            takes_scheme = (_text(proxy, "protocol").lower() or "http") in ("http", target.scheme)
            if _text(proxy, "active") != "false" and takes_scheme and not is_excepted:
                user, password = (quote(_text(proxy, part), safe="") for part in ("username", "password"))
                login = f"{user}:{password}@" if user else ""
                return f"http://{login}{_text(proxy, 'host')}:{_text(proxy, 'port') or 8080}"
        return None


def _read(path: str) -> XML:
    try:
        return XML(Path(path))
    except ParseError as error:
        raise ValueError(f"cannot read Maven's settings in {path}: {error}") from None


def _text(element: Element, path: str) -> str:
    def value(reference: re.Match[str]) -> str:
        return os.environ.get(reference[1], reference[0]) if reference[1] else os.path.expanduser("~")

    return re.sub(r"\$\{(?:env\.(\w+)|user\.home)\}", value, element.findtext(path, "").strip())


def _is_mirror_of(patterns: str, name: str, url: str) -> bool:
    address = urlsplit(url)
    is_external = address.scheme != "file" and address.hostname not in ("localhost", "127.0.0.1")
    matching = {"*", name}
    if is_external:
        matching |= {"external:*", f"external:{address.scheme}:*"}
    given = {pattern.strip() for pattern in patterns.split(",")}
    return f"!{name}" not in given and not given.isdisjoint(matching)
