"""Simulated tissue against mini-MIAS (Suckling et al. 1994): spectra, contrast and a classifier.

MAMMOGAZE_DATA names a folder whose mias/ holds the films and Info.txt.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

from mammogaze.core.images import read_image
from mammogaze.core.seeds import stream
from mammogaze.simulators.cases import mammograms
from mammogaze.simulators.film import Film
from mammogaze.texture.bands import BandSettings, band_energies, equal_bands

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.spectra import patch_statistics, tissue_patches

DENSITIES = {"F": "fatty", "G": "glandular", "D": "dense"}
BANDS = sorted(set(equal_bands(BandSettings()).values()))
STATISTICS = ["beta", "mean", "sd", "sd_off_plane"]
# Of the 204 normal films of the whole database, by the same method.
ALL_NORMAL_FILMS = pd.DataFrame(
    [(2.74, 147, 8.5, 6.6), (3.14, 160, 13.9, 10.1), (3.20, 178, 15.1, 10.0)],
    index=DENSITIES.values(),
    columns=STATISTICS,
)
SIMULATED_WOMEN = 150
CLASSIFIERS = {
    "linear discriminant": LinearDiscriminantAnalysis(priors=[0.5, 0.5]),
    "random forest": RandomForestClassifier(
        100, min_samples_leaf=5, class_weight="balanced", random_state=1
    ),
}


def measured(patches, **labels):
    energies = np.log(band_energies(patches, BandSettings())[BANDS])
    return patch_statistics(patches).join(energies).assign(**labels)


def real_films(folder):
    """Each film's number, tissue type and patches, which stay 5 mm clear of its lesions."""
    listed = [line.split() for line in (folder / "Info.txt").read_text().splitlines()]
    rows, columns = np.ogrid[:1024, :1024]
    for file in sorted(folder.glob("mdb*.pgm")):
        entries = [words for words in listed if words[:1] == [file.stem]]
        lesions = np.zeros((1024, 1024), bool)
        for words in entries:
            if len(words) == 7:
                x, from_bottom, radius = map(int, words[4:])
                lesions |= np.hypot(columns - x, rows - (1023 - from_bottom)) < radius + 25
        patches = tissue_patches(read_image(file).pixels, avoid=lesions)
        yield int(file.stem[3:]), DENSITIES[entries[0][1]], patches


def real_tissue(folder):
    return pd.concat(
        measured(patches, source="real", density=density, woman=(number + 1) // 2)
        for number, density, patches in real_films(folder)
    )


def simulated_tissue():
    """One MLO view of each woman, since MIAS has no other."""
    tables = []
    for number in range(SIMULATED_WOMEN):
        density = list(DENSITIES.values())[number % 3]
        rng = stream(1, "realism", number)
        _, view = mammograms({"RL"[number % 2]: {}}, density, Film.upright((1024, 768)), rng)
        patches = tissue_patches(view.pixels)
        tables.append(measured(patches, source="simulated", density=density, woman=-number))
    return pd.concat(tables)


def matched(simulated, real):
    """Simulated patches with the real ones' mixture of tissue types, which would else be a clue."""
    wanted = real.density.value_counts()
    scale = (simulated.density.value_counts() / wanted).min()
    return pd.concat(
        patches.sample(int(scale * wanted[density]), random_state=1)
        for density, patches in simulated.groupby("density")
    )


def held_out_auc(classifier, table):
    """The mean AUC of five folds that keep each woman's patches together."""
    is_real = (table.source == "real").to_numpy()
    splitter = StratifiedGroupKFold(5, shuffle=True, random_state=1)
    folds = list(splitter.split(table, is_real, table.woman))
    scores = cross_val_predict(classifier, table[BANDS], is_real, cv=folds, method="predict_proba")
    return np.mean([roc_auc_score(is_real[test], scores[test, 1]) for _, test in folds])


def main():
    if "MAMMOGAZE_DATA" not in os.environ:
        sys.exit("Set MAMMOGAZE_DATA to the folder that holds mias/.")
    real = real_tissue(Path(os.environ["MAMMOGAZE_DATA"]) / "mias")
    simulated = simulated_tissue()
    means = {
        "MIAS, all normal films": ALL_NORMAL_FILMS,
        "MIAS, these films": real.groupby("density")[STATISTICS].mean(),
        "simulated": simulated.groupby("density")[STATISTICS].mean(),
    }
    both = pd.concat([real, matched(simulated, real)])
    print(pd.concat(means).swaplevel().sort_index().round(2).to_string())
    print(f"\nReal or simulated, by {len(BANDS)} log band energies, with women held out")
    print(both.groupby("source").woman.agg(women="nunique", patches="size").to_string())
    for name, classifier in CLASSIFIERS.items():
        print(f"{name}: AUC {held_out_auc(classifier, both):.2f}")


if __name__ == "__main__":
    main()
