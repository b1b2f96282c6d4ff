"""The pipeline's public HTTP API, as far as a trainer needs it."""

import logging
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import httpx

from .errors import SetupError, TrainingError
from .identity import content_hash

T = TypeVar("T")
Event = dict[str, Any]

WAIT_SECONDS = 20
RETRY_SECONDS = 2

log = logging.getLogger(__name__)


class ConflictError(Exception):
    """The batch no longer takes this answer: it has another, or timed out, or training halted."""


class OutageError(Exception):
    """The same request may succeed later."""


class Gateway:
    def __init__(self, url: str, key: str = "") -> None:
        if not re.fullmatch(r"[!-~]*", key):
            raise SetupError("ONPOLICY_KEY must be printable ASCII, with no spaces")
        headers = {"authorization": f"Bearer {key}"} if key else {}
        # Storing and checking a large adapter takes the gateway a while.
        timeout = httpx.Timeout(600, connect=10)
        self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout)

    def read_events(self, cursor: str, policy: str | None, wait: bool) -> dict[str, Any]:
        """A page of the stream. An outage gives an empty one, since other processes are waiting."""
        query = {"cursor": cursor, "wait": str(WAIT_SECONDS if wait else 0)}
        if policy:
            query["policy"] = policy
        try:
            reply = self._http.get("/v1/checkpoints", params=query, timeout=2 * WAIT_SECONDS)
            return _json_of(reply)
        except (httpx.UnsupportedProtocol, TrainingError) as error:
            address = self._http.base_url.copy_with(userinfo=b"")
            raise SetupError(f"cannot follow {address}: {error}") from error
        except (httpx.TransportError, OutageError) as error:
            _wait_out(error)
            return {"records": [], "cursor": cursor, "more": True}

    def fetch_batch(self, batch: Event, path: Path) -> Path:
        _patiently(lambda: self._download(_route_of(batch), path))
        return _verified(path, batch["content_hash"])

    def fetch_parent(self, batch: Event, folder: Path) -> Path | None:
        if batch["parent_content_hash"] is None:
            return None
        route = f"/v1/policies/{batch['policy']}/checkpoints/{batch['parent']}/files"

        def download() -> None:
            for file in _json_of(self._http.get(route))["files"]:
                self._download(f"{route}/{file['name']}", folder / Path(file["name"]).name)

        folder.mkdir()
        _patiently(download)
        return _verified(folder, batch["parent_content_hash"])

    def upload(self, batch: Event, folder: Path) -> dict[str, Any]:
        """Stores a checkpoint's files, and gives their `uri` and `content_hash`."""
        paths = sorted(folder.iterdir())
        query = {
            "file": [f"{path.name}:{path.stat().st_size}" for path in paths],
            "content_hash": content_hash(folder),
        }

        def chunks() -> Iterator[bytes]:
            for path in paths:
                with path.open("rb") as file:
                    while chunk := file.read(1 << 20):
                        yield chunk

        route = f"{_route_of(batch)}/upload"
        return _patiently(lambda: _json_of(self._http.post(route, params=query, content=chunks())))

    def answer(self, event: Event) -> Event:
        """Sending the same answer again is safe, so a lost reply costs nothing."""
        return _patiently(lambda: _json_of(self._http.post("/v1/checkpoints", json=event)))

    def _download(self, route: str, path: Path) -> None:
        with self._http.stream("GET", route) as reply, path.open("wb") as file:
            _check(reply)
            file.writelines(reply.iter_bytes())


def _route_of(batch: Event) -> str:
    return f"/v1/policies/{batch['policy']}/batches/{batch['batch_id']}"


def _verified(path: Path, expected: str) -> Path:
    """The gateway checked what it sent, so the batch is sound, and must not be failed."""
    if content_hash(path) != expected:
        raise SetupError(f"the {path.name} was damaged on its way here; check the network and disk")
    return path


def _check(reply: httpx.Response) -> None:
    if reply.is_success:
        return
    reply.read()
    try:
        message = reply.json()["error"]["message"]
    except (ValueError, KeyError, TypeError):
        message = reply.text[:200]
    if reply.status_code == 409:
        raise ConflictError(message)
    if reply.is_server_error or reply.status_code == 429:
        raise OutageError(message)
    if reply.status_code == 401:
        message += ". Give one in ONPOLICY_KEY"
    kind = TrainingError if reply.status_code in (400, 410, 413) else SetupError
    raise kind(f"the gateway answered {reply.status_code}: {message}")


def _json_of(reply: httpx.Response) -> dict[str, Any]:
    _check(reply)
    return dict(reply.json())


def _patiently(request: Callable[[], T]) -> T:
    while True:
        try:
            return request()
        except (httpx.TransportError, OutageError) as error:
            _wait_out(error)


def _wait_out(error: Exception) -> None:
    log.warning("the gateway is unavailable (%s); trying again", error)
    time.sleep(RETRY_SECONDS)
