# Sixteen more working tables, first measured once the design of MGD was fixed. Of 58 tables that
# were listed beforehand, they are those whose "package/name" has the lowest SHA-256 digest.
# `make working-final` fetches them, as working.yaml describes.
version: 2
name: working-final
title: MGD on sixteen tables that were set aside

datasets:
  - {path: carData/Arrests.csv, target: released}
  - {path: wooldridge/alcohol.csv, target: employ, drop: [status]}
  - {path: Stat2Data/SuicideChina.csv, target: Died, drop: [Person_ID]}
  - {path: AER/SwissLabor.csv, target: participation}
  - {path: modeldata/wa_churn.csv, target: churn}
  - {path: modeldata/cells.csv, target: class, drop: [case]}
  - {path: AER/PSID1976.csv, target: participation, drop: [hours, wage, repwage, fincome, tax]}
  - {path: ISLR/Default.csv, target: default}
  - {path: ISLR/Wage.csv, target: health_ins, drop: [logwage]}
  - {path: ISLR/Caravan.csv, target: Purchase}
  - {path: survival/gbsg.csv, target: status, drop: [pid, rfstime]}
  - {path: AER/CreditCard.csv, target: card, drop: [share, expenditure]}
  - {path: openintro/yrbss.csv, target: gender, nominal: [grade]}
  - {path: carData/CES11.csv, target: abortion, drop: [id, weight, population]}
  - {path: DAAG/spam7.csv, target: yesno}
  - {path: modeldata/stackoverflow.csv, target: Remote}

evaluation: {folds: 3, repeats: 1, seed: 9, measure: log_loss}

methods:
  - MGD
  - MGE
  - MG+
  - name: EBM
    estimator: interpret.glassbox.ExplainableBoostingClassifier
    description: An explainable boosting machine, with 4 outer bags in place of 14 to save time.
    params: {outer_bags: 4, n_jobs: 1}
    input: native
  - name: CatBoost
    estimator: catboost.CatBoostClassifier
    description: CatBoost with its defaults.
    params: {thread_count: 1, verbose: false, allow_writing_files: false}
    input: native
  - name: CatBoost stopped
    estimator: benchmarks.stopped_catboost.StoppedCatBoost
    description: CatBoost with as many trees as a fifth of the training rows, held out, call for.
    input: native
  # These get the raw numbers, and nominal columns one-hot.
  - name: logistic
    estimator: sklearn.linear_model.LogisticRegression
    params: {max_iter: 1000}
    standardize: true
  - {name: forest, estimator: sklearn.ensemble.RandomForestClassifier}
