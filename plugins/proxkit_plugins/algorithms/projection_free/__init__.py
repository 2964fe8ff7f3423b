"""The Frank–Wolfe family: methods that need a set's oracle and never project."""

PLACES: dict[str, str] = {
    "frank_wolfe": "classic:FrankWolfe",
    "away_frank_wolfe": "classic:AwayFrankWolfe",
    "pairwise_frank_wolfe": "classic:PairwiseFrankWolfe",
    "blended_frank_wolfe": "blended:BlendedFrankWolfe",
}
