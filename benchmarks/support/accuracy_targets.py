"""The targets of docs/benchmarks/accuracy.md. A comparison is skipped if its library didn't run."""

from collections.abc import Iterator

from tests.support.evaluation.accuracy import Metrics


def check_targets(split: str, metrics: Metrics) -> Iterator[tuple[str, bool]]:
    """Yield the description of each target that applies to `split`, and whether it is met."""
    rmse = metrics["RMSE: taste"]
    coverages = _select_by_prefix(metrics, "in range")
    yield "the range holds 77 to 83%", all(0.77 <= share <= 0.83 for share in coverages)
    if split == "u1":
        yield "RMSE of 0.885 or less", rmse <= 0.885
    if "RMSE: myFM" in metrics:
        yield "RMSE below myFM's", rmse < metrics["RMSE: myFM"]
        if split == "u1":
            speedup = metrics["seconds: myFM"] / metrics["seconds: taste"]
            yield "a fit 20 times as fast as myFM's", speedup >= 20
    if "nDCG@10: taste" in metrics:
        yield from _check_club_targets(metrics)


def _check_club_targets(metrics: Metrics) -> Iterator[tuple[str, bool]]:
    ndcg = metrics["nDCG@10: taste"]
    yield "nDCG@10 above EASE's", ndcg > metrics["nDCG@10: EASE, best penalty"]
    if svd := metrics.get("RMSE: Surprise SVD, tuned"):
        yield "RMSE 2.5% below tuned SVD's", metrics["RMSE: taste"] <= 0.975 * svd
    if lenskit := _select_by_prefix(metrics, "nDCG@10: LensKit"):
        yield "nDCG@10 1.3 times LensKit's best", ndcg >= 1.3 * max(lenskit)
        time_ratio = metrics["ms a list: taste"] / metrics["ms a list: LensKit item-kNN, all"]
        yield "a list in half of LensKit's time", time_ratio <= 0.5


def _select_by_prefix(metrics: Metrics, prefix: str) -> list[float]:
    return [value for name, value in metrics.items() if name.startswith(prefix)]
