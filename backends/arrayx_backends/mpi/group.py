"""Each transfer as a call of MPI on the arrays' own memory."""

from __future__ import annotations

import collections
import itertools
import os
from collections.abc import Sequence
from typing import Any

import numpy
from mpi4py import MPI
from numpy.typing import NDArray

from arrayx_signatures.core.communication import Group, Route, Wait

from .descriptions import WIDTH, decoded, describe, encoded, require_expected
from .lone import LoneGroup, done

_CALLS = {
    "barrier": "Barrier",
    "sum_on_all": "Allreduce",
    "sum_on_root": "Reduce",
    "copy_from_root": "Bcast",
    "join_on_all": "Allgatherv",
    "sum_and_split": "Reduce_scatter",
    "join_on_root": "Gatherv",
    "split_from_root": "Scatterv",
    "swap_parts": "Alltoallv",
}
# Anything but a sum only moves bits, so a type of the right size will do.
_UNITS = {
    1: MPI.UINT8_T,
    2: MPI.UINT16_T,
    4: MPI.UINT32_T,
    8: MPI.UINT64_T,
    16: MPI.C_DOUBLE_COMPLEX,
    32: MPI.C_LONG_DOUBLE_COMPLEX,
}


def _bits(vector: NDArray[Any], counts: Sequence[int] | None = None) -> list[Any]:
    memory, unit = vector.view(numpy.uint8), _UNITS[vector.itemsize]
    if counts is None:
        return [memory, vector.size, unit]
    return [memory, counts, [0, *itertools.accumulate(counts[:-1])], unit]


def is_checking() -> bool:
    return os.environ.get("ARRAYX_CHECK_COLLECTIVES", "") not in ("", "0")


