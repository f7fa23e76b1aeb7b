"""`batch_sampler`: the batches of `balanced_batches`, dealt among the ranks."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polars_imb import ImbalanceError
from tests.helpers import blobs, frame_of

FRAME = frame_of(*blobs([90, 8, 2])).with_row_index("row")


@given(size=st.integers(1, 150), ranks=st.integers(1, 7), seed=st.integers(0, 2**63), epoch=st.integers(0, 2))
def test_all_ranks_have_as_many_batches_and_together_those_of_one(size, ranks, seed, epoch):
    def batches(**options):
        sampler = FRAME.lazy().imb.batch_sampler("label", size, seed=seed, **options)
        sampler.set_epoch(epoch)
        copy, found = pickle.loads(pickle.dumps(sampler)), list(sampler)
        assert (found, len(found)) == (list(copy), len(sampler))
        return found

    alone, dealt = batches(), [batches(rank=rank, world_size=ranks) for rank in range(ranks)]
    together = [batch for turn in zip(*dealt, strict=True) for batch in turn]
    assert len(alone) <= len(together) < len(alone) + ranks
    assert together == list(itertools.islice(itertools.cycle(alone), len(together)))
    same = alone == [batch["row"].to_list() for batch in FRAME.imb.balanced_batches("label", size, seed=seed)]
    assert same == (epoch == 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"rank": 2, "world_size": 2, "seed": 0}, "below world_size"), ({"world_size": 2}, "`seed`")],
)
def test_ranks_that_would_disagree_are_refused(options, message):
    with pytest.raises(ImbalanceError, match=message):
        FRAME.imb.batch_sampler("label", 10, **options)


def test_each_pass_is_the_next_epoch_unless_one_is_set():
    sampler = FRAME.imb.batch_sampler("label", 10, seed=0)
    iter(sampler)  # as a loader with workers does
    first, second = list(sampler), list(sampler)
    sampler.sampler.set_epoch(1)  # as Lightning does
    assert (first != second, list(sampler), sampler.batch_size) == (True, second, 10)


def test_under_a_data_loader():
    torch = pytest.importorskip("torch")
    rows = torch.utils.data.TensorDataset(torch.tensor(FRAME["label"].to_numpy()))
    sampler = FRAME.imb.batch_sampler("label", 30, rank=1, world_size=2, seed=0)
    loader = torch.utils.data.DataLoader(rows, batch_sampler=sampler)
    assert len(loader) == 2
    assert [np.bincount(labels.numpy()).tolist() for (labels,) in loader] == [[10, 10, 10]] * 2
