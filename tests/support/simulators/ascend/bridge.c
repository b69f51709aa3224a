/* Carries every entry point's arguments to dispatch.py, in the interpreter that loaded us. */

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

/* Declared by hand, from Python's stable ABI, so that building needs no Python headers. */
typedef struct PyObject PyObject;
int Py_IsInitialized(void);
void *PyGILState_GetThisThreadState(void);
int PyGILState_Ensure(void);
void PyGILState_Release(int);
PyObject *Py_VaBuildValue(const char *, va_list);
PyObject *Py_BuildValue(const char *, ...);
PyObject *PyImport_ImportModule(const char *);
PyObject *PyObject_CallFunction(PyObject *, const char *, ...);
PyObject *PyObject_CallMethod(PyObject *, const char *, const char *, ...);
long long PyLong_AsLongLong(PyObject *);
void PyErr_Clear(void);
void PyErr_WriteUnraisable(PyObject *);
void Py_DecRef(PyObject *);

enum { FAILED_EXIT_STATUS = 70 };

static const char IMPORT_DISPATCH[] =
    "import sys\n"
    "sys.path.insert(0, folder)\n"
    "try:\n"
    "    import simulators.ascend.dispatch\n"
    "finally:\n"
    "    sys.path.remove(folder)\n";

static PyObject *dispatch;
/* Why the process must fail, or empty. It is kept here because it must outlive Python. */
static char verdict[4096];
/* Thread identifiers get reused, which would hand a new thread an old one's context. */
static __thread long thread_serial;
static long threads_seen;

/* Runs once, so the references it takes are simply kept. */
static PyObject *connect_to_python(void) {
    PyObject *builtins = PyImport_ImportModule("builtins");
    PyObject *names = builtins ? Py_BuildValue("{ss}", "folder", SUPPORT_FOLDER) : NULL;
    if (!names || !PyObject_CallMethod(builtins, "exec", "sO", IMPORT_DISPATCH, names)) return NULL;
    PyObject *module = PyImport_ImportModule("simulators.ascend.dispatch");
    if (!module) return NULL;
    PyObject *connected = PyObject_CallMethod(
        module, "connect", "Ki", (unsigned long long)verdict, (int)sizeof verdict);
    Py_DecRef(module);
    return connected;
}

long long simulator_call(const char *name, long long on_failure, const char *format, ...) {
    if (!Py_IsInitialized() && !PyGILState_GetThisThreadState()) return 0;
    int gil = PyGILState_Ensure();
    if (!thread_serial) thread_serial = ++threads_seen;
    if (!dispatch) dispatch = connect_to_python();

    va_list values;
    va_start(values, format);
    PyObject *arguments = dispatch ? Py_VaBuildValue(format, values) : NULL;
    va_end(values);
    PyObject *result =
        arguments ? PyObject_CallFunction(dispatch, "slO", name, thread_serial, arguments) : NULL;

    long long answer = on_failure;
    if (result) {
        answer = PyLong_AsLongLong(result);
    } else if (Py_IsInitialized()) {
        PyErr_WriteUnraisable(dispatch);
        snprintf(verdict, sizeof verdict, "the simulator itself failed in %s", name);
    } else {
        /* A late finaliser found our modules dismantled, which is no fault of the caller's. */
        PyErr_Clear();
        answer = 0;
    }
    Py_DecRef(result);
    Py_DecRef(arguments);
    PyGILState_Release(gil);
    return answer;
}

__attribute__((destructor)) static void deliver_verdict(void) {
    if (!verdict[0]) return;
    fprintf(stderr, "Ascend simulator: failing this process:\n%s\n", verdict);
    fflush(NULL);
    _exit(FAILED_EXIT_STATUS);
}
