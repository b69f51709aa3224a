# One method for each kind of instruction.

cdef enum:
    MAX_SMALL_RUN = 64  # small operations in a row, after which a flush lets the rest run eagerly


# These guard against 0 * inf and 0 / 0, which cannot arise if one operand is finite and not zero.
cdef dict UNGUARDED = {"scale": "multiply", "unscale": "divide"}


cdef inline bint is_ordinary_number(value) except -1:
    cdef bint is_float = isinstance(value, cnp.floating) or (isinstance(value, cnp.generic) and is_half(value.dtype))
    return is_float and 0 < fabs(value) < INFINITY


cdef inline bint is_worth_tiling(cnp.ndarray a, cnp.ndarray b, npy_intp size) noexcept:
    """Whether a product has so large a result, or so many rows, that its users should see it."""
    return size >= LARGE or cnp.PyArray_SIZE(a) >= max(<npy_intp>LARGE, 256 * cnp.PyArray_SIZE(b))


@cython.auto_pickle(False)
cdef class InstructionRecorder(Recorder):
    cdef public Trace trace
    cdef int small_run

    def flush(self):
        self.trace.flush(END)

    def apply(self, op, tuple inputs, out):
        """A ufunc, with no option but `out`."""
        try:
            loop, name = loop_of(op, inputs), op.row.name
            if op.row.has_own_errstate and reports_special_errors():
                raise Declined
            if op.row.family is Family.CONTRACTION and out is None:
                return self.multiply_matrices(inputs, loop)
            if op.signature is None and (out is None or (type(out) is ndarray and casts(loop[-1], out.dtype))):
                return self.elementwise(name, inputs, loop, out, is_power=op is ax.power)
        except Declined:
            pass
        return NotImplemented

    def store(self, ndarray target, value, int mode):
        if mode == ADD_TO:
            return self.apply(ax.add, (target, value), target)
        try:
            if layout(value) is None:
                value = as_assigned(value, target.dtype)
            loop = value.dtype, target.dtype
            return self.elementwise("copy", (value,), loop, target, is_power=False, is_first_write=mode == FILL)
        except Declined:
            return NotImplemented

    def choose(self, condition, x, y):
        name, loop = ax.prims.where.row.name, (BOOL, *loop_of(ax.maximum, (x, y)))
        return self.elementwise(
            name, (condition, x, y), loop, None, is_power=False, is_first_write=False, scalar_if_0d=False
        )

    def reduce(self, op, a, *, bint keepdims, tuple axes=(), axis=None):
        name, axes = op.row.name, axes if axis is None else (axis,)
        device = device_of((a,), name, a.dtype)
        if not axes:
            raise Declined
        cdef ndarray given = self.readable((a,), (a.dtype,), device)[0]
        result, kept = new_reduced(device, given, axes, keepdims, reduced_dtype(op, a.dtype), axis is not None)
        cdef Trace trace = self.trace_on(device)
        with trace.lock:
            trace.append(name, kept, True, [given], (), axes, None)
        self.after_recording(cnp.PyArray_SIZE(given.view), False)
        return result

    cdef object elementwise(
        self, str name, tuple inputs, tuple loop, ndarray out,
        bint is_power, bint is_first_write=False, bint scalar_if_0d=True,
    ):
        cdef Shape shape
        cdef tuple operands = (*inputs, out), read_as = loop[: len(inputs)]
        dtype, device = loop[-1], device_of(operands, name, loop[-2])
        if dtype not in DTYPES and not is_deferrable(dtype, device):
            raise Declined
        broadcast(operands, &shape)
        if out is not None:
            self.require_writable(out, &shape)
        cdef list given = self.readable(inputs, loop, device)
        if name in UNGUARDED and (is_ordinary_number(given[0]) or is_ordinary_number(given[1])):
            name = UNGUARDED[name]
        exponent = None
        if is_power and not is_array(given[1]) and float(given[1]) in CHEAP_EXPONENTS:
            exponent = float(given[1])
        cdef Trace trace = self.trace_on(device)
        cdef bint is_exposed = out is not None and not is_private(out)
        with trace.lock:
            trace.hold_all(given)
            if is_exposed:
                self.require_no_alias(out)
            if out is None or not self.can_write_directly(out, dtype, given):
                result = new_result(device, &shape, dtype, given, scalar_if_0d, trace.expects_to_keep(shape.size))
                trace.append(name, result, True, given, read_as, (), exponent)
                name, given, read_as, exponent = "copy", [result], (dtype,), None
            if out is not None:
                is_whole = shape.size == cnp.PyArray_SIZE(owner(out).view) and not is_exposed
                result = out
                if name != "copy" or not is_same_view(given[0], out):
                    trace.append(name, out, is_first_write and is_whole, given, read_as, (), exponent)
        self.after_recording(shape.size, is_exposed)
        return result

    cdef object multiply_matrices(self, tuple inputs, tuple loop):
        """It stays outside kernels, but waiting for it keeps its operands' producers in view."""
        cdef Shape shape
        cdef cnp.ndarray a = layout(inputs[0]), b = layout(inputs[1])
        device = device_of(inputs, "matmul", loop[0])
        product_shape(a, b, &shape)
        cdef bint waits = is_deferred(inputs[0]) or is_deferred(inputs[1])
        if not waits and device == CPU and self.can_wait(inputs[0]) and self.can_wait(inputs[1]):
            waits = is_worth_tiling(a, b, shape.size) or self.is_in_use(inputs[0]) or self.is_in_use(inputs[1])
        if not waits and device != CPU:
            raise Declined
        cdef ndarray result
        if not waits:
            result = new_result(device, &shape, loop[-1], (), True)
            return NotImplemented if multiply_into(a, b, result.view) is NotImplemented else result
        cdef list given = self.readable(inputs, loop, device)
        cdef Trace trace = self.trace_on(device)
        with trace.lock:
            trace.hold_all(given)
            result = new_result(device, &shape, loop[-1], (), True, trace.expects_to_keep(shape.size))
            trace.append("matmul", result, True, given, (), (), None)
        self.after_recording(max(shape.size, cnp.PyArray_SIZE(a), cnp.PyArray_SIZE(b)), False)
        return result

    cdef bint can_wait(self, value) noexcept:
        return is_array(value) and not may_change_unseen(<ndarray>value, self.since)

    cdef bint is_in_use(self, ndarray array) except -1:
        """Whether it is large, and the trace reads it anyway."""
        return cnp.PyArray_SIZE(array.view) >= LARGE and self.trace.claim_on(array) is not None

    cdef list readable(self, tuple inputs, tuple loop, str device):
        """Each input as a NumPy scalar, or as an array that only arrayx can change."""
        cdef list given = []
        cdef cnp.ndarray array
        for value in inputs:
            array = layout(value)
            if is_array(value):
                materialize(<ndarray>value, False, self.trace)
                if not may_change_unseen(<ndarray>value, self.since) and (array.ndim or device != CPU or is_deferred(value)):
                    given.append(value)
                    continue
                if device != CPU:
                    raise Declined
                materialize(<ndarray>value, False, None)
                value = array
            if array is None or array.ndim == 0:
                given.append(as_scalar(value, loop[len(given)]))
            elif cnp.PyArray_SIZE(array) < LARGE or device != CPU or any([is_deferred(x) for x in inputs]):
                given.append(new_owner(value.copy("K"), PRIVATE).to_device(device))
            else:
                raise Declined
        return given

    cdef int require_writable(self, ndarray out, Shape* shape) except -1:
        if out.view.ndim != shape.ndim or cnp.PyArray_SIZE(out.view) != shape.size:
            raise Declined
        if not cnp.PyArray_ISWRITEABLE(out.view) or may_change_unseen(out, self.since):
            raise Declined
        if not (cnp.PyArray_ISONESEGMENT(out.view) or has_distinct_elements(out)):
            raise Declined
        return materialize(out, True, self.trace)

    cdef int require_no_alias(self, ndarray out) except -1:
        """Two blocks that are shared with other code may be one, which instructions cannot say."""
        cdef Claim claim, own = self.trace.claim_on(out)
        for claim in self.trace.claims:
            if claim is not own and claim.is_exposed and may_overlap(claim.held, owner(out)):
                raise Declined
        return 0

    cdef bint can_write_directly(self, ndarray out, dtype, list given) except -1:
        if dtype != out.view.descr:
            return False
        for source in given:
            if is_array(source) and owner(<ndarray>source) is owner(out) and not is_same_view(source, out):
                if as_view((<ndarray>source).view).may_overlap(as_view(out.view)):
                    return False
        return True

    cdef Trace trace_on(self, str device):
        if self.trace.is_interrupted():
            raise Declined
        if device != self.trace.device:
            self.trace.flush("a change of device")
            self.trace.device = device
        self.is_used = True
        return self.trace

    cdef int after_recording(self, npy_intp size, bint wrote_shared_memory) except -1:
        cdef bint is_small = size < LARGE and not self.defers_all and self.trace.device == CPU
        self.small_run = self.small_run + 1 if is_small else 0
        if wrote_shared_memory:
            self.trace.flush("a write to memory that is shared with other code")
        elif self.small_run > MAX_SMALL_RUN or self.trace.is_full():
            self.small_run = 0
            self.trace.flush("the length of the trace")
        return 0
