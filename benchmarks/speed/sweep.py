"""The lasso and the multi-task lasso beside the fastest peer, on problems of random shape.

python -m benchmarks.speed.sweep DATA [SEED]

Both sides include their setup. A peer is stopped at `MAX_RATIO` times our time or at
`TIMEOUT_SECONDS`, and then counts as finished, so the ratios are lower bounds.
"""

import logging
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.baselines import lasso_peers
from benchmarks.datasets.sweep import REPORT_SEED, TUNING_SEED, build_problem, generate_cases
from benchmarks.speed.harness import Ratio, summarize_ratios
from benchmarks.speed.shapes import time_squared_loss

CASE_COUNT = 64
MAX_RATIO, TIMEOUT_SECONDS = 20, 2.0


def time_peers(atoms, queries, alpha, codes, solver_time, excluded_name=None):
    peers = lasso_peers.LASSO_PEERS if queries.shape[1] == 1 else lasso_peers.MULTITASK_PEERS
    if excluded_name:
        peers = {name: peer for name, peer in peers.items() if excluded_name not in name}
    problem = lasso_peers.LassoProblem(atoms.T, queries.mT, alpha, codes.objective)
    timeout = max(min(MAX_RATIO * solver_time, TIMEOUT_SECONDS), 2 * solver_time)
    return lasso_peers.time_fastest_peer(peers, problem, timeout)


def measure_ratios(data_directory, seed=REPORT_SEED):
    ratios, long_ratios, float64_ratios = {"Lasso": [], "Multi-task lasso": []}, [], []
    with threadpool_limits(1):
        for case in generate_cases(data_directory, seed, CASE_COUNT):
            problem = build_problem(data_directory, case)
            codes, solver_time = time_squared_loss(*problem)
            peer_time, peer = time_peers(*problem, codes, solver_time)
            ratio = peer_time / solver_time
            ratios["Lasso" if case.view_count == 1 else "Multi-task lasso"].append(ratio)
            if solver_time > 1e-3:
                long_ratios.append((ratio, str(case)))
                float64_time = peer_time
                if ratio < 2 and "float32" in peer:
                    float64_time = time_peers(*problem, codes, solver_time, "float32")[0]
                float64_ratios.append((float64_time / solver_time, str(case)))
            times = f"{solver_time * 1e3:.2f} ms against {peer_time * 1e3:.2f} ({peer})"
            logging.getLogger("benchmarks").info(f"{ratio:.2f}: {case}: {times}")
    for name, values in ratios.items():
        yield summarize_ratios(f"{name}, random shapes: fastest peer / ours", values, at_least=3)
    for name, values in ("all peers", long_ratios), ("peers in float64", float64_ratios):
        (ratio, case), slower_count = min(values), sum(ratio < 1 for ratio, _ in values)
        detail = f"{slower_count} of {len(values)} below 1; the worst is {case}"
        yield Ratio(f"The worst case above 1 ms, {name}", ratio, detail, at_least=1)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("benchmarks").setLevel(logging.INFO)
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else TUNING_SEED
    print(*measure_ratios(Path(sys.argv[1]), seed), sep="\n")
