import numpy
import scipy.special as sc

from ._declaring import case, normal, record

ANY = numpy.array([-1.3, 0.0, 0.4, 7.2])
POSITIVE = numpy.array([0.6, 1.0, 2.7, 12.5])
UNIT = numpy.array([0.1, 0.35, 0.6, 0.85])
SHAPES = numpy.array([1.5, 0.7, 4.0, 15.0])
COMPLEX = numpy.array([0.7 + 0.4j, -1.2 + 0.3j, 0.5 - 2j, 3 + 1j])
ORDERS = numpy.array([[0], [1], [4]])


def each(names, *operands, fixed=(), on=None, **options):
    """`fixed` operands come first. A second case has `on` in place of the last operand."""
    for name in names.split():

        def call(*args, name=name):
            return getattr(sc, name)(*fixed, *args)

        others = [] if on is None else [case(call, *operands[:-1], on, **options)]
        record(f"special.{name}", case(call, *operands, **options), *others)


each("erf erfc erfcx ndtr log_ndtr erfi wofz dawsn wrightomega expm1", ANY / 2, on=COMPLEX)
each("airy fresnel", ANY / 2, on=COMPLEX)
each("expit log_expit i0 i1 j0 j1 exp2 exp10 cosm1 exprel sinc sindg cosdg tandg", ANY / 2)
each("softmax log_softmax", ANY)
each("softplus", ANY, since="1.15.0")
each("erfinv erfcinv logit ndtri", UNIT)
each("ndtri_exp", -POSITIVE)
each("gamma gammaln gammasgn loggamma rgamma psi digamma entr cbrt cotdg", POSITIVE)
each("i0e i1e y0 y1 k0 k1 k0e k1e airye ellipkm1", POSITIVE)
each("exp1 expi sici shichi spence log1p", POSITIVE, on=COMPLEX)
each("ellipk ellipe", numpy.array([-30, 0, 0.4, 0.9]))
each("ellipkinc ellipeinc", ANY + 0.5, numpy.array([0.99, 0.5, 0, -2]))
each("ellipj", ANY, UNIT)

each("beta betaln xlogy xlog1py rel_entr kl_div binom poch powm1", POSITIVE, SHAPES / 4)
each("gammainc gammaincc chdtr chdtrc", SHAPES, POSITIVE)
each("gammaincinv gammainccinv chdtri stdtrit", SHAPES, UNIT)
each("betainc betaincc betaincinv betainccinv", SHAPES, POSITIVE, UNIT)
each("stdtr huber pseudo_huber", SHAPES, ANY)
each("owens_t", ANY, POSITIVE)
each("boxcox boxcox1p inv_boxcox inv_boxcox1p", POSITIVE, ANY / 20)
each("voigt_profile", ANY, numpy.array([0.5, 1, 2, 0.01]), POSITIVE)
each("comb perm", POSITIVE + 2, numpy.array([1.5, 4, -1, 3]))
each("factorial", ANY + 0.2)

each("jv jn iv", ANY / 2, fixed=[ORDERS], on=COMPLEX)
each("yv kv kve hankel1 hankel2 hankel1e hankel2e", 1 + POSITIVE, fixed=[ORDERS / 2], on=COMPLEX)
each("jvp yvp ivp kvp h1vp h2vp", 1 + UNIT, fixed=[ORDERS / 2], on=COMPLEX)
each("jve yve ive kn struve modstruve", 1 + UNIT, fixed=[ORDERS])
each("polygamma yn pdtr pdtrc", POSITIVE, fixed=[2])
record("special.expn", case(lambda x: [sc.expn(n, x) for n in range(3)], POSITIVE))
each("zeta", POSITIVE, fixed=[2.5])
each("hyp0f1", ANY, fixed=[1.5], on=COMPLEX)
each("hyp1f1", ANY, fixed=[0.5, 1.5], on=COMPLEX)
each("hyperu", POSITIVE, fixed=[0.5, 1.25], slope_tolerance=1e-4)
each("hyp2f1", -ANY / 2, fixed=[0.5, 1.25, 2.5], on=COMPLEX)

each("eval_hermite eval_hermitenorm", ANY / 4, fixed=[ORDERS])
each(
    """eval_legendre eval_chebyt eval_chebyu eval_chebyc eval_chebys eval_sh_legendre eval_sh_chebyt
    eval_sh_chebyu eval_laguerre""",
    ANY / 4,
    fixed=[numpy.arange(-3, 4)[:, None]],
)
each("eval_gegenbauer eval_genlaguerre", ANY / 4, fixed=[ORDERS, 0.7], on=COMPLEX)
each("eval_jacobi eval_sh_jacobi", ANY / 4, fixed=[ORDERS, 1.5, 0.7], on=COMPLEX)

for name, x in {"jn": ANY, "yn": 1 + UNIT, "in": ANY / 2, "kn": 1 + UNIT}.items():
    spherical = getattr(sc, f"spherical_{name}")
    record(
        f"special.spherical_{name}",
        case(lambda z, f=spherical: f(ORDERS, z), abs(x) + 0.1),
        case(lambda z, f=spherical: f([0, 1, 2, 3], z, derivative=True), COMPLEX),
    )

record(
    "special.lambertw",
    case(sc.lambertw, ANY + 1),
    case(lambda z: sc.lambertw(z, k=[[-1], [0], [2]], tol=1e-12), COMPLEX),
    case(lambda z: sc.lambertw(z, -1).real, -UNIT / 3),
)
record("special.multigammaln", case(lambda a: sc.multigammaln(a, 3), POSITIVE + 1))
record(
    "special.logsumexp",
    case(sc.logsumexp, ANY),
    case(lambda a, b: sc.logsumexp(a, 1, b, keepdims=True, return_sign=True), normal(3, 4), ANY),
    case(lambda a: sc.logsumexp(a + numpy.array([0, -numpy.inf, 800, 800]), axis=-1), normal(2, 4)),
    case(lambda a: sc.logsumexp([a[0], 2 * a[1]], b=0.5), ANY),
)
