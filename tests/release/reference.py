"""The public names of the Python interface, and their reference, which is made from the docstrings."""

import importlib
import inspect
import re
import textwrap
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "python.md"
MODULES = ("influence", "influence.optuna", "influence.report.export", "influence.report.plots", "influence.selective")
MEMBERS = {
    "Space": "load from_table from_dict names default count is_valid violations complete minimal restrict",
    "Study": "optimize ask limit tell best best_for front model measurements report",
    "InfluenceRegressor": "fit predict predict_interval terms_ cv_error_pct_ learning_curve shap_values space_ save",
    "SchemeChooser": "choose error",
}
_FIRST = ("Study", "Space", "InfluenceRegressor", "load_model", "read_measurements")


def public_names():
    """Each name as a user writes it, with its module's name and the object."""
    for module in map(importlib.import_module, MODULES):
        for name in sorted(module.__all__, key=lambda name: _FIRST.index(name) if name in _FIRST else len(_FIRST)):
            yield module.__name__, name, (thing := getattr(module, name))
            for member in MEMBERS.get(name, "").split():
                yield module.__name__, f"{name}.{member}", getattr(thing, member)


def _call(name, thing):
    if name == "Space" or not callable(thing) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return name
    parameters = [one for one in inspect.signature(thing).parameters.values() if one.name != "self"]
    signature = inspect.Signature([one.replace(annotation=one.empty) for one in parameters])
    return name + re.sub("<object .*?>", "...", str(signature))


def _markdown(docstring):
    text, *sections = re.split(r"^(Args|Attributes|Returns|Raises|Example):\n", docstring + "\n", flags=re.M)
    yield text.strip()
    for title, body in zip(sections[::2], map(textwrap.dedent, sections[1::2]), strict=True):
        if title == "Example":
            yield f"```pycon\n{body.strip()}\n```"
        elif title in ("Args", "Attributes"):
            yield re.sub(r"^(\*{0,2}\w[\w, ]*): ", r"- `\1`: ", body.strip(), flags=re.M).replace("\n    ", "\n  ")
        else:
            yield f"{title}: {body.strip()}"


def python_reference():
    """The page's own introduction, and then each docstring."""
    parts, before = [PAGE.read_text().partition("\n## ")[0].rstrip()], None
    for module, name, thing in public_names():
        parts += [f"## {module}"] * (module != before)
        parts += [f"{'####' if '.' in name else '###'} {name}"]
        parts += [f"`{call}`"] if (call := _call(name, thing)) != name else []
        parts += _markdown(inspect.getdoc(thing) or "")
        before = module
    return "\n\n".join(parts) + "\n"
