import pytest
from threadpoolctl import ThreadpoolController

from tests.support.orl_faces import create_people_directory


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_find_leaves_blas_unlimited_in_the_callers_loop(gallery, tmp_path, n_jobs):
    create_people_directory(tmp_path / "photos")
    controller = ThreadpoolController().select(user_api="blas")
    with controller.limit(limits=2):
        thread_counts = {
            library["num_threads"]
            for _ in gallery.find(tmp_path / "photos", n_jobs=n_jobs)
            for library in controller.info()
        }
    assert thread_counts == {2}
