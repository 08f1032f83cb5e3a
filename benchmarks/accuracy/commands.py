"""ORL through the real command line: images 1 to 5 enrolled, and 6 to 8 as one probe."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.datasets.aligned import build_parser

COMMAND = Path(sys.executable).with_name("sparseface")


def run_command(*arguments) -> dict:
    process = subprocess.run([COMMAND, *arguments, "--json"], capture_output=True, check=True)
    return json.loads(process.stdout)


def main() -> None:
    directories = sorted((build_parser(__doc__, splits=False).parse_args().data / "orl").glob("s*"))
    with tempfile.TemporaryDirectory() as temporary_directory:
        photos, gallery = (
            Path(temporary_directory, "photos"),
            Path(temporary_directory, "orl.gallery"),
        )
        for directory in directories:
            (photos / directory.name).mkdir(parents=True)
            for number in range(1, 6):
                shutil.copy(directory / f"{number}.pgm", photos / directory.name)
        run_command("enroll", gallery, photos, "--aligned")
        answers = {
            directory.name: run_command(
                "identify", gallery, *(directory / f"{n}.pgm" for n in (6, 7, 8))
            )
            for directory in directories
        }
    rank1_count = sum(answer["candidates"][0]["name"] == name for name, answer in answers.items())
    named_count = sum(answer["name"] == name for name, answer in answers.items())
    print(f"Of {len(directories)}: {rank1_count} ranked first, {named_count} named correctly.")
    print(dict(Counter(answer["status"] for answer in answers.values())))


if __name__ == "__main__":
    main()
