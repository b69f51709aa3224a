"""The array type, devices and dispatch: everything that the other packages share."""

from . import _native, dispatch, exchange, foreign

_native.set_dispatcher(dispatch.dispatch)
_native.set_ufunc_factory(foreign.adapt_ufunc)
_native.set_exchange(exchange)
