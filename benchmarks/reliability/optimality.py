"""Compare each solver with an independent oracle on seeded problems.

python -m benchmarks.reliability.optimality [PROBLEM_COUNT]
"""

import sys

from tests.support.solver_problems import SOLVERS, compare_with_oracle


def main(problem_count):
    print("| Solver | tol | Problems | Converged | Sound | Maximum suboptimality |")
    print("|---|---|---|---|---|---|")
    failure_count = 0
    for solver in SOLVERS:
        for tol in (1e-3, 1e-6):
            comparisons = [
                compare_with_oracle(solver, seed, tol, positive=seed % 3 == 2)
                for seed in range(problem_count)
            ]
            converged_count = sum(comparison.solution.converged for comparison in comparisons)
            sound_count = sum(comparison.is_sound for comparison in comparisons)
            max_suboptimality = max(
                1 - comparison.oracle_objective / comparison.objective for comparison in comparisons
            )
            counts = f"{problem_count} | {converged_count} | {sound_count}"
            print(f"| {solver} | {tol:g} | {counts} | {max_suboptimality:.1e} |")
            failure_count += 2 * problem_count - converged_count - sound_count
    return int(failure_count > 0)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 330))
