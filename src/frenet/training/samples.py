"""Where a run's batches come from. Sample i depends only on the seed and i, so resuming needs no state."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import torch
from torch import Tensor

from frenet.datasets import PairCrops, build_cache, list_pairs
from frenet.datasets.cache import COUNTS
from frenet.errors import FrenetError
from frenet.evaluation.team import Team
from frenet.paths import expand_home
from frenet.solve.planes import check_planes
from frenet.training.guided import GuidedCrops, guided_decoder
from frenet.training.recipe import Recipe
from frenet.training.synthetic import SyntheticSamples
from frenet.training.tasks import TASKS, Sampler, TaskSamples
from frenet.training.watcher import Watcher

Samples = PairCrops | GuidedCrops | SyntheticSamples | TaskSamples


def open_samples(recipe: Recipe, folder: Path, team: Team, watcher: Watcher) -> Samples:
    if recipe.batch % (team.size * recipe.accumulate):
        raise FrenetError(
            f"batch {recipe.batch} does not divide among {team.size} process(es) "
            f"with accumulate = {recipe.accumulate}"
        )
    if recipe.synthetic is not None and recipe.task != "restore":
        return TaskSamples(TASKS[recipe.task].sampler, recipe.synthetic, team.device, recipe.workers)
    if recipe.synthetic is not None and recipe.in_passes:
        check_planes(recipe.network.channels, recipe.network.guide_channels, recipe.network.feedback_channels)
        sampler = Sampler.of_solver(recipe.synthetic, recipe.network)
        return TaskSamples(sampler, recipe.synthetic, team.device, recipe.workers)
    if recipe.synthetic is not None:
        return SyntheticSamples(recipe.synthetic, recipe.network, team.device)
    if recipe.data is None or not recipe.data.root:
        raise FrenetError("say where the data set is, with --data PATH")
    data, network = recipe.data, recipe.network
    if network.guide_channels and data.augment:
        raise FrenetError("data.augment is for networks without a guide")
    pairs = list_pairs(data.dataset, expand_home(data.root), "train", watcher.note)
    cache = expand_home(data.cache or folder / "cache")
    decoder = guided_decoder(team.device) if network.guide_channels else COUNTS
    if team.size > 1:
        build_cache(team.share(pairs), cache, watcher.decoding, decoder)
        team.wait()
    entries = build_cache(pairs, cache, watcher.decoding, decoder)
    if network.guide_channels:
        return GuidedCrops(entries, network)
    return PairCrops(entries, network.tile, network.channels, data.augment)


def batches(samples: Samples, recipe: Recipe, team: Team, first_step: int) -> Iterator[tuple[Tensor, ...]]:
    """This process's share of each step's batch."""
    share = recipe.batch // team.size
    starts = count(first_step * recipe.batch + team.rank * share, recipe.batch)
    ranges = (range(start, start + share) for start in starts)
    if isinstance(samples, SyntheticSamples | TaskSamples):
        yield from (samples.batch(recipe.seed, indices) for indices in ranges)
        return
    # The next crops come off the disk while the device works on these.
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(samples.batch, recipe.seed, next(ranges))
        for indices in ranges:
            inputs, targets = coming.result()
            coming = reader.submit(samples.batch, recipe.seed, indices)
            yield torch.from_numpy(inputs).to(team.device), torch.from_numpy(targets).to(team.device)
