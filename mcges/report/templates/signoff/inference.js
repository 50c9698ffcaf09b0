"use strict";
// A model's answer for one case. `states` has a state for each feature, or UNSEEN.
// Scores are logarithms, in an array by class.

const UNSEEN = -1;
const TINY = 1e-9;

class TooManyStates extends Error {}

const plus = (a, b) => a.map((x, c) => x + b[c % b.length]); // b may be alike for every class
const times = (a, factor) => a.map((x) => x * factor);
const minus = (a, b) => plus(a, times(b, -1));
const centred = (a) => plus(a, [-a.reduce((x, y) => x + y) / a.length]);
const logAdd = (a, b) => Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b)));
const logSum = (rows) => rows.reduce((a, b) => a.map((x, c) => logAdd(x, b[c])));

class Inference {
  constructor(model) {
    this.model = model;
    this.alone = new Map();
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
    const { merits, positive, limits, attribution } = this.model;
    const scores = this.scores(states);
    const total = scores.reduce(logAdd);
    const probabilities = scores.map((score) => Math.exp(score - total));
    const merit = merits.map((row, c) => times(row, probabilities[c])).reduce(plus);
    const prediction = merit.findIndex((each) => each >= Math.max(...merit) - limits.tie);
    const favoured = positive ?? prediction;
    const others = scores.map((score, c) => (c === favoured ? -Infinity : score));
    const rival = others.indexOf(Math.max(...others));
    const contributions = attribution
      ? this.parts(states, scores).map((part) => part[favoured] - part[rival])
      : null;
    return { probabilities, prediction, favoured, rival, contributions };
  }

  scores(states) {
    const { networks } = this.model;
    return logSum(networks.map(({ weight, tables }) => plus(this.logJoint(tables, states), [Math.log(weight)])));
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

  // What each feature adds to the scores of a case of which nothing is known.
  parts(states, scores) {
    const { terms, prior, offsets, spreads } = this.model.attribution;
    const isSeen = (x) => states[x] !== UNSEEN;
    const parts = offsets.map((offset, x) => (isSeen(x) ? times(offset, -1) : this.zeros));
    for (const { table, effects } of terms) {
      const { features, at } = this.tables[table];
      if (!features.every(isSeen)) continue;
      const own = features.map((x, axis) => effects[axis]?.[states[x]] ?? this.zeros);
      const shared = times(own.reduce(minus, at(states)), 1 / features.length);
      features.forEach((x, axis) => (parts[x] = plus(plus(parts[x], own[axis]), shared)));
    }
    const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
    const [total, hidden] = [sum(spreads), sum(spreads.filter((_, x) => !isSeen(x)))];
    const weights = spreads.map((spread, x) => (isSeen(x) ? TINY * spread : 0));
    for (const x of this.neighbours(isSeen)) {
      const gap = centred(minus(minus(this.saidAlone(x, states[x]), prior), parts[x]));
      parts[x] = plus(parts[x], times(gap, Math.min(hidden / (total - spreads[x] + TINY), 1)));
      weights[x] += Math.hypot(...gap) + TINY;
    }
    const rest = centred(parts.reduce(minus, minus(scores, prior)));
    return parts.map((part, x) => plus(part, times(rest, weights[x] / (sum(weights) || 1))));
  }

  // The known features in a family with an unseen one that bears on the class.
  neighbours(isSeen) {
    const { spreads, families } = this.model.attribution;
    const reached = new Set([...spreads.keys()].filter((x) => spreads[x] > 0 && !isSeen(x)));
    for (const x of reached) {
      if (!isSeen(x)) families.filter((family) => family.includes(x)).flat().forEach((y) => reached.add(y));
    }
    return [...reached].filter(isSeen);
  }

  saidAlone(feature, state) {
    const key = `${feature} ${state}`;
    const states = this.model.features.map((_, x) => (x === feature ? state : UNSEEN));
    if (!this.alone.has(key)) this.alone.set(key, this.scores(states));
    return this.alone.get(key);
  }
}
