"""From LLVM source to machine code for this processor, and from that to callable addresses."""

import ctypes
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from scipy.special import cython_special

# Functions that compiled code takes from SciPy.
SPECIAL = ("erf", "erfc", "erfcx", "expm1", "gammaln", "i0", "i0e", "i1", "i1e", "log1p")


def processor() -> tuple[str, str, str]:
    """The platform, the processor's name and its features."""
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def assemble(source: str) -> bytes:
    """Optimise LLVM source into an object file."""
    machine = _machine()
    with llvm.create_context() as context, llvm.parse_assembly(source, context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization, options.loop_unrolling = True, False
        options.loop_interleaving = True
        passes = llvm.create_pass_builder(machine, options)
        passes.getModulePassManager().run(module, passes)
        return machine.emit_object(module)


def link(code: bytes) -> Any:
    """Load an object file. Its functions last as long as the engine that is returned."""
    _register_special()
    context = llvm.create_context()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly("", context), _machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


def _machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, name, features = processor()
    return llvm.Target.from_triple(triple).create_target_machine(name, features, jit=True)


@cache
def _register_special() -> None:
    signature = b"double (double, int __pyx_skip_dispatch)"
    api: Any = ctypes.pythonapi
    call = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer = call(("PyCapsule_GetPointer", api))
    for key, capsule in cython_special.__pyx_capi__.items():
        name = key.removeprefix("__pyx_fuse_").lstrip("0123456789")
        if name in SPECIAL and f'"{signature.decode()}"' in repr(capsule):
            llvm.add_symbol(f"scipy_{name}", pointer(capsule, signature))
