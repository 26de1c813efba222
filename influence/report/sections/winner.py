"""What the runs say of the winner: its value, its gain over the default, and its lead."""

from collections.abc import Iterator

from influence.model import Model
from influence.optimize import Candidate
from influence.report.document import strong
from influence.report.wording import amount, counted, gain_name, gave, percent, times
from influence.study import Finding


def basis(finding: Finding, best: Candidate) -> str:
    """The runs behind the winner's value."""
    if best.estimated:
        return "an estimate from a run that skipped kernels"
    runs = f"the median of {best.runs} runs" if best.runs > 1 else "one run"
    if finding.across != "each":
        runs = f"the median of {best.runs} passes over them" if best.runs > 1 else "one run on each"
    return runs + " made after it was chosen" * finding.final


def may_be_noise(finding: Finding) -> bool:
    gain = finding.speed_up
    return gain is not None and gain.low is not None and gain.high is not None and gain.low <= 1 <= gain.high


def comparison(finding: Finding, usual: float, model: Model) -> str:
    metric = model.metric_
    opening = f"The default {gave(model)} {amount(usual, metric)}{' in the same rounds' * finding.paired}"
    if (gain := finding.speed_up) is None:
        return f"{opening}."
    sentence = f"{opening}, so the {gain_name(metric)} is {strong(times(gain.ratio))}"
    if gain.low is None or gain.high is None:
        return f"{sentence}; without repeats it has no interval."
    interval = f"(95% interval {times(gain.low)} to {times(gain.high)})"
    if not may_be_noise(finding):
        return f"{sentence} {interval}."
    ratio = f"the ratio is {times(gain.ratio)} {interval}"
    if finding.paired and finding.default not in finding.ties and finding.default.configuration in finding.ranked:
        return f"{opening}. It was clearly behind before, but these rounds alone do not show it: {ratio}."
    advice = " The default may serve as well." * (gain.ratio < 1 and finding.default in finding.ties)
    return f"{opening}, and {strong(f'no {gain_name(metric)} is shown')}: {ratio}.{advice}"


def lead(finding: Finding) -> Iterator[str]:
    """Whether the lead is clear, the gap is too small to matter, or the budget is spent."""
    if not finding.ties:
        if finding.verdict == "significant" and len(finding.leaders) > 1:
            yield "The lead over the runner-up is larger than the noise."
        return
    opening = f"The runs cannot tell it from {counted(len(finding.ties), 'other configuration')}"
    they, share = "that" if len(finding.ties) == 1 else "one of them", percent(100 * (finding.shortfall or 0))
    if finding.ending == "negligible":
        yield f"{opening}, but the gap is too small to matter: no more than 1% is left to gain among them."
    elif finding.shortfall is None:
        yield f"{opening}."
    else:
        yield f"{opening}, and {they} may be up to {share} better."
    if finding.ending == "spent":
        yield "The budget for repeats is spent: a larger budget buys more."
    elif finding.shortfall and finding.ending is None and not finding.final:
        yield "The runs that chose it also give its value, so it may look better by luck."
