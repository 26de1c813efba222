"""What users type beside expressions: commands and templates with placeholders, and `--terms`."""

from functools import cache
from pathlib import Path

import numpy as np

from influence import Space
from influence.measure.settings.command import CommandLine
from influence.measure.settings.placeholders import BUILD_DIR, PYTHON, RUN_DIR, Placeholders, Values
from influence.model.fitting import split_terms
from influence.model.hybrid.terms import read_terms, term_values

_AWKWARD = "a b'\"; $(c) `d`"
_OPTIONS = {
    "simd": {"values": [False, True], "flag": "--simd"},
    "kind": [_AWKWARD, "mg"],
    "p": {"values": [1, 4], "flag": "-n {}"},
    "w": {"values": [0.5, 2], "when": "kind == 'mg'"},
    "size": [0, 4096],
}
# The first letter says what the text is.
_SEEDS = [
    "Csolve {simd} {p} --kind={kind} '{w:.2f} x' \"{size:04d}\" {{p}} -o {run_dir}/out \\\n {python}",
    "S./solve {simd} {kind} \"$(echo {kind} '{kind}')\" `echo {p}` ${HOME} | awk '{print $1}' > {build_dir}/{w:g}",
    'F{ "kind": "{kind}", "n": {{ size }}, "w": {w:+.1e} }\nint f() {return {simd:d};} ${HOME}',
    "Tsize ** 3 / p, size * log2(p), max(w, 1) * (kind == 'mg'), simd * sqrt(size)",
    "T2 * bcast_binomial(p, 8 * (size + 1)), allreduce_ring(p, size), ceil(size / p) if active(w) else 1",
]


def seeds(_: Path) -> list[bytes]:
    return [text.encode() for text in _SEEDS]


@cache
def _space() -> tuple[Space, np.ndarray]:
    space = Space.from_dict({"options": _OPTIONS})
    return space, space.listing(100)


def check(path: Path) -> None:
    whole, (space, rows) = path.read_text(errors="replace"), _space()
    kind, text = whole[:1], whole[1:]
    if kind == "T":
        values = term_values(read_terms(split_terms(text), space), space, rows)
        assert (np.isfinite(values) & (values >= 0)).all(), "a term is no cost"
        return
    placeholders, paths = Placeholders(space.options), dict.fromkeys((BUILD_DIR, RUN_DIR, PYTHON), "/a folder")
    settings = [Values(configuration, paths) for configuration in space.decode(rows[::5])]
    if kind == "F":
        template = placeholders.file(text)
        assert all(template.render(values) == text or template.slots for values in settings), "plain text is changed"
        return
    command = CommandLine.read(text, kind == "S", placeholders)
    for values in settings:
        words = command.argv(values)
        assert not any("\0" in word for word in (*words, command.line(values))), "an argument holds a NUL"
        if not command.shell and "kind" in command.whole.options:
            assert any(values.configuration["kind"] in word for word in words), "a value is torn apart"
