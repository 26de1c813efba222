"""Tune gcc's flags on the protein search, against plain -O3."""

import subprocess
from pathlib import Path
from typing import Any

from common import influence, parser, table, work_folder, write_report

from influence import Space

STUDY = Path(__file__).resolve().parent.parent / "case_studies" / "gcc_flags" / "study.toml"


def verdict(result: dict[str, Any]) -> str:
    if not result["changes"] and result["best"]["configuration"] == result["default"]["configuration"]:
        return "**No gain over `-O3` was found**: it is the winner."
    low, high = result["speedup_interval"]
    opening = "**The winner is faster than `-O3`**" if low > 1 else "**No gain over `-O3` is shown**"
    best, default = (
        f"{1000 * result[one].get('adjusted', result[one]['measured']):.1f} ms" for one in ("best", "default")
    )
    return (
        f"{opening}. The winner took {best} of CPU time against {default}, in runs made after it was chosen. "
        f"The speed-up is {result['speedup']:.2f}, with a 95% interval of {low:.2f} to {high:.2f}."
    )


def changes(result: dict[str, Any], space: Space) -> str:
    rows = []
    for change in result["changes"]:
        flag = space[change["option"]].flag_of(result["best"]["configuration"][change["option"]])
        worth, interval = change["speedup"], change["speedup_interval"]
        shown = interval and f"{interval[0]:.2f} to {interval[1]:.2f}"
        rows.append([f"`{flag}`", worth and f"{worth:.2f}", shown, change["basis"]])
    return table(["the winner adds", "speed-up from it", "95% interval", "basis"], rows) if rows else ""


def main() -> None:
    options, space = parser(__doc__, data=False, resume="DIR").parse_args(), Space.load(STUDY)
    with work_folder(options.resume) as folder:
        result = influence("tune", STUDY, "--out", folder)
        influence("report", folder, "--anonymous", "-o", options.out / "gcc_flags.html")
    version = subprocess.check_output(["gcc", "-dumpfullversion"], text=True).strip()
    opening = (
        f"From `influence tune` on [the case study](../case_studies/gcc_flags/): {len(space.options)} flags of gcc "
        f"{version}, each left to `-O3`, on or off. It made {result['runs']} runs of {result['measurements']} "
        f"configurations, of which {result['failed']} failed. Every run's output was checked. "
        "[The full report](gcc_flags.html) has the plots."
    )
    drifted = "The machine's speed varied during the study, which hides small gains. Times are adjusted for that."
    sections = [
        opening,
        verdict(result),
        changes(result, space),
        drifted * bool((result["machine"] or {}).get("drift")),
    ]
    write_report(options.out, "gcc_flags", "gcc's flags against -O3", filter(None, sections), flags="")


if __name__ == "__main__":
    main()
