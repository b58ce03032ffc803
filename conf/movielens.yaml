# MovieLens (GroupLens Research; Harper and Konstan, 2015), unpacked into ./ml-latest-small and split at 2016-01-01.
# Train on the earlier ratings, and save each model's predictions for the later ones with userId, movieId and prediction.
output: movielens-results

truth:
  path: ml-latest-small/ratings.csv
  columns: {item_id: movieId}
  where: timestamp >= 1451606400

history:
  path: ml-latest-small/ratings.csv
  columns: {item_id: movieId}
  where: timestamp < 1451606400

predictions:
  - {path: predictions/als, model: als, columns: {item_id: movieId}} # keep its NaN rows: they count against coverage
  - {path: predictions/bias, model: bias, columns: {item_id: movieId}}

items:
  path: ml-latest-small/movies.csv
  columns: {item_id: movieId}

rating_scale: [0.5, 5]
baseline: bias
segments:
  - {name: genre, expr: "split(genres, '[|]')"}
  - user_activity
