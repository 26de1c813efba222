"""Study files, feature models and tuners' parameter files."""

import os
from pathlib import Path

from fuzzing.target import Target, again, beside_press, fixtures, is_sampled, text_of, texts
from influence import Space
from influence.formats.space_readers import read_space
from influence.formats.study_file import read_study, study_text
from influence.formats.study_line import study_of_line
from influence.splconqueror.formats.model_writer import splconqueror_text

# The command, then a flag and its value on each line.
_LINES = [
    "true -{level} {long} {tier} -T{threads} -o {run_dir}/out.zst\nP level=1..19\nP long=,--long\nP tier=,-O2,-O3 -g\n"
    "P threads=4,1,2\nM time:min\nM bytes:min=file_size:{run_dir}/out.zst\nR repeats=3\nR success_codes=10,20",
    "A={omega} true {tile} {method} {simd} {size} | cat\nP omega=0.5..1.9:0.1\nP tile=8..512:x2\nP method=cg,gmres\n"
    'P simd=false,true\nP size={ values = [65, 129], role = "input" }\nM score:max=is (\\S+)\nR prepare=true 1',
    'true {order} {v} {rate}\nP order={ permutation = ["i", "j"] }\nP v=3.10,3.9\nP rate=1e-4..1.0\nM peak_memory\n'
    'M speed={ json = "rate", unit = "MB/s" }\nR timeout=1.5\nR env={ A = "{v}" }\nR cutoff=false\nR check=true',
]


def _through_a_study_file(space: Space, path: Path) -> None:
    path.write_text(study_text(space))
    if space.rows is None and space.complete({}) is not None:
        assert again(lambda: read_study(path).space.to_dict()) == space.to_dict(), "a study file changes the space"


def _study(path: Path) -> None:
    space = read_study(path).space
    if is_sampled(path):
        _through_a_study_file(space, path.with_name("again.toml"))


def _line(path: Path) -> None:
    os.chdir(path.parent)
    command, *lines = text_of(path).split("\n")
    study, _ = study_of_line(command, *([line[2:] for line in lines if line[:1] == flag] for flag in "PMR"))
    assert study.settings, "there is nothing to run"
    study.settings.command_line(study.space.default)


def _uvl(folder: Path) -> list[bytes]:
    (folder / "part.uvl").write_text("features\n\tPart\n\t\toptional\n\t\t\tBolt\n")
    return fixtures("*.uvl")(folder)


def _model(path: Path) -> None:
    space = read_space(path)[0]
    space.valid(space.defaults[None])
    if not is_sampled(path):
        return
    _through_a_study_file(space, path.with_name("again.toml"))
    if space.rows is None and len(space.options) < 20 and (rows := space.listing(300)) is not None:
        path.with_name("again.xml").write_text(splconqueror_text(space)[0])
        back = again(lambda: read_space(path.with_name("again.xml"))[0].listing(300))
        assert back is not None and len(back) == len(rows), "SPL Conqueror's XML changes the count"


TARGETS = {
    "study-file": Target("a study file", beside_press(fixtures("*.toml")), _study, "study.toml"),
    "study-line": Target("`-P`, `--metric` and `--run`", texts(*_LINES), _line),
    "splconqueror-model": Target("its XML and constraints", fixtures("press.xml", "model.spl.xml"), _model),
    "sxfm": Target("a feature model", fixtures("*.sxfm.xml"), _model),
    "featureide": Target("a feature model", fixtures("*.featureide.xml"), _model),
    "dimacs": Target("clauses", fixtures("*.cnf"), _model),
    "uvl": Target("a feature model", _uvl, _model),
    "t1": Target("a tuning problem", fixtures("*-t1.json"), _model),
    "configspace": Target("JSON and YAML", fixtures("*-space.*"), _model),
    "hypermapper": Target("a scenario", fixtures("hypermapper*"), _model),
    "pcs": Target("its three syntaxes", fixtures("*.pcs"), _model),
    "irace": Target("parameters, with conditions in R", fixtures("irace*.txt"), _model),
}
