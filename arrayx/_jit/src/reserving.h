/* Addresses for results that are expected to die before they are computed. All of it needs the GIL.
 *
 * Such an array is never touched. Mapping and unmapping it would cost more than recording its
 * operation, and a recycled block would be kept from the arrays that need its warm pages.
 */
#ifndef ARRAYX_RESERVING_H
#define ARRAYX_RESERVING_H

#include "capi.h"

#ifdef _WIN32
#define reserve_pages(size) NULL
#define release_pages(address, size) ((void)0)
#else
#include <sys/mman.h>
#define release_pages munmap

static void *reserve_pages(size_t size) {
    void *address = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address == MAP_FAILED) return NULL;
#ifdef MADV_HUGEPAGE
    if (size >= 1 << 22) madvise(address, size, MADV_HUGEPAGE); /* as NumPy does */
#endif
    return address;
}
#endif

#define RANGES_MAX 256
#define RANGES_MAX_IDLE_BYTES ((size_t)1 << 30)

typedef struct {
    void *address;
    size_t size;
    enum { RANGE_IDLE, RANGE_LENT, RANGE_WRITTEN } state;
} reserved_range;

static struct {
    int count;
    size_t idle_bytes;
    reserved_range all[RANGES_MAX];
    PyDataMemAllocator *numpys;
    PyDataMem_Handler handler;
    PyObject *capsule;
} ranges;

static reserved_range *range_at(void *address) {
    for (int index = 0; index < ranges.count; index++)
        if (ranges.all[index].address == address) return &ranges.all[index];
    return NULL;
}

static void drop_range(reserved_range *range) {
    release_pages(range->address, range->size);
    *range = ranges.all[--ranges.count];
}

static void range_free(void *context, void *address, size_t size) {
    reserved_range *range = range_at(address);
    if (range == NULL) ranges.numpys->free(context, address, size); /* it has been resized */
    else if (range->state == RANGE_WRITTEN || ranges.idle_bytes + range->size > RANGES_MAX_IDLE_BYTES)
        drop_range(range);
    else range->state = RANGE_IDLE, ranges.idle_bytes += range->size;
}

static void *range_realloc(void *context, void *address, size_t size) {
    reserved_range *range = range_at(address);
    if (range == NULL) return ranges.numpys->realloc(context, address, size);
    void *moved = ranges.numpys->malloc(context, size);
    if (moved != NULL) memcpy(moved, address, Py_MIN(size, range->size)), drop_range(range);
    return moved;
}

/* An idle range of this size, or else a new one in place of any that is idle. NULL if neither. */
static void *take_range(size_t size) {
    reserved_range *other = NULL;
    for (reserved_range *range = ranges.all; range < ranges.all + ranges.count; range++) {
        if (range->state != RANGE_IDLE) continue;
        if (range->size == size) return ranges.idle_bytes -= size, range->state = RANGE_LENT, range->address;
        if (other == NULL) other = range;
    }
    const int is_full = ranges.count == RANGES_MAX || ranges.idle_bytes > RANGES_MAX_IDLE_BYTES / 2;
    if (is_full && other != NULL) ranges.idle_bytes -= other->size, drop_range(other);
    void *address = ranges.count < RANGES_MAX ? reserve_pages(size) : NULL;
    if (address != NULL) ranges.all[ranges.count++] = (reserved_range){address, size, RANGE_LENT};
    return address;
}

/* An array that owns a range; None if there is none to be had. */
static PyObject *reserved_array(PyArray_Descr *dtype, int ndim, npy_intp *shape, npy_intp *strides) {
    double bytes = PyDataType_ELSIZE(dtype); /* it may not fit an integer */
    for (int axis = 0; axis < ndim; axis++) bytes *= shape[axis];
    void *address = ranges.capsule && bytes < 0x1p53 ? take_range((size_t)bytes) : NULL;
    if (address == NULL) Py_RETURN_NONE;
    Py_INCREF(dtype);
    PyObject *made = PyArray_NewFromDescr(&PyArray_Type, dtype, ndim, shape, strides, address,
                                          NPY_ARRAY_WRITEABLE, NULL);
    if (made == NULL) return range_free(NULL, address, 0), NULL;
    ((PyArrayObject_fields *)made)->mem_handler = Py_NewRef(ranges.capsule);
    PyArray_ENABLEFLAGS((PyArrayObject *)made, NPY_ARRAY_OWNDATA);
    return made;
}

/* The array at this address has lived after all, so its pages are to go when it does. */
static void note_range_is_written(size_t address) {
    reserved_range *range = range_at((void *)address);
    if (range != NULL) range->state = RANGE_WRITTEN;
}

static int start_reserving(void) {
    const int knows = ax_knows_array_fields();
    if (knows <= 0) return knows;
    PyDataMem_Handler *numpys = PyCapsule_GetPointer(PyDataMem_DefaultHandler, "mem_handler");
    if (numpys == NULL) return -1;
    ranges.numpys = &numpys->allocator;
    ranges.handler = *numpys;
    strcpy(ranges.handler.name, "arrayx_jit");
    ranges.handler.allocator.realloc = range_realloc;
    ranges.handler.allocator.free = range_free;
    ranges.capsule = PyCapsule_New(&ranges.handler, "mem_handler", NULL);
    return ranges.capsule == NULL ? -1 : 0;
}

#endif
