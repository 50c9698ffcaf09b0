"use strict";
// A model's answer for one case. `states` has a state for each feature, or UNSEEN.
// Scores are logarithms, in an array by class.

const UNSEEN = -1;

class TooManyStates extends Error {}

const plus = (a, b) => a.map((x, c) => x + b[c % b.length]); // b may be alike for every class
const times = (a, factor) => a.map((x) => x * factor);
const minus = (a, b) => plus(a, times(b, -1));
const logAdd = (a, b) => Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b)));
const logSum = (rows) => rows.reduce((a, b) => a.map((x, c) => logAdd(x, b[c])));

class Inference {
  constructor(model) {
    this.model = model;
    this.zeros = model.classes.map(() => 0);
    this.tables = model.tables.map((table) => ({ ...table, at: Inference.lookUp(table) }));
    // The states in a band act alike in every table of several features.
    this.bands = model.features.map(({ bands }) => {
      const members = [];
      bands.forEach((band, state) => (members[band] ??= []).push(state));
      return members;
    });
  }

  static lookUp({ features, groups, shape, cells, values }) {
    const places = (states) => features.map((x, axis) => (groups ? groups[axis][states[x]] : states[x]));
    if (!cells) {
      return (states) => values[places(states).reduce((cell, at, axis) => cell * shape[axis] + at, 0)];
    }
    const listed = new Map(cells.map((cell, at) => [cell.join(), at]));
    return (states) => values[listed.get(places(states).join()) ?? cells.length];
  }

  answer(states) {
    const { networks, merits, positive, limits, terms } = this.model;
    const scores = logSum(
      networks.map(({ weight, tables }) => plus(this.logJoint(tables, states), [Math.log(weight)])),
    );
    const total = scores.reduce(logAdd);
    const probabilities = scores.map((score) => Math.exp(score - total));
    const merit = merits.map((row, c) => times(row, probabilities[c])).reduce(plus);
    const prediction = merit.findIndex((each) => each >= Math.max(...merit) - limits.tie);
    const favoured = positive ?? prediction;
    const others = scores.map((score, c) => (c === favoured ? -Infinity : score));
    const rival = others.indexOf(Math.max(...others));
    const contributions = terms.length
      ? this.parts(states, scores).map((part) => part[favoured] - part[rival])
      : null;
    return { probabilities, prediction, favoured, rival, contributions };
  }

  // Variable elimination, with the feature that joins the fewest states first.
  logJoint(numbers, states) {
    let factors = this.withoutBarren(numbers.map((at) => this.tables[at]), states);
    for (;;) {
      const scopes = new Map();
      for (const { features } of factors) {
        const hidden = features.filter((x) => states[x] === UNSEEN);
        for (const x of hidden) scopes.set(x, new Set([...(scopes.get(x) ?? []), ...hidden]));
      }
      if (!scopes.size) return factors.reduce((total, { at }) => plus(total, at(states)), this.zeros);
      const sizes = [...scopes].map(([x, scope]) => [this.combinations([...scope]), x]);
      const [size, feature] = sizes.reduce((a, b) => (b[0] < a[0] ? b : a));
      if (size > this.model.limits.states) throw new TooManyStates();
      const holding = factors.filter(({ features }) => features.includes(feature));
      const others = [...scopes.get(feature)].filter((x) => x !== feature);
      factors = factors.filter((factor) => !holding.includes(factor));
      factors.push(this.summedOut(feature, holding, others, states));
    }
  }

  // The family of an unseen feature that has nothing seen below it sums to one.
  withoutBarren(tables, states) {
    const parents = new Set(tables.flatMap(({ features, child }) => features.filter((x) => x !== child)));
    const kept = tables.filter(({ child }) => states[child] !== UNSEEN || parents.has(child));
    return kept.length < tables.length ? this.withoutBarren(kept, states) : tables;
  }

  combinations(features) {
    return features.reduce((product, x) => product * this.bands[x].length, 1);
  }

  summedOut(feature, holding, others, given) {
    const states = [...given];
    const sumOf = (factors, state) => {
      states[feature] = state;
      return factors.reduce((total, { at }) => plus(total, at(states)), this.zeros);
    };
    const alone = holding.filter(({ features }) => features.length === 1);
    const joint = holding.filter(({ features }) => features.length > 1);
    const bands = this.bands[feature];
    const own = bands.map((band) => logSum(band.map((state) => sumOf(alone, state))));
    const values = Array.from({ length: this.combinations(others) }, (_, cell) => {
      for (const x of others) {
        states[x] = this.bands[x][cell % this.bands[x].length][0];
        cell = Math.floor(cell / this.bands[x].length);
      }
      return logSum(bands.map((band, at) => plus(own[at], sumOf(joint, band[0]))));
    });
    const next = (row) => (cell, x) => cell * this.bands[x].length + this.model.features[x].bands[row[x]];
    return { features: others, at: (row) => values[others.reduceRight(next(row), 0)] };
  }

  // What each feature adds to the scores, beyond what it adds to the average training row's.
  parts(states, scores) {
    const { features, terms, families } = this.model;
    const isSeen = (x) => states[x] !== UNSEEN;
    const parts = features.map(({ centre }, x) => (isSeen(x) ? times(centre, -1) : this.zeros));
    let rest = features.reduce((left, { centre }) => minus(left, centre), scores);
    const scored = new Set();
    for (const { table, effects } of terms) {
      const { features: nodes, at } = this.tables[table];
      nodes.forEach((x) => scored.add(x));
      if (!nodes.length) rest = minus(rest, at(states));
      if (!isSeen(nodes.at(-1))) continue; // a table whose child is unseen says nothing by itself
      const own = nodes.map((x, axis) => effects[axis]?.[states[x]] ?? this.zeros);
      const shared = nodes.every(isSeen) ? own.reduce(minus, at(states)) : this.zeros;
      nodes.forEach((x, axis) => {
        if (isSeen(x)) parts[x] = plus(plus(parts[x], own[axis]), times(shared, 1 / nodes.length));
      });
    }
    // What the known neighbours of an unseen feature imply of it is split among them.
    const touched = families.filter((nodes) => nodes.some((x) => scored.has(x) && !isSeen(x)));
    const neighbours = new Set(touched.flat().filter(isSeen));
    const share = times(parts.reduce(minus, rest), 1 / neighbours.size);
    return parts.map((part, x) => (neighbours.has(x) ? plus(part, share) : part));
  }
}
