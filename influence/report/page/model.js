// Predictions and validity for a row of codes, from the data of influence/report/sections/what_if.py.
const data = JSON.parse(document.getElementById("calculator-data").textContent);
const listedPosition = finder(data.listed);
const triedPosition = finder(data.tried);

// As in influence/model/formula.py: `x` is the option's code and `c` the block's own.
const BLOCKS = {
  "==": (x, c) => x === c,
  "!=": (x, c) => x !== c,
  ">=": (x, c) => x >= c,
  "<": (x, c) => x < c,
  active: () => 1,
  inactive: () => 0,
  linear: (x) => x,
  square: (x) => x * x,
  cube: (x) => x * x * x,
  sqrt: (x) => Math.sqrt(Math.max(x, 0)),
  log: (x, c) => Math.log2(x <= 0 ? c : x),
  inverse: (x, c) => 1 / (x <= 0 ? c : x),
  log1p: (x) => Math.log2(1 + Math.max(x, 0)),
  inverse1p: (x) => 1 / (1 + Math.max(x, 0)),
  log_ratio: (x, c) => (x <= 0 ? 0 : Math.log2(x / c)),
  min: (x, c) => Math.min(x, c),
  inverse_min: (x, c) => 1 / (x <= 0 ? c : Math.min(x, c)),
  log_min: (x, c) => Math.log2(x <= 0 ? c : Math.min(x, c)),
  excess: (x, c) => Math.max(x - c, 0),
  log_excess: (x, c) => Math.log2(Math.max(x / c, 1)),
};

// As in influence/space/options/relations.py: `at` has each item's position.
const RELATIONS = {
  before: (at, item, other) => at[item] < at[other],
  next: (at, item, other) => at[item] + 1 === at[other],
  at: (at, item, place) => at[item] === place,
  position: (at, item) => at[item],
};

const factorial = (n) => (n ? n * factorial(n - 1) : 1);

// A permutation that lists no values has the lexicographic rank of an ordering as its code.
function orderingOf({ items, values }, code) {
  if (values.length) return values[code];
  const left = [...items];
  const digit = (later) => Number((BigInt(code) / BigInt(factorial(later))) % BigInt(later + 1));
  return items.map(() => left.splice(digit(left.length - 1), 1)[0]).join();
}

// NaN for text that is no ordering of the items.
function rankOf({ items }, text) {
  const left = [...items];
  const rank = itemsOf(text).reduce((sum, item) => {
    const at = left.indexOf(item);
    return at < 0 ? NaN : sum + at * factorial(left.length - left.splice(at, 1).length);
  }, 0);
  return left.length ? NaN : rank;
}

function placesOf(option, code) {
  const order = itemsOf(orderingOf(option, code));
  return option.items.map((item) => order.indexOf(item));
}

function blockValue([column, kind, code], row) {
  if (kind in RELATIONS && row[column] !== null) {
    return Number(RELATIONS[kind](placesOf(data.options[column], row[column]), Math.floor(code / 100), code % 100));
  }
  return Number(row[column] === null ? kind === "!=" || kind === "inactive" : BLOCKS[kind](row[column], code));
}

function evaluate(formula, row) {
  const termValue = ([weight, blocks]) => blocks.reduce((product, block) => product * blockValue(block, row), weight);
  const total = formula.terms.reduce((sum, term) => sum + termValue(term), formula.intercept);
  if (formula.multiplicative) return Math.exp(Math.max(-700, Math.min(700, total)));
  return Math.max(total, formula.floor ?? -Infinity);
}

function scopeOf(row) {
  const value = (column) => {
    const { kind, values } = data.options[column];
    if (row[column] === null) return kind === "boolean" ? 0 : null;
    if (kind === "permutation") return Number.isNaN(row[column]) ? null : orderingOf(data.options[column], row[column]);
    return values ? values[row[column]] : row[column];
  };
  return { value, inactive: (column) => row[column] === null };
}

function settle(picked) {
  const row = [...picked];
  for (const [column, condition] of data.conditions) {
    row[column] = truthOf(condition, scopeOf(row)) === TRUE ? (row[column] ?? data.options[column].usual) : null;
  }
  return row;
}

const brokenConstraints = (row) => data.constraints.filter(([, , rule]) => truthOf(rule, scopeOf(row)) === FALSE);

// The code of an option, or which member of a group is on.
function levelOf({ columns }, row) {
  if (columns.length === 1) return row[columns[0]];
  const on = columns.findIndex((column) => row[column] === 1);
  return on < 0 ? null : on;
}

