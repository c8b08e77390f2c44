"""Run each benchmark in this folder in a process of its own. Fails if any does."""

import subprocess
import sys
from pathlib import Path

NOT_BENCHMARKS = {"harness.py", "run_all.py"}

if __name__ == "__main__":
    scripts = [path for path in sorted(Path(__file__).parent.glob("*.py")) if path.name not in NOT_BENCHMARKS]
    failed = [script.name for script in scripts if subprocess.run([sys.executable, script]).returncode]
    sys.exit(f"Failed, or missed a target: {', '.join(failed)}" if failed else 0)
