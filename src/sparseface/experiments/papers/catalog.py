"""The named experiments of `reproduce`. Importing this module loads no numerical library."""

from pathlib import Path

from sparseface.errors import InputError
lazy from sparseface.experiments.data.dataset import translate_memory_errors
lazy from sparseface.experiments.papers import convergence, designs, msrc, patterns, rules, tsrc
lazy from sparseface.experiments.papers.poses import PoseDataset
lazy from sparseface.experiments.papers.sources import find_dataset_paths, load_paper_dataset
lazy from sparseface.experiments.report import Report
lazy from sparseface.experiments.run import Run
lazy from sparseface.utils.typing import StrPath

EXPERIMENTS = {
    "tsrc-yale": "TSRC paper, Table 1 and Figure 2: seven methods on Yale",
    "tsrc-orl": "TSRC paper, Table 2 and Figure 3: seven methods on ORL",
    "msrc-patterns": "MSRC paper, Figure 3: coefficient patterns",
    "msrc-convergence": "MSRC paper, Figure 5: convergence",
    "msrc-views": "MSRC paper, Figure 7: number of views",
    "msrc-dimension": "MSRC paper, Figure 8: dimension",
    "msrc-time": "MSRC paper, Figure 9: time per query",
    "msrc-unseen-pose": "MSRC paper, Tables 1 and 2: unseen poses",
    "msrc-pose-difference": "MSRC paper, Table 3: pose difference",
    "msrc-people": "MSRC paper, Figure 10: number of people",
    "penalty-or-rule": "Every coder under every decision rule",
}
POSE_DATASET_PATTERNS = ("pointing04*", "pie*", "umist*", "manifest*")


def reproduce(
    name: str, data: StrPath, run: Run | None = None, encoding: str | None = None
) -> Report:
    """Run an experiment of the MSRC or the TSRC paper.

    Parameters
    ----------
    name : str
        A key of `EXPERIMENTS`, such as "tsrc-yale".
    data : path-like
        One data set, or a directory in which the papers' data sets are found by name.
    run : Run, optional
        The split count, the seed and the parallelism.
    encoding : str, optional
        Text encoding of a manifest that is not Unicode.

    Returns
    -------
    Report
        The experiment's tables and figures.
    """
    if name not in EXPERIMENTS:
        raise InputError(f"Unknown experiment '{name}'. Choose from: {', '.join(EXPERIMENTS)}.")
    with translate_memory_errors(data):
        return _run_experiment(name, Path(data), run or Run(), encoding)


def _run_experiment(name: str, data_path: Path, run: Run, encoding: str | None) -> Report:
    if name.startswith("tsrc-"):
        stem = name.removeprefix("tsrc-")
        path = find_dataset_paths(data_path, (f"{stem}_32x32", stem, "manifest*"))[0]
        study = tsrc.YALE_STUDY if stem == "yale" else tsrc.ORL_STUDY
        return tsrc.reproduce_study(study, load_paper_dataset(path, encoding), run)

    datasets = [
        PoseDataset.from_dataset(load_paper_dataset(path, encoding))
        for path in find_dataset_paths(data_path, POSE_DATASET_PATTERNS)
    ]
    match name:
        case "msrc-patterns":
            return patterns.reproduce_patterns(datasets, run)
        case "msrc-convergence":
            return convergence.reproduce_convergence(datasets, run)
        case "penalty-or-rule":
            return rules.compare_rules(datasets, run)
    return Report.from_reports(
        msrc.reproduce_design(design, datasets, run)
        for design in designs.DESIGNS
        if design.name.startswith(name)
    )
