"""A numba pipeline for functions that only kernels call.

numba optimises every function and makes machine code of it, and does both again for its caller, and for that one's.
Only the outermost is ever run, so the others are left as they are until then. That saves a third of the compiling.
"""

from typing import Any

from llvmlite import binding, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _ForLinking(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """Keep the code for callers. The engine gets only the variables in which numba stores environments."""
        self._finalized = True
        stub = self._codegen._create_empty_module(self.name)
        for variable in self._get_module_for_linking().global_variables:
            if "NumbaEnv" in variable.name:
                environment = ir.GlobalVariable(stub, ir.IntType(8).as_pointer(), variable.name)
                environment.linkage, environment.initializer = "common", environment.value_type(None)
        self._final_module = binding.parse_assembly(str(stub))


class InlinedOnly(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _ForLinking(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
