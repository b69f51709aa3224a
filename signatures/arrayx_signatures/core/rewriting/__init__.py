"""Rewriting the user's functions, so that arrayx sees the calls that never reach an array.

syntax     the passes, which turn `f(x)` into `route(f)(x)` and the like
hooks      two more, which let compiled code take over a loop or a call
trees      what one function's syntax shows
names      what a module's text shows about its callees
source     finds the text of running code, runs a pass on it, and caches the result
_detours   what rewritten code calls: `routed` gives a function's twin, or a detour round it
callees    what `_detours` asks about a callee that it has not met before
routes     the table of where a call with a tracked value goes
"""
