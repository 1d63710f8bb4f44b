"""Times what a watched turn asks of the client, with the sidecar up, stalled and down.

Usage: python bench/python/observe.py PATH-TO-SIDECAR
"""

import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time

import cadmas

TURNS = 500


def measure(state: str, client: cadmas.Client) -> None:
    times = []
    for turn in range(TURNS):
        start = time.perf_counter()
        decision = client.observe("Refund my order. " * 20, proposed="refunds", session=str(turn))
        client.report(decision, status="finished", cost=0.01, latency_ms=900)
        times.append(1000 * (time.perf_counter() - start))
        time.sleep(0.005)  # the model's reply
    cuts = statistics.quantiles(times, n=100)
    print(f"{state}: median {cuts[49]:.2f} ms, 99th percentile {cuts[98]:.2f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as data, tempfile.NamedTemporaryFile("r") as log:
        command = [sys.argv[1], "serve", "--listen", "127.0.0.1:0", "--data", data]
        with open(log.name, "w") as stderr, subprocess.Popen(command, stderr=stderr) as sidecar:
            try:
                while not (listening := re.search(r"url=(http://\S+)\s", log.read())):
                    if sidecar.poll() is not None:
                        sys.exit("the sidecar did not start")
                    time.sleep(0.1)
                    log.seek(0)
                client = cadmas.Client(listening[1])
                measure("up", client)
                client.flush()
                sidecar.send_signal(signal.SIGSTOP)
                measure("stalled", client)
            finally:
                sidecar.kill()
        measure("down", client)


if __name__ == "__main__":
    main()
