# The backward pass.

@cython.final
@cython.auto_pickle(False)
cdef class FinishedTape:
    """A finished tape. Pulling does not change it, unless that is asked for."""

    cdef list nodes, arguments, outputs
    cdef list stretches  # None unless there is a memory limit
    cdef readonly bint is_compact  # whether all its nodes are
    cdef Py_ssize_t tracks
    cdef object watch

    def pull(self, cotangents, bint consume=False):
        """The shadows of the arguments. With `consume`, nodes are freed on the way."""
        cdef Edge edge
        cdef Reversal reversal = Reversal.__new__(Reversal)
        reversal.adjoints, reversal.watch = [None] * self.tracks, self.watch
        for edge, cotangent in zip(self.outputs, cotangents):
            if edge is not None and cotangent is not None and not (self.is_compact and seed_bare(reversal, self.nodes[0], edge, cotangent)):
                reversal.add(edge, cotangent, False)
        if self.stretches is None:
            reversal.run(self.nodes if consume else self.nodes[:], None)
        else:
            reverse_stretches(reversal, self.nodes, self.stretches[:], consume)
        return [reversal.find(edge) for edge in self.arguments]


cdef inline object restored(kept):
    if type(kept) is Saved:
        return (<Saved>kept).array
    if type(kept) is tuple or type(kept) is list:
        return type(kept)([restored(item) for item in kept])
    return kept


cdef inline tuple saved_by(Node node, dict replayed):
    return node.indices if replayed is None or not node.indices else replayed.pop(node)


cdef inline bint is_fresh(term) noexcept:
    return type(term) is ndarray and (<ndarray>term).root is None and (<ndarray>term).view.ndim > 0


cdef inline bint is_large(g) noexcept:
    return type(g) is ndarray and cnp.PyArray_NBYTES((<ndarray>g).view) >= 8 * SMALL_BYTES


cdef object condensed(ndarray g, Edge edge):
    """If `g` is a broadcast, as after a sum, drop its repeated axes. `fit` spreads the result again."""
    cdef Place place = edge.frame.memory if edge.place is None else edge.place
    cdef int axis, ndim = g.view.ndim
    if place.ndim != ndim or not cnp.PyArray_CompareLists(g.view.shape, place.shape, ndim):
        return g if edge.formula.needs else fit(g, place)  # a constant slope commutes with the sum
    if is_recording():
        return g  # repeats cost nothing inside a kernel, and a smaller shape would need its own
    key = tuple([slice(1 if g.view.strides[axis] == 0 else None) for axis in range(ndim)])
    return g[key] if slice(1) in key else g


cdef inline bint is_part_of(term, g) except -1:
    """Whether a formula passed on the cotangent of one of several results, which others may hold."""
    if type(g) is tuple:
        for part in <tuple>g:
            if part is term:
                return True
    return False


