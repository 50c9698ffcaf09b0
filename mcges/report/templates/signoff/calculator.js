// The calculator's form, and its answer. The user's names only ever become text nodes.

const model = JSON.parse(document.getElementById("calculator-model").textContent);
const inference = new Inference(model);
const form = document.getElementById("calculator-form");
const output = document.getElementById("calculator-answer");
const MOST_REASONS = 8;
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A field's `read` gives a state. It throws a RangeError if what is typed is no value.
function valueField(feature) {
  const options = feature.states.map((text, state) => new Option(text, state));
  const control = element("select", {}, new Option("not observed", UNSEEN), ...options);
  return { control, extras: [], read: () => Number(control.value) };
}

function numberField(feature) {
  const { cuts, special, marks, hasMissing, unit, states, name } = feature;
  const missing = hasMissing ? states.length - 1 : UNSEEN;
  const hint = { date: "", duration: "seconds" }[unit] ?? unit;
  const control = element("input", { type: "text", placeholder: "not observed", spellcheck: false });
  const isBlank = element("input", { type: "checkbox", ariaLabel: `${name} was recorded as missing` });
  const extras = [element("small", {}, unit === "date" ? "as 2024-01-31" : hint)];
  if (hasMissing) extras.push(element("label", { className: "aside" }, isBlank, " missing"));
  const read = () => {
    control.disabled = isBlank.checked;
    const text = control.value.trim().replace("\u2212", "-");
    if (isBlank.checked || !text) return isBlank.checked ? missing : UNSEEN;
    const number = unit === "date" ? secondsOf(text) : numberOf(text, unit);
    if (!Number.isFinite(number)) {
      const example = unit === "date" ? "a date such as 2024-01-31" : "a number such as 1234.5";
      throw new RangeError(`${name} needs ${example}.`);
    }
    if (marks.includes(number)) return missing;
    if (special.includes(number)) return cuts.length + 1 + special.indexOf(number);
    return cuts.filter((cut) => number > cut).length;
  };
  return { control, extras, read };
}

function numberOf(text, unit) {
  const plain = unit === "%" ? `${text.replace(/ *%$/, "")}e-2` : text;
  return NUMBER.test(plain) ? Number(plain) : NaN;
}

function secondsOf(text) {
  const [, day, time] = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))?$/.exec(text) ?? [];
  const date = new Date(`${day}T${time ?? "00:00"}Z`);
  return date.toJSON()?.startsWith(day) ? date.getTime() / 1000 : NaN; // 30 February would run on
}

function percent(probability) {
  const margin = Math.min(probability, 1 - probability);
  if (margin < 1e-4) return probability < 0.5 ? "<0.01%" : ">99.99%";
  return `${(100 * probability).toFixed(margin < 0.01 ? 2 : 1)}%`;
}

// The figure keeps all its digits in its `value`.
function line(title, value, text, share, style) {
  const bar = element("i", {});
  bar.style.width = `${100 * share}%`;
  const figure = element("td", {}, element("data", { value }, text));
  const drawn = element("td", {}, element("span", { className: `bar ${style}` }, bar));
  return element("tr", {}, element("th", {}, title), figure, drawn);
}

function reasons({ contributions, favoured, rival }, states) {
  if (!contributions) return [];
  const ranked = model.fields
    .filter((x) => Math.abs(contributions[x]) > model.limits.reason)
    .sort((a, b) => Math.abs(contributions[b]) - Math.abs(contributions[a]));
  const lines = ranked.map((x) => {
    const { name, states: words } = model.features[x];
    const value = contributions[x];
    const text = `${value > 0 ? "+" : "\u2212"}${Math.abs(value).toFixed(2)}`;
    const share = Math.abs(value / contributions[ranked[0]]);
    const row = line(`${name}: ${words[states[x]]}`, value, text, share, value > 0 ? "for" : "");
    row.dataset.feature = name;
    return row;
  });
  const table = (rows) => element("table", { className: "reasons" }, ...rows);
  const about = `Each moves the log-odds of ${model.classes[favoured]} against ${model.classes[rival]}.`;
  const others = lines.slice(MOST_REASONS);
  const fold = element("details", {}, element("summary", {}, `${others.length} smaller`), table(others));
  return [
    element("h3", {}, "Reasons"),
    element("p", { className: "note" }, lines.length ? about : "Fill in a field to see them."),
    table(lines.slice(0, MOST_REASONS)),
    ...(others.length ? [fold] : []),
  ];
}

function answer() {
  const states = model.features.map(() => UNSEEN);
  for (const { node, read } of fields) states[node] = read();
  const found = inference.answer(states);
  const prediction = element("b", { className: "prediction" }, model.classes[found.prediction]);
  const chances = found.probabilities.map((p, c) => line(model.classes[c], p, percent(p), p, ""));
  return [
    element("p", {}, "Prediction: ", prediction, element("small", {}, ` (${model.rule})`)),
    element("table", { className: "chances" }, ...chances),
    ...reasons(found, states),
  ];
}

function update() {
  try {
    output.replaceChildren(...answer());
  } catch (error) {
    const problem = error instanceof TooManyStates
      ? "Too many linked fields are not observed to sum them all out. Fill in some more."
      : error.message;
    output.replaceChildren(element("p", { className: "unknown" }, problem));
  }
}

const fields = model.fields.map((node) => {
  const feature = model.features[node];
  const { control, extras, read } = (feature.cuts ? numberField : valueField)(feature);
  control.id = `field-${node}`;
  const label = element("label", { htmlFor: control.id }, feature.name);
  form.append(label, element("span", {}, control, ...extras));
  return { node, read };
});
form.addEventListener("input", update);
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("calculator-clear").addEventListener("click", () => {
  form.reset();
  update();
});
update();
