"""Measures ingest with everything on: tokens, a supervised model, a baseline, alerts, durable commits and live pages.

usage: WARDWATCH_SHARED=DIR python3 ingest.py race [--seconds 6] [--rounds 3]
       WARDWATCH_SHARED=DIR python3 ingest.py soak [--minutes 20] [--devices 20000] [--gateways 100] [--batch 200]

race sends load.py's load to Wardwatch and to stack.py in turn, and prints the medians.
soak sends 20,000 flows a second, with 50 live sockets open, and prints a line a minute. It needs Linux.
"""

import argparse
import base64
import http.client
import json
import os
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import load

PEERS = Path(__file__).resolve().parent
RATE = 20_000
# Fifty sockets. The API's sends the dashboard's figures as JSON, which tells how fresh they are.
PAGES = ["/live/"] * 29 + ["/live/alerts"] * 10 + ["/live/devices"] * 5 + ["/live/gateways"] * 5
FEED = "/api/v1/live"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(port: int, command: list, **options):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)
    try:
        while socket.socket().connect_ex(("127.0.0.1", port)):
            if process.poll() is not None:
                sys.exit(f"{command[0]} has stopped")
            time.sleep(0.2)
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()


class Wardwatch:
    """A server on its own PostgreSQL, with models trained on the first 70% of WUSTL."""

    def __init__(self, stack: ExitStack, folder: Path, gateways: int):
        binary, data, self.port = folder / "wardwatch", ["--data-dir", folder / "data"], free_port()
        subprocess.run(["go", "build", "-o", binary, "./cmd/server"], cwd=PEERS.parent, check=True)
        lines = load.CAPTURE.read_text().splitlines()
        (folder / "train.csv").write_text("\n".join(lines[: len(lines) * 7 // 10]))
        self.admin = subprocess.check_output([binary, "token", "create", *data, "--name", "admin", "--role", "admin"], text=True).strip()
        self.process = stack.enter_context(serving(self.port, [binary, "serve", *data, "--listen", f"127.0.0.1:{self.port}"]))
        for recipe in "bigru-kelm", "baseline":
            subprocess.run([binary, "train", folder / "train.csv", "--recipe", recipe, "-o", folder / recipe], check=True, capture_output=True)
            model = self.post("models", (folder / recipe).read_bytes(), "application/octet-stream")
            self.post(f"models/{model['id']}/activate?force=true", b"")
        requests = [json.dumps({"name": f"gateway {g}", "role": "gateway", "labels": True}) for g in range(gateways)]
        self.tokens = [self.post("tokens", request)["secret"] for request in requests]

    def post(self, path: str, body, kind: str = "application/json") -> dict:
        link = http.client.HTTPConnection("127.0.0.1", self.port)
        link.request("POST", f"/api/v1/{path}", body, {"Authorization": f"Bearer {self.admin}", "Content-Type": kind})
        reply = link.getresponse()
        if reply.status >= 300:
            sys.exit(reply.read().decode())
        return json.load(reply)

    def watch(self, path: str, seen=lambda message: None):
        """Opens a websocket, and calls seen with each message."""
        link = socket.create_connection(("127.0.0.1", self.port))
        link.sendall(
            f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {self.admin}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
            f"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {base64.b64encode(os.urandom(16)).decode()}\r\n\r\n".encode()
        )
        frames = link.makefile("rb")
        if b" 101 " not in frames.readline():
            sys.exit(f"{path} is no websocket")
        http.client.parse_headers(frames)

        def read():
            while (head := frames.read(2)) and head[0] == 0x81:
                size = head[1] if head[1] < 126 else int.from_bytes(frames.read(2 if head[1] == 126 else 8), "big")
                seen(frames.read(size))

        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        return reader

    def cpu_seconds(self) -> tuple[float, float]:
        """Returns what the server has used, and what its PostgreSQL has."""
        stats = {}
        for path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                stats[path.parent.name] = path.read_text().rpartition(")")[2].split()
        server = str(self.process.pid)
        database = {pid for pid, stat in stats.items() if stat[1] == server}
        database |= {pid for pid, stat in stats.items() if stat[1] in database}
        return tuple(sum(int(ticks) for pid in pids for ticks in stats[pid][11:15]) / os.sysconf("SC_CLK_TCK") for pids in ([server], database))

    def memory(self) -> dict:
        status = dict(line.split(":") for line in Path(f"/proc/{self.process.pid}/status").read_text().splitlines())
        return {name: int(status[key].split()[0]) * 1024 // 10**6 for name, key in [("resident_mb", "VmRSS"), ("peak_mb", "VmHWM")]}


def start_peer(stack: ExitStack, folder: Path) -> int:
    """Runs stack.py on a PostgreSQL with its default settings, and returns its port."""
    programs, cluster = max(Path("/usr/lib/postgresql").glob("*/bin")), folder / "peer"
    owner = {"user": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}
    cluster.mkdir()
    if owner:
        shutil.chown(cluster, "postgres")
    subprocess.run([programs / "initdb", "-U", "peer", "-D", cluster], check=True, capture_output=True, **owner)
    database, port = free_port(), free_port()
    stack.enter_context(serving(database, [programs / "postgres", "-D", cluster, "-k", cluster, "-p", str(database)], stderr=subprocess.DEVNULL, **owner))
    python = subprocess.check_output([PEERS / "setup"], text=True).strip()
    url = {"DATABASE_URL": f"postgresql://peer@/postgres?host={cluster}&port={database}"}
    stack.enter_context(serving(port, [python, "-B", "stack.py", str(port)], cwd=PEERS, env=os.environ | url))
    return port


def race(stack: ExitStack, folder: Path, seconds: float, rounds: int):
    ours, peer = Wardwatch(stack, folder, 8), start_peer(stack, folder)
    dashboard = ours.watch("/live/")
    load.bodies = cache(load.bodies)
    for port in ours.port, peer:
        load.run(port, ours.tokens, 8, 1000, 8)
    for batch in 1, 50, 1000:
        results = {ours.port: [], peer: []}
        for port in [ours.port, peer] * rounds:
            time.sleep(2)  # Work left over from one run must not slow the other's.
            results[port].append(load.run(port, ours.tokens, seconds, batch, 8))
        rates = [[result["flows_per_s"] for result in runs] for runs in results.values()]
        print(json.dumps({
            "batch": batch, "wardwatch": rates[0], "peer": rates[1], "ratio": round(statistics.median(rates[0]) / statistics.median(rates[1]), 2),
            "failed_requests": sum(result["failed_requests"] for runs in results.values() for result in runs), "socket_open": dashboard.is_alive(),
        }), flush=True)


def soak(stack: ExitStack, folder: Path, minutes: int, devices: int, gateways: int, batch: int):
    ours = Wardwatch(stack, folder, gateways)
    header, *rows = load.CAPTURE.read_text().splitlines()
    header = header.replace("Attack Category,Label", "class")
    rows = [row.rsplit(",", 1)[0].partition("10.0.1.172") for row in rows]
    each, start, shown = devices // gateways, time.perf_counter() + 1, 0
    waits, delays, failures = [], [], []

    def body(request: int) -> bytes:
        turn, gateway = divmod(request, gateways)
        lines = [header]
        for n in range(turn * batch, (turn + 1) * batch):
            device = gateway * each + n % each
            before, address, after = rows[(device * 79 + n // each) % len(rows)]
            lines.append(before + (address and f"10.{1 + device // 40_000}.{device // 200 % 200}.{1 + device % 200}") + after)
        return "\n".join(lines).encode()

    def due(request: int) -> float:
        return start + request * batch / RATE

    def send(first: int, step: int):
        link = http.client.HTTPConnection("127.0.0.1", ours.port)
        for request in range(first, minutes * 60 * RATE // batch, step):
            flows = body(request)
            time.sleep(max(due(request) - time.perf_counter(), 0))
            link.request("POST", "/api/v1/flows", flows, {"Authorization": f"Bearer {ours.tokens[request % gateways]}", "Idempotency-Key": str(uuid.uuid4())})
            reply = link.getresponse()
            reply.read()
            # Timing from when it was due counts the wait behind a slow reply too.
            (waits if reply.status == 200 else failures).append(time.perf_counter() - due(request))

    def seen(message: bytes):
        nonlocal shown
        now, counted = time.perf_counter(), json.loads(message)["stats"]["flows"] // batch
        delays.extend(now - due(request) for request in range(shown, counted))
        shown = counted

    sockets = [ours.watch(path) for path in PAGES] + [ours.watch(FEED, seen)]
    senders = [threading.Thread(target=send, args=(first, min(gateways, 10)), daemon=True) for first in range(min(gateways, 10))]
    for sender in senders:
        sender.start()
    used = ours.cpu_seconds()
    for minute in range(1, minutes + 1):
        time.sleep(max(start + 60 * minute - time.perf_counter(), 0))
        replies, screens = sorted(waits), sorted(delays)
        waits.clear(), delays.clear()
        before, used = used, ours.cpu_seconds()
        print(json.dumps({
            "minute": minute, "flows_per_s": len(replies) * batch // 60, "failed_requests": len(failures),
            "reply_p50_ms": round(1000 * replies[len(replies) // 2], 1), "reply_p99_ms": round(1000 * replies[len(replies) * 99 // 100], 1),
            "screen_p99_ms": round(1000 * screens[len(screens) * 99 // 100]), "screen_most_ms": round(1000 * screens[-1]),
            "server_cores": round((used[0] - before[0]) / 60, 2), "database_cores": round((used[1] - before[1]) / 60, 2),
            "sockets": sum(reader.is_alive() for reader in sockets), **ours.memory(),
        }), flush=True)
    for sender in senders:
        sender.join()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    modes = parser.add_subparsers(required=True)
    for measure, defaults in [(race, {"seconds": 6, "rounds": 3}), (soak, {"minutes": 20, "devices": 20_000, "gateways": 100, "batch": 200})]:
        mode = modes.add_parser(measure.__name__)
        mode.set_defaults(measure=measure)
        for name, default in defaults.items():
            mode.add_argument(f"--{name}", type=int, default=default)
    arguments = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        os.chmod(folder, 0o755)  # Under root, PostgreSQL runs as another user.
        arguments.pop("measure")(stack, Path(folder), **arguments)
