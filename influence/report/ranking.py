"""The ranking of the options in words: only as much of it as the runs support."""

from collections.abc import Iterator

from influence.model import LEADING, NEGLIGIBLE, Credit, Model, Ranking
from influence.report.document import code, strong
from influence.report.wording import counted, fitting, percent, series

_CLEAR = 3.0  # standard deviations above no share at all
_MOST_LISTED = 8
_LONGEST_LIST = 80  # letters


def credit_name(credit: Credit) -> str:
    """`a`; `a or b` if the runs cannot tell which; `a with b` if they change only together. Without markup."""
    return f" {'or' if credit.twins else 'with'} ".join(credit.options)


def credit_title(credit: Credit) -> str:
    """The name, with the reason why it holds several options."""
    if len(credit.options) == 1:
        return code(credit.options[0])
    names = series(map(code, credit.options), last="or" if credit.twins else "and")
    return f"{names}, which {'the runs cannot tell apart' if credit.twins else 'only change together'}"


def ranking_sentences(ranking: Ranking) -> Iterator[str]:
    """What has to be said after the leading options have been named."""
    if ranking.too_few_runs:
        yield f"{strong('The study is too small to rank the options')}: as many other runs could give another order."
        clear = sorted(credit_name(one) for one in ranking.credits if one.share > _CLEAR * one.spread > 0)
        if clear:
            yield f"It does show an effect of {series(map(code, clear), _MOST_LISTED)}."
        return
    for tier in ranking.unordered:
        yield f"The runs do not settle the order of {series(code(credit_name(one)) for one in tier)}."
    if rest := ranking.credits[len(ranking.leading) :]:
        names = sorted(name for one in rest for name in one.options)
        others = series(map(code, names)) if fitting(names, _LONGEST_LIST) == len(names) <= _MOST_LISTED else ""
        share = f"The remaining {percent(100 * sum(one.share for one in rest))} of the influence"
        unranked = len(ranking.leading) < LEADING and len(rest) > 1 and rest[0].share >= NEGLIGIBLE
        ending = ", which the study is too small to rank" * unranked
        yield f"{share} is that of {others or counted(len(names), 'other option')}{ending}."


def ranking_text(model: Model) -> str:
    """A paragraph for `fit`. It is empty where there is nothing to rank."""
    if len(model.space_.factors) < 2:
        return ""
    ranking = model.ranking_
    shares = [f"{credit_title(one)} ({percent(100 * one.share)})" for one in ranking.leading]
    opening = [f"The most influence: {'; '.join(shares)}."] * bool(shares)
    return " ".join([*opening, *ranking_sentences(ranking)])
