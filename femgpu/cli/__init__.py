"""The `femgpu` command."""

import gc
import io
import sys
import time
import warnings
from typing import Any

from femgpu.cli.streams import Stream
from femgpu.errors import InputError, InputWarning, OutputError
from femgpu.parallel.launcher import launched

# Until now the interpreter has only been computing, so its CPU time dates the start of the process.
PROCESS_START = time.perf_counter() - time.process_time()


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    kind = "warning" if issubclass(category, InputWarning) else category.__name__
    print(f"{kind}: {message}", file=sys.stderr)


def main() -> None:
    from femgpu.cli.app import app

    solves = sys.argv[1:2] in (["run"], ["sweep"])
    if solves and launched().rank:
        sys.stdout = sys.stderr = io.StringIO()  # the first rank speaks for all
    # A run's results are its files, so a log that is lost must change neither them nor the exit status.
    sys.stdout, sys.stderr = Stream(sys.stdout, needed=not solves), Stream(sys.stderr, needed=False)
    # Importing Numba makes a great many lasting objects, which frequent collections would only walk over.
    gc.set_threshold(100_000)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            # `femgpu run` itself says how a run ended, and NumPy's notes on overflow add nothing to that.
            warnings.simplefilter("ignore", RuntimeWarning)
            app(prog_name="femgpu")
    except (InputError, OutputError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except MemoryError as error:
        print(f"error: not enough memory. {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()
