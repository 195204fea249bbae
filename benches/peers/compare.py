"""Runs each workload here and in its peer, by turns, and prints the ratios. scripts/compare sets it up."""

import csv
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import surge

HERE: Path = Path(__file__).parent
APP, PEERS = sys.argv[1:3]
ROUNDS: int = 3

Frames = dict[float, list[tuple[float, ...]]]


def rapier(*arguments: str) -> list[float]:
    return [float(word) for word in subprocess.run([PEERS, *arguments], stdout=subprocess.PIPE, check=True).stdout.split()]


def splash() -> list[float]:
    with tempfile.NamedTemporaryFile("r") as result:
        # Its wheel links a part of OpenGL that it does not load.
        environment = os.environ | {"LD_PRELOAD": "libGL.so.1"}
        subprocess.run([sys.executable, "-B", HERE / "splash.py", result.name], stdout=subprocess.DEVNULL, check=True, env=environment)
        return [float(word) for word in result.read().split()]


def report(scene: str, seconds: float, *flags: str) -> dict[str, Any]:
    command = [APP, "sim", str(HERE.parent / "scenes" / f"{scene}.ron"), "--seconds", str(seconds), *flags]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def trace(scene: str, seconds: float, every: int, *flags: str) -> Frames:
    frames: Frames = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace.csv")
        report(scene, seconds, "--trace", str(path), "--every", str(every), *flags)
        with path.open() as rows:
            for row in csv.DictReader(rows):
                if row["object"] == "subject":
                    frames.setdefault(float(row["t"]), []).append(tuple(float(row[axis]) for axis in "xyz"))
    return frames


def stretch(points: list[tuple[float, ...]], length: float) -> float:
    return sum(map(math.dist, points, points[1:])) / length - 1


def race(scene: str, seconds: float, peer: Callable[[], list[float]], *flags: str) -> tuple[dict[str, Any], list[float]]:
    """The quickest run of each side."""
    rounds = [(report(scene, seconds, *flags), peer()) for _ in range(ROUNDS)]
    return min((ours for ours, _ in rounds), key=lambda ours: ours["step_seconds"]), min(theirs for _, theirs in rounds)


def row(name: str, ours: dict[str, Any], our_quality: str, peer: str, seconds: float, quality: str) -> None:
    spent, ticks = ours["step_seconds"], ours["ticks"]
    print(f"| {name} | {1000 * spent / ticks:.2f} | {our_quality} | {peer} | {1000 * seconds / ticks:.2f} | {quality} "
          f"| {seconds / spent:.2f} |", flush=True)


def main() -> None:
    print("| Workload | ms a tick | Quality | Peer | ms a tick | Quality | Times as fast |\n|---|--:|---|---|--:|---|--:|")
    ours, (seconds, error, compression) = race("fluid", 1, splash)
    fronts = [surge.front(time, [point[0] for point in points]) for time, points in trace("fluid", 0.6, 2).items()]
    quality = f"front {surge.worst_error(fronts):.1%}, compression {ours['objects']['subject']['peak_compression']:.2%}"
    row("Fluid", ours, quality, "SPlisHSPlasH 2.19", seconds, f"front {error:.1%}, compression {compression:.2%}")

    cloth, (seconds, theirs) = race("cloth", 2, lambda: rapier("cloth"))
    most = max(stretch(points[50::100], 2) for points in trace("cloth", 2, 3).values())
    row("Cloth", cloth, f"stretch {most:.1%}", "Rapier 0.36.1", seconds, f"stretch {theirs:.1%}")

    iterations = next(count for count in (1, 2, 3, 4, 6, 8, 12, 16, 32) if rapier("soft", str(count))[1] <= 0.03)
    ours, (seconds, theirs) = race("soft", 2, lambda: rapier("soft", str(iterations)))
    quality = f"volume {abs(ours['objects']['subject']['volume_error']):.1%}"
    row("Soft body", ours, quality, f"Rapier 0.36.1, {iterations} iterations", seconds, f"volume {theirs:.1%}")

    for name, flags in (("Chains", ()), ("Chains with bend limits", ("--set", "subject.limits=(side_deg: 45)"))):
        ours, (seconds,) = race("chains", 2, lambda: [report("cloth", 2)["step_seconds"]], *flags)
        frames = trace("chains", 2, 6, *flags).values()
        most = max(abs(stretch(points[first:first + 11], 0.45)) for points in frames for first in range(0, 11000, 11))
        row(name, ours, f"stretch {most:.2%}", "Our cloth", seconds, "")

    ours, (seconds, theirs) = race("cubes", 3, lambda: rapier("cubes"))
    height = statistics.fmean(point[1] for point in list(trace("cubes", 3, 180).values())[-1])
    row("Cubes", ours, f"mean height {height:.2f} m", "Rapier 0.35 alone", seconds, f"mean height {theirs:.2f} m")


if __name__ == "__main__":
    main()
