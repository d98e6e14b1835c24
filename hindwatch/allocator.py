"""How the program's process gets its memory."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h
LARGEST_REUSED, KEPT_FREE = 32 << 20, 128 << 20  # bytes. glibc allows no larger first one


def reuse_freed_memory() -> None:
    """numpy makes and frees arrays of a few megabytes all the time. By default glibc hands each
    back to the system, whose clearing of the pages anew took a tenth of the engine's time. It also
    keeps apart what each thread has freed, so that their peaks add up.
    """
    if platform.libc_ver()[0] == "glibc":
        library = ctypes.CDLL(None)
        library.mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED)
        library.mallopt(M_TRIM_THRESHOLD, KEPT_FREE)
        library.mallopt(M_ARENA_MAX, 1)
