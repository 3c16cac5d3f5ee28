"""Published answers: the Iowa OR-DBM program, MRMCaov, RJafroc and its books, and JAFROC."""

import pytest
from support.commands import invoke, tables_of

ZANCA = {
    "1": [0.7792667, 0.7248917, 0.7036250, 0.8050917],
    "2": [0.7870000, 0.7269000, 0.7226167, 0.8037833],
    "3": [0.7296917, 0.7157583, 0.6723083, 0.7726583],
    "4": [0.8101333, 0.7431167, 0.6943583, 0.8294083],
    "5": [0.7488000, 0.6822750, 0.6551750, 0.7712500],
}


@pytest.fixture
def mrmc(real_data):
    return lambda name, *options: tables_of("mrmc", real_data / "stats" / name, *options)


def assert_printed(row, **printed):
    """Equal to the last digit that the source prints."""
    for name, text in printed.items():
        digits = len(text.partition(".")[2])
        assert row[name] == pytest.approx(float(text), abs=0.51 * 10**-digits), name


def figures(tables):
    return [row["value"] for row in tables["mrmc_readers"]]


def test_van_dyke(mrmc):
    tables = mrmc("mrmc/vandyke.csv")
    first = [0.91964573, 0.85877617, 0.90386473, 0.97310789, 0.82979066]
    second = [0.94782609, 0.90531401, 0.92173913, 0.99935588, 0.92995169]
    assert figures(tables) == pytest.approx(first + second, abs=1e-8)
    assert_printed(tables["mrmc"][0], F="4.456", df2="15.26", p="0.05167")
    assert_printed(
        tables["mrmc_differences"][0], difference="-0.04380032", low="-0.0879595", high="0.0003589"
    )
    assert_printed(
        tables["mrmc_covariances"][0],
        var="0.00080229",
        cov1="0.00034661",
        cov2="0.00034407",
        cov3="0.00023903",
    )
    assert_printed(tables["mrmc_fixed"][0], chi_square="5.47595", p="0.0193")
    assert_printed(tables["mrmc_fixed"][1], F="8.70")
    assert_printed(tables["mrmc_conditions"][0], low_hillis="0.82522360", high_hillis="0.96885048")


def test_van_dyke_with_delongs_covariances(mrmc):
    tables = mrmc("mrmc/vandyke.csv", "--covariance", "delong")
    assert_printed(tables["mrmc"][0], F="4.484854", df2="15.06611", p="0.05123303")
    assert_printed(tables["mrmc_differences"][0], low="-0.0878671960", high="0.0002665519")


def test_franken_whose_cov2_is_below_cov3(mrmc):
    tables = mrmc("mrmc/franken.csv")
    first = [0.85345997, 0.86499322, 0.85730439, 0.81524197]
    second = [0.84961556, 0.84350972, 0.84011759, 0.81433740]
    assert figures(tables) == pytest.approx(first + second, abs=1e-8)
    assert_printed(tables["mrmc"][0], F="4.694058", df2="3.0000", p="0.1188379")
    assert_printed(
        tables["mrmc_differences"][0],
        difference="0.01085482",
        low="-0.005089627",
        high="0.02679926",
    )
    assert_printed(
        tables["mrmc_covariances"][0],
        var="0.00152578",
        cov1="0.00079168",
        cov2="0.00048364",
        cov3="0.00051251",
    )
    assert_printed(tables["mrmc_fixed"][0], p="0.5710")
    assert_printed(tables["mrmc_fixed"][1], F="4.69")
    assert_printed(tables["mrmc_conditions"][1], low_hillis="0.79048429", high_hillis="0.88330585")


def test_zanca(mrmc):
    tables = mrmc("froc/zanca", "--fom", "wafroc")
    assert figures(tables) == pytest.approx([it for row in ZANCA.values() for it in row], abs=1e-7)
    assert_printed(tables["mrmc"][0], F="7.8", df1="4", df2="36.8", p="0.000117105004")
    assert_printed(
        tables["mrmc_differences"][0], difference="-0.00686", low="-0.03155", high="0.01784"
    )
    assert_printed(tables["mrmc_fixed"][0], chi_square="15.4")
    assert_printed(
        mrmc("froc/zanca", "--fom", "auc")["mrmc"][0], F="3.47", df2="16.8", p="0.03054456"
    )


def test_tony_also_after_writing_it_as_a_workbook(real_data, tmp_path):
    invoke("mrmc", real_data / "stats/froc/tony", "--out", tmp_path)
    tables = tables_of("mrmc", tmp_path / "jafroc.xlsx")
    first = [0.76027037, 0.84061915, 0.81715239, 0.81530899, 0.82783240]
    second = [0.64258544, 0.70499766, 0.75184340, 0.77244265, 0.68369616]
    assert figures(tables) == pytest.approx(first + second, abs=1e-8)
    assert_printed(tables["mrmc"][0], F="10.29882525", df2="24.702758", p="0.00366857839")
    assert_printed(
        tables["mrmc_differences"][0], difference="0.10112360", low="0.03618638", high="0.16606081"
    )


def test_a_real_workbook_whose_weights_are_rounded(mrmc):
    assert figures(mrmc("froc/Froc.xlsx")) == pytest.approx(ZANCA["4"] + ZANCA["5"], abs=1e-7)
    found = mrmc("froc/Froc.xlsx", "--fom", "auc")["mrmc_covariances"][0]
    expected = [0.000804072, 0.000337545, 0.000221216, 0.000217371]
    assert [found[it] for it in ("var", "cov1", "cov2", "cov3")] == pytest.approx(
        expected, abs=1e-8
    )


def test_unequal_weights(mrmc):
    assert figures(mrmc("froc/book_weights")) == pytest.approx([0.7425])
    assert figures(mrmc("froc/book_weights", "--fom", "afroc")) == pytest.approx([0.8472222])
