"""Run the speed suite: `python -m benchmarks [--large] [--seed N] [MODULE...]`."""

import argparse
import compileall
import secrets
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import oncoflow
from benchmarks import speed


def main() -> None:
    # The atlas is a command of its own.
    modules = [module.name for module in iter_modules(speed.__path__) if module.name != "atlas"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", help=", ".join(modules))
    parser.add_argument("--large", action="store_true", help="the full sizes, where the targets apply")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    arguments = parser.parse_args()
    # As pip does on installing. The peers have their bytecode, and an editable install may not.
    compileall.compile_dir(Path(oncoflow.__file__).parent, quiet=1)
    print(f"Simulated inputs are drawn from seed {arguments.seed}.\n")
    print("| Job | Size | Peer | oncoflow, s | Peer, s | Ratio | Target | Met | Peak MB |")
    print("|---|---|---|---|---|---|---|---|---|")
    for name in arguments.modules or modules:
        for row in import_module(f"{speed.__name__}.{name}").run(arguments.large, arguments.seed):
            print(
                f"| {row.job} | {row.size} | {row.peer} | {row.ours.seconds:.3g} | {row.theirs.seconds:.3g} "
                f"| {row.speedup:.3g} | {row.target:.3g} | {'yes' if row.met else 'no'} "
                f"| {row.ours.peak_mb:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
