"""Tuned constants of library clustering."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ClusteringParameters:
    """Tuned constants of clustering and naming.

    Scores and margins are z-scores: standard deviations of the impostor similarity. The values
    were chosen on the development half of `python -m benchmarks.accuracy.library`.

    Attributes
    ----------
    sample_size : int
        Faces from which the impostor distribution is estimated.
    reference_fmr : float
        Sampled faces that match at this false match rate count as one reference identity.
    whitening_shrinkage : float
        Multiple of the mean eigenvalue that is added to each eigenvalue before whitening.
    min_scale, tail_exponent : float
        Look-alikes are more frequent than a normal distribution predicts, the more so the wider
        a network's impostor cosines spread. A standard deviation is therefore at least
        `min_scale`, and above that it is multiplied by its ratio to it, to this power.
    gradient_scale : float
        The scale for gradient features, which have no reference faces. It keeps the precision
        above 99% on CMU PIE, Extended Yale B, UMIST and Pointing'04.
    full_quality, min_reliability : float
        A face's scores in linkage are scaled by `quality / full_quality`, clipped to
        `[min_reliability, 1]`, because poor faces of different people resemble each other.
    occlusion_factor : float
        Multiplies the quality for a mask, and again for sunglasses.
    link_error_rate, attach_error_rate, naming_error_rate, suggestion_error_rate : float
        Expected false matches for each face under a normal impostor distribution. Each threshold
        follows from its rate and the number of comparisons, so it rises as the library grows.
    min_face_count, min_cluster_count : int
        Lower bounds on those numbers of comparisons, since a small library often holds relatives.
    max_cooccurrence_fraction : float
        Two clusters that share more than this fraction of the smaller one's photos do not merge.
        Fewer shared photos are taken for mirrors or collages.
    attach_margin : float
        The lead over every other identity that a cluster needs to be attached.
    poor_quality, quality_penalty, size_penalty : float
        Good or numerous faces of one person would have been linked, so attaching them needs
        `quality_penalty` more for each unit of quality above `poor_quality`, and `size_penalty`
        more for each doubling of their number.
    naming_quality_penalty : float
        The same for each face that takes the name of its cluster.
    full_size, small_target_penalty : int, float
        A target of fewer than `full_size` faces is less probable, by this much per factor of e.
    identity_margin : float
        The lead that assigns a face to one of two look-alike people.
    rejection_margin : float
        A face loses a name if it is this much nearer to a rejected face than to the person.
    false_accept_rate : float
        The rate at which the recognizer identifies each cluster.
    suggestion_penalty_fraction : float
        The part of the penalties for quality and size that applies to a suggestion.
    max_probe_size : int
        Faces in a cluster's probe set.
    neighbor_count, max_exact_count, cell_size, probed_cell_count : int
        Linkage considers this many neighbors of each cluster. Above `max_exact_count` clusters,
        they are searched only in the nearest cells of a k-means partition.
    """

    sample_size: int = 1500
    reference_fmr: float = 2e-4
    whitening_shrinkage: float = 1.0
    min_scale: float = 0.085
    tail_exponent: float = 0.25
    gradient_scale: float = 0.18
    full_quality: float = 0.65
    min_reliability: float = 0.8
    occlusion_factor: float = 0.75
    link_error_rate: float = 0.004
    attach_error_rate: float = 0.05
    naming_error_rate: float = 0.005
    suggestion_error_rate: float = 0.2
    min_face_count: int = 1500
    min_cluster_count: int = 100
    max_cooccurrence_fraction: float = 0.1
    attach_margin: float = 0.7
    poor_quality: float = 0.55
    quality_penalty: float = 11.0
    naming_quality_penalty: float = 14.0
    size_penalty: float = 0.4
    full_size: int = 10
    small_target_penalty: float = 0.4
    identity_margin: float = 1.0
    rejection_margin: float = 1.5
    false_accept_rate: float = 0.001
    suggestion_penalty_fraction: float = 2 / 3
    max_probe_size: int = 8
    neighbor_count: int = 4
    max_exact_count: int = 3000
    cell_size: int = 500
    probed_cell_count: int = 4


CLUSTERING = ClusteringParameters()
