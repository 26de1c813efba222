"""hyperfine 1 stores the highest peak of all commands so far, not each command's own."""

import json

import pytest

from influence import InfluenceError
from influence.formats.measurement_readers import read_dataset

MB = 1_000_000


@pytest.fixture
def export(write):
    def save(peaks, name="mb"):
        results = [
            {"command": "fill", "mean": 1, "times": [1] * len(runs), "memory_usage_byte": runs, "parameters": {name: n}}
            for n, runs in peaks.items()
        ]
        return write(json.dumps({"results": results}))

    return save


@pytest.mark.parametrize("rise", [0, 16_384])
def test_a_peak_that_did_not_rise_is_not_known(export, rise):
    path = export({10: [12 * MB], 200: [212 * MB], 5: [212 * MB + rise]})
    dataset = read_dataset(path)
    assert list(dataset.status) == ["ok"] * 3
    assert dataset.frame["memory"].fillna(0).tolist() == [12 * MB, 212 * MB, 0]
    for metric in ("memory", ["time", "memory"]):
        with pytest.raises(InfluenceError, match=r"result 3: .*memory is not known.*rising order"):
            read_dataset(path, metric=metric)
    assert read_dataset(path, metric="memory", where="mb > 5").values[:, 0].tolist() == [12 * MB, 212 * MB]


@pytest.mark.parametrize("peaks", [[12, 12, 52, 52, 212, 212], [212, 212, 12, 12, 52, 52]], ids=["rising", "joined"])
def test_a_peak_that_changed_is_known_for_all_its_repeats(export, peaks):
    path = export({n: [peak * MB for peak in peaks[2 * n : 2 * n + 2]] for n in range(3)})
    assert (read_dataset(path, metric="memory").values[:, 0] / MB).tolist() == peaks


def test_a_scan_over_a_parameter_called_memory(export):
    with pytest.raises(InfluenceError, match="result 2"):
        read_dataset(export({200: [212 * MB], 10: [212 * MB]}, "memory"), metric="measured memory")
