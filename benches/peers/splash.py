"""Runs scenes/fluid.ron in SPlisHSPlasH for a second. It writes the seconds, the front's error and the
compression to the file that it is given."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy
import pysplishsplash

import surge

TANK: tuple[float, float, float] = (2.5, 1.5, 0.32)


def unit_box() -> str:
    corners = [f"v {x} {y} {z}" for z in (-0.5, 0.5) for y in (-0.5, 0.5) for x in (-0.5, 0.5)]
    quads = [(1, 3, 4, 2), (5, 6, 8, 7), (1, 2, 6, 5), (3, 7, 8, 4), (1, 5, 7, 3), (2, 4, 8, 6)]
    return "\n".join(corners + [f"f {a} {b} {c}\nf {a} {c} {d}" for a, b, c, d in quads]) + "\n"


def scene(box: Path) -> dict[str, object]:
    # Its walls keep particles one spacing further off than ours, and its blocks leave half of one empty all round.
    return {
        "Configuration": {
            "pause": False, "particleRadius": 0.01, "simulationMethod": 4, "gravitation": [0, -9.81, 0],
            "timeStepSize": 0.001, "cflMethod": 1, "cflFactor": 3, "cflMaxTimeStepSize": 0.005, "boundaryHandlingMethod": 2,
            "DFSPH": {"maxError": 0.5, "maxErrorV": 0.5},
        },
        "Materials": [{"id": "Fluid", "density0": 1000, "viscosityMethod": 1, "Standard viscosity": {"viscosity": 0.001}}],
        "RigidBodies": [{
            "geometryFile": str(box), "translation": [side / 2 for side in TANK], "scale": [side + 0.04 for side in TANK],
            "isDynamic": False, "isWall": True, "mapInvert": True, "mapThickness": 0.0, "mapResolution": [50, 30, 10],
        }],
        "FluidBlocks": [{"denseMode": 0, "start": [-0.01] * 3, "end": [0.51, 1.01, 0.33]}],
    }


def main(folder: Path) -> None:
    (folder / "box.obj").write_text(unit_box())
    (folder / "scene.json").write_text(json.dumps(scene(folder / "box.obj")))
    base = pysplishsplash.Exec.SimulatorBase()
    base.init(sceneFile=str(folder / "scene.json"), useGui=False, outputDir=str(folder), useCache=False, initialPause=False)
    base.setValueFloat(base.STOP_AT, 1.0)
    compressions: list[float] = []
    fronts: list[tuple[float, float]] = []
    # When each step ended, and when this script let the next begin.
    times: list[tuple[float, float]] = []

    def measure() -> None:
        ended, liquid = time.perf_counter(), pysplishsplash.Simulation.getCurrent().getFluidModel(0)
        positions, densities = (numpy.array(liquid.getFieldBuffer(field)) for field in ("position", "density"))
        compressions.append(float(numpy.maximum(densities / 1000 - 1, 0).mean()))
        fronts.append(surge.front(pysplishsplash.TimeManager.getCurrent().getTime(), positions[:, 0].tolist()))
        times.append((ended, time.perf_counter()))

    base.setTimeStepCB(measure)
    base.run()
    seconds = sum(later[0] - earlier[1] for earlier, later in zip(times, times[1:]))
    Path(sys.argv[1]).write_text(f"{seconds} {surge.worst_error(fronts)} {max(compressions)}\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
