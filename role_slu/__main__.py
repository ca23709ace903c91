import sys

from role_slu.cli import main

sys.exit(main())
