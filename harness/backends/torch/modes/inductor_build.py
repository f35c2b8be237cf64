"""Less work for the C++ compiler: the kernels of one case, or of several, as one file; or none of them.

Each file costs half a second for inductor's header, and more for its Python bindings, where a kernel takes a tenth.
Joined kernels have the source and the flags that each would have had alone, and are called through ctypes.
"""

from harness.backends.backend import Switch
from harness.backends.torch.modes.aot import until_cleanup

# If the joined file does not build, or a kernel gets arguments that it does not take, inductor builds that kernel in
# its own way. So such an error is always the one that users would get.
_JOINING = '''\
import contextlib
import ctypes

import torch
from torch._inductor.codecache import CppPythonBindingsCodeCache

ENTRY = """
extern "C" const char* enter_{at}({parameters}) {{
    static std::string error;
    try {{ joined_{at}::kernel({names}); }}
    catch (const std::exception& raised) {{ return (error = raised.what()).c_str(); }}
    return nullptr;
}}
"""
POINTER = ctypes.c_void_p, torch.Tensor
NUMBERS = {"int64_t": (ctypes.c_int64, int), "float": (ctypes.c_float, float)}


class Library(CppPythonBindingsCodeCache):
    _load_library_inner = staticmethod(lambda path, key: ctypes.PyDLL(path))


def build(kernels):
    with contextlib.suppress(Exception):
        library = Library.load("".join(kernel.text(at) for at, kernel in enumerate(kernels)))
        for at, kernel in enumerate(kernels):
            kernel.bind(library[f"enter_{at}"])


class Unbuilt(list):
    """The kernels of one case."""

    waiting = []  # of all cases that have stopped for the others

    def __init__(self, may_wait):
        self.may_wait, self.has_waited = may_wait, False

    def build(self):
        if self.may_wait and not self.has_waited:
            self.has_waited = True
            self.waiting.extend(self)
            raise BlockingIOError
        own, self[:] = self[:], []
        if own[0] in self.waiting:
            everyones, self.waiting[:] = self.waiting[:], []
            build(everyones)
        if left := [kernel for kernel in own if not kernel.entry]:
            build(left)


class Kernel:
    def __init__(self, unbuilt, usual, types, source):
        self.unbuilt, self.usual, self.types, self.source, self.entry = unbuilt, usual, types, source, None
        unbuilt.append(self)

    def text(self, at):
        names = [f"a{place}" for place in range(len(self.types))]
        parameters = ", ".join(map(" ".join, zip(self.types, names)))
        entry = ENTRY.format(at=at, parameters=parameters, names=", ".join(names))
        includes, _, function = self.source.rpartition('extern "C"')
        return f"{includes}namespace joined_{at} {{{function}}}{entry}"  # it keeps its name, which its errors quote

    def bind(self, entry):
        kinds = [POINTER if "*" in each else NUMBERS[each.replace("const ", "")] for each in self.types]
        entry.argtypes, self.classes = zip(*kinds)
        entry.restype, self.entry = ctypes.c_char_p, entry

    def __call__(self, *args):
        if self in self.unbuilt:
            self.unbuilt.build()
        if not (self.entry and len(args) == len(self.classes) and all(map(isinstance, args, self.classes))):
            built = self.usual(self.types, self.source)
            (built.result() if hasattr(built, "result") else built)(*args)
        elif error := self.entry(*(x.data_ptr() if isinstance(x, torch.Tensor) else x for x in args)):
            raise RuntimeError(error.decode())


def joining(usual, may_wait):
    unbuilt = Unbuilt(may_wait)
    return lambda self, types, source: Kernel(unbuilt, usual.__get__(self), types, source)
'''


def _building_with(builder: str) -> str:
    """`builder` may call the `usual` one. These names are private, and a release that lacks one builds as usual."""
    return until_cleanup(f"""\
from unittest import mock

with contextlib.suppress(ImportError, AttributeError):
    from torch._inductor.async_compile import AsyncCompile
    from torch._inductor.codecache import PyCodeCache

    usual = AsyncCompile.cpp_pybinding
    undo.enter_context(mock.patch.object(AsyncCompile, "cpp_pybinding", {builder}))
""")


# As a module of inductor's own making, the text is no part of an error's place.
_JOINING_WITH = f"PyCodeCache.load({_JOINING!r}).joining"
JOINED_KERNELS = Switch("build the kernels of a graph as one file", _building_with(f"{_JOINING_WITH}(usual, False)"))
SHARED_KERNELS = Switch(
    "build the kernels of several cases as one file", _building_with(f"{_JOINING_WITH}(usual, True)")
)
UNBUILT_KERNELS = Switch(
    "stop at the first kernel", _building_with('lambda *_: mock.Mock(side_effect=RuntimeError("no kernel was built"))')
)
