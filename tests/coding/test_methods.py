import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sparseface import CRC, JDSRC, JSRC, LLC, MSRC, SRC, TSRC, NearestSubspace
from sparseface.coding.coder import CodedSets
from sparseface.coding.methods import METHOD_NAMES, build_coder
from sparseface.coding.scaling import Scaling
from sparseface.errors import InputError
from sparseface.utils.groups import RowGroups
from tests.support.estimators import make_clusters

X, y, QUERIES, _ = make_clusters()
SCALING = Scaling.fit(X, affine=False)
DICTIONARY = SCALING.build_dictionary(X, y)
ESTIMATOR_TYPES = [MSRC, TSRC, SRC, JSRC, JDSRC, CRC, LLC, NearestSubspace]


@pytest.mark.parametrize(
    ("method", "estimator_type"), list(zip(METHOD_NAMES, ESTIMATOR_TYPES, strict=True))
)
def test_named_coder_matches_estimator_with_default_parameters(method, estimator_type):
    views, groups = SCALING.transform(QUERIES[:3]), RowGroups.from_sizes([3])
    code = build_coder(method, DICTIONARY)(views, groups.offsets)
    model = estimator_type(affine=False).fit(X, y)
    assert_allclose(code.coef, model.encode(QUERIES[:3], [0, 0, 0]), atol=1e-12)
    scores = CodedSets(DICTIONARY, groups, views, code).compute_scores("residual")
    assert_allclose(scores[0], model.decision_function(QUERIES[:3], [0, 0, 0])[0], atol=1e-12)
    if "tol" in inspect.signature(estimator_type).parameters:
        assert np.max(code.duality_gaps) <= model.tol
    else:
        assert code.duality_gaps is None


def test_unknown_method_or_parameter_is_rejected():
    with pytest.raises(InputError, match=r"method must be one of 'msrc'.*got 'svm'"):
        build_coder("svm", DICTIONARY)
    with pytest.raises(InputError, match="method='crc' has no parameter 'tol'"):
        build_coder("crc", DICTIONARY, tol=0.1)
