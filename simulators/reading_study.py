"""A reading study, case by case: images, every reader's logs and decisions, and the truth."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from mammogaze.core.lesions import Shape
from mammogaze.core.seeds import stream
from mammogaze.simulators.anatomy import Side
from mammogaze.simulators.cases import PROJECTIONS, View, draw_density, draw_mass, mammograms
from mammogaze.simulators.designs import ReadingDesign
from mammogaze.simulators.logs import LOG_WRITERS
from mammogaze.simulators.masses import MARGINS
from mammogaze.simulators.observer import Scene, observe
from mammogaze.simulators.parts import Part, Row
from mammogaze.simulators.planted import Effect, measure_effect, planted_case
from mammogaze.simulators.readers import Reader, Reading, draw_reader, read
from mammogaze.simulators.tracker import track
from mammogaze.simulators.truth import Looks, true_clusters, true_regions
from mammogaze.simulators.workstation import Workstation

CANCER_CONTRAST = 22.0
SECOND_CANCER_SHARE = 0.15
MARGIN_SHARES = (0.15, 0.25, 0.6)  # of cancers, in the order of MARGINS
AID_REACH_MM = 3.0


@dataclass(frozen=True)
class ReadingStudy:
    """All that the cases of one study share. `readers` gives each name its group and traits."""

    design: ReadingDesign
    seed: int
    readers: dict[str, tuple[str, Reader]]
    effect: Effect | None

    @classmethod
    def plan(cls, design: ReadingDesign, seed: int) -> "ReadingStudy":
        experts = design.readers - round(design.resident_share * design.readers)
        groups = [("expert", design.expertise)] * experts
        groups += [("resident", design.resident_expertise)] * (design.readers - experts)
        readers = {
            f"R{at:02}": (group, draw_reader(expertise, stream(seed, "reader", at)))
            for at, (group, expertise) in enumerate(groups, 1)
        }
        return cls(design, seed, readers, measure_effect(design, seed))

    @property
    def station(self) -> Workstation:
        return Workstation(self.design.film, self.design.views)

    def panel(self) -> Part:
        """The tables of readers."""
        part = Part()
        for name, (group, reader) in self.readers.items():
            part.add("readers.csv", {"reader": name}, [{"group": group}])
            part.add("truth/readers.csv", {"reader": name}, [asdict(reader)])
        return part

    def case(self, number: int) -> Part:
        """Case `number`, counted from 0, with all its readings."""
        part, case = Part(), f"C{number + 1:03}"
        views, scene = self._views(number, case, part)
        scenes = {"unaided": scene}
        if self.design.conditions == 2:
            scenes["aided"] = self._aided(scene, views)
        for name, (_, reader) in self.readers.items():
            for condition, seen in scenes.items():
                key = {"reader": name, "case": case} | (
                    {"condition": condition} if len(scenes) > 1 else {}
                )
                reading = read(seen, reader, stream(self.seed, "reading", name, case, condition))
                self._record(key, reading, part)
                self._tell_truth(key, reading, views, part)
        return part

    def _views(self, number: int, case: str, part: Part) -> tuple[list[View], Scene]:
        rng = stream(self.seed, "case", number)
        lesions, carried = self._lesions(number, rng), {}
        if self.effect:
            shown = {side + each: names for each in PROJECTIONS for side, names in lesions.items()}
            views, scene = planted_case(shown, self.effect, self.station, rng)
        else:
            breasts = {
                side: {
                    name: draw_mass(
                        self.design,
                        rng.choice(list(MARGINS), p=MARGIN_SHARES),
                        CANCER_CONTRAST,
                        rng,
                    )
                    for name in names
                }
                for side, names in lesions.items()
            }
            density = carried["density"] = draw_density(self.design, number)
            views = mammograms(breasts, density, self.design.film, rng)
            scene = observe(views, [view.anatomy for view in views if view.anatomy], self.station)
            for masses in breasts.values():
                part.add(
                    "truth/masses.csv",
                    {"case": case},
                    ({"lesion": name, **asdict(mass)} for name, mass in masses.items()),
                )
        for at, view in enumerate(views):
            columns = {"patient": case, **self.station.placement(at), **carried}
            part.add_view(case, view, self.design.image_format, columns, "malignant")
        return views, scene

    def _lesions(self, number: int, rng: np.random.Generator) -> dict[Side, list[str]]:
        """The breasts that are shown, each with the names of its cancers."""
        order = stream(self.seed, "normal cases").permutation(self.design.cases)
        normal = order[number] < round(self.design.normal_share * self.design.cases)
        side: Side = "R" if rng.random() < 0.5 else "L"
        names = [] if normal else ["M1", "M2"] if rng.random() < SECOND_CANCER_SHARE else ["M1"]
        both: dict[Side, list[str]] = {"R": [], "L": []}
        return both | {side: names} if self.design.views == 4 else {side: names}

    def _aided(self, scene: Scene, views: list[View]) -> Scene:
        """The aid knows the truth: it makes every candidate on a cancer more suspicious."""
        view_of, places = self.station.to_image(scene.candidates_deg)
        on_cancer = np.zeros(len(places), bool)
        for at, view in enumerate(views):
            for outline in view.outlines.values():
                near = Shape.outline(outline).gap(places) * view.film.pixel_mm <= AID_REACH_MM
                on_cancer |= near & (view_of == at)
        return replace(scene, strengths=scene.strengths + self.design.aid * on_cancer)

    def _record(self, key: Row, reading: Reading, part: Part) -> None:
        suffix, write = LOG_WRITERS[self.design.log_format]
        file = f"gaze/{'_'.join(key.values())}.{suffix}"
        rng = stream(self.seed, "tracker", *key.values())
        part.files[file] = write(track(reading, self.station, self.design, rng))
        part.add(
            "trials.csv",
            key,
            [{"file": file, "rating": reading.rating, "recall": bool(reading.marks)}],
        )

    def _tell_truth(self, key: Row, reading: Reading, views: list[View], part: Part) -> None:
        """The marks, and the true fixations, clusters and regions."""
        view_of, fixations_px = self.station.to_image(reading.places_deg)
        mark_view_of, marks_px = self.station.to_image(
            np.reshape([m.place_deg for m in reading.marks], (-1, 2))
        )
        fixations_px, marks_px = fixations_px.round(2), marks_px.round(1)
        part.add(
            "truth/fixations.csv",
            key,
            (
                {"view": views[at].name, "start_ms": start, "end_ms": end, "x": x, "y": y}
                for at, (start, end), (x, y) in zip(
                    view_of, reading.spans_ms.tolist(), fixations_px.tolist(), strict=True
                )
            ),
        )
        part.add(
            "marks.csv",
            key,
            (
                {
                    "view": views[at].name,
                    "x": x,
                    "y": y,
                    "rating": mark.rating,
                    "time_ms": mark.time_ms,
                }
                for mark, at, (x, y) in zip(reading.marks, mark_view_of, marks_px, strict=True)
            ),
        )
        for at, view in enumerate(views):
            here = np.flatnonzero(view_of == at)
            looks = Looks(
                view,
                self.station.image_px_per_deg,
                here,
                reading.spans_ms[here],
                fixations_px[here],
                marks_px[mark_view_of == at],
            )
            clusters = true_clusters(looks)
            part.add("truth/clusters.csv", key | {"view": view.name}, clusters)
            part.add("truth/regions.csv", key | {"view": view.name}, true_regions(looks, clusters))
