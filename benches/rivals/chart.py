"""Draws the race's JSON lines as SVG: `python3 chart.py race.jsonl > chart.svg`."""

import json
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple

LEFT, BARS, RIGHT, TOP, ROW, BAR = 130, 480, 170, 62, 50, 12
COLOURS = ["#0b6bcb", "#7d8793", "#c3c9d0"]


class Score(NamedTuple):
    contestant: str
    nanoseconds: float


def varint_scores(path: Path) -> dict[str, list[Score]]:
    """The scores for a million packed varints in a reused buffer, fastest first."""
    workloads: dict[str, list[Score]] = {}
    for line in map(json.loads, path.read_text().splitlines()):
        name = line["workload"]
        is_varints = name.endswith("-1M") and not name.startswith("unpacked")
        if is_varints and line["mode"] == "reused" and line["role"] != "limit":
            workloads.setdefault(name, []).append(Score(line["contestant"], line["best_ns"]))
    return {name: sorted(all, key=lambda s: s.nanoseconds) for name, all in workloads.items()}


def shown(scores: list[Score]) -> list[Score]:
    """tensorwire, its fastest rival, and prost."""
    ours = next(score for score in scores if score.contestant == "tensorwire")
    rival = next(score for score in scores if score is not ours)
    prost = next(score for score in scores if score.contestant.startswith("prost"))
    return [ours, rival] if rival is prost else [ours, rival, prost]


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" style="{style}">{escape(words)}</text>'


def draw(rows: dict[str, list[Score]]) -> Iterator[str]:
    width, height = LEFT + BARS + RIGHT, TOP + ROW * len(rows)
    slowest = max(score.nanoseconds for scores in rows.values() for score in scores)
    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
    yield ' font-family="sans-serif" font-size="11" fill="#1f2328">'
    yield f'<rect width="{width}" height="{height}" fill="#fff"/>'
    title = "Time to decode a million packed varints into a reused buffer"
    yield text(12, 24, title, "font-size:15px;font-weight:bold")
    yield text(12, 42, "tensorwire, its fastest rival, and prost. Shorter is better.")
    for row, (name, scores) in enumerate(rows.items()):
        top = TOP + ROW * row
        yield text(LEFT - 8, top + 23, name, "text-anchor:end;font-size:12px")
        for i, (score, colour) in enumerate(zip(scores, COLOURS, strict=False)):
            y, length = top + i * (BAR + 1), BARS * score.nanoseconds / slowest
            yield f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="{BAR}" fill="{colour}"/>'
            label = f"{score.nanoseconds / 1e6:.2f} ms, {score.contestant}"
            yield text(LEFT + length + 5, y + 10, label)
    yield "</svg>"


if __name__ == "__main__":
    workloads = varint_scores(Path(sys.argv[1]))
    print("\n".join(draw({name: shown(scores) for name, scores in workloads.items()})))
