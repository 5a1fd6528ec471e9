"""The `tensorwire` command. It stands outside the package, whose import of NumPy takes longer
than most commands do."""

import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec


def main() -> int:
    # Python's own handler would wait for the command to end.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    package = find_spec("tensorwire")
    assert package
    spec = PathFinder.find_spec("tensorwire._native", package.submodule_search_locations)
    assert spec and spec.loader
    native = module_from_spec(spec)
    spec.loader.exec_module(native)
    return int(native.run_command(["tensorwire", *sys.argv[1:]]))