@cython.final
cdef class Reversal:
    """One backward pass."""

    cdef list adjoints
    cdef BareAdjoints bare  # None until there is a compact node
    cdef object watch

    cdef inline Shadow find(self, Edge edge):
        if self.bare is not None and self.bare.adjoints[edge.index] != NULL:
            self.bare.move_to_shadow(edge)
        return <Shadow>self.adjoints[edge.index]

    cdef inline Shadow shadow(self, Edge edge):
        if self.find(edge) is None:
            self.adjoints[edge.index] = new_shadow(edge.frame)
        return <Shadow>self.adjoints[edge.index]

    cdef Shadow take(self, Edge edge):
        """Remove the adjoint of memory that did not exist before the present node."""
        if edge is None:
            return None
        shadow, self.adjoints[edge.index] = self.find(edge), None
        return None if shadow is None or (<Shadow>shadow).value is None else <Shadow>shadow

    cdef bint add(self, Edge edge, term, bint fresh) except -1:
        """Add to an adjoint, and say whether that now refers to the memory of `term`."""
        if type(term) is Scattered:
            self.scatter(edge, <Scattered>term)
            return False
        fitted = fit(term, edge.frame.memory if edge.place is None else edge.place)
        return self.shadow(edge).add(edge.place, fitted, fresh if fitted is term else is_fresh(fitted))

    cdef int scatter(self, Edge edge, Scattered term) except -1:
        if edge.place is None or edge.place.is_distinct():
            add_at(self.shadow(edge).writable(edge.place), term.indices, term.values)
        else:
            dense = ax.zeros(edge.place.lengths(), edge.place.dtype, device=edge.frame.device or "cpu")
            add_at(dense, term.indices, term.values)
            self.add(edge, dense, False)
        return 0

    cdef int run(self, list nodes, dict replayed) except -1:
        cdef Node node
        while nodes:
            node = nodes.pop()
            if node.kind == PRIMITIVE:
                self.pull_primitive(node, replayed)
            elif node.kind == COMPACT:
                pull_compact(self, node)
            elif node.kind == WRITE:
                self.pull_write(node, saved_by(node, replayed))
            elif node.kind == CUSTOM:
                self.pull_custom(node, saved_by(node, replayed))
            elif node.kind == COMPILED:
                pull_compiled(self, node)
            elif node.kind == CHECKPOINT:
                self.run((<list>node.op)[:], replay(steps_of(<list>node.op), {}, {}))
            flush_on_beat(node)
        return 0

    cdef tuple take_all(self, tuple outputs):
        """The cotangents of several results, with None for zero; None if all are."""
        cdef Shadow shadow
        cdef list values = []
        cdef bint any_found = False
        for edge in outputs:
            shadow = self.take(<Edge>edge)
            values.append(None if shadow is None else shadow.value)
            any_found |= shadow is not None
        return tuple(values) if any_found else None

    cdef int pull_primitive(self, Node node, dict replayed) except -1:
        cdef Edge edge
        cdef Shadow shadow
        cdef bint owned = False, is_last, fresh
        if type(node.output) is tuple:
            g = self.take_all(<tuple>node.output)
        elif (shadow := self.take(<Edge>node.output)) is not None:
            g, owned, shadow = shadow.value, shadow.owned, None
        else:
            g = None
        if g is None:
            return 0
        if node.conjugates:
            g, owned = ax.conjugate(g), False
        cdef dict joint = None
        for edge in node.inputs:
            kept = edge.arguments if replayed is None else replayed.pop(edge)
            if joint is not None and edge.position in joint:
                term = joint.pop(edge.position)
            else:
                given = condensed(<ndarray>g, edge) if node.is_pointwise and is_large(g) else g
                term = edge.formula.apply(given, [restored(value) for value in <list>kept])
                if type(term) is dict:
                    joint = <dict>term
                    term = joint.pop(edge.position)
            if term is None:
                continue
            if node.conjugates:
                term = ax.conjugate(term)
            is_last = edge is node.inputs[len(node.inputs) - 1]
            if term is g:
                fresh = owned and is_last and is_fresh(g)
            else:
                fresh = is_fresh(term) and not is_part_of(term, g)
            if self.add(edge, term, fresh):
                owned &= term is not g and is_fresh(term)
            if self.watch is not None:
                self.watch(node.op.row.name, self.shadow(edge).read(edge.place), node.line)
        return 0

    cdef int pull_write(self, Node node, tuple indices) except -1:
        cdef Edge target = <Edge>node.output
        cdef Shadow shadow = self.find(target)
        cdef bint fresh = False
        if shadow is None or shadow.value is None:
            return 0
        if indices:  # a scatter
            g = pull_scatter(shadow.writable(target.place), restored(indices), node.mode, bool(node.inputs))
            fresh = is_fresh(g)
        elif target.place is None and node.mode != ADD_TO:
            # The whole block was replaced, so its adjoint moves to the value with no copy.
            g, fresh, shadow.value = shadow.value, shadow.owned and is_fresh(shadow.value), None
        elif node.mode == FILL or node.creates:
            # No earlier node changes this adjoint, so it can be read in place.
            g = shadow.read(target.place)
        elif target.place is None:
            # The whole block was added to, so the value shares its adjoint.
            g, shadow.owned = shadow.value, shadow.owned and not node.inputs
        else:
            # A part was written. The value gets a copy, and what was overwritten gets nothing.
            part = shadow.writable(target.place) if node.mode == ASSIGN else shadow.read(target.place)
            if node.inputs:
                g = element_of(part) if target.place.ndim == 0 else duplicate(part)
                fresh = is_fresh(g)
            if node.mode == ASSIGN:
                store(part, (), 0, ASSIGN)
        if node.creates:
            self.adjoints[target.index] = None
        if node.inputs:
            self.add(<Edge>node.inputs[0], g, fresh)
        return 0

    cdef int pull_custom(self, Node node, tuple residuals) except -1:
        g = self.take_all(<tuple>node.output)
        if g is not None:
            for edge, term in zip(node.inputs, node.op(g, *restored(residuals))):
                if edge is not None and term is not None:
                    if self.watch is not None:
                        self.watch("a custom_vjp or custom_jvp function", term, node.line)
                    self.add(<Edge>edge, term, False)
        return 0


cdef object pull_scatter(ndarray adjoint, tuple indices, int mode, bint wanted):
    """The cotangent of the values that were written at `indices`."""
    g = ax.gather(adjoint, *indices) if wanted else None
    if mode == ADD_TO:
        return g
    store(adjoint, indices, 0, ASSIGN)
    shape = numpy.broadcast_shapes(*[index.shape for index in indices])
    count = numpy.prod(shape, dtype=int)
    if not wanted or count <= 1:
        return g
    # Where an index repeats only one write lasts. Writing serial numbers shows which.
    serials = counting(count, adjoint.device).reshape(shape)
    lasting = ax.empty(adjoint.shape[: len(indices)], numpy.intp, device=adjoint.device)
    store(lasting, indices, serials, ASSIGN)
    won = ax.equal(ax.gather(lasting, *indices), serials)
    return ax.where(won[(..., *[None] * (adjoint.ndim - len(indices)))], g, 0)
