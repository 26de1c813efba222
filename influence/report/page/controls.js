// The theme's switch, and the buttons that copy or save a text or a plot.
const PIXELS_ACROSS = 1600;
const status = document.getElementById("status");
let timer;

function tell(text) {
  status.textContent = text;
  clearTimeout(timer);
  timer = setTimeout(() => status.replaceChildren(), 4000);
}

function addButtons(parent, what, actions) {
  const row = Object.assign(document.createElement("span"), { className: "controls" });
  for (const [label, onclick] of Object.entries(actions)) {
    row.append(Object.assign(document.createElement("button"), { textContent: label, ariaLabel: `${label}: ${what}`, onclick }));
  }
  parent.append(row);
}

// A page that comes over plain HTTP has no clipboard.
async function copy(type, content, instead) {
  try {
    await navigator.clipboard.write([new ClipboardItem({ [type]: content })]);
    tell("Copied");
  } catch {
    tell(`The browser does not let this page copy. ${instead()}`);
  }
}

function copyText(pre) {
  return copy("text/plain", new Blob([pre.textContent], { type: "text/plain" }), () => {
    pre.closest("details")?.setAttribute("open", "");
    getSelection().selectAllChildren(pre);
    return "The text is selected: copy it yourself.";
  });
}

function save(name, href) {
  Object.assign(document.createElement("a"), { download: name, href }).click();
}

function png(image) {
  const height = Math.round((PIXELS_ACROSS * image.naturalHeight) / image.naturalWidth);
  const canvas = Object.assign(document.createElement("canvas"), { width: PIXELS_ACROSS, height });
  canvas.getContext("2d").drawImage(image, 0, 0, PIXELS_ACROSS, height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

for (const box of document.querySelectorAll(".listing")) {
  const pre = box.querySelector("pre");
  addButtons(box, pre.textContent.slice(0, 40), { Copy: () => copyText(pre) });
}

for (const box of document.querySelectorAll(".attachment")) {
  const pre = box.querySelector("pre");
  addButtons(box, box.querySelector("summary").textContent, {
    Copy: () => copyText(pre),
    Save: () => save(box.dataset.name, URL.createObjectURL(new Blob([pre.textContent, "\n"]))),
  });
}

for (const figure of document.querySelectorAll("figure")) {
  const [image, { name }] = [figure.querySelector("img"), figure.dataset];
  addButtons(figure.querySelector("figcaption"), `the plot ${name}`, {
    Copy: () => copy("image/png", png(image), () => "Save the plot instead."),
    "Save SVG": () => save(`${name}.svg`, image.src),
    "Save PNG": async () => save(`${name}.png`, URL.createObjectURL(await png(image))),
  });
}

const theme = Object.assign(document.getElementById("theme"), { hidden: false });
const setDark = (dark) => (theme.ariaPressed = document.documentElement.classList.toggle("dark", dark));
const system = matchMedia("(prefers-color-scheme: dark)");
system.onchange = () => setDark(system.matches);
theme.onclick = () => setDark(theme.ariaPressed !== "true");
setDark(system.matches);
