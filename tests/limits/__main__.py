"""python -m limits FAMILY: each case is refused within 256 MiB. The benchmark times them."""

import sys

from limits import FAMILIES, refuse

for name, case in FAMILIES[sys.argv[1]].items():
    refusal = refuse(case)
    assert refusal.mib < 256, (name, refusal)
