import pytest

from oncoflow import InputError
from oncoflow.sources.study_entry import cohort_folder


@pytest.mark.parametrize("name", ["2024", "a/b", "../up"])
def test_a_name_that_params_yaml_would_refuse_is_refused_before_the_download(name, tmp_path):
    with pytest.raises(InputError, match="Give another --name"):
        cohort_folder(tmp_path, "gdc", name)
