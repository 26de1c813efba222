// The what-if form. Users' text only ever enters the page as text nodes.
const form = document.getElementById("picks");
const result = document.getElementById("result");
const defaultRow = data.presets.at(-1)[1];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const line = (className, text) => element("p", { className }, text);

function figure(value) {
  const size = Math.abs(value);
  if (size >= 999.5 && size < 1e9) return Math.round(value).toLocaleString("en");
  const rounded = Number(value.toPrecision(3));
  return size >= 1e9 || (size > 0 && size < 1e-4) ? rounded.toExponential() : String(rounded);
}

function field(factor) {
  const control = factor.range
    ? element("input", { type: "number", min: factor.range[0], max: factor.range[1], step: factor.range[2] ?? "any" })
    : factor.typed
      ? element("input", { type: "text", spellcheck: false })
      : element("select", {}, ...factor.texts.map((text) => element("option", {}, text)));
  control.dataset.option = factor.name;
  const { when } = data.options[factor.columns[0]];
  const label = element("label", { title: when ? `Active when ${when}` : "" }, factor.title, control);
  form.querySelectorAll(".fields")[factor.inView ? 0 : 1].append(label);
  return { factor, control };
}

function load(row) {
  for (const { factor, control } of fields) {
    const level = levelOf(factor, row);
    const usual = data.options[factor.columns[0]].usual;
    if (factor.range) control.value = level ?? usual;
    else if (factor.typed) control.value = orderingOf(data.options[factor.columns[0]], level ?? usual);
    else control.selectedIndex = Math.max(0, factor.codes.indexOf(factor.codes.includes(level) ? level : usual));
  }
  update();
}

function picked() {
  const row = [...defaultRow];
  for (const { factor, control } of fields) {
    const typed = factor.typed ? rankOf(data.options[factor.columns[0]], control.value) : control.valueAsNumber;
    const level = factor.codes ? factor.codes[control.selectedIndex] : typed;
    factor.columns.forEach((column, at) => (row[column] = factor.columns.length > 1 ? Number(at === level) : level));
  }
  return settle(row);
}

// What is wrong with the picks. A `fatal` problem leaves nothing to predict.
function problems(row) {
  const found = brokenConstraints(row).map(([name, text, rule]) => ({
    text: name === text ? `Not valid: breaks ${name}` : `Not valid: breaks ${name} (${text})`,
    columns: columnsOf(rule),
  }));
  for (const { factor, control } of fields.filter(({ control }) => !control.disabled)) {
    const fatal = Number.isNaN(levelOf(factor, row));
    if (fatal && factor.typed) {
      const { items } = data.options[factor.columns[0]];
      found.push({ text: `${factor.name} takes each of ${items.join(", ")} once, with commas between them.`, columns: factor.columns, fatal });
    } else if (fatal || !control.validity.valid) {
      const [low, high, step] = factor.range;
      const steps = step ? ` in steps of ${step}` : "";
      found.push({ text: `${factor.name} takes ${low} to ${high}${steps}.`, columns: factor.columns, fatal });
    }
  }
  for (const column of unmeasured(data.models[0], row).filter((column) => data.options[column].kind === "choice")) {
    const { name, values } = data.options[column];
    found.push({ text: `The level ${values[row[column]]} of ${name} has no measurement.`, columns: [column], fatal: true });
  }
  if (!found.length && data.isTable && data.listed && listedPosition(row) === undefined) {
    found.push({ text: "Not a row of the table, so it may not be valid.", columns: [] });
  }
  return found;
}

// What was measured counts before what is predicted.
function bestKnown(model, row) {
  const measured = measuredValue(model, row);
  if (measured !== null && statusOf(row) === "ok") return measured;
  return Math.max(predict(model, row).value, measured ?? -Infinity);
}

// The default is given the same problem to solve.
function comparison(model, row) {
  const usualRow = settle(defaultRow.map((code, column) => (data.inputs.includes(column) ? row[column] : code)));
  if (hasFailed(usualRow)) return "the default did not finish";
  const [value, usual] = [bestKnown(model, row), bestKnown(model, usualRow)];
  if (close(value, usual)) return "the same as the default";
  const gap = usual ? `${figure(Math.abs((100 * (value - usual)) / usual))}%` : figure(Math.abs(value));
  return `${gap} ${value < usual ? "below" : "above"} the default: ${model.sign * (value - usual) < 0 ? "better" : "worse"}`;
}

function failure(row) {
  if (hasFailed(row)) return `This configuration ${statusOf(row) === "timeout" ? "timed out" : "failed"} when it was run.`;
  const risk = riskOf(row);
  return risk && `Likely to fail: ${risk}.`;
}

function prediction(model, row) {
  const { value, low, high, near } = predict(model, row);
  const amount = (number) => `${figure(number)} ${model.unit}`.trim();
  const [measured, predicted] = [measuredValue(model, row), `${near ? "≈ " : ""}${amount(value)}`];
  const title = `${measured === null ? "Predicted" : model.obtained} ${model.name} (${model.sign < 0 ? "higher" : "lower"} is better)`;
  const box = element("div", { className: "prediction", hidden: hasFailed(row) }, line("", title));
  box.append(line("value", measured === null ? predicted : `${statusOf(row) === "stopped" ? "over " : ""}${amount(measured)}`));
  const interval = low === null ? "no interval: too few measurements" : `90% interval ${figure(low)} to ${amount(high)}`;
  box.append(line("", measured === null ? interval : `predicted ${predicted}, ${interval}`));
  if (!failure(row)) box.append(line("", comparison(model, row)));
  if (near) {
    const text = `From the nearest formula, which is ${model.gap} from the model on average.`;
    box.append(line("near", `${text} influence predict gives the model's own value.`));
  }
  Object.assign(box.dataset, { predicted: value, low, high });
  return box;
}

function update() {
  const row = picked();
  const conditional = new Set(data.conditions.map(([column]) => column));
  for (const { factor, control } of fields) {
    control.disabled = factor.columns.every((column) => conditional.has(column) && row[column] === null);
  }
  const found = problems(row);
  for (const { factor, control } of fields) {
    const blamed = found.some(({ columns }) => columns.some((column) => factor.columns.includes(column)));
    control.setAttribute("aria-invalid", blamed);
  }
  result.classList.toggle("invalid", found.length > 0 || Boolean(failure(row)));
  result.replaceChildren();
  if (failure(row)) result.append(line("failure", failure(row)));
  if (!found.some(({ fatal }) => fatal)) {
    result.append(...data.models.map((model) => prediction(model, row)));
    const beyond = unmeasured(data.models[0], row).map((column) => data.options[column].name);
    if (beyond.length && !hasFailed(row)) result.append(line("beyond", `Outside the measured range of ${beyond.join(", ")}: the interval may not hold.`));
    if (data.tried?.whole === false && !statusOf(row)) {
      result.append(line("beyond", "The page has room for only some measured values. influence predict has them all."));
    }
  }
  result.append(...found.slice(0, 8).map(({ text }) => line("problem", text)));
  if (found.length > 8) result.append(line("problem", `And ${found.length - 8} more.`));
}

const fields = data.factors.map(field);
const others = data.factors.filter((factor) => !factor.inView).length;
form.querySelector("details").hidden = !others;
form.querySelector("summary").textContent = `${others} options with less influence`;
for (const [name, row] of data.presets) {
  document.getElementById("presets").append(element("button", { type: "button", onclick: () => load(row) }, name));
}
form.addEventListener("input", update);
form.addEventListener("submit", (event) => event.preventDefault());
load(data.presets[0][1]);
document.getElementById("calculator").hidden = false;
