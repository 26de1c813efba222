"""DIMACS, SXFM, UVL and FeatureIDE, against the meaning of a feature tree worked out by brute force."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from influence import InfluenceError, Space
from influence.formats.space_readers import read_space

KINDS = ("mandatory", "optional", "or", "alternative")


@st.composite
def models(draw):
    """Feature n has a parent below n, all of whose children are of one kind. Clauses are signed features."""
    size = draw(st.integers(2, 7))
    parents = [None] + [draw(st.integers(0, n - 1)) for n in range(1, size)]
    kinds = [draw(st.sampled_from(KINDS)) for _ in range(size)]
    literal = st.tuples(st.integers(0, size - 1), st.booleans())
    return parents, kinds, draw(st.lists(st.lists(literal, min_size=1, max_size=3), max_size=2))


def children(parents, n):
    return [child for child, parent in enumerate(parents) if parent == n]


def meaning(parents, kinds, clauses):
    def holds(on):
        for n, kind in enumerate(kinds):
            below = [on[child] for child in children(parents, n)]
            fits = {"mandatory": all(below), "optional": True, "or": any(below), "alternative": sum(below) == 1}
            if below and not (fits[kind] if on[n] else not any(below)):
                return False
        return on[0] and all(any(on[n] == sign for n, sign in clause) for clause in clauses)

    return set(filter(holds, itertools.product([False, True], repeat=len(parents))))


def uvl(parents, kinds, clauses):
    def lines(n, depth):
        yield "  " * depth + f"f{n}"
        if children(parents, n):
            yield "  " * (depth + 1) + kinds[n]
        for child in children(parents, n):
            yield from lines(child, depth + 2)

    rules = ["  " + " | ".join("!" * (not sign) + f"f{n}" for n, sign in clause) for clause in clauses]
    return "\n".join(["features", *lines(0, 1), "constraints", *rules])


def sxfm(parents, kinds, clauses):
    def lines(n, depth, mark):
        yield "\t" * depth + f":{mark} f{n}(id{n})"
        grouped = kinds[n] in ("or", "alternative") and bool(children(parents, n))
        if grouped:
            yield "\t" * (depth + 1) + (":g [1,*]" if kinds[n] == "or" else ":g (g) [1,1]")
        for child in children(parents, n):
            yield from lines(child, depth + 1 + grouped, "" if grouped else kinds[n][0])

    rules = "".join("c:" + " or ".join("~" * (not sign) + f"id{n}" for n, sign in clause) + "\n" for clause in clauses)
    tree = "\n".join(lines(0, 0, "r"))
    return f"<feature_model><feature_tree>\n{tree}\n</feature_tree><constraints>\n{rules}</constraints></feature_model>"


def featureide(parents, kinds, clauses):
    def element(n, mandatory):
        tag = {"or": "or", "alternative": "alt"}.get(kinds[n], "and") if children(parents, n) else "feature"
        inner = "".join(element(child, kinds[n] != "optional") for child in children(parents, n))
        return f'<{tag} name="f{n}" mandatory="{str(mandatory).lower()}">{inner}</{tag}>'

    def literal(n, sign):
        return f"<var>f{n}</var>" if sign else f"<not><var>f{n}</var></not>"

    rules = "".join(f"<rule><disj>{''.join(literal(*pair) for pair in clause)}</disj></rule>" for clause in clauses)
    return f"<featureModel><struct>{element(0, False)}</struct><constraints>{rules}</constraints></featureModel>"


@pytest.mark.parametrize("writer", [uvl, sxfm, featureide])
@given(model=models())
def test_a_tree_means_what_it_should(write, valid, writer, model):
    assert valid(Space.load(write(writer(*model))), [f"f{n}" for n in range(len(model[0]))]) == meaning(*model)


@given(
    st.lists(st.lists(st.sampled_from([-4, -3, -2, -1, 1, 2, 3, 4]), max_size=3), max_size=5), st.sampled_from(" \n")
)
def test_dimacs_has_the_models_of_its_clauses(write, valid, clauses, gap):
    text = f"p cnf 4 {len(clauses)}\n" + gap.join(str(literal) for clause in clauses for literal in [*clause, 0])
    rows = itertools.product([False, True], repeat=4)
    expected = {on for on in rows if all(any(on[abs(x) - 1] == (x > 0) for x in clause) for clause in clauses)}
    assert valid(Space.load(write(text))) == expected


def test_one_model_in_three_formats(fixtures, valid):
    first, *others = (Space.load(fixtures / name) for name in ("bike.uvl", "bike.sxfm.xml", "bike.featureide.xml"))
    assert first.count() == 24  # 4 sets of lights times 5 of extras on steel, and 1 on carbon
    for space in others:
        assert (space.names, space.groups, valid(space)) == (first.names, (("Steel", "Carbon"),), valid(first))


def test_dimacs_names_and_a_header_that_is_wrong(fixtures, write):
    text = (fixtures / "switches.cnf").read_text()
    space, notices = read_space(write(text.replace("5 3", "5 9")))
    assert space.names == ("CACHE", "PREFIX", "Big pages", "_X1", "x5")
    assert "announces 5 variables and 9 clauses" in str(notices[0])


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        ("a => b => c", lambda a, b, c: not (not a or b) or c),
        ("a <=> b | !c", lambda a, b, c: a == (b or not c)),
        ("!a & b | c => a", lambda a, b, c: not ((not a and b) or c) or a),
        ("(a <=> b) <=> (\n c /* last */)", lambda a, b, c: (a == b) == c),
        ("sum(cost) <= 5", lambda a, b, c: 2 * a + 4 * b + 1.5 * c <= 5),
        ("avg(cost) > 2", lambda a, b, c: 2 * a + 4 * b + 1.5 * c > 2 * (a + b + c)),
        ("a.cost * 2 == b.cost", lambda a, b, c: a == b),
    ],
)
def test_uvl_constraints(write, valid, rule, holds):
    text = (
        f"features\n r\n  optional\n   a {{cost 2}}\n   b {{cost 4, x [1, 2]}}\n   c {{cost 1.5}}\nconstraints\n {rule}"
    )
    expected = {on for on in itertools.product([False, True], repeat=3) if holds(*on)}
    assert valid(Space.load(write(text)), "abc") == expected


PRICED = "features\n R\n  optional\n   A\n    optional\n     X {Price 3}\n     Y {Price 4}\n   B {Price 10}\n   C\n"


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        ("sum(Price, A) < 5", lambda x, y: not (x and y)),
        ("sum(A, Price) < 5", lambda x, y: not (x and y)),
        ("avg(Price, A) > 3", lambda x, y: y),
        ("sum(Price, C) + X.Price == 3", lambda x, y: x),
    ],
)
def test_uvl_aggregates_over_a_subtree(write, valid, rule, holds):
    expected = {(x, y, b) for x, y, b in itertools.product([False, True], repeat=3) if holds(x, y)}
    assert valid(Space.load(write(f"{PRICED}constraints\n {rule}")), "XYB") == expected


def test_uvl_takes_the_attribute_first_where_both_orders_fit(write, valid):
    text = "features\n r\n  optional\n   a {b 1}\n   b {a 1}\nconstraints\n sum(a, b) == 0"
    assert valid(Space.load(write(text)), "ab") == {(False, False), (True, False)}


@pytest.mark.parametrize(
    ("call", "message"),
    [("Price, Z", "unknown feature 'Z'"), ("Prize, A", "attribute 'Prize'.*'Price'"), ("Price, A, B", "3 arguments")],
)
def test_uvl_names_the_wrong_argument(write, call, message):
    with pytest.raises(InfluenceError, match=f"line 11: .*{message}"):
        Space.load(write(f"{PRICED}constraints\n sum({call}) < 5"))


EXTRAS = (
    '<feature_model name="m">\n<feature_tree>\n:r R (r)\n\t:o Big cache (a)\n\t:o B (b)\n</feature_tree>\n'
    "<constraints>\nc1: ~a or b\n</constraints>\n</feature_model>\n"
)


@pytest.mark.parametrize(
    "edits",
    [
        {"\t:o B ": "\t<!-- two extras -->\n\t:o B "},
        {"\t:o B ": "<!--\n\t:m Old (old)\n-->\n\t:o <!-- a\nnote -->B "},
        {"<constraints>": "<!--\n<constraints>\nc0: ~b\n</constraints>\n-->\n<constraints>"},
        {"or b": "or b <!-- or r -->\n# c2 is gone"},
        {"<feature_model": '<!-- <feature_model name="old"> <!ENTITY -->\n<feature_model'},
        {"<feature_tree>": "<feature_tree><![CDATA[", "</feature_tree>": "]]></feature_tree >"},
        {"<constraints>": '<constraints kind="cnf">', "Big cache": "Big&#32;cach&#x65;", '"m"': "'m'"},
        {":r": ":R", ":o": ":O", " or ": " Or "},
        {" (a)": "", "~a": "~Big_cache"},
        {" (a)": "", "~a": "~Big cache"},
    ],
)
def test_sxfm_reads_as_with_an_xml_parser(write, valid, edits):
    text = EXTRAS
    for old, new in edits.items():
        text = text.replace(old, new)
    space = Space.load(write(text))
    assert (space.name, space.names) == ("m", ("R", "Big cache", "B"))
    assert valid(space) == {(True, False, False), (True, False, True), (True, True, True)}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("c1: ~a", "<!--\n\n-->\nc1: ~z", "line 11: unknown feature 'z'"),
        ("c1:", "<!-- c1:", "line 8: a comment is never closed"),
        ("(b)", "(a)", "line 8: .*'a' could be any of Big cache, B"),
    ],
)
def test_sxfm_faults_name_their_line(write, old, new, message):
    with pytest.raises(InfluenceError, match=message):
        Space.load(write(EXTRAS.replace(old, new).replace(" or b", "")))


def test_uvl_typed_features_take_their_values_from_constraints(write, valid):
    tree = "features\n r\n  optional\n   p\n    mandatory\n     Integer n\n"
    tree += "  mandatory\n   String s {constraint s == 'x' | s == 'y'}\n"
    space = Space.load(write(tree + "constraints\n n > 0 & 2 >= n"))
    assert valid(space, "pns") == {(n is not None, n, s) for n in (None, 1, 2) for s in "xy"}
    with pytest.raises(InfluenceError, match="not bounded"):
        Space.load(write(tree + "constraints\n n > 0"))


def test_uvl_imports(write, valid):
    write("features\n Motor\n  optional\n   Turbo\n   Cooler\nconstraints\n Turbo => Cooler", "motor.uvl")
    text = "imports\n motor as m\nfeatures\n Car\n  optional\n   m.Motor\nconstraints\n m.Cooler => m.Turbo"
    assert valid(Space.load(write(text)), ["m.Motor", "m.Turbo"]) == {(False, False), (True, False), (True, True)}
    with pytest.raises(InfluenceError, match="never end"):
        Space.load(write("imports\n loop\nfeatures\n a\n  optional\n   loop.a", "loop.uvl"))


def test_featureide_nests_long_clauses(write):
    features = "".join(f'<feature name="f{n}"/>' for n in range(500))
    rule = "".join(f"<disj><var>f{n}</var>" for n in range(500)) + "</disj>" * 500
    text = (
        f'<featureModel><struct><and name="r">{features}</and></struct><constraints><rule>{rule}</rule></constraints>'
    )
    assert len(Space.load(write(text + "</featureModel>")).constraints["rule 1"].names) == 500


@pytest.mark.parametrize("root", ["vm", "featureModel", "feature_model", "results"])
@pytest.mark.parametrize("entity", ['"&f;&f;"', 'SYSTEM "secret.txt"'])
def test_entities_are_never_expanded_or_fetched(write, root, entity):
    write("hidden", "secret.txt")
    with pytest.raises(InfluenceError, match="entities are never expanded"):
        Space.load(write(f'<!DOCTYPE {root} [<!ENTITY f "x"><!ENTITY e {entity}>]><{root}>&e;</{root}>'))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p cnf 999999999999 0\n", "the limit is 100,000"),
        ("p cnf 2 1\n1 x 0\n", "line 2: 'x' is not a literal"),
        ("<featureModel>" + "<and>" * 10_000, "limit of 1,000 levels"),
        ("<featureModel><struct>", "not valid XML"),
        ("features\n" + "".join(" " * n + "a\n" for n in range(1, 1100)), "limit of 1,000 levels"),
        ("features\n a\nconstraints\n " + "(" * 10_000 + "a" + ")" * 10_000, "line 4: nested deeper"),
        ("features\n alpha\nconstraints\n alpa", "line 4: unknown feature .*Did you mean 'alpha'"),
        ("features\n a cardinality [1..3]", "may occur"),
        ("features\n a\n  b", "not a kind of group"),
        ("<feature_model><feature_tree>\n:r a\n", "never closed"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_wrong_or_too_large_is_refused(write, text, message):
    with pytest.raises(InfluenceError, match=message):
        Space.load(write(text))


@pytest.mark.parametrize("name", ["berkeleydb.dimacs", "berkeleydb.uvl", "berkeleydb.sxfm.xml"])
def test_public_counts(public_data, name):
    assert Space.load(public_data / "feature-models" / name).count() == 32
