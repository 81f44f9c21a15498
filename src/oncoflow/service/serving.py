"""A registered model over HTTP, in the protocol of MLflow's scoring server."""

import hashlib
import json
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from oncoflow.errors import InputError, some
from oncoflow.files import replacing
from oncoflow.network import LOOPBACK
from oncoflow.pipeline.failures import cause_of
from oncoflow.pipeline.workspace import Workspace
from oncoflow.scoring.batches import score_batch
from oncoflow.service.payloads import READERS, read_payload
from oncoflow.service.predicting import Predictor
from oncoflow.service.scoring_log import LoggedBatch, log_batch, logging_lock, shares_of_calls
from oncoflow.service.servers import claim_port
from oncoflow.tracking.packaged import layers_of

_POLL_SECONDS = 0.25


def serve_model(
    workspace: Workspace, study: str, *, which: str | int, port: int, say: Callable[[str], None]
) -> None:
    """Serve until interrupted. An alias is followed wherever it moves; `say` is told of each change."""
    with socket.create_server((LOOPBACK, claim_port(port, option="--port"))) as listener:
        # Inherited by each connection. Without it, the second half of a reply waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/invocations"
        service = _Service(workspace, study, which)

        def follow() -> None:
            if predictor := service.follow():
                say(f"Version {predictor.version} of {study} answers POST requests at {url}")
                for notice in predictor.notices:
                    say(f"Note: {notice}")

        def warn(error: Exception) -> None:
            say(f"Warning: {service.cause_of(error)}")

        follow()
        routes = [Route(path, service.ping) for path in ("/ping", "/health")]
        routes.append(Route("/invocations", service.invoke, methods=["POST"]))
        config = uvicorn.Config(Starlette(routes=routes), log_level="error", lifespan="off")
        try:
            with _repeating(follow, warn), _repeating(service.log_answers, warn):
                uvicorn.Server(config).run([listener])
        finally:
            service.log_answers(pause=0)


class _Service:
    """A run in MLflow costs ten times what a score does, so answers queue on disk until requests pause."""

    def __init__(self, workspace: Workspace, study: str, which: str | int) -> None:
        self.workspace, self.registry, self.which = workspace, workspace.registry(study), which
        self.queue = workspace.private / "served" / study
        self.loaded: Predictor | None = None
        self.last_request = 0.0

    def follow(self) -> Predictor | None:
        """Load the version that is wanted, and give it, unless it is the one that answers already."""
        wanted = self.registry.aliases().get(self.which) if isinstance(self.which, str) else self.which
        if self.loaded and self.loaded.version == wanted:
            return None
        try:
            self.loaded = Predictor.load(self.workspace, self.registry, self.which)
        except Exception:
            self.loaded = None  # a version that was withdrawn must not go on answering
            raise
        return self.loaded

    async def ping(self, _: Request) -> Response:
        return Response("\n", 200 if self.loaded else 503, media_type="application/json")

    async def invoke(self, request: Request) -> Response:
        self.last_request, predictor = time.monotonic(), self.loaded
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type not in READERS:
            return _refusal(415, "BAD_REQUEST", f"Content-Type must be one of {some(READERS)}.")
        if predictor is None:
            message = f"The {self.which} cannot be loaded. The server's output says why."
            return _refusal(503, "TEMPORARILY_UNAVAILABLE", message)
        try:
            return await run_in_threadpool(self._answer, predictor, await request.body(), media_type)
        except InputError as error:
            return _refusal(400, "INVALID_PARAMETER_VALUE", str(error))
        except Exception as error:
            return _refusal(500, "INTERNAL_ERROR", self.cause_of(error))
        finally:
            self.last_request = time.monotonic()

    def log_answers(self, pause: float = _POLL_SECONDS) -> None:
        """Move the queue to MLflow, with whatever a killed server left in it."""
        for file in sorted(self.queue.glob("[!.]*.json")):
            if time.monotonic() - self.last_request < pause:
                return
            with logging_lock(self.workspace):
                if file.exists():  # else another server of this study has logged it
                    answer = _queued(file)
                    batch = LoggedBatch(**answer | {"scores": pd.DataFrame(answer["scores"])})
                    log_batch(self.workspace, self.registry, batch)
                    file.unlink()

    def cause_of(self, error: Exception) -> str:
        return cause_of(error, self.workspace.private / "logs" / f"serve-{self.registry.study}.log")

    def _answer(self, predictor: Predictor, body: bytes, media_type: str) -> Response:
        layers = layers_of(read_payload(body, media_type), predictor.pipeline)
        scored = score_batch(predictor.pipeline, layers)
        scores = scored.scores
        rows = [dict(zip(scores.columns, row, strict=True)) for row in scores.to_numpy(object).tolist()]
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        inputs = {"request.time": now, "request.hash": hashlib.md5(body, usedforsecurity=False).hexdigest()}
        shares = shares_of_calls(predictor.pipeline, scored)
        batch = LoggedBatch(
            scores,
            scored.drift,
            "HTTP request",
            predictor.version,
            predictor.training_run,
            inputs,
            [],
            shares,
        )
        # Before the reply, so that no answer is given that could be missing from the record.
        with replacing(self.queue / f"{time.time_ns()}.{uuid.uuid4().hex}.json") as draft:
            draft.write_text(json.dumps(vars(batch) | {"scores": rows}))
        # JSON has no NaN, and a sample that was refused has no results.
        replies = [{name: None if pd.isna(cell) else cell for name, cell in row.items()} for row in rows]
        return JSONResponse({"predictions": [row | {"model_hash": predictor.model_hash} for row in replies]})


def _queued(file: Path) -> dict[str, Any]:
    try:
        return json.loads(file.read_text())
    except ValueError:
        # Left in the queue, it would hold up every later answer.
        aside = file.rename(file.with_suffix(".damaged"))
        raise InputError(f"{aside} was cut short, as by a power failure, and cannot be logged.") from None


def _refusal(status: int, code: str, message: str) -> Response:
    return JSONResponse({"error_code": code, "message": message}, status)


@contextmanager
def _repeating(action: Callable[[], None], on_error: Callable[[Exception], None]) -> Iterator[None]:
    """Do this in the background for the length of the block. A failure that lasts is reported once."""
    stop = threading.Event()

    def repeat() -> None:
        failing = False
        while not stop.wait(_POLL_SECONDS):
            try:
                action()
                failing = False
            except Exception as error:
                if not failing:
                    on_error(error)
                failing = True

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
