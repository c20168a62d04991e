import sys
from pathlib import Path


def main() -> int:
    print(f"Installing into {Path.home() / '.tool'}")
    return 0


sys.exit(main())
