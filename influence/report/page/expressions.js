// Conditions and constraints, with the meaning that influence/space/expression.py gives them.
// A node is [operator, ...arguments]. A scope has `value(column)` and `inactive(column)`.
const FALSE = 0, UNKNOWN = 0.5, TRUE = 1;

function close(a, b) {
  const gap = Math.abs(a - b);
  return a === b || (gap < 0.5 && gap <= 1e-13 * Math.max(Math.abs(a), Math.abs(b)));
}

const snap = (x) => (close(x, Math.round(x)) ? Math.round(x) : x);
const finite = (x) => (Number.isFinite(x) ? x : NaN);
const asNumber = (value) => (typeof value === "number" ? value : NaN);

// The result has the divisor's sign, as in Python.
function remainder(a, b) {
  if (!(a === Math.round(a) && b === Math.round(b)) && snap(a / b) % 1 === 0) return 0;
  const rest = a % b;
  return rest !== 0 && rest < 0 !== b < 0 ? rest + b : rest;
}

const ARITHMETIC = {
  "+": (...terms) => terms.reduce((a, b) => (close(a, -b) ? 0 : a + b)),
  neg: (x) => -x,
  "*": (a, b) => a * b,
  "/": (a, b) => finite(a / b),
  "//": (a, b) => Math.round((a - remainder(a, b)) / b),
  "%": remainder,
  "**": (a, b) => (a === 1 ? 1 : a ** b),
  min: Math.min,
  max: Math.max,
  abs: Math.abs,
  sqrt: Math.sqrt,
  log: (x) => finite(Math.log(x)),
  log2: (x) => finite(Math.log2(x)),
  log10: (x) => finite(Math.log10(x)),
  exp: Math.exp,
  floor: (x) => Math.floor(snap(x)),
  ceil: (x) => Math.ceil(snap(x)),
};

const below = (a, b) => a < b && !close(a, b);
const COMPARISONS = {
  "==": close,
  "!=": (a, b) => below(a, b) || below(b, a),
  "<": below,
  "<=": (a, b) => a < b || close(a, b),
  ">": (a, b) => below(b, a),
  ">=": (a, b) => a > b || close(a, b),
};

const itemsOf = (text) => text.trim().replace(/^[([](.*)[)\]]$/, "$1").split(",").map((item) => item.trim().replace(/^['"]+|['"]+$/g, ""));

const isCondition = ([op]) => op in COMPARISONS || ["and", "or", "not", "active"].includes(op);

function truthOf(node, scope) {
  const [op, ...args] = node;
  if (op === "not") return TRUE - truthOf(args[0], scope);
  if (op === "and") return args.reduce((least, arg) => Math.min(least, truthOf(arg, scope)), TRUE);
  if (op === "or") return args.reduce((most, arg) => Math.max(most, truthOf(arg, scope)), FALSE);
  if (op === "active") return scope.inactive(args[0][1]) ? FALSE : TRUE;
  if (restsOnInactive(node, scope)) return UNKNOWN;
  if (!(op in COMPARISONS)) return Number(Math.abs(asNumber(valueOf(node, scope))) > 0);
  const [a, b] = args.map((arg) => valueOf(arg, scope));
  if ((op === "==" || op === "!=") && (typeof a === "string" || typeof b === "string")) {
    return Number((a === b) === (op === "=="));
  }
  return Number(COMPARISONS[op](asNumber(a), asNumber(b)));
}

const branchOf = ([, condition, then, otherwise], scope) => (truthOf(condition, scope) === TRUE ? then : otherwise);

function valueOf(node, scope) {
  const [op, ...args] = node;
  if (op === "name" || op === "const") {
    const value = op === "name" ? scope.value(args[0]) : args[0];
    return typeof value === "boolean" ? Number(value) : value;
  }
  if (isCondition(node)) return Number(truthOf(node, scope) === TRUE);
  if (op === "position") return itemsOf(valueOf(args[0], scope) ?? "").indexOf(args[1][1]);
  if (op === "if") return valueOf(branchOf(node, scope), scope);
  return ARITHMETIC[op](...args.map((arg) => asNumber(valueOf(arg, scope))));
}

function restsOnInactive(node, scope) {
  const [op, ...args] = node;
  if (op === "name" || op === "const") return op === "name" && scope.value(args[0]) === null;
  if (op === "if") return restsOnInactive(branchOf(node, scope), scope);
  return args.some((arg) => !isCondition(arg) && restsOnInactive(arg, scope));
}

function columnsOf([op, ...args]) {
  if (op === "name" || op === "const") return op === "name" ? args : [];
  return args.flatMap(columnsOf);
}
