import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from influence import InfluenceError, Space
from influence.space.expr.expression import Expression
from influence.space.expr.syntax import quote_name, quote_value


def value(text, **columns):
    return Expression(text).evaluate({name: np.array(cell) for name, cell in columns.items()}).item()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * 3", 7),
        ("2 ** 3 ** 2", 512),
        ("-2 ** 2", -4),
        ("2 ** -1", 0.5),
        ("7 - 2 - 1", 4),
        ("-7 // 2", -4),
        ("-7 % 3", 2),
        ("8 / 2 / 2", 2),
        ("1 if 2 > 3 else 5", 5),
        ("max(1, 4, 2) + floor(2.5) + log2(8)", 9),
        ("0.1 + 0.2 == 0.3", True),
        ("0.3 % 0.1 == 0", True),
        ("1 < 2 < 2", False),
        ("false implies false", True),
        ("not 1 == 2 && !false", True),
        ("1 / 0 > 0 or 1 / 0 <= 0", False),
        ("9**9**9", math.inf),
    ],
)
def test_values(text, expected):
    assert value(text) == expected


@given(st.text(min_size=1), st.text(alphabet=st.characters(exclude_characters="\0")))
def test_any_name_and_text_can_be_quoted(name, text):
    column = np.array([text, text + "x"], object)
    assert Expression(f"{quote_name(name)} == {quote_value(text)}").holds({name: column}).tolist() == [True, False]


@given(st.text(alphabet="ab01 .,+-*/%()[]<>=!'`eifnotr", max_size=30))
def test_any_text_is_an_expression_or_one_clear_error(text):
    try:
        result = Expression(text).evaluate({"a": np.array([1.0]), "b": np.array([0.0])})
    except InfluenceError as error:
        assert error.fix
    else:
        assert result.size == 1


@pytest.mark.parametrize(
    "text", ["__import__('os').system('id')", "a.real", "[x for x in a]", "lambda: 1", "a; a", "a = 1", ""]
)
def test_python_is_not_run(text):
    with pytest.raises(InfluenceError):
        Expression(text)


@pytest.mark.parametrize("text", ["(" * 10_000 + "1" + ")" * 10_000, "-" * 10_000 + "1", "*".join("a" * 10_000)])
def test_deep_nesting_is_refused(text):
    with pytest.raises(InfluenceError, match="nesting"):
        Expression(text)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("tyle > 1", "unknown option 'tyle'.*Did you mean 'tile'"),
        ("solver == 'gmers'", "never 'gmers'.*Did you mean 'gmres'"),
        ("solver == cg", "unknown option 'cg'"),
        ("solver", "is text"),
        ("solver > 1", "is text"),
        ("tile == '8'", "unquoted"),
        ("tile = 8", "Compare with =="),
        (True, "text in quotes"),
    ],
)
def test_a_mistaken_constraint_is_named(rule, message):
    with pytest.raises(InfluenceError, match=f"constraint 'mine'.*{message}"):
        Space.from_dict({"options": {"tile": [8, 16], "solver": ["cg", "gmres"]}, "constraints": {"mine": rule}})
