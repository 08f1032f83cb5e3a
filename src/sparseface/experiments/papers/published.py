"""The accuracies published in the two papers, in percent.

TSRC: Ji, Ji and Bai, "Sparse Representation with Regularization Term for Face Recognition".
MSRC: Zhang, Pham, Venkatesh, Liu and Phung, "Mixed-norm Sparse Representation for Multi View
Face Recognition".
"""

from collections.abc import Mapping, Sequence

type PublishedAccuracies = Mapping[str, Sequence[float]]

# Table 1, at t = 4, 5, 6 and 7.
TSRC_YALE: PublishedAccuracies = {
    "SVM": (64.00, 69.89, 72.67, 78.50),
    "NN": (55.71, 52.11, 57.87, 59.50),
    "NFS": (56.76, 57.00, 61.33, 64.50),
    "SRC": (70.86, 72.00, 79.47, 79.17),
    "CRC": (70.95, 73.11, 80.93, 81.17),
    "LSRC": (71.24, 76.22, 78.40, 85.00),
    "TSRC": (74.56, 77.00, 81.31, 83.17),
}

# Table 2, at t = 2, 3, 4 and 5.
TSRC_ORL: PublishedAccuracies = {
    "SVM": (73.38, 83.25, 89.67, 93.20),
    "NN": (71.59, 79.36, 81.46, 85.70),
    "NFS": (71.19, 80.64, 88.54, 92.20),
    "SRC": (80.28, 86.29, 92.37, 94.70),
    "CRC": (80.44, 86.39, 91.21, 93.75),
    "LSRC": (79.81, 87.14, 92.00, 94.00),
    "TSRC": (81.36, 88.52, 93.00, 95.69),
}

# The data sets of the MSRC paper, identified by (identity count, pose count).
PIE_SHAPE = (68, 13)
YALE_B_SHAPE = (10, 9)

# Tables 1 and 2: unseen, mixed and the same poses.
MSRC_UNSEEN_POSE: Mapping[tuple[int, int], PublishedAccuracies] = {
    PIE_SHAPE: {
        "PCA": (12.59, 17.91, 16.67),
        "LDA": (24.40, 42.26, 41.29),
        "SRC": (55.37, 84.78, 93.28),
        "JSRC": (58.06, 88.66, 95.52),
        "JDSRC": (48.51, 83.58, 92.99),
        "MSRC": (73.88, 95.82, 98.21),
    },
    YALE_B_SHAPE: {
        "PCA": (36.20, 36.10, 35.50),
        "LDA": (52.70, 56.90, 52.70),
        "SRC": (84.50, 88.50, 89.50),
        "JSRC": (86.00, 89.00, 89.00),
        "JDSRC": (84.00, 89.00, 89.00),
        "MSRC": (90.00, 93.00, 94.50),
    },
}

# Table 3: 0° with ±22.5°, ±45°, ±67.5° and ±90°.
MSRC_POSE_DIFFERENCE: Mapping[tuple[int, int], PublishedAccuracies] = {
    PIE_SHAPE: {
        "PCA": (24.43, 24.68, 24.38, 23.43),
        "LDA": (59.75, 60.00, 58.11, 54.13),
        "SRC": (82.24, 80.30, 80.15, 69.25),
        "JSRC": (84.48, 84.63, 83.28, 74.18),
        "JDSRC": (87.16, 84.63, 87.16, 78.21),
        "MSRC": (95.52, 94.33, 93.73, 88.96),
    },
}
