"""The maths of rating prediction and ranking. This package does no I/O.

Start with `baselines`, which the rest builds on:

    predicted stars = global mean + member bias + film bias

The default method, `taste`, is Bayesian matrix factorization. It adds a term for how well the film
suits the member, and shrinks a bias towards its prior when it has few ratings. `fitting` fits the
film parameters to the community's ratings, `member` fits one member to their own ratings, `club`
updates the film biases from a club's ratings, and `prediction` sums the terms. `ranking`,
`explanation` and `taste_similarity` use the result. See docs/developers/predictions.md.

The *pool* is the community's most-rated films. The `exposure` model covers only these.

Array shapes in docstrings use `n_films`, `n_members`, `n_ratings`, `n_pool` (the pool size) and
`d` (the embedding size: one bias plus `d - 1` latent factors).
"""
