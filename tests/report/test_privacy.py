"""What real reports hold of planted secrets, hosts, users and paths."""

import base64
import contextlib
import io
import os
import platform
import re
import subprocess
import tomllib

import pandas as pd
import pytest

from influence import InfluenceRegressor, load_model
from influence.cli.app import main

HOST, USER = "node4711.lab.example", "quentin"
# Everything private has `zq` in it, at both ends if it may be cut.
STUDY = """
# the old key was zq-comment
[options]
threads = [1, 2, 4]
mesh = ["HOME/zq-client/coarse/grid.dat", "HOME/zq-client/fine/grid.dat", "HOME/work/study/small.dat"]
smoother = {{ values = ["gauss_seidel", "jacobi"], when = "mesh != 'HOME/zq-client/fine/grid.dat'" }}
[constraints]
fits = 'threads > 1 or mesh != "HOME/zq-client/coarse/grid.dat"'
[run]
executor = "local"
shell = true
build = "TICKET=zq-ticket-1 touch {{build_dir}}/built"
prepare = "RESET=zq-reset true --password zq-prepared"
build_env = {{ SIGNING = "zq-signing" }}
command = "INLINE='zq inline' sh HOME/work/study/solve.sh {{mesh}} {{smoother}} # zq-remark"
setup = ["export VAULT=zq-vault", "module load zq-module"]
sbatch = {{ mail-user = "zq@example.org", exclusive = true }}
account = "zq-project"
[run.env]
LICENCE = "zq-7f3a9c1e-55d0-zq"  # zq-trailing
CERTIFICATE = '''
zq-first-line
zq-second-line'''
LONG = "{long}"
OMP_NUM_THREADS = "{{threads}}"
FLAGS = "-j{{threads}} -Dzq-define"
VERBOSE = 1
FALLBACK = "gauss_seidel"
[metrics]
rate = {{ pattern = 'rate: (\\S+)', unit = "MB/s", goal = "max" }}
[tune]
strategy = "random"
""".format(long="".join(f"zq{number}" for number in range(500)))
PROGRAM = """
if [ "$OMP_NUM_THREADS$2" = 4jacobi ]; then
    echo "$LONG"
    printf '%s\\n' "$CERTIFICATE" "from the shell: $SERVICE_TOKEN" "$INLINE $FLAGS" "VERBOSE=$VERBOSE"
    echo "$USER@HOST: $0: 1 of 12 sweeps of gauss_seidel read $1 and $HOME/zq-client/rc"
    printf '\\033[01m%s\\033[m\\n' /home/zq-colleague/a.c
    echo "the licence $LICENCE has expired"
    exit 1
fi >&2
case $1 in *coarse*) base=300;; *fine*) base=100;; *) base=200;; esac
echo "rate: $((base + 7 * OMP_NUM_THREADS))"
"""


def run(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out, pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    assert not ended.value.code
    return out.getvalue()


def contents(*places):
    """The text of the files, with that of the figures which a page embeds."""
    files = [path for place in places for path in (sorted(place.rglob("*")) if place.is_dir() else [place])]
    text = "\n".join(f"{path.name}\n{path.read_text(encoding='utf-8')}" for path in files if path.is_file())
    embedded = re.compile(r"base64,([\w+/=]+)")
    return embedded.sub(lambda found: base64.b64decode(found[1]).decode(), text)


def leaks(text):
    return re.findall(rf".{{0,30}}(?:zq|node4711|lab\.example|{USER}|pytest-).{{0,30}}", text)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people") / USER
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"HOME": folder, "USER": USER, "LOGNAME": USER, "SERVICE_TOKEN": "zq-inherited"}.items():
            patch.setenv(name, str(value))
        yield folder


