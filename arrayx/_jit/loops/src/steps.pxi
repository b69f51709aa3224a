# What a `for` steps through, in a form that compiled code and Python can each take up midway.

cdef int ITEMS_TO_TRY = 8


@cython.final
cdef class Steps:
    """`function(*items)` from some position on, where that is `enumerate`, `zip` or `reversed`.

    With None for the function, it is the one item itself.
    """

    cdef readonly object function
    cdef readonly tuple items
    cdef Py_ssize_t position

    def __init__(self, function, Py_ssize_t position, *items):
        self.function, self.position, self.items = function, position, items

    def __iter__(self):
        return resumed(self, self.position)


cdef object resumed(items, Py_ssize_t position):
    """An iterator that has given this many already."""
    if type(items) is range:
        return iter(items[position:] if position else items)
    if type(items) is not Steps:
        if type(items) is ndarray:
            return iter(items[position:] if position else items)
        iterator = iter(items)
        if position:
            iterator.__setstate__(position)
        return iterator
    cdef Steps steps = <Steps>items
    if steps.function is zip:
        return zip(*[resumed(each, position) for each in steps.items])
    if steps.function is enumerate:
        return enumerate(resumed(steps.items[0], position), steps.items[1] + position)
    if steps.function is reversed and type(steps.items[0]) is range:
        return resumed(steps.items[0][::-1], position)
    if steps.function is reversed:
        iterator = reversed(steps.items[0])
        iterator.__setstate__(len(steps.items[0]) - 1 - position)
        return iterator
    return resumed(steps.items[0], position)


cdef bint is_indexable(items) except -1:
    """Whether compiled code can step through it, and need not be given one item at a time."""
    kind = type(items)
    if kind is range or kind is Steps:
        return True
    if kind is list:
        return all([type(item) in TAGS or type(item) is Scalar for item in (<list>items)[:ITEMS_TO_TRY]])
    return (array := usable_layout(items)) is not None and array.ndim > 0


cdef double length_of(items) except -1:
    """Zero if it is not known."""
    if type(items) is Steps:
        return length_of((<Steps>items).items[0])
    if type(items) is range:
        return max(min((items.stop - items.start) // items.step, sys.maxsize), 0)
    return len(items) if type(items) in (list, tuple) or is_indexable(items) else 0


def describe(function, /, *items, **options):
    """`function(*items, **options)`, as `Steps` if it can be."""
    if function is enumerate and items:
        start = items[1] if len(items) == 2 else options.get("start", 0)
        if type(start) is int and len(items) + len(options) <= 2 and {"start"}.issuperset(options):
            if is_indexable(items[0]):
                return Steps(enumerate, 0, items[0], start)
    elif function is zip and items and all([is_indexable(each) for each in items]):
        if not options or (options.keys() == {"strict"} and not (options["strict"] and may_differ(items))):
            return Steps(zip, 0, *items)
    elif function is reversed and len(items) == 1 and not options and type(items[0]) is not Steps:
        if type(items[0]) is range:
            return items[0][::-1]
        if type(items[0]) is not list and is_indexable(items[0]):
            return Steps(reversed, 0, items[0])
    return function(*[plainly(each) for each in items], **options)


cdef bint may_differ(tuple items) except -1:
    """In length, now or later."""
    return any([type(each) in (list, Steps) for each in items]) or len({len(each) for each in items}) > 1


cdef object plainly(items):
    return iter(items) if type(items) is Steps else items
