"""One small set in each format, and as people really save it, must give the same score."""

import json
import os
import signal
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
from PIL import Image, ImageOps
from programs import SPOTTER, spotter, spotter_json
from toy_scenes import boxes_card, card_with, toy_card
from toys import COLOURS, colour_card, colour_clip

# Of a 200x100 picture. The toy detector reports the cat and the dog in every picture.
CAT, DOG, FAR_DOG = (20, 10, 60, 40), (120, 50, 40, 40), (10, 60, 30, 30)
OBJECTS = {"a": [("cat", CAT), ("dog", DOG)], "café 2": [("cat", CAT), ("dog", FAR_DOG)]}
# The cats are all found. Of the dogs the first is, which gives 51 of COCO's 101 points.
MAP = (1 + 51 / 101) / 2


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    rows = np.zeros((1, 6, 8), np.float32)
    for column, (x, y, width, height) in enumerate([CAT, DOG]):
        rows[0, :4, column] = (
            np.array([x + width / 2, y + height / 2, width, height]) * 32 / [200, 100, 200, 100]
        )
        rows[0, 4 + column, column] = 0.9
    return boxes_card(tmp_path_factory.mktemp("detector"), "pets", ["cat", "dog"], rows[0])


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    return colour_card(tmp_path_factory.mktemp("classifier"))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def paint(path, colour="red", size=(200, 100)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, {"green": "lime"}.get(colour, colour)).save(path, "JPEG")


def as_windows(text):
    return "\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n"


def coco_set(root, save=str):
    ids = {"dog": 90, "cat": 1}
    document = {"images": [], "annotations": [], "categories": [{"id": i, "name": n} for n, i in ids.items()]}
    for image, (name, objects) in enumerate(OBJECTS.items()):
        paint(root / "val2017" / f"{name}.JPG")
        document["images"].append({"id": image, "file_name": f"{name}.JPG", "width": 200, "height": 100})
        document["annotations"] += [{"image_id": image, "category_id": ids[n], "bbox": b} for n, b in objects]
    write(root / "annotations/instances_val2017.json", save(json.dumps(document, indent=1)))


def voc_set(root, save=str, names=None, difficult=()):
    for name, objects in OBJECTS.items():
        paint(root / "JPEGImages" / f"{name}.JPG")
        text = "".join(
            f"<object><name>{(names or {}).get(label, label)}</name>\n"
            f"<difficult>{int((x, y, w, h) in difficult)}</difficult>\n"
            f"<bndbox><xmin>{x + 1}.0</xmin><ymin>{y + 1}</ymin>\n"
            f"<xmax>{x + w}</xmax><ymax> {y + h} </ymax></bndbox></object>\n"
            for label, (x, y, w, h) in objects
        )
        write(root / "Annotations" / f"{name}.xml", save(f"<annotation>\n{text}</annotation>\n"))


def yolo_set(root, save=str):
    write(root / "data.yaml", save("path: /somewhere/else\nval: images/val\nnames:\n  0: dog\n  1: cat\n"))
    for name, objects in OBJECTS.items():
        paint(root / "images/val" / f"{name}.JPG")
        lines = [
            f"{int(n == 'cat')} {(x + w / 2) / 200} {(y + h / 2) / 100} {w / 200} {h / 100}\n"
            for n, (x, y, w, h) in objects
        ]
        write(root / "labels/val" / f"{name}.txt", save("".join(lines)))


def csv_set(root, save=str):
    lines = ["Pets, spring\n", "filename;class;xmin;ymin;xmax;ymax\n"]
    for name, objects in OBJECTS.items():
        paint(root / f"{name}.JPG")
        lines += [f'"{name}.JPG";{label};{x};{y};{x + w};{y + h}\n' for label, (x, y, w, h) in objects]
    write(root / "boxes.csv", save("".join(lines)))


