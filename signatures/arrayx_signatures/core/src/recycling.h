/* Recycling, because making a NumPy array costs more than adding two small ones, and
 * faulting in fresh pages costs as much as adding two large ones. All of it needs the GIL.
 *
 * Only what has already died is reused: an array whose last reference we hold as its
 * wrapper is freed, or a block that NumPy has released.
 */
#ifndef ARRAYX_RECYCLING_H
#define ARRAYX_RECYCLING_H

#include "capi.h"

#define SPARE_DIMS 4
#define SPARE_BYTES 1024
#define SHELF_DEPTH 8
#define SPARE_SLOTS 16
#define BLOCK_MIN_BYTES ((size_t)1 << 17)
#define BLOCKS_MAX_BYTES ((size_t)1 << 28)
#define BLOCKS_MAX 128
#define BLOCKS_SLACK ((npy_intp)1 << 22)
#define BLOCK_PADDING 2048
#define HEAP_MAX_BYTES (((size_t)1 << 25) - (1 << 17)) /* from 32 MiB, glibc maps fresh pages each time */

static int ax_recycles; /* if not, nothing is kept, and no private field of an array is touched */

/* Array objects, by rank and by the bytes that they own. Views own none. */

typedef struct {
    int count;
    PyArrayObject_fields *arrays[SHELF_DEPTH];
} ax_shelf;

static ax_shelf ax_shelves[SPARE_DIMS + 1][SPARE_BYTES / 4 + 1];

static inline ax_shelf *ax_shelf_for(int ndim, npy_intp owned_bytes) {
    if (ndim > SPARE_DIMS || owned_bytes > SPARE_BYTES || owned_bytes % 4) return NULL;
    return &ax_shelves[ndim][owned_bytes / 4];
}

/* Sizes below a block's that have no shelf share a few slots, in which the latest array stays. */
static PyArrayObject_fields *ax_slots[SPARE_SLOTS];

static inline PyArrayObject_fields **ax_slot_for(int ndim, npy_intp owned_bytes) {
    if ((size_t)owned_bytes >= BLOCK_MIN_BYTES) return NULL;
    return &ax_slots[((uint32_t)(owned_bytes + ndim) * 2654435761u >> 16) % SPARE_SLOTS];
}

static inline npy_intp ax_count_bytes(PyArrayObject_fields *array) {
    return PyArray_ITEMSIZE(AX_ARRAY(array)) * ax_count_elements(AX_ARRAY(array));
}

static inline void ax_set_dtype(PyArrayObject_fields *array, PyArray_Descr *dtype) {
    if (array->descr != dtype) Py_SETREF(array->descr, (PyArray_Descr *)Py_NewRef(dtype));
}

static int ax_give_up_block(PyArrayObject_fields *array);

/* Keep the array of a dying wrapper, if nothing else knows of it. */
static inline void ax_shelve(PyObject *object) {
    PyArrayObject_fields *array = (PyArrayObject_fields *)object;
    if (!ax_recycles || Py_REFCNT(object) != 1 || !ax_is_loop_operand(object)) return;
    if (array->weakreflist || array->_buffer_info || array->flags & NPY_ARRAY_WRITEBACKIFCOPY) return;
    npy_intp owned_bytes = 0;
    if (array->flags & NPY_ARRAY_OWNDATA && !ax_give_up_block(array)) {
        if (array->base || array->mem_handler != PyDataMem_DefaultHandler) return;
        owned_bytes = ax_count_bytes(array);
        if (owned_bytes == 0 || ax_shelf_for(array->nd, owned_bytes) == NULL) {
            PyArrayObject_fields **slot = ax_slot_for(array->nd, owned_bytes);
            if (slot) Py_XSETREF(*slot, (PyArrayObject_fields *)Py_NewRef(object));
            return;
        }
    }
    ax_shelf *shelf = ax_shelf_for(array->nd, owned_bytes);
    if (shelf == NULL || shelf->count == SHELF_DEPTH) return;
    PyObject *base = array->base;
    array->base = NULL;
    shelf->arrays[shelf->count++] = (PyArrayObject_fields *)Py_NewRef(object);
    Py_XDECREF(base); /* last, as it may run any code */
}

