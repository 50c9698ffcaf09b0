# The claims in section 6 of Mihaljević, Bielza and Larrañaga (2018), tested on ten repeats of
# table1.yaml, whose settings these presets share. docs/guides/checking-a-paper.md defines the tests.
version: 2
name: claims
title: The claims of Mihaljević, Bielza and Larrañaga (2018)

datasets: &all [
  iris, car, nursery, breast, tictac, glass, mofn-3-7-10, wine, crx, voting, tumor, lymphography,
  mushroom, iono, dermatology, soybean, kr-vs-kp, molecular]
methods: [MG_NB^1, MG_NB^2, MG_NB, MG^1, MG^2, MG, DB_HC^1, DB_HC^2, DB_CL^1, DB^0]
evaluation: {folds: 10, repeats: 10, seed: 0, discretize: upfront}

published:
  file: published/table1.csv
  source: Mihaljević et al. (2018)
  columns:
    A: The search among restricted partially directed graphs of Acid et al. (2005).

count_states: true

# A gain under the default margin, 0.01, counts as none. It is the last digit of the paper's table.
claims:
  - says: MG_NB beats every other method on car.
    where: Section 6, paragraph 3
    checks:
      - test: better
        method: MG_NB
        against: &others [MG_NB^1, MG_NB^2, MG^1, MG^2, MG, DB_HC^1, DB_HC^2, DB_CL^1, DB^0, A]
        datasets: car

  - says: MG_NB beats every other method on nursery.
    where: Section 6, paragraph 3
    checks:
      - {test: better, method: MG_NB, against: *others, datasets: nursery}

  - says: MG_NB beats every other method but A on mofn-3-7-10.
    where: Section 6, paragraph 3
    checks:
      - test: better
        method: MG_NB
        against: [MG_NB^1, MG_NB^2, MG^1, MG^2, MG, DB_HC^1, DB_HC^2, DB_CL^1, DB^0]
        datasets: mofn-3-7-10

  - says: On mushroom, MG_NB and MG both lose to DB_CL^1 and to A.
    where: Section 6, paragraph 3
    checks:
      - {test: better, method: DB_CL^1, against: [MG_NB, MG], datasets: mushroom}
      - {test: better, method: A, against: [MG_NB, MG], datasets: mushroom}

  - says: On mushroom, DB_CL^1 adds 21 arcs to its start, MG_NB one and MG none.
    where: Section 6, paragraph 3
    checks:
      - {test: typical, method: DB_CL^1, datasets: mushroom, measure: arcs, value: 21}
      - {test: typical, method: MG_NB, datasets: mushroom, measure: arcs, value: 1}
      - {test: typical, method: MG, datasets: mushroom, measure: all_arcs, value: 0}

  - says: On the other 14 sets, no method differs significantly from the better of MG_NB and MG.
    where: Section 6, paragraph 3
    checks:
      - test: no_difference
        method: [MG_NB, MG]
        against: [MG_NB^1, MG_NB^2, MG^1, MG^2, DB_HC^1, DB_HC^2, DB_CL^1, DB^0]
        datasets: [iris, breast, tictac, glass, wine, crx, voting, tumor, lymphography,
                   iono, dermatology, soybean, kr-vs-kp, molecular]

  - says: Under a parent limit, searching equivalence classes has no advantage over searching DAGs.
    where: Section 6, paragraph 4
    checks:
      - {test: no_advantage, method: MG_NB^1, against: DB_HC^1, datasets: *all}
      - {test: no_advantage, method: MG_NB^2, against: DB_HC^2, datasets: *all}

  - says: MG_NB^1 beats DB_HC^1 on tictac.
    where: Section 6, paragraph 4
    checks:
      - {test: better, method: MG_NB^1, against: DB_HC^1, datasets: tictac}

  - says: Elsewhere MG_NB^1 does not differ significantly from DB_HC^1, nor MG_NB^2 from DB_HC^2.
    where: Section 6, paragraph 4
    checks:
      - test: no_difference
        method: MG_NB^1
        against: DB_HC^1
        datasets: [iris, car, nursery, breast, glass, mofn-3-7-10, wine, crx, voting, tumor,
                   lymphography, mushroom, iono, dermatology, soybean, kr-vs-kp, molecular]
      - {test: no_difference, method: MG_NB^2, against: DB_HC^2, datasets: *all}

  # The paper does not define "slightly". We take it to be at most a tenth more.
  - says: In ten iterations on voting, MG_NB^1 visits only slightly more states than DB_HC^1.
    where: Section 6, paragraph 4
    checks:
      - test: ratio
        method: MG_NB^1
        against: DB_HC^1
        datasets: voting
        measure: states
        steps: 10
        between: [1, 1.1]

  - says: On voting, MG_NB^1 and DB_HC^1 visit 968 and 961 states, if ten iterations are ten moves.
    where: Section 6, paragraph 4
    checks:
      - {test: typical, method: MG_NB^1, datasets: voting, measure: states, steps: 10, value: 968}
      - {test: typical, method: DB_HC^1, datasets: voting, measure: states, steps: 10, value: 961}

  # A reading found after the counts were seen. The values are one less, as we leave out the start.
  - says: They visit 968 and 961 states if the start is the first iteration, and a state.
    where: Section 6, paragraph 4
    checks:
      - {test: typical, method: MG_NB^1, datasets: voting, measure: states, steps: 9, value: 967}
      - {test: typical, method: DB_HC^1, datasets: voting, measure: states, steps: 9, value: 960}

  - says: MG_NB beats MG on car, nursery, tictac, crx, mofn-3-7-10 and kr-vs-kp.
    where: Section 6, paragraph 5
    checks:
      - test: better
        method: MG_NB
        against: MG
        datasets: [car, nursery, tictac, crx, mofn-3-7-10, kr-vs-kp]

  - says: MG beats MG_NB on iris and voting.
    where: Section 6, paragraph 5
    checks:
      - {test: better, method: MG, against: MG_NB, datasets: [iris, voting]}

  - says: MG's graphs are very sparse, with no arc on mofn-3-7-10 and three on car.
    where: Section 6, paragraph 5
    checks:
      - {test: typical, method: MG, datasets: mofn-3-7-10, measure: all_arcs, value: 0}
      - {test: typical, method: MG, datasets: car, measure: all_arcs, value: 3}

  - says: A fit of MG on voting can use as few as four predictors.
    where: Section 6, paragraph 5
    checks:
      - {test: typical, method: MG, datasets: voting, measure: features_used, value: 4}

  - says: A fit of MG_NB on voting can add 15 arcs and use all 16 predictors.
    where: Section 6, paragraph 5
    checks:
      - {test: typical, method: MG_NB, datasets: voting, measure: arcs, value: 15}
      - {test: typical, method: MG_NB, datasets: voting, measure: features_used, value: 16}
