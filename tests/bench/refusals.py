"""How long it takes to refuse what lies past each stated limit."""

import os

from bench.harness import BUILD
from limits import FAMILIES, refuse


def main():
    os.environ["PATH"] = f"{BUILD / 'bin'}:{os.environ['PATH']}"
    os.environ["MODEL"] = str(BUILD / "tiny" / "llama")
    for family, cases in FAMILIES.items():
        print(f"refuse {family}")
        for name, case in cases.items():
            refusal = refuse(case)
            print(f"  {name:<36}{refusal.seconds:6.2f} s{refusal.mib:6.0f} MiB", flush=True)