// A function that gives a row's position in a list of spelt rows, or undefined.
function finder(list) {
  if (!list) return () => undefined;
  const positions = new Map(list.rows.split(" ").map((row, at) => [row, at]));
  return (row) => {
    const spell = (levels, at) => {
      const position = levels.indexOf(levelOf(data.factors[at], row));
      return position.toString(36).padStart((levels.length - 1).toString(36).length, "0");
    };
    return positions.get(list.levels.map(spell).join(""));
  };
}

// How a row's runs ended: ok, failed, timeout or stopped. Undefined if the page knows of none.
function statusOf(row) {
  const position = triedPosition(row);
  return position === undefined ? undefined : (data.tried.ends[position] ?? "ok");
}

const hasFailed = (row) => ["failed", "timeout"].includes(statusOf(row));

// A lower bound if the run was stopped, and null if there is no value.
const measuredValue = (model, row) => data.tried?.values[data.models.indexOf(model)][triedPosition(row)] ?? null;

// As in influence/model/coverage/neighbours.py.
function twinKey(row) {
  const cell = (code, borders) => (borders && code !== null ? borders.filter((border) => border < code).length : code);
  return data.risks.axes.map(([column, borders]) => cell(row[column], borders)).join();
}

// Why a row that was not run is likely to fail, or undefined.
function riskOf(row) {
  if (statusOf(row)) return undefined;
  const region = data.risks.regions.find(([rule]) => truthOf(rule, scopeOf(row)) === TRUE);
  return (region ?? data.risks.twins.find(([twin]) => twinKey(twin) === twinKey(row)))?.[1];
}

// What lying outside the measured range adds to the interval, as in influence/model/coverage/support.py.
function widening(model, row) {
  const edge = [...row];
  let distance = 0;
  for (const column of unmeasured(model, row).filter((one) => !data.options[one].values)) {
    const seen = model.support.find(([one]) => one === column)[1];
    if (!seen.length || data.options[column].kind === "boolean") continue;
    const [code, low, high] = [row[column], seen[0], seen.at(-1)];
    edge[column] = Math.max(low, Math.min(high, code));
    const lengths = Math.abs(code - edge[column]) / (high - low || Math.abs(high) || 1);
    distance += low > 0 && code > 0 ? Math.abs(Math.log(code / edge[column])) : Math.log1p(lengths);
  }
  const [here, there] = [row, edge].map((one) => Math.abs(evaluate(model.formula, one)) + 1e-300);
  const growth = Math.abs(Math.log(here / there));
  const { growthError, drift, scale } = model.beyond;
  const error = Math.hypot(growthError * growth, drift * distance);
  return scale * (here === model.formula.floor ? Math.max(growth, error) : error);
}

// `near` tells that the answer is the nearest formula's, since the model's own is not in the page.
function predict(model, row) {
  const position = listedPosition(row);
  const answers = data.listed?.answers[data.models.indexOf(model)];
  if (answers && position !== undefined) {
    const [value, low, high] = answers.map((column) => column[position]);
    return { value, low, high, near: false };
  }
  const value = evaluate(model.formula, row);
  const near = model.gap !== null;
  if (model.quantile === null) return { value, low: null, high: null, near };
  const usual = model.quantile * evaluate(model.spread, row);
  const half = model.relative && !near ? Math.hypot(usual, widening(model, row)) : usual;
  const factor = Math.exp(Math.min(half, 30));
  const ends = model.relative ? [value / factor, value * factor] : [value - half, value + half];
  return { value, low: Math.min(...ends), high: Math.max(...ends), near };
}

// Whether two items stand in an order that they have in none of the orderings `seen`.
function hasNewPair(option, code, seen) {
  if (Number.isNaN(code)) return false;
  const [at, ...others] = [code, ...seen].map((one) => placesOf(option, one));
  return at.some((_, a) => at.some((_, b) => at[a] < at[b] && !others.some((other) => other[a] < other[b])));
}

// The columns whose value the measurements do not cover.
function unmeasured(model, row) {
  const covered = (code, seen, labels) => (labels ? seen.includes(code) : code >= seen[0] && code <= seen.at(-1));
  const outside = (option, code, seen) => (option.items ? hasNewPair(option, code, seen) : !covered(code, seen, option.values));
  return model.support
    .filter(([column, seen]) => row[column] !== null && outside(data.options[column], row[column], seen))
    .map(([column]) => column);
}
