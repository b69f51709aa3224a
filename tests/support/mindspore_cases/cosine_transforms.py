"""Discrete cosine transforms."""

from arrayx_signatures import lazy

from ._declaring import cases, refuses

fft = lazy.Module("scipy.fft")

for name in ("DCT", "IDCT", "DCTN", "IDCTN"):
    extents = ("(4, 2), (0, 1)", "(2, 3), None") if name.endswith("N") else ("5, 1", "1, 0")
    cases(
        name,
        f"""f(t, norm='ortho'); f(t, 2, {extents[0]}, 'ortho'); f(t, 2, {extents[1]}, 'ortho')
        f(x.astype('f8'), norm='ortho'); f(x, 1, norm='backward'); f(x, 3, norm='forward')
        f(x, 4, norm='ortho')""",
        formula=lambda *args, name=name: getattr(fft, name.lower())(*args),
    )
    cases(name, "f(y); f(i); f(z); f(x.astype('f2'))", differentiate=False)
cases("IDCT IDCTN", "f(x)")
cases(
    "DCT DCTN",
    "f(v)",
    formula=lambda x, *_: fft.dct(x, norm="ortho"),
    fault='It gives the values of "ortho" for `norm=None`, but not the gradient.',
)
refuses("DCT IDCT", "axis", "f(x, axis=2)")
refuses("DCT IDCT DCTN IDCTN", "type", "f(x, 5); f(v[:1], 1)")

cases(
    "FFTOrtho",
    "f(t, (1,)); f(t, (0, -1), False); f(x); f(x.astype('f8'), (0,))",
    differentiate=False,
)
refuses("FFTOrtho", "axes", "f(x, (2,))")
