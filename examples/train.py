"""Trains a small model on two ranks with two workers each, stops, resumes, and checks the epoch.

    python3 train.py FOLDER

It needs torch and torchdata, whose `StatefulDataLoader` keeps the state of each worker.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torchdata.stateful_dataloader import StatefulDataLoader

import tensorwire as tw

RANKS, WORKERS, RECORDS = 2, 2, 1000
FEATURES: dict[str, Any] = {
    "id": ("int64", []),
    "image": tw.Serialized("float32", [4, 4]),
    "label": ("float32", []),
}


class Examples(torch.utils.data.IterableDataset):  # type: ignore[misc, unused-ignore]
    def __init__(self, pattern: str, epoch: int, rank: int) -> None:
        self.pattern, self.epoch, self.rank = pattern, epoch, rank
        self.start: Any = None

    def __iter__(self) -> Iterator[dict[str, Any]]:
        self.batches = tw.read_examples(
            self.pattern,
            FEATURES,
            batch_size=16,
            shuffle=self.epoch,
            shard=(self.rank, RANKS),
            split_workers=True,
            equal_batches=True,
            start=self.start,
        )
        self.start = None
        return self.batches

    def state_dict(self) -> dict[str, Any]:
        return {"epoch": self.epoch, "batches": self.batches.state()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        # A later epoch starts from its beginning.
        self.start = state["batches"] if state["epoch"] == self.epoch else None


def write(folder: Path) -> None:
    """Three files of different sizes, which is fewer than there are workers."""
    images = np.random.default_rng(0).normal(size=(RECORDS, 4, 4)).astype(np.float32)
    for number, ids in enumerate(np.split(np.arange(RECORDS), [100, 450])):
        batch = {"id": ids, "image": images[ids], "label": images[ids].sum((1, 2))}
        tw.write_examples(folder / f"train-{number}.tfrecord", batch, FEATURES)


def train(rank: int, folder: Path, steps: int | None) -> None:
    """Goes on from the rank's checkpoint, for so many steps or to the end of the epoch."""
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    meeting = (folder / f"meeting-{steps}").absolute().as_uri()
    torch.distributed.init_process_group("gloo", meeting, world_size=RANKS, rank=rank)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(16, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    examples = Examples(str(folder / "train-*.tfrecord"), epoch=0, rank=rank)
    loader = StatefulDataLoader(examples, batch_size=None, num_workers=WORKERS)
    checkpoint, seen = folder / f"rank-{rank}.pt", []
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=False)
        model.load_state_dict(saved["model"])
        loader.load_state_dict(saved["loader"])
        seen = saved["seen"]

    for step, batch in enumerate(loader, 1):
        loss = (model(batch["image"].flatten(1))[:, 0] - batch["label"]).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        seen += batch["id"].tolist()
        if step == steps:
            break
    saved = {"model": model.state_dict(), "loader": loader.state_dict(), "seen": seen}
    torch.save(saved, checkpoint)
    print(f"rank {rank} has seen {len(seen)} records, and its loss is {loss.item():.4f}")
    torch.distributed.destroy_process_group()


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir()
    write(folder)
    for steps in 11, None:
        torch.multiprocessing.spawn(train, (folder, steps), RANKS)
    saved = [torch.load(folder / f"rank-{rank}.pt", weights_only=False) for rank in range(RANKS)]
    assert sorted(number for it in saved for number in it["seen"]) == list(range(RECORDS))
    print(f"each of the {RECORDS} records was seen once")


if __name__ == "__main__":
    main()
