"""A case as the rows and files that it adds to a study's folder."""

import io
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid

from mammogaze.simulators.cases import View

Row = dict[str, Any]


@dataclass
class Part:
    """Rows by table and bytes by file. Both are named by their path in the folder."""

    rows: defaultdict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    files: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, table: str, key: Mapping[str, Any], rows: Iterable[Row]) -> None:
        self.rows[table] += [{**key, **row} for row in rows]

    def add_view(
        self, case: str, view: View, image_format: str, columns: Row, pathology: str
    ) -> None:
        """The image, its row in `images` with these further columns, and its lesions."""
        key, stem = {"case": case, "view": view.name}, f"{case}_{view.name}"
        suffix, encode = IMAGE_WRITERS[image_format]
        file = f"images/{stem}.{suffix}"
        self.files[file] = encode(view, case)
        self.add("images.csv", key, [{"file": file, "pixel_mm": view.film.pixel_mm, **columns}])
        for lesion, outline in view.outlines.items():
            file = f"outlines/{stem}_{lesion}.csv"
            vertices = "".join(f"{x:.3f},{y:.3f}\n" for x, y in outline)
            self.files[file] = f"x,y\n{vertices}".encode("ascii")
            self.add(
                "lesions.csv", key, [{"lesion": lesion, "pathology": pathology, "outline": file}]
            )


def png_bytes(view: View, case: str) -> bytes:
    file = io.BytesIO()
    Image.fromarray(view.pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()


def dicom_bytes(view: View, case: str) -> bytes:
    """A digital mammogram for presentation. Its UIDs follow from its pixels, not from the clock."""
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.set_pixel_data(view.pixels, "MONOCHROME2", 8, generate_instance_uid=False)
    picture = f"{view.name} {view.pixels.sum()}"
    data.SOPClassUID = uid.DigitalMammographyXRayImageStorageForPresentation
    data.SOPInstanceUID = uid.generate_uid(entropy_srcs=["image", case, picture])
    data.SeriesInstanceUID = uid.generate_uid(entropy_srcs=["series", case, picture])
    data.StudyInstanceUID = uid.generate_uid(entropy_srcs=["study", case])
    data.PatientName, data.PatientID = "Simulated", case
    data.Modality, data.PresentationIntentType = "MG", "FOR PRESENTATION"
    data.ImageType = ["DERIVED", "SECONDARY"]
    data.PixelSpacing = data.ImagerPixelSpacing = [f"{view.film.pixel_mm:.8g}"] * 2
    if view.anatomy:
        data.ImageLaterality, data.ViewPosition = view.anatomy.side, view.anatomy.projection
    file = io.BytesIO()
    data.save_as(file, enforce_file_format=True)
    return file.getvalue()


IMAGE_WRITERS = {"png": ("png", png_bytes), "dicom": ("dcm", dicom_bytes)}
