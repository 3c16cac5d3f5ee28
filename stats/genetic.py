"""Lee and Bottema's genetic search over subsets of exactly k features."""

import numpy as np

from mammogaze.core.arrays import Floats, Ints
from mammogaze.core.compiling import inlined, kernel
from mammogaze.stats.archive import Archive
from mammogaze.stats.discriminant import FEATURE
from mammogaze.stats.kernel import UNUSABLE, Sample
from mammogaze.stats.selection_settings import SelectionSettings

NEW_PER_GENE = 10  # about so many subsets are met, for each gene of the population
SAME_FITNESS = 1e-12  # the mean of equal numbers may round to just below them


def evolve(
    sample: Sample, k: int, settings: SelectionSettings, rng: np.random.Generator
) -> Archive:
    """Every subset that is born in `settings.generations`, from a random population.

    Those above a generation's mean survive. The others are replaced by uniform crossover of two
    random survivors, and each gene of a child may mutate. When all are equally fit, one survives.
    """
    features, mutation = len(sample.columns), float(settings.mutation)
    archive = Archive(sample, k, expected=min(NEW_PER_GENE * k * settings.population, 2**16))
    children = random_subsets(features, k, settings.population, rng)
    population = archive.add(children)
    for seed in rng.integers(2**64, size=settings.generations, dtype=np.uint64):
        kept = _cull(population, archive.areas)
        born = children[kept:]
        _breed(archive.subsets, population[:kept], born, features, mutation, seed)
        population[kept:] = archive.add(born)
    return archive


def random_subsets(features: int, k: int, count: int, rng: np.random.Generator) -> Ints:
    """Floyd's sampling, for all subsets at once, with each in a random order."""
    subsets = np.empty((count, k), FEATURE)
    for j, top in enumerate(range(features - k, features)):
        drawn = rng.integers(top + 1, size=count)
        subsets[:, j] = np.where((subsets[:, :j] == drawn[:, None]).any(axis=1), top, drawn)
    return rng.permuted(subsets, axis=1)


@kernel()
def _cull(population: Ints, areas: Floats) -> int:
    """Move the survivors to the front, and count them. Singular subsets have no say in the mean."""
    total, usable, kept = 0.0, 0, 0
    for at in range(len(population)):
        area = areas[np.uint32(population[at])]
        total += max(area, 0.0)
        usable += area != UNUSABLE
    bar = total / usable + SAME_FITNESS
    if usable < len(population):
        bar -= 2 * SAME_FITNESS  # the usable ones may all be equal, yet they beat the others
    for at in range(len(population)):
        population[np.uint32(kept)] = population[at]
        kept += areas[np.uint32(population[at])] > bar
    return max(kept, 1)


@kernel()
def _breed(
    subsets: Ints, parents: Ints, children: Ints, features: int, mutation: float, seed: np.uint64
) -> None:
    """A gene that mutates, or that the child has already, becomes a feature that it lacks."""
    k, counter, mutating = children.shape[1], seed, np.uint64(mutation * 2**32)
    owner = np.full(features, -1)  # the last child to take each feature
    for child in range(len(children)):
        counter += np.uint64(1)
        bits = _mix(counter)
        mother = parents[_below(bits, len(parents))]
        father = parents[_below(bits >> np.uint64(32), len(parents))]
        for j in range(k):
            counter += np.uint64(1)
            bits = _mix(counter)
            # The lowest bit picks the parent, the next 31 decide on a mutation, the rest draw it.
            inherited = subsets[np.uint32(mother if bits & np.uint64(1) else father), j]
            drawn = FEATURE(_below(bits >> np.uint64(32), features))
            gene = drawn if np.uint32(bits) < mutating else inherited
            while owner[gene] == child:
                counter += np.uint64(1)
                gene = FEATURE(_below(_mix(counter), features))
            owner[gene], children[child, j] = child, gene


@inlined
def _mix(number: np.uint64) -> np.uint64:
    """SplitMix64: the `number`th of a random sequence."""
    bits = number * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def _below(bits: np.uint64, limit: int) -> np.uint64:
    """A whole number under `limit`, from the low 32 random bits."""
    return (np.uint64(np.uint32(bits)) * np.uint64(limit)) >> np.uint64(32)
