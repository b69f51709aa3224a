# What to call in place of a callee.

cdef extern from *:
    """
    static PyObject *ax_with_code(PyObject *object, PyObject *code) {
        PyFunctionObject *old = (PyFunctionObject *)object;
        PyFunctionObject *new = (PyFunctionObject *)PyFunction_NewWithQualName(
            code, old->func_globals, old->func_qualname);
        if (new != NULL) {
            Py_SETREF(new->func_name, Py_NewRef(old->func_name));
            Py_SETREF(new->func_builtins, Py_NewRef(old->func_builtins));
            new->func_defaults = Py_XNewRef(old->func_defaults);
            new->func_kwdefaults = Py_XNewRef(old->func_kwdefaults);
            new->func_closure = Py_XNewRef(old->func_closure);
        }
        return (PyObject *)new;
    }
    #define ax_method_definition(method) ((void *)((PyCFunctionObject *)(method))->m_ml)
    """
    object with_code "ax_with_code" (object function, object code)
    void* method_definition "ax_method_definition" (object method)
    PyObject* code_of "PyFunction_GET_CODE" (object function)
    PyObject* function_of "PyMethod_GET_FUNCTION" (object method)
    PyObject* receiver_of "PyMethod_GET_SELF" (object method)
    PyObject* builtin_receiver_of "PyCFunction_GET_SELF" (object method)
    object new_method "PyMethod_New" (object function, object receiver)


cdef enum:
    ROUTING = 1
    CONVERTING = 2
    FOLLOWING = 4  # as `jit` does, to find the loops
    UNDER_JIT = 8  # though it has yet to start recording

cdef object FUNCTION = FunctionType, METHOD = MethodType, BUILTIN = BuiltinFunctionType
cdef object PARTIAL = functools.partial
cdef tuple LASTING = (numpy.ufunc, type(numpy.sum), type(list.append))
cdef dict OWN_ROUTES = routes.by_identity

cdef Memo TWINS = Memo(lambda function: callees.twin_code(function, "Routing", helpers))
cdef Memo HOOKED_TWINS = Memo(lambda function: callees.twin_code(function, "Following", helpers))
cdef Memo TWINS_UNDER_JIT = Memo(lambda function: callees.twin_code(function, "Differentiating", helpers))
cdef Memo CONVERSIONS = Memo(callees.conversion_for)
cdef Memo ROUTES = Memo(callees.route_for)


def routed(callee, /):
    """What to call for `callee`, so that a running transform can follow the call."""
    return resolve(callee, ROUTING) if any_level_runs() else callee


def routed_and_converted(callee, /):
    return resolve(callee, ROUTING | CONVERTING if any_level_runs() else CONVERTING)


def followed(callee, /):
    """What `jit` calls for `callee`, so that its loops may be compiled."""
    return resolve(callee, ROUTING | UNDER_JIT if any_level_runs() else FOLLOWING)


def followed_under_jit(callee, /):
    return resolve(callee, FOLLOWING) if is_following() else callee


def followed_and_converted(callee, /):
    return resolve(callee, FOLLOWING | CONVERTING if is_following() else CONVERTING)


cdef inline bint is_following() noexcept:
    """A closure that was made under `jit` has a twin's code, and may be called anywhere."""
    return is_recording() and not any_level_runs()


cdef object resolve(callee, int how):
    kind = type(callee)
    if kind is FUNCTION:
        return resolve_function(callee, how)
    if kind is METHOD:
        function = resolve(<object>function_of(callee), how)
        is_same = <PyObject*>function == function_of(callee)
        return callee if is_same else new_method(function, <object>receiver_of(callee))
    if kind is BUILTIN and is_container_method(callee):  # the commonest calls of all
        return callee
    if kind is BUILTIN or Py_TYPE(callee).tp_call == NULL or (OWN_ROUTES and <size_t><void*>callee in OWN_ROUTES):
        return by_detour(callee, how)
    if kind is PARTIAL:
        function = resolve(callee.func, how)
        return callee if function is callee.func else PARTIAL(function, *callee.args, **callee.keywords)
    if is_python_class(callee) and type(method := special_method(kind, "__call__")) is FUNCTION:
        function = resolve_function(method, how)
        return callee if function is method else new_method(function, callee)
    if how != CONVERTING and PyType_Check(callee) and has_followed_constructor(callee, how):
        return PARTIAL(construct, callee, how)
    return by_detour(callee, how)