@pytest.mark.parametrize("save", [str, as_windows])
@pytest.mark.parametrize("make", [coco_set, voc_set, yolo_set, csv_set])
def test_each_box_format_gives_the_same_score(detector, tmp_path, make, save):
    make(tmp_path / "données à moi", save)
    result = spotter_json("eval", detector, tmp_path / "données à moi")
    assert (result["frames"], result["dataset"]["skipped"]) == (2, [])
    assert result["map"] == pytest.approx(MAP)
    assert result["voc_map"] == pytest.approx(0.75)
    assert (result["at_threshold"]["precision"], result["at_threshold"]["recall"]) == (0.75, 0.75)


def test_accents_from_a_mac_and_decimal_commas(detector, tmp_path):
    csv_set(tmp_path, lambda text: unicodedata.normalize("NFD", text).replace(";20;", ";20,0;"))
    result = spotter_json("eval", detector, tmp_path)
    assert (result["frames"], result["map"]) == (2, pytest.approx(MAP))
    csv_set(tmp_path, lambda text: text.replace(";120;", ";1,200;"))
    assert '"1,200" is not a number' in spotter("eval", detector, tmp_path).stderr


@pytest.mark.parametrize("row", ["a.JP;cat;20;10;80;50", ";;px;px;px;px"])
def test_a_faulty_first_row_is_listed_and_not_taken_for_the_heading(detector, tmp_path, row):
    csv_set(tmp_path, lambda text: text.replace("ymax\n", f"ymax\n{row}\n"))
    result = spotter_json("eval", detector, tmp_path)
    assert (result["map"], len(result["dataset"]["skipped"])) == (pytest.approx(MAP), 1)


def test_a_faulty_first_row_is_listed_where_there_is_no_heading(classifier, tmp_path):
    for name in "ab":
        paint(tmp_path / f"{name}.jpg")
    result = spotter_json("eval", classifier, write(tmp_path / "l.csv", "c.jp,red\na.jpg,red\nb.jpg,blue\n"))
    assert (result["top1"], [s["name"] for s in result["dataset"]["skipped"]]) == (0.5, ["c.jp"])


