"""From LLVM source to machine code for this processor, and from that to callable addresses.

LLVM ends the process if it lacks a symbol or executable memory, so `link` first checks for both.
"""

import ctypes
import os
from dataclasses import dataclass
from typing import Any

import llvmlite.binding as llvm

# Compiled code calls the C library under names of our own, which LLVM leaves as they are.
PREFIX = "bayesdr_"
# What LLVM may call of its own accord, to fill or copy memory, grow the stack, or round.
IMPLIED = ("memset", "memcpy", "memmove", "bzero", "__chkstk", "trunc")


class Refused(Exception):
    """The model holds something that the compiler does not understand, or it cannot run here."""


@dataclass(frozen=True)
class ObjectFile:
    """Machine code, and the names of the functions that it calls."""

    code: bytes
    symbols: tuple[str, ...]


def processor() -> tuple[str, str, str]:
    """The platform, the processor's name and its features."""
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def assemble(source: str) -> ObjectFile:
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
        declared = [function.name for function in module.functions if function.is_declaration]
        code = machine.emit_object(module)
    called = [name for name in declared if not name.startswith("llvm.")]
    return ObjectFile(code, (*called, *(name for name in IMPLIED if name.encode() in code)))


def link(file: ObjectFile) -> Any:
    """Load an object file. Its functions last as long as the engine that is returned."""
    llvm.check_jit_execution()
    for symbol in file.symbols:
        llvm.add_symbol(symbol, _address(symbol))
    context = llvm.create_context()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly("", context), _machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(file.code))
    engine.finalize_object()
    return engine


def _address(symbol: str) -> int:
    # On POSIX, None stands for the libraries that Python has loaded, the maths library among them.
    for library in ["ucrtbase", "ntdll"] if os.name == "nt" else [None]:
        function = getattr(ctypes.CDLL(library), symbol.removeprefix(PREFIX), None)
        if function is not None:
            return ctypes.cast(function, ctypes.c_void_p).value or 0
    raise Refused(f"the symbol {symbol}, which is not in the C library")


def _machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, name, features = processor()
    return llvm.Target.from_triple(triple).create_target_machine(name, features, jit=True)
