"""Work in a new Python process, whose memory and loading time owe nothing to earlier work.

`multiprocessing` would import the caller's script again, and so run one that has no main guard.
"""

import pickle
import subprocess
import sys
import warnings
from collections.abc import Callable
from typing import cast

from ..errors import DiarizeError, ModelError, warn
from ..pipeline import Progress


def run_isolated[Result](work: Callable[[Progress], Result], progress: Progress) -> Result:
    """`work(progress)`, which must pickle. Its warnings and our own errors are raised here."""
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as child:
        assert child.stdin and child.stdout
        try:
            pickle.dump(work, child.stdin)
            child.stdin.close()
            while True:
                match pickle.load(child.stdout):
                    case "progress", fraction:
                        progress(fraction)
                    case "warning", message:
                        warn(message)
                    case "error", error:
                        raise error
                    case "result", result:
                        return cast(Result, result)
        except EOFError:
            raise ModelError(f"the engine's process ended with code {child.wait()}") from None
        finally:
            child.kill()


def _serve() -> None:
    def send(kind: str, content: object) -> None:
        pickle.dump((kind, content), sys.stdout.buffer)
        sys.stdout.buffer.flush()

    warnings.showwarning = lambda message, *_, **__: send("warning", str(message))
    try:
        send("result", pickle.load(sys.stdin.buffer)(lambda done: send("progress", done)))
    except (DiarizeError, OSError) as error:
        send("error", error)


if __name__ == "__main__":
    _serve()
