"""The dam break's measure of quality."""

import math

# Martin and Moyce, Phil. Trans. R. Soc. A 244 (1952), for a column twice as high as its width a:
# the front x / a at the time t * sqrt(2 g / a).
MEASURED: list[tuple[float, float]] = [
    (0.84, 1.22), (1.19, 1.44), (1.43, 1.67), (1.63, 1.89), (1.83, 2.11), (1.98, 2.33), (2.20, 2.56),
    (2.32, 2.78), (2.51, 3.00), (2.65, 3.22), (2.83, 3.44), (2.98, 3.67), (3.11, 3.89), (3.33, 4.11),
]
GATE_DELAY: float = 0.175
WIDTH: float = 0.5
SPACING: float = 0.02


def front(seconds: float, along: list[float]) -> tuple[float, float]:
    """The scaled time and front. The foremost thousandth of the particles is spray."""
    edge = sorted(along)[-1 - len(along) // 1000] + SPACING / 2
    return seconds * math.sqrt(2 * 9.81 / WIDTH) + GATE_DELAY, edge / WIDTH


def worst_error(fronts: list[tuple[float, float]]) -> float:
    def at(time: float) -> float:
        return next(a + (b - a) * (time - s) / (t - s) for (s, a), (t, b) in zip(fronts, fronts[1:]) if s <= time <= t)

    return max(abs(at(time) / measured - 1) for time, measured in MEASURED)
