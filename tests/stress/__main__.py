import sys

from tests.stress.campaign import main

if __name__ == "__main__":
    sys.exit(main())
