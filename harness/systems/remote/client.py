"""HTTP calls with a deadline, retries that honour Retry-After, and errors free of secrets."""

import json
import logging
import os
import ssl
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path
from threading import Event
from time import perf_counter
from typing import Any

import httpx
import tenacity

from harness.core.errors import SystemFailure, display_path
from harness.core.frozen import frozen
from harness.core.words import count
from harness.systems.remote.calls import CallFailed, Refused
from harness.systems.remote.secrets import Secrets

LONGEST_WAIT = 60.0
LARGEST_REPLY = 256 * 2**20

_PASSING = {408, 425, 429, 500, 502, 503, 504, 529}


@dataclass(frozen=True, repr=False)  # Any part may hold a secret.
class Request:
    method: str
    url: httpx.URL
    headers: Mapping[str, str]
    body: Any = None


@frozen
class Reply:
    json: Any
    seconds: float
    """How long the attempt that succeeded took."""


class Untrusted(CallFailed):
    """The server's certificate was not accepted."""


class _Passing(CallFailed):
    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class Client:
    """A client for all of a run's threads. It follows no redirect, which could leak a secret."""

    def __init__(
        self, timeout: float, retries: int, secrets: Secrets, ca_file: Path | None = None
    ) -> None:
        self._timeout, self._retries, self._secrets = timeout, retries, secrets
        self._closed = Event()
        for name in ("httpx", "httpcore"):
            # They log whole URLs, and a user's module may have switched logging on.
            logging.getLogger(name).setLevel(logging.WARNING)
        unbounded = httpx.Limits(max_connections=None, max_keepalive_connections=None)
        variables = map(os.environ.get, ("SSL_CERT_FILE", "SSL_CERT_DIR"))
        try:
            verify = _trusting(ca_file) if ca_file else _trusting_the_usual(*variables)
            self._http = httpx.Client(
                timeout=timeout, limits=unbounded, follow_redirects=False, verify=verify
            )
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
            cause = secrets.excerpt(str(error))
            raise SystemFailure(f"check the proxy and certificate variables: {cause}") from None

    def close(self) -> None:
        self._closed.set()
        self._http.close()

    def send(self, request: Request, before_retry: Callable[[], bool] = lambda: True) -> Reply:
        """The reply, or `CallFailed`. A retry is made only if `before_retry` agrees."""
        self._hide_password(request.url)
        spent = tenacity.stop_after_attempt(1 + self._retries)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Passing),
            stop=lambda state: spent(state) or not before_retry(),
            wait=_wait,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retrying(self._attempt, request)
        except _Passing as failure:
            attempts = count(retrying.statistics["attempt_number"], "attempt")
            raise CallFailed(f"{failure} ({attempts})") from None

    def _sleep(self, seconds: float) -> None:
        self._closed.wait(seconds)

    def _hide_password(self, url: httpx.URL) -> None:
        if url.userinfo:
            self._secrets.hide(url.password)
            self._secrets.hide(b64encode(f"{url.username}:{url.password}".encode()).decode())

    def _attempt(self, request: Request) -> Reply:
        if self._closed.is_set():
            raise CallFailed("stopped")
        start = perf_counter()
        try:
            response, content = self._exchange(request, start + self._timeout)
        except httpx.TimeoutException:
            raise _Passing(f"no full reply within the timeout of {self._timeout:g} s") from None
        except httpx.HTTPError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise Untrusted(f"cannot connect: {self._secrets.excerpt(str(error))}") from None
            what = "cannot connect" if isinstance(error, httpx.ConnectError) else "broken exchange"
            raise _Passing(f"{what}: {self._secrets.excerpt(str(error))}") from None
        seconds = perf_counter() - start
        if not response.is_success:
            raise self._failure(response, content)
        try:
            return Reply(json.loads(content), seconds)
        except (ValueError, RecursionError):
            raise CallFailed(f"the reply is not JSON: {self._excerpt(content)}") from None

    def _exchange(self, request: Request, deadline: float) -> tuple[httpx.Response, bytes]:
        headers = httpx.Headers(request.headers, encoding="utf-8")
        content = bytearray()
        with self._http.stream(
            request.method, request.url, headers=headers, json=request.body
        ) as response:
            for block in response.iter_bytes():
                content += block
                # httpx times each read, so a reply that trickles would never time out.
                if perf_counter() > deadline:
                    raise httpx.ReadTimeout("")
                if len(content) > LARGEST_REPLY:
                    raise CallFailed(f"the reply is over {LARGEST_REPLY >> 20} MB")
        return response, bytes(content)

    def _failure(self, response: httpx.Response, content: bytes) -> CallFailed:
        status = response.status_code
        if response.has_redirect_location:
            target = self._secrets.excerpt(response.headers["location"].partition("?")[0])
            return Refused(f"HTTP {status}, a redirect to {target}; put that in `url`", status)
        cause = f"HTTP {status}: {self._excerpt(content)}"
        if status in _PASSING:
            return _Passing(cause, retry_after(response.headers.get("retry-after", "")))
        return Refused(cause, status)

    def _excerpt(self, content: bytes) -> str:
        return self._secrets.excerpt(content.decode(errors="replace")) or "(no text)"


@cache
def _trusting_the_usual(*variables: str | None) -> ssl.SSLContext:
    """httpx's own CAs, which are slow to read. It chooses them by these variables."""
    return httpx.create_ssl_context()


def _trusting(ca_file: Path) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        cause = "holds no certificate in PEM form" if ca_file.is_file() else error.strerror
        raise SystemFailure(f"the CA file {display_path(ca_file)}: {cause}") from None
    # Python 3.13 insists on a key usage, which the CA that Elasticsearch generates lacks.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _wait(state: tenacity.RetryCallState) -> float:
    failure = state.outcome and state.outcome.exception()
    backoff = tenacity.wait_exponential(0.25, max=LONGEST_WAIT) + tenacity.wait_random(0, 0.1)
    return max(backoff(state), failure.wait if isinstance(failure, _Passing) else 0)


def retry_after(header: str) -> float:
    """The seconds that a Retry-After header asks for, as a number or a date, within the cap."""
    try:
        seconds = float(header)
    except ValueError:
        try:
            moment = parsedate_to_datetime(header)
        except (ValueError, OverflowError):
            return 0
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return min(seconds, LONGEST_WAIT) if seconds > 0 else 0
