// The calculator's form, and its answer. The user's names only ever become text nodes.

const model = JSON.parse(document.getElementById("calculator-model").textContent);
const inference = new Inference(model);
const form = document.getElementById("calculator-form");
const output = document.getElementById("calculator-answer");
const MOST_REASONS = 8;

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

function numberField(feature, node) {
  const { missing, unit, example, name, range } = feature;
  const hint = { date: "as 2024-01-31", duration: "seconds" }[unit] ?? unit;
  const control = element("input", { type: "text", placeholder: "not observed", spellcheck: false });
  const isBlank = element("input", { type: "checkbox", ariaLabel: `${name} was recorded as missing` });
  const remark = element("small", { className: "unknown" });
  const extras = [element("small", {}, [hint, range && `training had ${range.words}`].filter(Boolean).join("; ")), remark];
  if (missing !== UNSEEN) extras.push(element("label", { className: "aside" }, isBlank, " missing"));
  const read = () => {
    control.disabled = isBlank.checked;
    const text = control.value.trim();
    remark.textContent = "";
    if (isBlank.checked || !text) return isBlank.checked ? missing : UNSEEN;
    // The field shows its percent sign, so that need not be typed.
    const { state, number } = stateOf(node, unit === "%" && /\d$/.test(text) ? `${text}%` : text);
    if (state === model.reading.unreadable) throw new RangeError(`${name} needs ${example}.`);
    if (range && state < range.bins && (number < range.low || number > range.high)) {
      remark.textContent = " This is outside the training range, and is taken as its nearest end.";
    }
    return state;
  };
  // The month, weekday or hour of this date, which has no field of its own.
  const readPart = (part) => {
    const text = control.value.trim();
    if (isBlank.checked || !text) return isBlank.checked ? model.features[part].missing : UNSEEN;
    const { state } = stateOf(part, text);
    if (state === model.reading.unreadable) throw new RangeError(`${name} needs ${example}.`);
    return state;
  };
  return { control, extras, read, readPart };
}

// The operators of exports/cells/expression.py. An absent number is NaN.
const fits = (text, regex) => new RegExp(`^(${regex})$`, "su").test(text);
const OPERATORS = {
  replace: (text, old, fresh) => text.split(old).join(fresh),
  trim: (text, left, right) => {
    const signs = [...text];
    while (signs.length && left.includes(signs[0])) signs.shift();
    while (signs.length && right.includes(signs.at(-1))) signs.pop();
    return signs.join("");
  },
  lower: (text) => text.toLowerCase(),
  prefixed: (text, start) => start + text,
  before: (text, sign) => text.split(sign)[0],
  after: (text, sign) => text.split(sign).slice(1).join(sign),
  contains: (text, part) => text.includes(part),
  matches: fits,
  number: (text) => (fits(text, model.reading.number) ? Number(text) : NaN),
  lookup: (text, table) => new Map(table).get(text) ?? NaN,
  on: (x, { cuts, states }) => (Number.isNaN(x) ? NaN : states[cuts.filter((cut) => x > cut).length]),
  is_present: (x) => !Number.isNaN(x),
  when: (condition, value, otherwise) => (condition ? value : otherwise),
  first: (...numbers) => numbers.find((x) => !Number.isNaN(x)) ?? NaN,
  floor: Math.floor,
  abs: Math.abs,
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "<": (a, b) => a < b,
  and: (a, b) => a && b,
  or: (a, b) => a || b,
  not: (a) => !a,
};

function stateOf(node, text) {
  const values = [];
  const valueOf = (part) => {
    const [kind, operator, ...given] = model.reading.parts[part];
    const absent = kind === "text" ? "" : NaN;
    const argument = (each) => (each?.part === undefined ? (each ?? absent) : valueOf(each.part));
    return (values[part] ??= operator === "cell" ? text : OPERATORS[operator](...given.map(argument)));
  };
  const state = valueOf(model.reading.states[node]);
  const placed = model.reading.parts.filter(([, operator], part) => operator === "on" && part in values);
  return { state, number: placed.map(([, , { part }]) => values[part]).findLast(Number.isFinite) };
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
    const factor = Math.exp(Math.abs(value)).toLocaleString("en", { maximumSignificantDigits: 3 });
    const text = `${value > 0 ? "\u00d7" : "\u00f7"}${factor} (${value > 0 ? "+" : "\u2212"}${Math.abs(value).toFixed(2)})`;
    const share = Math.abs(value / contributions[ranked[0]]);
    const row = line(`${name}: ${words[states[x]]}`, value, text, share, value > 0 ? "for" : "");
    row.dataset.feature = name;
    return row;
  });
  const table = (rows) => element("table", { className: "reasons" }, ...rows);
  const about = `Each multiplies or divides the odds of ${model.classes[favoured]} against ${model.classes[rival]}, `
    + "starting from a case of which nothing is known. In brackets: the same in log-odds, which add up.";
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
  for (const part of model.fields.filter(isPart)) {
    states[part] = fields.find(({ node }) => node === model.sources[part]).readPart(part);
  }
  const found = inference.answer(states);
  const isPartial = model.fields.slice(0, model.used).some((x) => states[x] === UNSEEN);
  const prediction = element("b", { className: "prediction" }, model.classes[found.prediction]);
  const chances = found.probabilities.map((p, c) => line(model.classes[c], p, percent(p), p, ""));
  return [
    element("p", {}, "Prediction: ", prediction, element("small", {}, ` (${model.rule})`)),
    element("table", { className: "chances" }, ...chances),
    ...(isPartial && model.roughness ? [element("p", { className: "unknown" }, model.roughness)] : []),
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

const others = element("div", { className: "fields" });
const isPart = (node) => model.sources[node] !== node;
const fields = model.fields.flatMap((node, at) => {
  if (isPart(node)) return [];
  const feature = model.features[node];
  const { control, extras, read, readPart } = (node in model.reading.states ? numberField : valueField)(feature, node);
  control.id = `field-${node}`;
  const label = element("label", { htmlFor: control.id }, feature.name);
  (at < model.used ? form : others).append(label, element("span", {}, control, ...extras));
  return { node, read, readPart };
});
if (others.children.length) {
  const title = model.used
    ? `${others.children.length / 2} more, which can matter only while some of those above are not observed`
    : "The model uses no feature, so none of these changes its answer";
  form.append(element("details", { className: "others" }, element("summary", {}, title), others));
}
form.addEventListener("input", update);
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("calculator-clear").addEventListener("click", () => {
  form.reset();
  update();
});
update();
