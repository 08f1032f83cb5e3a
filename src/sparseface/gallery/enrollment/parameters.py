"""Tuned parameters of enrollment."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EnrollmentParameters:
    """Thresholds of face selection and label validation. FMR is the false match rate of a pair."""

    # Face selection
    # FMR at which the dominant face of a photo matches the person's references.
    dominant_face_fmr: float = 0.02
    # Minimum ratio between the FMRs of the runner-up and of the selected face.
    min_fmr_ratio: float = 10
    max_selection_reference_count: int = 64

    # Label validation
    # FMR above which a face is flagged. On LFW's development half, with three photos per person,
    # it flags under 1% of correct labels and 96% of wrong ones.
    mislabel_fmr: float = 0.03
    max_validation_reference_count: int = 32
    # FMR per identity at which a held-out face must match its own identity.
    holdout_fmr: float = 0.1
    # Above this fraction of mismatches the images are considered difficult, and only the faces
    # that match another identity are flagged.
    max_mismatch_fraction: float = 0.05
    # Exponent applied to the Gram matrix's eigenvalues; the largest encode lighting and pose.
    whitening_exponent: float = 0.15
    # FPIR at which a face is reported as matching another identity.
    cross_match_fpir: float = 0.001

    # Review
    representative_face_count: int = 3
    people_per_batch: int = 48
    # Smaller batches are padded with previously enrolled people, who serve as impostors.
    min_people_per_batch: int = 6
    max_previous_face_count: int = 9
    # Limits in faces, which keep the review shorter than the enrollment.
    max_network_review_count: int = 50_000
    max_gradient_review_count: int = 2_000


ENROLLMENT = EnrollmentParameters()
