# What the forward and the reverse level have in common.

@cython.auto_pickle(False)
cdef class Differentiation(Level):
    """A level whose arguments each have a tracer of their own."""

    cdef list entered  # the track, the layout and the placement of each

    def __cinit__(self):
        self.entered = []

    def close(self, succeeded):
        self.entered = []
        if awaited_in and self.depth in awaited_in and succeeded:
            raise RuntimeError("a function that is differentiated must wait for each irecv in it")

    cpdef Track follow_argument(self, ndarray alias):
        raise NotImplementedError

    def enter(self, ndarray array not None):
        """The array that the function gets: on the same memory, but followed."""
        if not are_distinct(array.view.ndim, array.view.shape, array.view.strides, cnp.PyArray_ITEMSIZE(array.view)):
            array = duplicate(array)
            cnp.PyArray_CLEARFLAGS(array.view, cnp.NPY_ARRAY_WRITEABLE)
        cdef ndarray alias = wrap_view(array.view, array, type(array) is Scalar)
        alias.is_standard, alias.stands_for_scalar = array.is_standard, array.stands_for_scalar
        self.entered.append((self.follow_argument(alias), alias.view, placement_of(alias)))
        return alias

    def before_old_write(self, ndarray array not None):
        own, placement = find_tracer(array, self), placement_of(array)
        for track, layout, where in self.entered:
            if track is not own and where is placement and spans_meet(<cnp.ndarray>layout, array.view):
                (<Track>track).spoiled |= <bint>numpy.shares_memory(layout, array.view)
        return False

    def run_whole(self, op, args, kwargs):
        def checked(part):
            if part is None or numpy.result_type(part).kind in "biu":
                return part
            raise TypeError(f"{op.row.name} has no derivative; call stop_gradient on its arguments")

        if op.row.writes and op.row.written(args, kwargs)[-1] is not None:
            checked(1.0)
        return map_leaves(checked, self.below(op, *args, **kwargs))


cdef inline object placement_of(ndarray array):
    cdef ndarray top = owner(array)
    return None if top.storage is None else top.storage.placement
