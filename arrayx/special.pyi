# Written by tools/generate.py from the table of operations.
# ruff: noqa
# fmt: off

from arrayx_signatures.table.special import beta as beta
from arrayx_signatures.table.special import betainc as betainc
from arrayx_signatures.table.special import betaincc as betaincc
from arrayx_signatures.table.special import betaln as betaln
digamma = psi
from arrayx_signatures.table.special import entr as entr
from arrayx_signatures.table.special import erf as erf
from arrayx_signatures.table.special import erfc as erfc
from arrayx_signatures.table.special import erfcinv as erfcinv
from arrayx_signatures.table.special import erfcx as erfcx
from arrayx_signatures.table.special import erfinv as erfinv
from arrayx_signatures.table.special import expit as expit
from arrayx_signatures.table.special import gamma as gamma
from arrayx_signatures.table.special import gammainc as gammainc
from arrayx_signatures.table.special import gammaincc as gammaincc
from arrayx_signatures.table.special import gammaln as gammaln
from arrayx_signatures.table.special import gammasgn as gammasgn
from arrayx_signatures.table.special import i0 as i0
from arrayx_signatures.table.special import i0e as i0e
from arrayx_signatures.table.special import i1 as i1
from arrayx_signatures.table.special import i1e as i1e
from arrayx_signatures.table.special import iv as iv
from arrayx_signatures.table.special import ive as ive
from arrayx_signatures.table.special import kl_div as kl_div
from arrayx_signatures.table.special import log_expit as log_expit
from arrayx_signatures.table.special import log_ndtr as log_ndtr
from arrayx_signatures.table.special import log_softmax as log_softmax
from arrayx_signatures.table.special import loggamma as loggamma
from arrayx_signatures.table.special import logit as logit
from arrayx_signatures.table.special import logsumexp as logsumexp
from arrayx_signatures.table.special import multigammaln as multigammaln
from arrayx_signatures.table.special import ndtr as ndtr
from arrayx_signatures.table.special import ndtri as ndtri
from arrayx_signatures.table.special import polygamma as polygamma
from arrayx_signatures.table.special import psi as psi
from arrayx_signatures.table.special import rel_entr as rel_entr
from arrayx_signatures.table.special import rgamma as rgamma
from arrayx_signatures.table.special import softmax as softmax
from arrayx_signatures.table.special import stdtr as stdtr
from arrayx_signatures.table.special import xlog1py as xlog1py
from arrayx_signatures.table.special import xlogy as xlogy