static inline PyObject *ax_view_as(PyObject *parent, PyArray_Descr *dtype, int ndim, npy_intp *shape,
                                   npy_intp *strides, char *data) {
    int flags = PyArray_FLAGS(AX_ARRAY(parent)) & (NPY_ARRAY_WRITEABLE | AX_PRIVATE_FLAGS);
    ax_shelf *shelf = ax_shelf_for(ndim, 0);
    PyObject *view;
    if (shelf && shelf->count && ax_is_loop_operand(parent)) {
        PyArrayObject_fields *array = shelf->arrays[--shelf->count];
        view = (PyObject *)array;
        for (int axis = 0; axis < ndim; axis++) {
            array->dimensions[axis] = shape[axis];
            array->strides[axis] = strides[axis];
        }
        ax_set_dtype(array, dtype);
        array->data = data;
        array->flags = flags | NPY_ARRAY_ALIGNED;
        PyArray_UpdateFlags(AX_ARRAY(view), NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_F_CONTIGUOUS);
    } else {
        Py_INCREF(dtype);
        view = PyArray_NewFromDescr(&PyArray_Type, dtype, ndim, shape, strides, data, flags, NULL);
    }
    if (view != NULL && PyArray_SetBaseObject(AX_ARRAY(view), Py_NewRef(parent)) < 0) Py_CLEAR(view);
    return view;
}

static inline PyObject *ax_view(PyObject *parent, int ndim, npy_intp *shape, npy_intp *strides,
                                char *data) {
    return ax_view_as(parent, PyArray_DESCR(AX_ARRAY(parent)), ndim, shape, strides, data);
}

/* Large blocks, the most recently freed last. A request that none fits releases some,
 * and a call that lets NumPy allocate releases all, so they seldom add to the peak. */

static struct {
    int count;
    size_t bytes;
    npy_intp growth; /* of the blocks in use and kept together, since none was kept */
    struct { void *address; size_t size; } kept[BLOCKS_MAX];
    PyDataMemAllocator *numpys;
    PyDataMem_Handler handler;
    PyObject *capsule;
    unsigned int trace_domain; /* NumPy's, in tracemalloc */
} ax_blocks;

static void *ax_take_block(int index) {
    void *address = ax_blocks.kept[index].address;
    ax_blocks.bytes -= ax_blocks.kept[index].size;
    ax_blocks.count--;
    memmove(&ax_blocks.kept[index], &ax_blocks.kept[index + 1],
            (ax_blocks.count - index) * sizeof ax_blocks.kept[0]);
    return address;
}

static void ax_release_oldest_block(void) {
    size_t size = ax_blocks.kept[0].size;
    ax_blocks.numpys->free(ax_blocks.numpys->ctx, ax_take_block(0), size);
}

static inline void ax_release_blocks(size_t kept_bytes) {
    while (ax_blocks.bytes > kept_bytes) ax_release_oldest_block(), ax_blocks.growth = 0;
}

static inline int ax_is_block(size_t size) {
    return BLOCK_MIN_BYTES <= size && size <= BLOCKS_MAX_BYTES;
}

/* A block's real size must follow from the size asked for, as only that is known when it is freed.
 * There are eight sizes to each doubling, so that arrays of about one size share blocks. */
static inline size_t ax_block_size(size_t size) {
    if (!ax_is_block(size)) return size;
    size_t step = BLOCK_MIN_BYTES / 8;
    while (16 * step <= size) step *= 2;
    size_t rounded = (size + step - 1) / step * step;
    return size <= HEAP_MAX_BYTES ? Py_MIN(rounded, HEAP_MAX_BYTES) : rounded;
}

