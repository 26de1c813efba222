"""The part of the answer that says which options matter, and which do not."""

from collections.abc import Iterator

import numpy as np

from influence.model import NEGLIGIBLE, STABLE, Credit, with_parents
from influence.optimize import narrow
from influence.report.analysis.responses import means
from influence.report.analysis.subject import Step, Subject, is_input
from influence.report.document import Block, Folded, Heading, Items, Paragraph, code
from influence.report.ranking import credit_title, ranking_sentences
from influence.report.sections.inputs import reversals
from influence.report.sections.trust import is_weak
from influence.report.wording import amount, fitting, percent, series
from influence.space import Factor, distinct_rows, level_text, spread_out

_NOTABLE = 0.1  # the strength of an interaction that is worth a sentence
_LONGEST_LIST = 110  # letters
_MOST_LEVELS = 64
_DOUBT = 0.02  # a share that varies more between studies cannot be called small


def leading_options(subject: Subject) -> Iterator[Block]:
    ranking = subject.ranking
    sentences = list(ranking_sentences(ranking))
    if ranking.leading:
        yield Heading("What matters most")
        effects = [_effect(subject, credit) for credit in ranking.leading]
        yield Items(
            [text for text, _ in effects], numbered=len(effects) > 1 and all(ranking.settled[: len(effects) - 1])
        )
        sentences[:0] = [_averaging(subject)] * any(averaged for _, averaged in effects)
    if sentences := [*sentences, *filter(None, [reversals(subject)])]:
        yield Paragraph(" ".join(sentences))


def what_matters(subject: Subject) -> Iterator[Block]:
    yield from leading_options(subject)
    groups = _unimportant(subject)
    sentences = [text.format(series(map(code, names), fitting(names, _LONGEST_LIST))) for text, names in groups.items()]
    if sentences := [*_first_change(subject), *sentences]:
        yield Paragraph(" ".join(sentences))
    if any(len(names) > fitting(names, _LONGEST_LIST) + 1 for names in groups.values()):
        lists = [Paragraph(text.format(series(map(code, names), len(names)))) for text, names in groups.items()]
        yield Folded("All options with little or no effect", lists)


def _averaging(subject: Subject) -> str:
    known = " in the measured range, predicted where they were not run" if subject.model.rows_ else ", as predicted"
    return f"These are {subject.mean_name}s over the valid configurations{known}."


def _effect(subject: Subject, credit: Credit) -> tuple[str, bool]:
    """The item, and whether its figures are means over several configurations."""
    factors, metric = [subject.factors[name] for name in credit.options], subject.metric
    opening = credit_title(credit) + ", an input" * all(map(is_input, factors))
    opening += f" ({percent(100 * credit.share)} of the influence)" * (len(subject.factors) > 1)
    settings = _settings(subject, factors)
    values, averaged = means(subject, factors, settings)
    partner = _partner(subject, credit)
    if np.isfinite(values).sum() < 2:
        return f"{opening}.", False
    ends = np.nanargmin(metric.sign * values), np.nanargmax(metric.sign * values)
    best, worst = (amount(values[at], metric) for at in ends)
    depends = f" Its effect depends on {code(partner)}." if partner else ""
    if best == worst:
        return f"{opening}: {best} with any value.{depends}", averaged
    good, bad = (_at_setting(factors, settings[at]) for at in ends)
    child = any(subject.space.factors[branch.child] in factors for branch in subject.model.population_.branches)
    return f"{opening}: {'where it is active, ' * child}{best} {good}, against {worst} {bad}.{depends}", averaged


def _settings(subject: Subject, factors: list[Factor]) -> np.ndarray:
    """The values (settings, factors) to compare. Of several factors, only those that were measured together."""
    if len(factors) == 1:
        return subject.measured_levels(factors[0], None if factors[0].categorical else _MOST_LEVELS)[:, None]
    training = subject.model.training_
    rows = training.matrix[np.argsort(training.y)] if len(training) else subject.sample
    codes = np.column_stack([factor.codes(rows) for factor in factors])
    return every if len(every := distinct_rows(codes)) <= _MOST_LEVELS else spread_out(codes, _MOST_LEVELS)


def _at_setting(factors: list[Factor], codes: np.ndarray) -> str:
    if len(factors) > 1:
        pairs = zip(factors, codes, strict=True)
        return f"with {series(code(f'{factor.name} = {level_text(factor, level)}') for factor, level in pairs)}"
    if factors[0].boolean:
        return "when on" if codes[0] else "when off"
    return f"with {code(f'{factors[0].name} = ' * factors[0].ordered + level_text(factors[0], codes[0]))}"