cdef inline bint is_container_method(method) noexcept:
    cdef PyObject* receiver = builtin_receiver_of(method)
    return receiver != NULL and type(<object>receiver) in (list, dict, set, str)


cdef object resolve_function(function, int how):
    if how == CONVERTING:
        return by_detour(function, how)
    code = twin_code(function, how)
    if code is None or (OWN_ROUTES and <size_t><void*>function in OWN_ROUTES):
        return by_detour(function, how)
    twin = function if <PyObject*>code == code_of(function) else with_code(function, code)
    if how & CONVERTING and (conversion := conversion_for(function)):
        return new_detour(twin, None, conversion, True)
    return twin


cdef inline object twin_code(function, int how=ROUTING):
    """None for a library's function."""
    cdef Memo twins = HOOKED_TWINS
    if how & ROUTING:
        twins = TWINS_UNDER_JIT if how & UNDER_JIT or is_recording() else TWINS
    return twins.about(function, code_of(function), <object>code_of(function))


cdef object by_detour(callee, int how):
    if how == FOLLOWING or Py_TYPE(callee).tp_call == NULL:
        return callee
    cdef int conversion = conversion_for(callee)
    route = remembered(ROUTES, callee) if how & ROUTING else None
    if route is None and (conversion == 0 or (conversion == ARRAYS and not how & CONVERTING)):
        return callee
    return new_detour(callee, route, conversion, how & CONVERTING)


cdef inline int conversion_for(callee) except -1:
    if type(callee) is FUNCTION:  # a closure is a new object every time
        return CONVERSIONS.about(callee, code_of(callee), <object>code_of(callee))
    return remembered(CONVERSIONS, callee)


cdef inline object remembered(Memo memo, callee):
    if type(callee) is BUILTIN:  # and so is a method
        return memo.about(callee, method_definition(callee), None)
    key = key_of(callee)
    return memo.about(callee, <void*>key, key)


cdef extern from *:
    bint is_weakly_referable "PyType_SUPPORTS_WEAKREFS" (PyTypeObject* kind)


cdef inline object key_of(callee):
    """The callee, unless remembering it would keep the user's data alive."""
    if is_weakly_referable(Py_TYPE(callee)) or type(callee) in LASTING:
        return callee
    if type(callee) is MethodWrapperType:
        return special_method(callee.__objclass__, callee.__name__)
    return callee if hasattr(callee, "__name__") else special_method(type(callee), "__call__")


cdef bint has_followed_constructor(kind, int how) except -1:
    if Py_TYPE(kind).tp_call != (<PyTypeObject*>type).tp_call:
        return False
    initializer = special_method(kind, "__init__")
    if type(initializer) is FUNCTION and twin_code(initializer, how) is not None:
        return True
    maker = kind.__new__
    return type(maker) is FUNCTION and twin_code(maker, how) is not None


def construct(kind, int how, /, *args, **kwargs):
    """What `type.__call__` does, with twins."""
    instance = resolve(kind.__new__, how)(kind, *args, **kwargs)
    if not type.__subclasscheck__(kind, type(instance)):
        return instance
    initializer = special_method(type(instance), "__init__")
    if type(initializer) is FUNCTION and (code := callees.without_post_init(initializer, type(instance))):
        with_code(initializer, code)(instance, *args, **kwargs)
        resolve(instance.__post_init__, how)()
    elif (result := resolve(initializer.__get__(instance, type(instance)), how)(*args, **kwargs)) is not None:
        raise TypeError(f"__init__() should return None, not '{type(result).__name__}'")
    return instance