static void *ax_block_realloc(void *context, void *address, size_t size) {
    return ax_blocks.numpys->realloc(context, address, ax_block_size(size));
}

static void *ax_block_malloc(void *context, size_t size) {
    size = ax_block_size(size);
    for (int index = ax_blocks.count - 1; index >= 0; index--)
        if (size == ax_blocks.kept[index].size) return ax_take_block(index);
    /* Releasing as much as is asked for keeps the total from growing. Without some slack, a loop's
     * small blocks and its large ones would evict each other for ever. */
    ax_blocks.growth += (npy_intp)Py_MIN(size, 2 * BLOCKS_MAX_BYTES);
    while (ax_blocks.count && ax_blocks.growth > BLOCKS_SLACK) {
        ax_blocks.growth -= (npy_intp)ax_blocks.kept[0].size;
        ax_release_oldest_block();
    }
    if (ax_blocks.count == 0) ax_blocks.growth = Py_MIN(ax_blocks.growth, 0);
    /* On a Xeon, a loop is up to five times slower if its output lies just past its input, modulo
     * 1 MiB. Neighbouring blocks of a round size would. */
    return ax_blocks.numpys->malloc(context, ax_is_block(size) ? size + BLOCK_PADDING : size);
}

static void ax_block_free(void *context, void *address, size_t size) {
    size = ax_block_size(size);
    if (!ax_is_block(size)) {
        ax_blocks.numpys->free(context, address, size);
        return;
    }
    while (ax_blocks.count == BLOCKS_MAX || ax_blocks.bytes + size > BLOCKS_MAX_BYTES)
        ax_release_oldest_block();
    ax_blocks.kept[ax_blocks.count].address = address;
    ax_blocks.kept[ax_blocks.count++].size = size;
    ax_blocks.bytes += size;
}

/* Take back the block of a dying array, which then owns nothing. False if it has none of ours. */
static int ax_give_up_block(PyArrayObject_fields *array) {
    if (array->mem_handler != ax_blocks.capsule || array->base) return 0;
    PyTraceMalloc_Untrack(ax_blocks.trace_domain, (uintptr_t)array->data);
    ax_block_free(ax_blocks.numpys->ctx, array->data, Py_MAX(ax_count_bytes(array), 1));
    array->flags &= ~NPY_ARRAY_OWNDATA;
    Py_CLEAR(array->mem_handler);
    return 1;
}

static PyArray_Descr *ax_number_dtypes[NPY_HALF + 1];

/* A view of the real or imaginary parts of an array of complex numbers. */
static inline PyObject *ax_part(PyObject *parent, int imaginary) {
    PyArrayObject *array = AX_ARRAY(parent);
    PyArray_Descr *dtype = ax_number_dtypes[PyArray_TYPE(array) == NPY_CFLOAT ? NPY_FLOAT : NPY_DOUBLE];
    char *data = PyArray_BYTES(array) + (imaginary ? PyDataType_ELSIZE(dtype) : 0);
    return ax_view_as(parent, dtype, PyArray_NDIM(array), PyArray_DIMS(array), PyArray_STRIDES(array), data);
}

static int ax_start_recycling(unsigned int trace_domain) {
#ifndef __SANITIZE_ADDRESS__ /* reuse would hide overruns, and uses of dead arrays, from the sanitiser */
    if ((ax_recycles = ax_knows_array_fields()) < 0) return -1;
#endif
    ax_blocks.trace_domain = trace_domain;
    for (int type = 0; type <= NPY_HALF; type++) ax_number_dtypes[type] = PyArray_DescrFromType(type);
    PyDataMem_Handler *numpys = PyCapsule_GetPointer(PyDataMem_DefaultHandler, "mem_handler");
    if (numpys == NULL) return -1;
    ax_blocks.numpys = &numpys->allocator;
    ax_blocks.handler = *numpys;
    strcpy(ax_blocks.handler.name, "arrayx");
    ax_blocks.handler.allocator.malloc = ax_block_malloc;
    ax_blocks.handler.allocator.realloc = ax_block_realloc;
    ax_blocks.handler.allocator.free = ax_block_free;
    ax_blocks.capsule = PyCapsule_New(&ax_blocks.handler, "mem_handler", NULL);
    return ax_blocks.capsule == NULL ? -1 : 0;
}

