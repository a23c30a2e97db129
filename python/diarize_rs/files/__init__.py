"""Reading and writing files safely, whatever their format."""

import os

type StrPath = str | os.PathLike[str]
