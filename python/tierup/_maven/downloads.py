"""Brings files into the local Maven repository.

jgo's own downloads know no passwords or proxies, and leave half a file behind when they are interrupted. Maven trusts
whatever is in the local repository, so a file appears there only whole, and with the checksum that was published.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

import requests
from jgo.maven import Artifact, MavenContext, PythonResolver
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from .._errors import FormatError
from .places import written_whole
from .settings import Repository, Settings

_TIMEOUT_SECONDS = 60
_CHUNK = 1 << 16


class Downloader(PythonResolver):
    """jgo calls `download` for each POM or JAR that the local repository lacks."""

    def __init__(self, settings: Settings, session: requests.Session) -> None:
        super().__init__()
        self._session = session
        self._local = settings.local_repository
        self._is_offline = settings.is_offline
        self._repositories = [] if settings.is_offline else settings.repositories()
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self.context = MavenContext(resolver=self, repo_cache=self._local, remote_repos={})

    def download(self, artifact: Artifact) -> Path:
        folder = artifact.component.path_prefix
        if artifact.version.endswith("-SNAPSHOT"):
            self.update_metadata(folder)  # which has the name of the newest build
        target = self._local / folder / artifact.cached_filename
        for repository in self._repositories:
            if self._copy(repository, folder / artifact.filename, target):
                return target
        places = ", ".join(map(str, [self._local, *self._repositories]))
        offline = ", and Maven's settings say to stay offline" * self._is_offline
        raise FileNotFoundError(f"{artifact.cached_filename} is not in {places}{offline}")

    def update_metadata(self, folder: Path) -> None:
        """Fetch each repository's list of the versions or builds in a folder, to where jgo looks for it."""
        for repository in self._repositories:
            name = f"maven-metadata-{quote(repository.id, safe='')}.xml"
            self._copy(repository, folder / "maven-metadata.xml", self._local / folder / name)

    def _copy(self, repository: Repository, path: Path, target: Path) -> bool:
        """Return whether the repository has the file."""
        with self._open(repository, path.as_posix()) as source:
            if source is None:
                return False
            digest = hashlib.sha1(usedforsecurity=False)
            with written_whole(target) as file:
                for chunk in self._with_progress(*source, target, repository):
                    digest.update(chunk)
                    file.write(chunk)
                if self._published_checksum(repository, path) not in (None, digest.hexdigest()):
                    raise FormatError(f"{path.name} from {repository} does not have the checksum published with it")
        return True

    def _published_checksum(self, repository: Repository, path: Path) -> str | None:
        with self._open(repository, f"{path.as_posix()}.sha1") as source:
            found = source and re.search(rb"\b[0-9a-f]{40}\b", b"".join(source[0]).lower())
        return found[0].decode() if found else None

    @contextmanager
    def _open(self, repository: Repository, path: str) -> Iterator[tuple[Iterable[bytes], int | None] | None]:
        """Give a file's pieces and its size if that is known, or `None` if there is no such file."""
        if repository.url.startswith("file:"):
            file = Path(url2pathname(urlsplit(repository.url).path), path)
            yield ([file.read_bytes()], None) if file.is_file() else None
            return
        try:
            with self._session.get(
                f"{repository.url}/{path}",
                auth=repository.login,
                headers=repository.headers,
                proxies=dict.fromkeys(("http", "https"), repository.proxy) if repository.proxy else None,
                stream=True,
                timeout=_TIMEOUT_SECONDS,
            ) as response:
                if response.status_code == requests.codes.not_found:
                    yield None
                elif response.ok:
                    yield response.iter_content(_CHUNK), int(response.headers.get("content-length", 0)) or None
                else:
                    raise _refusal(repository, path, response)
        except requests.RequestException as error:
            raise ConnectionError(f"cannot fetch {path} from {repository}: {error}") from None

    def _with_progress(
        self, chunks: Iterable[bytes], size: int | None, target: Path, repository: Repository
    ) -> Iterator[bytes]:
        """A terminal shows a bar for each file while it comes. A log gets a line for each JAR."""
        if not (self._console.is_terminal or self._console.is_jupyter):
            if target.suffix == ".jar":
                self._console.print(f"tierup: downloading {target.name} from {repository}")
            yield from chunks
            return
        columns = TextColumn("Downloading {task.description}", markup=False), BarColumn(), DownloadColumn()
        with Progress(*columns, console=self._console, transient=True) as progress:
            task = progress.add_task(target.name, total=size)
            for chunk in chunks:
                progress.advance(task, len(chunk))
                yield chunk


def _refusal(repository: Repository, path: str, response: requests.Response) -> OSError:
    message = f"cannot fetch {path} from {repository}: {response.status_code} {response.reason}"
    if response.status_code not in (requests.codes.unauthorized, requests.codes.forbidden):
        return ConnectionError(message)
    if repository.has_encrypted_password:
        return PermissionError(f"{message}; tierup cannot decrypt its password, so give that as ${{env.NAME}}")
    return PermissionError(f"{message}; check the server {repository.id!r} in Maven's settings.xml")