@pytest.fixture(scope="module")
def study(home):
    """The folder of the results, and what `tune` printed."""
    folder = home / "work" / "study"
    folder.mkdir(parents=True)
    (folder / "study.toml").write_text(STUDY.replace("HOME", str(home)))
    (folder / "solve.sh").write_text(PROGRAM.replace("HOST", HOST))
    (old := home / "work" / "old.csv").write_text(f"threads,mesh,smoother,rate\n1,{folder}/small.dat,jacobi,207\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(platform, "node", lambda: HOST)
        return folder / "study.influence", run("tune", folder / "study.toml", "--from", old, "--full")


@pytest.fixture(scope="module")
def markdown(study):
    return (study[0] / "report.md").read_text(encoding="utf-8")


def listing(markdown, holding):
    return next(text for text in re.findall(r"```text\n(.*?)\n```", markdown, re.DOTALL) if holding in text)


def test_the_report_of_tune_holds_nothing_private(study):
    text = contents(study[0] / "report.html", study[0] / "report.md", study[0] / "report-figures")
    assert not leaks(text)
    assert all(name in text for name in ("LICENCE", "SIGNING", "VAULT", "mail-user", "coarse/grid.dat"))


@pytest.mark.parametrize("source", ["", "model.json"])
def test_no_other_form_of_the_report_does(source, study, tmp_path):
    names = ("page.html", "page.md", "formula.tex", "formula.py")
    run("report", study[0] / source, *(word for name in names for word in ("-o", tmp_path / name)))
    assert not leaks(contents(tmp_path))
    assert all("grid.dat" in contents(tmp_path / name) for name in names)


def test_the_terminal_and_the_stored_model_keep_the_real_values(study, home):
    assert "LICENCE=zq-7f3a9c1e-55d0-zq" in study[1] and f"{home}/work/study/solve.sh" in study[1]
    assert f"{home}/zq-client/fine/grid.dat" in load_model(study[0] / "model.json").space_["mesh"].values


def test_the_reports_command_runs_and_takes_hidden_values_from_the_reader(study, markdown):
    command = listing(markdown, "OMP_NUM_THREADS=4")
    assert 'LICENCE="$LICENCE"' in command and 'INLINE="$INLINE" sh ./solve.sh .../coarse/grid.dat gauss' in command
    done = subprocess.run(command, shell=True, cwd=study[0].parent, capture_output=True, text=True)
    assert done.stdout == "rate: 328\n"
    assert "--from ../old.csv" in listing(markdown, "influence tune")


def test_the_listed_study_keeps_its_structure(markdown):
    study = tomllib.loads(listing(markdown, "[options]"))
    assert study["options"]["mesh"] == [".../coarse/grid.dat", ".../fine/grid.dat", "./small.dat"]
    assert study["options"]["smoother"] == {"values": ["gauss_seidel", "jacobi"], "when": "mesh != '.../fine/grid.dat'"}
    env = study["run"]["env"]
    assert (env["OMP_NUM_THREADS"], env["FLAGS"]) == ("{threads}", "(hidden){threads}(hidden)")
    assert env["VERBOSE"] == env["FALLBACK"] == "(hidden)"
    assert study["run"]["sbatch"] == {"mail-user": "(hidden)", "exclusive": True}
    assert study["metrics"] == tomllib.loads(STUDY)["metrics"]


def test_a_short_value_or_an_options_value_does_not_garble_the_output(markdown):
    output = listing(markdown, "has expired")
    assert "(user)@(host): ./solve.sh: 1 of 12 sweeps of gauss_seidel read " in output and ".../rc\n" in output
    assert "VERBOSE=(hidden)\n" in output and output.endswith("the licence (hidden) has expired")
    assert "the command exited with status 1" in markdown


def test_the_python_export_still_takes_the_real_values(study, tmp_path):
    run("report", study[0], "-o", tmp_path / "formula.py")
    model, module = load_model(study[0] / "model.json"), {}
    exec((tmp_path / "formula.py").read_text(), module)  # noqa: S102
    rows = model.training_.matrix
    assert list(map(module["predict"], model.space_.decode(rows))) == pytest.approx(model.predict_codes(rows))
    assert module["predict"](threads=2, mesh=".../fine/grid.dat") == pytest.approx(114)


def test_the_calculator_applies_constraints_to_the_shortened_values(study, open_page):
    page = open_page(study[0] / "report.html")
    assert "fits" not in page.locator("#what_if").inner_text()
    page.locator("#what_if").get_by_label("threads").select_option(label="1")
    assert "fits" in page.locator("#what_if").inner_text()


def test_an_anonymous_report_shows_only_the_names_of_files(study, tmp_path):
    run("report", study[0], "--anonymous", "-o", tmp_path / "page.md")
    text = contents(tmp_path)
    assert not leaks(text) and "--from old.csv" in text and "sh solve.sh" in text
    assert tomllib.loads(listing(text, "[options]"))["options"]["mesh"] == [
        "coarse/grid.dat",
        "fine/grid.dat",
        "small.dat",
    ]


def test_the_direction_stands_at_the_top_and_beside_the_answer(markdown, tuned):
    assert "where higher is better" in markdown.partition("## ")[0]
    assert re.search(r"measured \*\*328.MB/s\*\* \([^)]*\)\. Higher `rate` is better\.", markdown)
    assert "Lower time and lower size are better." in " ".join(tuned[1].split())


@pytest.mark.parametrize("learner", ["blend", "tensor"])
def test_a_tables_paths_in_another_users_home_stay_out_of_any_model(learner, tmp_path):
    rows = [(f"/home/zq/{name}.mtx", n, (1 + at) * n) for at, name in enumerate("abc") for n in range(1, 6)]
    frame = pd.DataFrame(rows, columns=["matrix", "n", "time"])
    InfluenceRegressor(learner).fit(frame[["matrix", "n"]], frame["time"]).save(tmp_path / "model.json")
    run("report", tmp_path / "model.json", "-o", tmp_path / "out" / "page.html")
    text = contents(tmp_path / "out")
    assert not leaks(text) and ".../b.mtx" in text


def test_a_path_that_goes_with_failure_is_shortened_too(cli, tmp_path):
    meshes = [f"/home/wilhelmina/meshes/{name}.msh" for name in ("coarse", "fine", "torn")]
    X = pd.DataFrame([(mesh, n) for mesh in meshes for n in range(1, 7)], columns=["mesh", "n"])
    InfluenceRegressor().fit(X, 10.0 + X.n, failed=X.mesh == meshes[2]).save(tmp_path / "m.json")
    assert cli("report", tmp_path / "m.json", "-o", tmp_path / "r.html").code == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "wilhelmina" not in page and "with mesh = .../torn.msh failed" in page


def test_the_report_on_runs_made_by_hand_has_paths_relative_to_the_study(home, monkeypatch):
    folder = home / "by hand"
    (folder / "runs").mkdir(parents=True)
    (folder / "study.toml").write_text("[options]\nn = [1, 2, 3]  # zq\n")
    (folder / "runs" / "first.csv").write_text("n,time\n1,3\n2,5\n")
    monkeypatch.chdir(home)
    run("tune", folder / "study.toml", "--from", os.path.join("by hand", "runs", "first.csv"))
    text = contents(folder / "study.influence" / "report.md")
    assert not leaks(text) and "--from ./runs/first.csv" in text


def test_a_key_that_was_replaced_stays_hidden(tmp_path, monkeypatch):
    study = """
    [options]
    device = ["cpu", "gpu", "bad"]
    [run]
    executor = "local"
    command = "sh solve.sh {device}"
    setup = ["export SEAT=%s"]
    [metrics]
    time = { pattern = 'time: (.*)' }
    """
    (tmp_path / "solve.sh").write_text("case $1 in bad) cat seat; exit 1;; gpu) echo time: 1;; *) echo time: 2; esac")
    (tmp_path / "seat").write_text("no seat zq-old on zq-login1")
    for key, host in [("zq-old", "zq-login1"), ("zq-new", "gpu")]:
        (tmp_path / "study.toml").write_text(study % key)
        monkeypatch.setattr(platform, "node", lambda host=host: host)
        run("tune", tmp_path / "study.toml")
    text = contents(tmp_path / "study.influence" / "report.md")
    assert not leaks(text) and "no seat (hidden) on (host)" in text
    assert "sh solve.sh gpu" in text
