# `array.flat`.

@cython.final
@cython.auto_pickle(False)
cdef class flatiter:
    """Reads and writes an array as if it were a vector in C order."""

    cdef readonly ndarray base
    """The array that it walks."""
    cdef object position  # NumPy's iterator, which also holds how far iteration has come

    def __cinit__(self, ndarray base not None):
        self.base, self.position = base, (<object>base.view).flat

    @property
    def __class__(self):
        return numpy.flatiter if is_plain(self.base) else flatiter

    @property
    def index(self):
        """The position of the next element."""
        return self.position.index

    @property
    def coords(self):
        """The indices of the next element."""
        return self.position.coords

    def copy(self):
        """The elements as a new vector."""
        return self.base.flatten()

    def __array__(self, dtype=None, /, *, copy=None):
        return converted(export(self.base, "conversion to NumPy").flat, dtype, copy)

    def __len__(self):
        return len(self.position)

    def __iter__(self):
        return self

    def __next__(self):
        if is_plain(self.base):
            return self.in_namespace(next(self.in_numpy()))
        coords = self.position.coords
        next(self.position)
        return self.base[coords]

    def __getitem__(self, key):
        if is_plain(self.base):
            return self.in_namespace(wrap(self.in_numpy()[to_numpy(key)]))
        return op_named("take")(self.base, self.flat_indices(key))

    def __setitem__(self, key, value):
        cdef Summary found = new_summary(TO_EXPOSE if holds_objects(self.base.view) else TO_READ)
        bare = unwrap(value, &found, 0)
        if is_plain(self.base) and not has_special(&found):
            before_write(self.base)
            self.position[to_numpy(key)] = bare
        else:
            op_named("put")(self.base, self.flat_indices(key), value)

    def __delitem__(self, key):
        raise TypeError("Cannot delete iterator elements")

    def __richcmp__(self, other, int comparison):
        return compare(self.base.flatten(), other, comparison)

    cdef object in_numpy(self):
        """NumPy's iterator, ready to give elements."""
        before_element(self.base)
        return self.position

    cdef inline object in_namespace(self, result):
        return to_standard(result) if self.base.is_standard else result

    cdef object flat_indices(self, key):
        if isinstance(key, (int, cnp.integer)):
            return key
        return numpy.arange(len(self.position)).flat[peek(key) if is_array(key) else key]