/* Give an array a block, and our handler to free it. Switching NumPy's handler is slow. */
static PyObject *ax_owning(PyObject *object, void *block, size_t bytes) {
    PyArrayObject_fields *array = (PyArrayObject_fields *)object;
    if (array == NULL) return ax_block_free(ax_blocks.numpys->ctx, block, bytes), NULL;
    array->data = block;
    array->mem_handler = Py_NewRef(ax_blocks.capsule);
    array->flags |= NPY_ARRAY_OWNDATA;
    PyTraceMalloc_Track(ax_blocks.trace_domain, (uintptr_t)block, bytes);
    return object;
}

static inline PyArrayObject_fields *ax_take_shelved(ax_shelf *shelf) {
    return shelf && shelf->count ? shelf->arrays[--shelf->count] : NULL;
}

static inline PyArrayObject_fields *ax_take_spare(int ndim, npy_intp bytes) {
    if (bytes == 0 && ndim > 1) return NULL; /* its flags and strides follow other rules */
    ax_shelf *shelf = bytes ? ax_shelf_for(ndim, bytes) : NULL;
    if (shelf) return ax_take_shelved(shelf);
    PyArrayObject_fields **slot = ax_slot_for(ndim, bytes), *array = slot ? *slot : NULL;
    if (array == NULL || array->nd != ndim || ax_count_bytes(array) != bytes) return NULL;
    *slot = NULL;
    return array;
}

/* An uninitialised array of numbers; in C order if `strides` is NULL. */
static inline PyObject *ax_new_array(int type, int ndim, npy_intp *shape, npy_intp *strides) {
    PyArray_Descr *dtype = ax_number_dtypes[type];
    npy_intp stride = PyDataType_ELSIZE(dtype);
    double bytes = stride; /* it may not fit an integer */
    int long_axes = 0;
    for (int axis = 0; axis < ndim; axis++) {
        bytes *= shape[axis];
        long_axes += shape[axis] > 1;
    }
    const int is_large = ax_recycles && bytes >= BLOCK_MIN_BYTES && bytes < 0x1p53;
    /* If there is no memory, NumPy tries for itself, and raises its own error. */
    void *block = is_large ? ax_block_malloc(ax_blocks.numpys->ctx, (size_t)bytes) : NULL;
    PyArrayObject_fields *array = NULL;
    if (strides == NULL && block) array = ax_take_shelved(ax_shelf_for(ndim, 0));
    if (strides == NULL && bytes < BLOCK_MIN_BYTES) array = ax_take_spare(ndim, (npy_intp)bytes);
    if (array == NULL) {
        Py_INCREF(dtype);
        PyObject *made = PyArray_NewFromDescr(&PyArray_Type, dtype, ndim, shape, strides, block,
                                              block ? NPY_ARRAY_WRITEABLE : 0, NULL);
        return block ? ax_owning(made, block, (size_t)bytes) : made;
    }
    if (bytes == 0) stride = 0; /* as in NumPy */
    for (int axis = ndim - 1; axis >= 0; axis--) {
        array->dimensions[axis] = shape[axis];
        array->strides[axis] = stride;
        stride *= shape[axis];
    }
    ax_set_dtype(array, dtype);
    array->flags = NPY_ARRAY_CARRAY | NPY_ARRAY_OWNDATA | (long_axes > 1 ? 0 : NPY_ARRAY_F_CONTIGUOUS);
    return block ? ax_owning((PyObject *)array, block, (size_t)bytes) : (PyObject *)array;
}

#endif