class MPIGroup(LoneGroup):
    """A communicator. Where ranks outnumber cores, `yields` makes one that waits give way."""

    def __init__(self, comm: Any, yields: bool) -> None:
        super().__init__(comm.Get_rank(), comm.Get_size())
        self._comm, self._yields = comm, yields
        # A request keeps its buffers alive, so it must outlast a handle that is dropped.
        self._in_flight: collections.deque[Any] = collections.deque()
        unfreed.add(self)

    def start(
        self, name: str, x: NDArray[Any], out: NDArray[Any], route: Route, blocking: bool
    ) -> Wait:
        while self._in_flight and self._in_flight[0].Test():
            self._in_flight.popleft()
        if self.size == 1 or (name not in _CALLS and route.peer == self.rank):
            return super().start(name, x, out, route, blocking)
        if not x.flags.aligned:
            x = x.copy()
        if name == "send_vector":
            return self._send(x, route)
        if name == "receive_vector":
            return self._receive(out, route)
        if is_checking():
            self._require_agreement(describe(route, x.dtype, "" if blocking else "asynchronous"))
            if name == "swap_parts":
                self._require_matching_parts(route)
        if name.startswith("sum") and x.itemsize == 2 and x.dtype.kind not in "iu":
            return self._sum_halves(name, x, out, route, blocking)
        return self._call(_CALLS[name], self._arguments(name, x, out, route), blocking)

    def _arguments(self, name: str, x: NDArray[Any], out: NDArray[Any], route: Route) -> list[Any]:
        is_root = self.rank == route.peer
        match name:
            case "sum_on_all":
                return [x, out, MPI.SUM]
            case "sum_on_root":
                return [x, out if is_root else None, MPI.SUM, route.peer]
            case "sum_and_split":
                return [x, out, route.counts, MPI.SUM]
            case "copy_from_root":
                if is_root:
                    out[...] = x
                return [_bits(out), route.peer]
            case "join_on_all":
                return [_bits(x), _bits(out, route.counts)]
            case "join_on_root":
                return [_bits(x), _bits(out, route.counts) if is_root else None, route.peer]
            case "split_from_root":
                return [_bits(x, route.counts) if is_root else None, _bits(out), route.peer]
            case "swap_parts":
                return [_bits(x, route.counts), _bits(out, route.incoming)]
        return []

    def _sum_halves(
        self, name: str, x: NDArray[Any], out: NDArray[Any], route: Route, blocking: bool
    ) -> Wait:
        total = numpy.empty(out.size, numpy.float32)
        arguments = self._arguments(name, x.astype(numpy.float32), total, route)
        arrive = self._call(_CALLS[name], arguments, blocking)

        def wait() -> None:
            arrive()
            with numpy.errstate(all="ignore"):  # one rank must not raise alone
                out[...] = total

        return wait

    def _call(self, function: str, arguments: Sequence[Any], blocking: bool) -> Wait:
        if blocking and not self._yields:
            getattr(self._comm, function)(*arguments)
            return done
        request = getattr(self._comm, f"I{function.lower()}")(*arguments)
        self._in_flight.append(request)
        return lambda: self._wait(request)

    def _wait(self, request: Any) -> None:
        while self._yields and not request.Test():
            os.sched_yield()
        request.Wait()

    # A message follows its description, so that the receiver always knows if it is the wrong one.

    def _send(self, x: NDArray[Any], route: Route) -> Wait:
        # Nothing waits for a derivative to leave, or a backward pass could deadlock.
        parts = describe(route, x.dtype), x.copy() if route.is_derivative else x
        tag = 2 * route.tag + route.is_derivative
        waits = [self._call("Send", [_bits(part), route.peer, tag], False) for part in parts]

        def wait() -> None:
            for each in waits:
                each()

        return done if route.is_derivative else wait

    def _receive(self, out: NDArray[Any], route: Route) -> Wait:
        sent, tag = numpy.empty(WIDTH, numpy.uint8), 2 * route.tag + route.is_derivative
        header, body = (self._comm.Irecv(_bits(part), route.peer, tag) for part in (sent, out))

        def wait() -> None:
            self._wait(header)
            try:
                self._wait(body)
            finally:  # this explains MPI's error for a message that is too long
                require_expected(sent, route, out.dtype)

        return wait

    def _require_agreement(self, description: NDArray[numpy.uint8]) -> None:
        self._begin_comparing(description)()

    def _begin_comparing(self, description: NDArray[numpy.uint8]) -> Wait:
        found = numpy.empty((self.size, WIDTH), numpy.uint8)
        request = self._comm.Iallgather(description, found)

        def wait() -> None:
            self._wait(request)
            if (found != description).any():
                lines = [f"  rank {rank}: {decoded(text)}" for rank, text in enumerate(found)]
                raise ValueError("\n".join(["the ranks disagree about a collective:", *lines]))

        return wait

    def _require_matching_parts(self, route: Route) -> None:
        found = numpy.empty((self.size, 2, self.size), numpy.int64)
        own = numpy.array([route.counts, route.incoming], numpy.int64)
        self._call("Allgather", [own, found], True)()
        sent, expected = found[:, 0], found[:, 1].T
        if (sent != expected).any():
            source, dest = numpy.argwhere(sent != expected)[0]
            raise ValueError(
                f"the ranks disagree about {route.label}: rank {source} sends {sent[source, dest]} "
                f"elements to rank {dest}, which expects {expected[source, dest]}"
            )

    def announce_leaving(self) -> None:
        """Tell the check, without waiting: the other ranks may be in any of their groups."""
        if is_checking():
            departures.append(
                self._begin_comparing(encoded("the end of the program, or of the group"))
            )

    def split(self, color: int | None, key: int) -> Group:
        if is_checking():
            self._require_agreement(encoded("making a group"))
        comm = self._comm.Split(MPI.UNDEFINED if color is None else color, key)
        return LoneGroup(-1, 0) if color is None else MPIGroup(comm, self._yields)

    def drain(self) -> None:
        """Wait for what is still on its way out."""
        while self._in_flight:
            self._wait(self._in_flight.popleft())

    def free(self) -> None:
        if self in unfreed:
            self.announce_leaving()
            self.drain()
            self._comm.Free()
            unfreed.remove(self)
        super().free()


unfreed: set[MPIGroup] = set()
departures: list[Wait] = []
"""The check's last comparison in each group that this rank has left."""
