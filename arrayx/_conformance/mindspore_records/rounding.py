"""Records of rounding."""

RECORDS = {
    "Floor InplaceFloor Ceil Trunc Frac": "f(3 * a)",
    "Round": "f(3 * a); f(a, 1)",
}
