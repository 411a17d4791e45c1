"""The one place that sets Numba's options."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from numba import njit
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


class _ForgivingCache(FunctionCache):
    """A full disk or a damaged file costs only the time to compile."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling raises many types
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first call, release the GIL, and keep the machine code on disk where that is possible."""
    options["no_cfunc_wrapper"] = True
    compiled: Any = njit(nogil=True, error_model="numpy", **options)(function)
    # Numba refuses to cache when no folder is writable; the kernel then compiles in each process.
    with suppress(RuntimeError):
        compiled._cache = _ForgivingCache(function)
    return compiled


def awaits_cache(compiled: Any) -> bool:
    """Whether a kernel's machine code can be kept on disk, and is not there yet."""
    with suppress(Exception):  # no cache, or a damaged one
        return not compiled._cache._cache_file._load_index()
    return False


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. Leaving out its Python wrapper saves compile time."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    compiled: Any = njit(error_model="numpy", **options)(function)
    return compiled


def lean_kernel(function: Function) -> Function:
    """A kernel that counts no references to its arrays, so it slices them freely but cannot allocate."""
    return kernel(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A helper for the innermost loops of a lean kernel."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    compiled: Any = njit(error_model="numpy", forceinline=True, **options)(function)
    return compiled
