"""One planted scene as every dialect of gaze log. Run this file to write `fixtures/gaze` again.

The writers follow the formats' descriptions, and share no code with the readers.

The scene has 35 samples at 50 Hz on a screen of 800 × 600 pixels: two fixations, 100 ms of loss,
and a last fixation that runs to the end. In ASL's units it is a quarter of that size.
"""

import gzip
import io
import json
import struct
from pathlib import Path

FIXATIONS = [(0, 200, 200, 150), (200, 400, 600, 450), (500, 700, 400, 300)]  # start, end, x, y
SAMPLES = [
    (t, next(((x, y) for start, end, x, y in FIXATIONS if start <= t < end), None))
    for t in range(0, 700, 20)
]
PIXELS_PER_ASL_UNIT = 4
TEN_O_CLOCK_TICKS = 10 * 3600 * 50

# An ASL record is (x, y, found, xdat, overtime, mark), with x and y in tenths of a unit.
ASL_RECORDS = [
    (*(round(10 * v / PIXELS_PER_ASL_UNIT) for v in at or (600, 450)), bool(at), 7 + t // 500, 0, 0)
    for t, at in SAMPLES
]


def lines(*rows, sep="\t", end="\n"):
    return "".join(sep.join(map(str, row)) + end for row in rows)


def eyetrac6(segments=(ASL_RECORDS,), *, planes=None, rate=50, ticks=None, directory=True):
    """`ticks` are each segment's (start, stop). With `planes` it is an EyeHead file."""
    gaze = (
        ["EH_horz_gaze_coord", "EH_vert_gaze_coord"]
        if planes
        else ["horz_gaze_coord", "vert_gaze_coord"]
    )
    items = [
        ("pupil_diam", 6, "UInt16", 2, 1),
        (gaze[0], 8, "Int16", 2, 0.1),
        (gaze[1], 10, "Int16", 2, 0.1),
    ]
    items += [
        ("XDAT", 12, "UInt16", 2, 0),
        ("EH_scene_number" if planes else "spare", 14, "Byte", 1, 0),
    ]
    header = (
        "[File_Description]\nFile_Version: 602\nSystem_Type: Eye-Trac 6\n"
        f"Eyd_or_Ehd: {'EHD' if planes else 'EYD'}\nUpdate_Rate(Hz): {rate}\n\n"
        f"[User_Description]\nA planted scene\n\n[Segment_Variables]\n"
        f"User_Recorded_Segments: {len(segments)}\nSegment_Directory_Start_Address: {{:<10}}\n\n"
        "[System_Data_Items]\nData_Item Position_Byte Type Byte_Size\nstart_of_record 1 Byte 1\n"
        "status 2 Byte 1\novertime_count 3 UInt16 2\nmark_value 5 Byte 1\n\n"
        "[Data_Items_Selected_by_User]\nData_Item Position_Byte Type Byte_Size Scale_Factor\n"
        f"{lines(*items, sep='  ')}\n[Data_Items_Summary]\nTotal_Bytes_Per_Record: 14\n\n"
        "[Segment_Data]\n"
    )
    body, entries, first_byte = b"", b"", len(header.format(0))
    for number, records in enumerate(segments):
        start = TEN_O_CLOCK_TICKS + 500 * number
        span = ticks[number] if ticks else (start, start + len(records))
        entry = (0xFB, number + 1, first_byte + len(body), *span, 0, 0, len(records))
        entries += struct.pack("<B7I", *entry)
        for at, (x, y, found, xdat, overtime, mark) in enumerate(records):
            status = 0x30 if found else 0x20 * (at % 2)  # at times a pupil, but no reflection
            values = (
                status,
                overtime,
                mark,
                40 * bool(status),
                x,
                y,
                xdat,
                planes[at] if planes else 0,
            )
            body += struct.pack("<BBHBHhhHB", 0xFA, *values)
        body += b"\xfe" * 14
    if not directory:
        return header.format(0).encode() + body
    return header.format(first_byte + len(body)).encode() + body + entries + b"\xfc\0\0\0\0\xff"


def eyedat(segments=(ASL_RECORDS,), *, version="V1.31", system="5000", size="WORD"):
    body, table, divisor = b"", b"", 10 if version < "V1.31" else 1
    for number, records in enumerate(segments):
        start = TEN_O_CLOCK_TICKS + 500 * number
        table += struct.pack("<B3I", 0xFF, 3072 + len(body), start, start + len(records))
        table += struct.pack("<B2I", 0xFE, 3072 + len(body), start)
        last_xdat = None
        for at, (x, y, found, xdat, overtime, mark) in enumerate(records):
            extras = {0x10: bytes([overtime]) * bool(overtime)}
            extras[0x08] = struct.pack(">H", xdat) * (xdat != last_xdat)
            extras[0x04] = struct.pack(">H", ord("0") + mark) * bool(mark)
            flag = 0x80 * (at == 0) + 0x20 * (at == len(records) - 1)
            body += bytes([flag + sum(bit for bit, extra in extras.items() if extra)])
            place = (round(x / divisor), round(y / divisor))
            body += b"".join(extras.values()) + struct.pack(">hhH", *place, 40 * found)
            last_xdat = xdat
    names = ["PUPIL_DIAMETER", "HORZ_EYE_POS", "VERT_EYE_POS", "EXTERNAL_DATA", "MARK_FLAGS"]
    items = "5 DATA ITEMS\r\n" + "".join(f"{name} {size}\r\n" for name in names) + "NULL\r\n" * 15
    parts = [(f"EYEDAT {version}\r\nMarch 5, 1999\r\n", 38), ("10:00:00.00\r\n", 14)]
    parts += [(f"{system}\r\n50 Hz\r\n", 20), (items, 536), ("A planted scene", 200)]
    parts += [
        (f"{len(segments)} USER SEGMENTS\r\n", 22),
        (f"{len(segments)} PSEUDO SEGMENTS\r\n", 22),
    ]
    header = "".join(text.ljust(width) for text, width in [*parts, ("1 MINUTE SEGMENTS\r\n", 22)])
    table += struct.pack("<BI", 0xFD, 3072 + len(body))
    return (header.encode() + table).ljust(3072, b"\0") + body


def eyenal():
    rows = [
        (
            1,
            1,
            n,
            0,
            f"10:00:{start / 1000:06.3f}",
            (end - start) / 1000,
            0,
            0,
            x / 4,
            y / 4,
            40,
            0,
            0,
            0,
        )
        for n, (start, end, x, y) in enumerate(FIXATIONS, 1)
    ]
    rows.insert(2, (1, "x", 8, "", "10:00:00.500"))
    return (
        "[Fixation_File_Header]\r\ndata_rate: 50\r\n\r\n"
        "[Fix_Segment_Header_1]\r\nstart_time = 10:00:00.000\r\n\r\n[Fix_Data_1]\r\n"
        "Sub Seg_No Fix_No Pln Start Dur Gap Deg Horz Vert Pupil Dist Flags Loss\r\n"
        + lines((1, "x", 7, "", "10:00:00.000"), *rows, end="\r\n")
        + "\r\n[Fix_Segment_Summary_1]\r\nfixations: 3\r\n\r\n"
    )


def asc_block(samples=SAMPLES, *, clock=5000, eyes="L", more="\t...", rate=50, fixations=FIXATIONS):
    """A sample is (time, place), or (time, left place, right place)."""
    sides = "\t".join({"L": "LEFT", "R": "RIGHT"}[eye] for eye in eyes)
    text = f"START\t{clock} \t{sides}\tSAMPLES\tEVENTS\nPRESCALER\t1\nPUPIL\tAREA\n"
    text += f"SAMPLES\tGAZE\t{sides}\tRATE\t{rate:7.2f}\tTRACKING\tCR\tFILTER\t2\n"
    for t, *places in samples:
        each = places * (len(eyes) // len(places))
        cells = [
            f"{at[0]:7.1f}\t{at[1]:7.1f}\t  900.0" if at else "   .\t   .\t    0.0" for at in each
        ]
        text += "\t".join([str(clock + t), *cells]) + more + "\n"
    for start, end, x, y in fixations:
        values = (
            clock + start,
            clock + end - 1000 // rate,
            end - start,
            f"{x:.1f}",
            f"{y:.1f}",
            900,
        )
        text += "".join(f"EFIX {eye}   " + lines(values) for eye in eyes)
    return text + f"END\t{clock + (samples[-1][0] + 1 if samples else 700)} \tSAMPLES\tEVENTS\n"


def asc(*parts):
    return "** CONVERTED FROM scene.edf\n**\n\nMSG\t10 DISPLAY_COORDS 0 0 799 599\n" + "".join(
        parts
    )


def etvision():
    header = (
        "start_of_record,status,overtime_count,mark_value,XDAT,left_pupil_diam,right_pupil_diam"
    )
    rows = [
        (
            t / 1000,
            "00111100" if at else "00000000",
            0,
            0,
            7,
            40,
            42,
            *(v / 4 for v in at or (0, 0)),
            "",
        )
        for t, at in SAMPLES
    ]
    first = "ETVision: 1.0,Units: cm,3Space: No,Start_Recording: 10:00:00\n"
    return f"{first}{header},horz_gaze_coord,vert_gaze_coord,\n" + lines(*rows, sep=",")


def asl_results():
    labels = "File AOIName StartTime Duration StopTime InterfixDur HorzPos VertPos XDAT AOI"
    rows = [
        ("scene", "OUTSIDE", start / 1000, (end - start) / 1000, end / 1000, 0, x / 4, y / 4, 7, 0)
        for start, end, x, y in FIXATIONS
    ]
    return lines(["Fixation list"], [], labels.split(), *rows, sep=",")


def gazepoint(*, only_fixations=False):
    header = "MEDIA_ID,MEDIA_NAME,CNT,TIME(2020/01/01 10:00:00.000),FPOGX,FPOGY,FPOGS,FPOGD,FPOGID,"
    rows = []
    for count, (t, at) in enumerate(SAMPLES):
        number = sum(start <= t for start, *_ in FIXATIONS)
        start, end, x, y = FIXATIONS[number - 1]
        fixation = (x / 800, y / 600, start / 1000, (min(t + 20, end) - start) / 1000, number)
        best = (at[0] / 800, at[1] / 600, 1) if at else (0, 0, 0)
        if t + 20 == end or not only_fixations:
            rows.append((0, "film.png", count, t / 1000, *fixation, int(bool(at)), *best, "", ""))
    return f"{header}FPOGV,BPOGX,BPOGY,BPOGV,USER,\n" + lines(*rows, sep=",")


def pro_lab(*, units, recording="Recording1"):
    """With `units` in its names time is in ms. Without, it is in µs, with decimal commas."""
    ms, px, mm = (" [ms]", " [DACS px]", " [mm]") if units else ("", "", "")
    header = [f"Recording timestamp{ms}", "Sensor", "Recording name", "Event", "Event value"]
    header += [f"Gaze point {eye}{axis}{px}" for eye in ("", "left ", "right ") for axis in "XY"]
    header += [f"Pupil diameter left{mm}", "Validity left", "Validity right"]
    header += ["Presented Stimulus name", "Eye movement type", "Eye movement type index"]
    header += [f"Fixation point {axis}{px}" for axis in "XY"]
    tick, rows = 1 if units else 1000, []
    for t, at in SAMPLES:
        number = sum(start <= t for start, *_ in FIXATIONS)
        movement = ("Fixation", number, *at) if at else ("EyesNotFound", 1, "", "")
        eyes = ("3.5" if units else "3,5", "Valid", "Valid") if at else ("", "Invalid", "Invalid")
        gaze = (*(at or ("", "")) * 3, *eyes)
        rows.append(((t + 90) * tick, "Eye Tracker", recording, "", "", *gaze, "film", *movement))
        if t == 100:
            rows.append((195 * tick, "Mouse", recording, "", "", *[""] * 9, "film", *movement))
            rows.append((197 * tick, "", recording, "ImageStimulusStart", "film", *[""] * 14))
    return lines(header, (0, "", recording, "RecordingStart", *[""] * 15), *rows)


def tobii_analytics_sdk():
    eye = ("GazePos2dx", "GazePos2dy", "PupilDm", "Validity")
    rows = [
        (9_000_000 + 1000 * t, *((at[0] / 800, at[1] / 600, 3.5, 0) if at else (-1, -1, -1, 4)) * 2)
        for t, at in SAMPLES
    ]
    return lines(["Time", *(side + name for side in "LR" for name in eye)], *rows)


def tobii_pro_sdk():
    eye = ("gaze_point_on_display_area", "gaze_point_validity", "pupil_diameter")
    rows = [
        (
            9_000_000 + 1000 * t,
            *(((at[0] / 800, at[1] / 600), 1, 3.5) if at else ("(nan, nan)", 0, "nan")) * 2,
        )
        for t, at in SAMPLES
    ]
    return lines(
        ["device_time_stamp", *(f"{s}_{n}" for s in ("left", "right") for n in eye)], *rows
    )


def bids():
    rows = lines(*[(5000 + t, *(at or ("n/a", "n/a")), 900) for t, at in SAMPLES])
    sidecar = {
        "Columns": ["timestamp", "x_coordinate", "y_coordinate", "pupil_size"],
        "PhysioType": "eyetrack",
        "RecordedEye": "left",
        "SampleCoordinateSystem": "gaze-on-screen",
        "SamplingFrequency": 50,
        "timestamp": {"Units": "ms"},
        "x_coordinate": {"Units": "pixel"},
    }
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", mtime=0) as file:
        file.write(rows.encode())
    stem = "sub-01_task-scene_recording-eye1_physio"
    return {f"{stem}.tsv.gz": packed.getvalue(), f"{stem}.json": json.dumps(sidecar, indent=1)}


def sample_table(header=("time_ms", "x", "y"), *, lost=("", ""), tick=1):
    return lines(header, *[(round(t * tick, 6), *(at or lost)) for t, at in SAMPLES], sep=",")


def dialects():
    trial = "MSG\t4990 TRIALID film\n"
    return {
        "eyetrac6.eyd": eyetrac6(),
        "eyetrac6.ehd": eyetrac6(planes=[0] * len(SAMPLES)),
        "eyedat_5000.eyd": eyedat(),
        "eyedat_4000.eyd": eyedat(version="V1.20", system="4000"),
        "eyenal.fix": eyenal(),
        "etvision.csv": etvision(),
        "asl_results.csv": asl_results(),
        "eyelink_one_eye.asc": asc(trial, asc_block()),
        "eyelink_two_eyes.asc": asc(trial, asc_block(eyes="LR", more="\t.....")),
        "eyelink_remote.asc": asc(trial, asc_block(more="\t... \t 4700.0\t 2900.0\t  600.0 .....")),
        "eyelink_events.asc": asc(trial, asc_block([])),
        "gazepoint_all_gaze.csv": gazepoint(),
        "gazepoint_fixations.csv": gazepoint(only_fixations=True),
        "tobii_pro_lab_ms.tsv": pro_lab(units=True),
        "tobii_pro_lab_us.tsv": pro_lab(units=False),
        "tobii_analytics_sdk.tsv": tobii_analytics_sdk(),
        "tobii_pro_sdk.tsv": tobii_pro_sdk(),
        "samples.csv": sample_table(),
        "fixations.csv": lines(("start_ms", "end_ms", "x", "y"), *FIXATIONS, sep=","),
    } | bids()


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


if __name__ == "__main__":
    for name, content in dialects().items():
        write(Path(__file__).parents[2] / "fixtures" / "gaze" / name, content)