def test_paths_that_cannot_be_looked_up_are_passed_over_or_named(detector, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    yolo_set(tmp_path / "set", lambda text: text.replace("/somewhere/else", str(tmp_path / "loop")))
    assert spotter_json("eval", detector, tmp_path / "set")["map"] == pytest.approx(MAP)
    refusal = spotter("eval", detector, tmp_path / "loop", status=1).stderr
    assert f"cannot read {tmp_path / 'loop'}: Too many levels of symbolic links" in refusal


def test_a_size_that_no_image_has_is_refused(detector, tmp_path):
    coco_set(tmp_path, lambda text: text.replace('"height": 100', '"height": 6e24'))
    assert '"height" is 6e+24 pixels' in spotter("eval", detector, tmp_path, status=1).stderr


def test_classes_match_however_their_accents_and_spaces_were_typed(detector, tmp_path):
    card = card_with(detector, tmp_path / "card.json", labels=["chat tigré", "Épagneul"])
    names = {"cat": unicodedata.normalize("NFD", "Chat\xa0tigré"), "dog": "épagneul"}
    voc_set(tmp_path / "set", names=names)
    assert spotter_json("eval", card, tmp_path / "set")["map"] == pytest.approx(MAP)


@pytest.mark.parametrize("name", ["data.yaml", "classes.txt"])
def test_an_empty_list_of_yolo_classes_is_refused(detector, tmp_path, name):
    yolo_set(tmp_path)
    (tmp_path / "data.yaml").unlink()
    write(tmp_path / name, "")
    assert name in spotter("eval", detector, tmp_path, status=1).stderr
    write(tmp_path / name, "0: dog\r1: cat" if name == "classes.txt" else "names:\r  - dog\r  - cat\r")
    assert spotter_json("eval", detector, tmp_path)["map"] == pytest.approx(MAP)


def test_a_difficult_object_need_not_be_found(detector, tmp_path):
    voc_set(tmp_path, difficult=[FAR_DOG])
    assert spotter_json("eval", detector, tmp_path)["voc_map"] == pytest.approx(1)


def test_of_several_splits_the_user_chooses(detector, tmp_path):
    voc_set(tmp_path)
    write(tmp_path / "ImageSets/Main/train.txt", "café 2\n")
    write(tmp_path / "ImageSets/Main/val.txt", "a\n")
    write(tmp_path / "ImageSets/Main/cat_val.txt", "a 1\n")
    assert (
        "splits train, val; choose one with --split" in spotter("eval", detector, tmp_path, status=1).stderr
    )
    result = spotter_json("eval", detector, tmp_path, "--split", "val")
    assert (result["frames"], result["map"]) == (1, pytest.approx(1))


def test_an_unmatched_class_is_listed_until_it_is_mapped(detector, tmp_path):
    voc_set(tmp_path, names={"dog": "hound"})
    result = spotter("eval", detector, tmp_path, "--json")
    assert 'left out 2 labels of "hound"' in result.stderr
    assert [c["name"] for c in json.loads(result.stdout)["dataset"]["unmatched_classes"]] == ["hound"]
    assert spotter_json("eval", detector, tmp_path, "--map", "hound=dog")["map"] == pytest.approx(MAP)


def test_a_damaged_annotation_is_listed(detector, tmp_path):
    voc_set(tmp_path)
    write(tmp_path / "Annotations/café 2.xml", "<annotation><object>")
    assert [s["name"] for s in spotter_json("eval", detector, tmp_path)["dataset"]["skipped"]] == [
        "café 2.xml"
    ]


def test_yolo_labels_in_pixels_are_not_misread(detector, tmp_path):
    yolo_set(tmp_path)
    write(tmp_path / "labels/val/a.txt", "1 50 30 60 40\n")
    assert "fractions of the picture" in spotter("eval", detector, tmp_path).stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.txt", "my red.jpg red\nmy green.jpg green\nmy blue.jpg red\n"),
        ("labels.txt", "my red.jpg 0\n\nmy green.jpg\t1\nmy blue.jpg 0"),
        ("labels.CSV", as_windows("file,class\nmy red.jpg,red\nmy green.jpg,Green\nmy blue.jpg,red\n")),
        (
            "labels.csv",
            "Mine;;\n;;\nid;Label;Image\n1;red;my red.jpg\n2;green;my green.jpg\n3;red;my blue.jpg\n;;\n",
        ),
        (
            "labels.csv",
            "C:\\photos\\my red.jpg,0.0\nC:\\photos\\my green.jpg,1.0\nC:\\photos\\my blue.jpg,0.0\n",
        ),
    ],
)
def test_lists_of_classes(classifier, tmp_path, name, text):
    for colour in COLOURS:
        paint(tmp_path / "images" / f"my {colour}.jpg", colour)
    write(tmp_path / name, text)
    result = spotter_json("eval", classifier, tmp_path)
    assert (result["top1"], result["top5"]) == (pytest.approx(2 / 3), 1)
    assert {"labelled": "red", "reported": "blue", "count": 1} in result["confusion"]


