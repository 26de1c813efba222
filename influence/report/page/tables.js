// Sorts a table by any column, and keeps the tail of a long one behind a button.
const collator = new Intl.Collator("en", { numeric: true });

function sortKey(cell) {
  if (!cell.classList.contains("number")) return cell.textContent;
  return "key" in cell.dataset ? Number(cell.dataset.key) : null;
}

// A cell without a number goes last, whichever way the column is sorted.
function compare(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null);
  return direction * (typeof a === "string" ? collator.compare(a, b) : a - b);
}

function enliven(box) {
  const body = box.querySelector("tbody");
  const headings = [...box.querySelectorAll("thead th")];
  let shown = Number(box.dataset.shown);
  const trim = () => [...body.rows].forEach((row, at) => (row.hidden = at >= shown));
  if (body.rows.length > shown + 2) {
    const more = Object.assign(document.createElement("button"), { className: "more" });
    more.textContent = `Show all ${body.rows.length} rows`;
    more.addEventListener("click", () => {
      const first = Object.assign(body.rows[shown], { tabIndex: -1 });
      shown = Infinity;
      trim();
      first.focus(); // or the keyboard would lose its place with the button
      more.remove();
    });
    box.querySelector(".scroll").after(more);
  } else {
    shown = Infinity;
  }
  trim();
  if (body.rows.length < 2) return;
  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    heading.addEventListener("click", () => {
      const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      const key = (row) => sortKey(row.cells[column]);
      body.append(...[...body.rows].sort((a, b) => compare(key(a), key(b), direction)));
      trim();
    });
  });
}

document.querySelectorAll(".table").forEach(enliven);
