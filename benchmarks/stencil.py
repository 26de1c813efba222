"""Tune the stencil case study, and hold its formula against the machine's cache sizes."""

import json
import os
import shutil
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd
from common import influence, parser, table, work_folder, write_report

from influence import Space, load_model

CASE = Path(__file__).resolve().parent.parent / "case_studies" / "stencil"
REPEATS = 9
CLEAR = 1.1  # a ratio nearer to 1 than this counts as no effect
FAST = {"level": "O3", "native": True}  # vectorised, so that memory and not arithmetic sets the pace

Claim = tuple[str, str, str, dict[str, Any], dict[str, Any]]


def cache_sizes() -> dict[int, int]:
    """Bytes of data cache by level, as the first core sees them."""
    folders = sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"))
    data = (folder for folder in folders if (folder / "type").read_text().strip() != "Instruction")
    return {int((f / "level").read_text()): 1024 * int((f / "size").read_text().strip().rstrip("K")) for f in data}


def home(size: int, caches: dict[int, int]) -> tuple[int, str]:
    """The nearest level that holds this many bytes, and words for that."""
    level = next((level for level in sorted(caches) if size <= caches[level]), max(caches) + 1)
    amount = f"{size / 2**20:.1f} MiB" if size >= 2**20 else f"{size / 1024:.0f} KiB"
    return level, f"{amount} ({f'L{level}' if level in caches else 'memory'})"


def claims(small: int, large: int, caches: dict[int, int]) -> list[Claim]:
    """Each change, why the caches should care, what they lead one to expect, and the settings before and after."""
    grids = [home(2 * 8 * (n + 2) ** 3, caches) for n in (small, large)]
    found: list[Claim] = [
        (
            f"size {small} to {large}",
            f"the two grids grow from {grids[0][1]} to {grids[1][1]}",
            "slower" if grids[1][0] > grids[0][0] else "no effect",
            {"size": small},
            {"size": large},
        )
    ]
    for n in (small, large):
        whole, tiled = (home(3 * 8 * (n + 2) * (rows + 2), caches) for rows in (n, 16))
        why = f"the three planes in use shrink from {whole[1]} to {tiled[1]}"
        expected = "faster" if tiled[0] < whole[0] and whole[0] > 2 else "no effect"
        found.append((f"tile_y = 16 at size {n}", why, expected, {"size": n}, {"size": n, "tile_y": 16}))
    base = {"size": large}
    found.append((f"tile_x = 16 at size {large}", "rows of two cache lines", "slower", base, base | {"tile_x": 16}))
    found.append(
        (f"order zxy at size {large}", "a new cache line at each step", "slower", base, base | {"order": "zxy"})
    )
    return found


def verdict(ratio: float) -> str:
    return "slower" if ratio > CLEAR else "faster" if ratio < 1 / CLEAR else "no effect"


def story(study: Path, out: Path) -> str:
    space, caches = Space.load(study), cache_sizes()
    found = claims(space["size"].low, space["size"].high, caches)
    plan = pd.DataFrame([space.default | FAST | side for *_, before, after in found for side in (before, after)])
    predicted = load_model(out / "model.json").predict(plan)

    plan.to_csv(study.with_name("plan.csv"), index=False)
    study.write_text(study.read_text().replace("repeats = 3", f"repeats = {REPEATS}"))
    influence("measure", study, study.with_name("plan.csv"), "--out", out.with_name("pairs"))
    runs = pd.read_csv(out.with_name("pairs") / "measurements.csv").astype({"native": bool})
    measured = plan.merge(runs.groupby(list(plan))["time"].median().reset_index(), how="left")["time"].to_numpy()

    rows, formula_agrees, runs_agree = [], [], []
    ratios = zip(predicted[1::2] / predicted[::2], measured[1::2] / measured[::2], strict=True)
    for (change, why, expected, *_), (by_formula, by_runs) in zip(found, ratios, strict=True):
        formula_agrees.append(verdict(by_formula) == expected)
        runs_agree.append(verdict(by_runs) == expected)
        rows.append(
            (change, why, expected, f"×{by_formula:.2f}", f"×{by_runs:.2f}", "yes" if formula_agrees[-1] else "no")
        )
    sizes = ", ".join(f"L{level} {size // 1024:,} KiB" for level, size in caches.items())
    return (
        f"## Does the formula agree with the caches?\n\n**On {sum(formula_agrees)} of {len(rows)} points**; direct "
        f"measurements agree with the caches on {sum(runs_agree)}. The system reports {sizes}. Each row changes one "
        f"thing in `-O3 -march=native` on one thread. The measured ratio is of medians of {REPEATS} interleaved runs "
        f"that the formula has not seen. A ratio within {CLEAR - 1:.0%} of 1 counts as no effect. "
        "Tiling is expected to pay only where it brings the planes back into L2.\n\n"
        + table(["change", "what it does", "caches suggest", "formula", "measured", "formula agrees"], rows)
    )


def speed_ups(result: dict[str, Any]) -> str:
    rows = []
    for finding in result["by_input"]:
        best, interval = finding["best"], finding["speedup_interval"]
        chosen = (f"{name}={json.dumps(value)}" for name, value in best["configuration"].items() if name != "size")
        gain = f"**{finding['speedup']:.2f}**" + (f" ({interval[0]:.2f} to {interval[1]:.2f})" if interval else "")
        times = (f"{one['measured']:.3f}" for one in (finding["default"], best))
        rows.append((finding["inputs"]["size"], *times, gain, " ".join(chosen).replace('"', "")))
    header = ["size", "plain -O2, ns a point", "best, ns a point", "speed-up (95% interval)", "best configuration"]
    return (
        f"## Speed-up over plain `-O2`\n\n{result['measurements']} configurations in {result['runs']} runs, of which "
        f"{result['failed']} failed; every run's checksum was checked. Plain `-O2` has one thread and no tiling.\n\n"
        + table(header, rows)
    )


def main() -> None:
    args = parser(__doc__, data=False, resume="DIR").parse_args()
    with work_folder(args.resume) as folder:
        shutil.copytree(CASE, folder, ignore=shutil.ignore_patterns("*.influence"), dirs_exist_ok=True)
        study, out = folder / "study.toml", folder / "tuned"
        result = influence("tune", study, "--out", out)
        sections = [
            "From `influence tune` on [the case study](../case_studies/stencil/). "
            "[The full report](stencil.html) has the plots.",
            speed_ups(result),
            "The study was confined to one core, so a second thread could not help."
            * (len(os.sched_getaffinity(0)) < 2),
            "\n\n".join(f"Note: {notice['message']}" for notice in result["notices"]),
            f"## The formula\n\n```\n{load_model(out / 'model.json')}\n```",
            story(study, out),
        ]
        influence("report", out, "--anonymous", "-o", args.out / "stencil.html")
        title = tomllib.loads(study.read_text())["name"]
    write_report(args.out, "stencil", title, filter(None, sections), flags="")


if __name__ == "__main__":
    main()