def test_odd_images_are_read_right_or_listed(classifier, tmp_path):
    folder = tmp_path / "green"
    folder.mkdir()
    green = Image.new("RGB", (64, 48), (20, 200, 40))
    green.convert("CMYK").save(folder / "cmyk.jpg")
    green.save(folder / "png.JPEG", "PNG")
    green.save(folder / "progressive.jpg", progressive=True)
    green.convert("P").save(folder / "palette.png")
    green.convert("RGBA").save(folder / "alpha.png")
    green.save(folder / "photo.webp")
    green.save(folder / "photo.bmp")
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8))
    for name in ("cut.jpg", "cut.png", "cut.bmp"):
        noise.save(folder / name)
        os.truncate(folder / name, (folder / name).stat().st_size // 2)
    write(folder / "empty.jpg", "")
    write(folder / ".DS_Store", "\0\0\0\1Bud1")

    result = spotter_json("eval", classifier, tmp_path)
    assert (result["frames"], result["top1"]) == (7, 1)
    skipped = {entry["name"].removeprefix("green/") for entry in result["dataset"]["skipped"]}
    assert skipped == {"cut.jpg", "cut.png", "cut.bmp", "empty.jpg", ".DS_Store"}


def test_grey_images_are_turned_upright_as_their_exif_says(tmp_path):
    graph = """g (float[1,3,16,16] x) => (float[1,4] y) {
        sums = Conv<strides=[8,8]>(x, w)
        y = Flatten(sums)
    }"""
    card = toy_card(
        tmp_path, "corner", graph, list("abcd"), "logits", w=np.full((1, 3, 8, 8), 0.05, np.float32)
    )
    picture = Image.new("L", (64, 32))
    picture.paste(255, (32, 0, 64, 16))
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        picture.save(tmp_path / "turned.jpg", exif=exif)
        corner = "abcd"[
            np.argmax(ImageOps.exif_transpose(Image.open(tmp_path / "turned.jpg")).resize((2, 2)))
        ]
        (tmp_path / "set" / corner).mkdir(parents=True, exist_ok=True)
        (tmp_path / "turned.jpg").rename(tmp_path / "set" / corner / f"{orientation}.jpg")
    result = spotter_json("eval", card, tmp_path / "set")
    assert (result["frames"], result["top1"]) == (8, 1)


def test_a_video_has_no_labels_but_models_can_be_compared_on_it(classifier, tmp_path):
    clip = colour_clip(tmp_path, frames=9)
    assert "--against CARD" in spotter("eval", classifier, clip, status=1).stderr
    result = spotter_json("eval", classifier, clip, "--against", colour_card(tmp_path, gain=2))
    assert (result["frames"], result["agreement"]) == (9, 1)
    softmax = [np.exp(gain) / (np.exp(gain) + 2) for gain in (8, 2)]
    assert result["score_error"] == pytest.approx(softmax[0] - softmax[1], abs=0.01)


def test_a_model_without_a_decoder_is_scored_through_its_script(classifier, tmp_path, monkeypatch):
    monkeypatch.setenv("SPOTTER_PYTHON", sys.executable)
    raw = card_with(classifier, tmp_path / "raw.json", output={"decoder": "none"})
    for colour in COLOURS:
        paint(tmp_path / "set" / colour / "0.jpg", "red" if colour == "blue" else colour)
    assert "neither a decoder nor a script" in spotter("eval", raw, tmp_path / "set", status=1).stderr
    script = f"""def process(frame):
    best = int(frame.outputs[0].argmax())
    return [{{"label": {COLOURS}[best], "confidence": 0.9}}]
"""
    result = spotter_json(
        "eval", raw, tmp_path / "set", "--against", raw, "--script", write(tmp_path / "best.py", script)
    )
    assert (result["top1"], result["agreement"]) == (pytest.approx(2 / 3), 1)


def test_names_stay_text_in_the_report(classifier, tmp_path):
    paint(tmp_path / 'set/red/<b>bold & "quoted".jpg', "blue")
    spotter("eval", classifier, tmp_path / "set", "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "&#60;b&#62;bold &#38;" in page
    assert "data:image/jpeg;base64," in page
    assert not any(text in page for text in ("<b>", "<script", "http:", "https:"))


def copies(folder, count):
    paint(folder / "red/0.jpg", size=(320, 240))
    for number in range(1, count):
        os.link(folder / "red/0.jpg", folder / f"red/{number}.jpg")
    return folder


def test_memory_does_not_grow_with_the_number_of_images(classifier, tmp_path):
    def peak_kib(count):
        # GNU time, because a child of this large process would inherit its peak.
        command = [
            "/usr/bin/time",
            "-f",
            "%M",
            SPOTTER,
            "eval",
            classifier,
            copies(tmp_path / str(count), count),
        ]
        return int(subprocess.run(command, capture_output=True, check=True).stderr.split()[-1])

    # The pictures would take 450 MB.
    assert peak_kib(2000) - peak_kib(50) < 6000


def test_ctrl_c_leaves_no_report(tmp_path):
    card = colour_card(tmp_path, size=256, ballast=8)
    command = [SPOTTER, "eval", card, copies(tmp_path / "set", 2000), "--report", tmp_path / "report.html"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "Evaluating" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.stderr.read()
    assert process.returncode == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["colours.json", "colours.onnx", "set"]
