"""False positives and coverage of the comparisons and the multi-reader test, on null studies.

python benchmarks/comparison_levels.py [STUDIES [DESIGN...]]
"""

import sys
from functools import partial

import pandas as pd

from mammogaze.core.parallel import Runner
from mammogaze.core.seeds import stream
from mammogaze.simulators.null_readers import Design, check_study

DESIGNS = {
    "conditions": (Design(cases=40), "level"),
    "conditions-gaps": (Design(cases=40, cases_per_patient=2, missing=0.2), "level"),
    "groups": (Design(between="readers", cases=40), "level"),
    "groups-unequal": (Design(between="readers", cases=20, b_spread=2), "level"),
    "case-kinds": (Design(between="cases", readers=8, cases=20), "level"),
    "interaction": (Design(readers=8, cases=20), ("level", "group")),
    "reader-trend": (Design(readers=8, cases=20), "years"),
    "case-trend": (Design(cases=40), "size"),
}


def one_study(name, number):
    design, by = DESIGNS[name]
    return check_study(design, stream(1, name, number), by=by)


def rates(name, studies):
    found = Runner(jobs=1).map(partial(one_study, name), range(studies), name)
    checks = pd.DataFrame([check for study in found for check in study])
    checks["rejected"] = (checks["p"] < 0.05).astype(float).where(checks["p"].notna())
    return 100 * checks.groupby("name", sort=False)[["rejected", "covered"]].mean()


def main(studies="1000", *names):
    table = pd.concat({name: rates(name, int(studies)) for name in names or DESIGNS}, axis=1)
    for column, title in (("rejected", "Rejected at 5%"), ("covered", "Covered by 95% intervals")):
        part = table.xs(column, axis=1, level=1).dropna(how="all")
        print(f"{title}, % of {studies} null studies")
        print(part.to_string(float_format="{:.1f}".format, na_rep=""), end="\n\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
