"""The dtype loops of CuPy's ufuncs, in the order in which they are tried. E is bfloat16."""

INTEGERS = "bBhHiIlLqQ"


def _each(codes, pattern):
    return [pattern.replace("x", code) for code in codes]


_COMPARE = ["??->?", "qq->?", "QQ->?", "qQ->?", "Qq->?", *_each("eEfd", "xx->?")]

_NUMPY = {
    "absolute": [*_each(f"?{INTEGERS}eEfd", "x->x"), "F->f", "D->d"],
    "arccos arccosh arcsin arcsinh arctan arctanh cos cosh exp exp2 expm1 log log10 log1p log2 "
    "rint sin sinh sqrt tan tanh": _each("eEfdFD", "x->x"),
    "add subtract multiply maximum minimum fmax fmin": _each(f"?{INTEGERS}eEfdFD", "xx->x"),
    "arctan2 copysign hypot nextafter": _each("eEfdFD", "xx->x"),
    "bitwise_and bitwise_or bitwise_xor gcd lcm": _each(f"?{INTEGERS}", "xx->x"),
    "bitwise_count": _each(INTEGERS, "x->B"),
    "invert": _each(f"?{INTEGERS}", "x->x"),
    "left_shift right_shift": _each(INTEGERS, "xx->x"),
    "cbrt deg2rad rad2deg fabs": _each("eEfd", "x->x"),
    "ceil floor trunc": _each(f"?{INTEGERS}eEfd", "x->x"),
    "conjugate reciprocal sign square": _each(f"{INTEGERS}eEfdFD", "x->x"),
    "true_divide": ["qq->d", "qQ->d", "Qq->d", "QQ->d", *_each("eEfdFD", "xx->x")],
    "divmod": _each(f"{INTEGERS}efd", "xx->xx"),
    "equal not_equal": [*_COMPARE, "FF->?", "DD->?", "VV->?"],
    "greater greater_equal less less_equal": [*_COMPARE, "FF->?", "DD->?"],
    "logical_and logical_or": _COMPARE,
    "logical_not": _each(f"?{INTEGERS}efd", "x->?"),
    "logical_xor": _each(f"?{INTEGERS}efd", "xx->?"),
    "float_power": ["dd->d", "FF->D", "DD->D"],
    "floor_divide fmod remainder": _each(f"{INTEGERS}eEfd", "xx->x"),
    "frexp": _each("eEfd", "x->xi"),
    "heaviside logaddexp logaddexp2": _each("eEfd", "xx->x"),
    "isfinite isinf isnan": _each("eEfdFD", "x->?"),
    "ldexp": [*_each("eEf", "xi->x"), *_each("eEf", "xl->x"), "di->d", "dq->d"],
    "modf": _each("eEfd", "x->xx"),
    "negative positive": _each(f"?{INTEGERS}eEfdFD", "x->x"),
    "power": ["??->b", *_each(f"{INTEGERS}eEfdFD", "xx->x")],
    "signbit": _each("eEfd", "x->?"),
}

_SPECIAL = {
    "erf erfc erfcx expit logit log_expit ndtr log_ndtr": ["e->d", "f->f", "d->d"],
    "erfinv erfcinv entr ndtri": ["f->f", "d->d"],
    "gamma loggamma rgamma digamma": ["l->d", "e->d", *_each("fdFD", "x->x")],
    "gammaln": ["l->d", "e->d", "f->f", "d->d"],
    "gammasgn i0 i1 i0e i1e": ["l->d", "L->d", "e->d", "f->f", "d->d"],
    "zeta gammainc gammaincc rel_entr kl_div": ["ff->f", "dd->d"],
    "beta betaln": ["ll->d", "LL->d", "ee->d", "ff->f", "dd->d"],
    "xlogy xlog1py": ["ee->d", "ll->d", "LL->d", *_each("fdFD", "xx->x")],
}

NUMPY = {name: loops for names, loops in _NUMPY.items() for name in names.split()}
SPECIAL = {name: loops for names, loops in _SPECIAL.items() for name in names.split()}
WHERE = _each(f"?{INTEGERS}efdFD", "?xx->x")
CLIP = _each(f"?{INTEGERS}efd", "xxx->x")

ALIASES = dict(
    pair.split("=")
    for pair in (
        "abs=absolute acos=arccos acosh=arccosh asin=arcsin asinh=arcsinh atan=arctan "
        "atanh=arctanh atan2=arctan2 bitwise_invert=invert bitwise_not=invert conj=conjugate "
        "bitwise_left_shift=left_shift bitwise_right_shift=right_shift degrees=rad2deg "
        "radians=deg2rad divide=true_divide mod=remainder pow=power"
    ).split()
)

# The dtypes that `ufunc.at` takes with integer indices.
SCATTER = {
    "add": "iIlLqQefd",
    "subtract": "iI",
    **dict.fromkeys(("maximum", "minimum"), "iIlLqQfd"),
    **dict.fromkeys(("bitwise_and", "bitwise_or", "bitwise_xor"), "iIlLqQ"),
}
