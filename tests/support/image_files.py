"""Images of our own making. Run as a script, it writes fixtures/images again."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from pydicom import uid
from pydicom.dataset import Dataset
from scipy import ndimage

# No two rows, columns or corners are alike, and 15 grey levels are a whole number at any depth.
STEPS = (np.add.outer(3 * np.arange(36), np.arange(44) ** 2 // 7)) % 16
GREYS = 17 * STEPS
IDENTIFIERS = {
    "PatientName": "Zzyzx^Quirina",
    "PatientID": "MRN-5551234",
    "PatientBirthDate": "19470102",
    "StudyDate": "20110304",
    "InstitutionName": "Xanadu Infirmary",
}


def stored(bits):
    return (STEPS * ((2**bits - 1) // 15)).astype(np.uint8 if bits == 8 else np.uint16)


def write_png(path, values):
    Image.fromarray(values).save(path)
    return path


def write_dicom(path, values, *, bits=12, syntax=uid.ExplicitVRLittleEndian, **tags):
    data = Dataset()
    data.SOPClassUID = uid.SecondaryCaptureImageStorage
    data.SOPInstanceUID, data.Modality = "2.25.1", "MG"
    data.set_pixel_data(np.asarray(values), "MONOCHROME2", bits, generate_instance_uid=False)
    data.file_meta.TransferSyntaxUID = syntax
    data.update(IDENTIFIERS | tags)
    data.save_as(path, enforce_file_format=True)
    return path


def texture(shape, *, seed=0, sigma=2.0):
    """Smooth noise with an SD of 1."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return noise / noise.std()


def film(seed=0):
    """A film with fog, padding, a label and a clear margin, and where its breast is."""
    y, x = np.mgrid[:400, :400]
    depth = 1 - np.hypot((x - 40) / 200, (y - 210) / 160)
    breast = (depth > 0) & (x >= 40)
    pixels = np.where(
        breast, 60 + 110 * np.sqrt(depth.clip(0)) + 6 * texture(y.shape, seed=seed), 9
    )
    pixels[20:70, 260:320] = pixels[:, 370:] = 250
    pixels[:, :40] = 0
    return pixels.astype(np.float32), breast


def _compress(source, target, syntax):
    gdcm = pytest.importorskip("gdcm")

    reader, change, writer = (
        gdcm.ImageReader(),
        gdcm.ImageChangeTransferSyntax(),
        gdcm.ImageWriter(),
    )
    reader.SetFileName(str(source))
    reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(getattr(gdcm.TransferSyntax, syntax)))
    change.SetInput(reader.GetImage())
    change.Change()
    writer.SetFileName(str(target))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    writer.Write()


def write_fixtures(folder):
    """GREYS in every format and dialect."""
    write_png(folder / "8-bit.png", stored(8))
    write_png(folder / "16-bit.png", stored(16))
    write_png(folder / "grey-as-rgb.png", np.dstack([stored(8)] * 3))
    Image.fromarray(stored(8)).quantize(16).save(folder / "palette.png")
    for bits, kind in ((8, "u1"), (12, ">u2"), (16, ">u2")):
        header = f"P5\n# a comment\n44 36\n{2**bits - 1}\n".encode()
        (folder / f"{bits}-bit.pgm").write_bytes(header + stored(bits).astype(kind).tobytes())
    np.savetxt(folder / "text.pgm", STEPS, "%d", header="P2 44 36 15", comments="")
    tifffile.imwrite(folder / "16-bit-big-endian.tif", stored(16), byteorder=">")
    Image.fromarray(stored(16)).save(folder / "16-bit-lzw.tif", compression="tiff_lzw")
    for bits in (8, 16):
        negative = 2**bits - 1 - stored(bits)
        tifffile.imwrite(folder / f"{bits}-bit-negative.tif", negative, photometric="miniswhite")
    plain = write_dicom(folder / "explicit.dcm", stored(12), PixelSpacing=[0.1, 0.1])
    write_dicom(folder / "implicit.dcm", stored(12), syntax=uid.ImplicitVRLittleEndian)
    write_dicom(folder / "negative.dcm", 4095 - stored(12), PhotometricInterpretation="MONOCHROME1")
    _compress(plain, folder / "jpeg-lossless.dcm", "JPEGLosslessProcess14_1")
    _compress(plain, folder / "jpeg-ls.dcm", "JPEGLSLossless")
    _compress(plain, folder / "jpeg-2000.dcm", "JPEG2000Lossless")
    _compress(plain, folder / "rle.dcm", "RLELossless")


if __name__ == "__main__":
    write_fixtures(Path(__file__).parents[2] / "fixtures" / "images")
