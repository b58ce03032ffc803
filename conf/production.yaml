# A nightly evaluation. docs/config.md lists every key.
# Check it with: recspark validate --config conf/production.yaml --date 2026-03-14

# A full URL, so that the job and `recspark check` mean the same place.
output: s3://warehouse/recsys_eval

# The ratings given on the date. If a user rated an item twice, the latest counts.
truth:
  path: s3a://warehouse/ratings/dt={date}
  columns: {timestamp: rated_at}

# Scores made the day before, so that no model has seen the answers.
predictions:
  - s3a://warehouse/scores/dt={date-1} # has a `model` column
  - {table: ml.als_scores, model: als, where: "dt = '{date-1}'"}

# Popularity and user activity come from the 90 days before the date.
history:
  path: s3a://warehouse/ratings
  where: "dt >= '{date-90}' AND dt < '{date}'"

users: {table: core.users}
items: {table: core.items}

# Refuses placeholders such as 99 for "not rated".
rating_scale: [1, 5]

segments:
  - country
  - device
  - user_activity
  - {name: age_band, expr: age, bins: [18, 35, 55]}
  - {name: genre, expr: "split(genres, '[|]')"}

# The model in production.
baseline: als

# A model that is absent fails the gates below until it is listed here.
retired: [svd_v3]

# Set to 0 if the tables must hold no user ids.
worst_errors: 100

gates:
  - {metric: n_truth, min: 100000} # catches a partly written partition
  - {metric: coverage, min: 0.98}
  - {metric: rmse, against: expected} # a regression or a drift in any slice, beyond the usual noise
  - {metric: rmse, max: 0.95} # catches a rise too slow to show as drift
  - {metric: rmse, popularity_bucket: tail, against: baseline, max_increase: 0.02}
