"""The nightly job: `spark-submit jobs/evaluate.py --config FILE --date YYYY-MM-DD`.

It takes the arguments of `recspark run`.
"""

import sys
from pathlib import Path

if __name__ == "__main__":
    checkout = Path(sys.argv[0]).resolve().parent.parent
    if (checkout / "recspark" / "__init__.py").exists():
        sys.path.insert(0, str(checkout))

    from recspark.cli import main

    try:
        main(["run", *sys.argv[1:]])
    except SystemExit as exit:
        if exit.code:  # Databricks takes any exit for a failure
            raise