def _partner(subject: Subject, credit: Credit) -> str | None:
    """The option that it interacts with most, if a stable term says so and the runs can tell which option that is."""
    stable = [set(term["options"]) for term in subject.terms if not term["stability"] < STABLE]
    blurred = {subject.space.factors[at].name for group in subject.model.inseparable_ for at in group}
    for pair in subject.interactions:
        others = {pair.first, pair.second} - set(credit.options)
        if len(others) == 1 and pair.strength >= _NOTABLE and not others & blurred:
            both = [{option.name for option in subject.factors[name].options} for name in (pair.first, pair.second)]
            if any(names & both[0] and names & both[1] for names in stable):
                return others.pop()
    return None


def _unimportant(subject: Subject) -> dict[str, list[str]]:
    ranking, (start, steps) = subject.ranking, subject.path_to_best
    # An option can be a small part of the whole range and yet decide among the fast configurations.
    end = start + sum(step.size for step in steps)
    kept = {name for step in steps if abs(step.size) > NEGLIGIBLE * min(abs(start), abs(end)) for name in step.options}
    kept.update(*(one.options for one in ranking.credits if one.share >= NEGLIGIBLE or one.spread > _DOUBT))
    names = list(subject.factors)
    kept = {names[at] for at in with_parents(map(names.index, kept), subject.model.population_.branches)}
    varied = {name for name, factor in subject.factors.items() if len(subject.measured_levels(factor)) > 1}
    idle = [name for name in names if name not in subject.influence and name not in kept]
    # A rare value can have an effect that the rows of the ranking miss.
    used = {name for term in subject.model.formula_.terms for name in term.options}
    rare = [name for name in idle if name in varied and used & {one.name for one in subject.factors[name].options}]
    small = [name for name in subject.influence if name not in kept] + rare
    doubt = ", but the model is too weak to rule one out" * (is_weak(subject.model) or ranking.too_few_runs)
    # Where nothing matters, the answer has already said what is ruled out.
    bounded = subject.model.machine_ is not None and subject.model.machine_.hidden is not None
    unseen = [name for name in idle if name in varied and name not in rare and not bounded]
    groups = {
        "No effect was found for {}" + f"{doubt}.": unseen,
        "Too small to matter, at under 1% of the influence: {}.": [] if ranking.too_few_runs else small,
        "Nothing is known of {}, for want of results at a second value.": [n for n in idle if n not in varied],
    }
    return {text: names for text, names in groups.items() if names}


def _first_change(subject: Subject) -> Iterator[str]:
    """Of the steps to the best configuration, the one that gains most alone. It has to be valid alone."""
    model, metric, finding = subject.model, subject.metric, subject.outcome.finding
    if finding.across != "each":  # the gain would be that on the first input alone
        return
    if finding.best is None or finding.default.status not in (None, "ok") or len(subject.path_to_best[1]) < 2:
        return
    default, best = subject.space.encode([finding.default.configuration, finding.best.configuration])
    steps = subject.path_to_best[1]
    rows = np.vstack([default, *(_after(subject, default, best, step) for step in steps)])
    known, predicted = model.measured_.at(np.vstack([rows, best])), model.predict_codes(rows)
    measured = known.ok[0] & known.ok[:-1]
    gains = np.where(measured, known.values[:-1] - known.values[0], predicted - predicted[0])
    allowed = _allowed(subject, rows) & np.isin(known.status[:-1], ("", "ok"))
    at = int(np.argmin(np.where(allowed, metric.sign * gains, 0)))
    if metric.sign * gains[at] >= -NEGLIGIBLE * abs(predicted[0]) or not at:
        return
    if not measured[at]:
        # A prediction must rest on a stable term, and cannot gain more than the best did in all.
        options = {option.name for name in steps[at - 1].changed for option in subject.factors[name].options}
        supported = any(options & set(term["options"]) and not term["stability"] < STABLE for term in subject.terms)
        if not supported or abs(gains[at]) > (1 + NEGLIGIBLE) * abs(known.values[-1] - known.values[0]):
            return
    size = f"{amount(gains[at], metric, '+')}, {'measured' if measured[at] else 'predicted'}"
    yield f"Of the changes from the default to the best, {code(steps[at - 1].title)} gains most on its own ({size})."


def _after(subject: Subject, default: np.ndarray, best: np.ndarray, step: Step) -> np.ndarray:
    row, columns = default.copy(), [column for name in step.changed for column in subject.factors[name].columns]
    row[columns] = best[columns]
    return row


def _allowed(subject: Subject, rows: np.ndarray) -> np.ndarray:
    """Valid, under the conditions that the study was given too."""
    choices = subject.outcome.provenance.get("tune") or {}
    space, _ = narrow(subject.space, subject.outcome.models, choices.get("fix", {}), choices.get("where", ()))
    return space.valid(rows)
