"""The results as Markdown."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from peers.targets import Record, Target, best, ratio

VARIANTS = {
    "fp32": "FP32",
    "bf16": "BF16",
    "nncf-onnx": "NNCF ONNX",
    "nncf-openvino": "NNCF IR",
    "int8": "INT8",
}

Row = dict[str, str]


def number(value: float | None, form: str = ".2f") -> str:
    return "-" if value is None else format(value, form)


def fps(entry: Record) -> str:
    return number(entry.get("fps"), ".0f" if entry.get("fps", 0) >= 100 else ".1f")


def table(title: str, rows: Sequence[Row]) -> str:
    if not rows:
        return ""
    lines: list[Iterable[str]] = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines) + "\n"


def name(network: Record) -> str:
    notes = ["{}x{}".format(*network["size"])]
    notes += ["held out"] * (not network["target"]) + ["random weights"] * network["random_weights"]
    notes += ["INT8 past the default accuracy limit"] * network["unguarded"]
    return f"{network['name']} ({', '.join(notes)})"


def throughput_row(network: Record, peak: float) -> Row:
    own, peer = best(network, "spotter", "int8"), best(network, "openvino")

    def share(entry: Record) -> str:
        return number(
            entry["fps"] * network["multiplications"] / 1e9 / peak if entry and peak else None, ".0%"
        )

    return {
        "Network": name(network),
        "Spotter INT8": fps(own),
        "on NNCF's file": fps(best(network, "spotter", "nncf-onnx")),
        "OpenVINO's best": f"{fps(peer)} ({VARIANTS.get(peer.get('variant', ''))})",
        "ONNX Runtime's best": fps(best(network, "onnxruntime")),
        "Times OpenVINO": number(ratio(own, peer)),
        "Share of peak": share(own),
        "OpenVINO's share": share(peer),
    }


def latency_row(network: Record) -> Row:
    kinds = {
        "Spotter INT8": ("spotter", "int8"),
        "on NNCF's file": ("spotter", "nncf-onnx"),
        "Spotter FP32": ("spotter", "fp32"),
        "OpenVINO's best": ("openvino", ""),
        "ONNX Runtime's best": ("onnxruntime", ""),
    }
    return {"Network": network["name"]} | {
        title: number(best(network, *kind, key="latency_ms").get("latency_ms"))
        for title, kind in kinds.items()
    }


def float_row(network: Record) -> Row:
    own, peer = best(network, "spotter", "fp32"), best(network, "openvino", "fp32")
    return {
        "Network": network["name"],
        "Spotter FP32": fps(own),
        "OpenVINO FP32": fps(peer),
        "Ratio": number(ratio(own, peer)),
    } | {
        f"OpenVINO {VARIANTS[variant]}": fps(best(network, "openvino", variant))
        for variant in ("bf16", "nncf-onnx", "nncf-openvino")
    }


def capped_row(network: Record) -> Row:
    own, peer = best(network, "spotter", isa="avx2"), best(network, "openvino", isa="avx2")
    return {
        "Network": network["name"],
        "Spotter": f"{fps(own)} ({VARIANTS.get(own.get('variant', ''))})",
        "OpenVINO's best": f"{fps(peer)} ({VARIANTS.get(peer.get('variant', ''))})",
        "Ratio": number(ratio(own, peer)),
    }


def video_row(pair: Record) -> Row:
    peer_parts = " + ".join(
        number(pair[key]) for key in ("decode_ms", "peer_convert_ms", "peer_inference_ms")
    )
    return {
        "Network": pair["network"],
        "Clip": pair["clip"],
        "Peer: decode + convert + infer": f"{peer_parts} = {number(pair['peer_ms'])}",
        "Reuse off": number(pair["dense_ms"]),
        "Reuse auto": number(pair["reuse_ms"]),
        "after the first pass": number(pair["reuse_steady_ms"]),
        "without decoding": number(pair["reuse_ms"] - pair["decode_ms"]),
        "Times the peer": number(pair["ratio"]),
        "Agreement": number(pair["agreement"], ".4f"),
        "on the first pass": number(pair["first_pass_agreement"], ".4f"),
    }


def many_streams_row(run: Record) -> Row:
    return {
        "Network": run["network"],
        "Clip": run["clip"],
        "Streams": str(run["streams"]),
        "CPU time for each frame, ms": number(run["cpu_ms"]),
        "Times the peer": number(run["peer_ms"] / run["cpu_ms"]),
        "Peak memory, MiB": number(run["peak_mib"], ".0f"),
    }


def memory_row(memory: Record) -> Row:
    peer_parts = "{gstreamer_mib:.0f} + {openvino_mib:.0f} = {peer_mib:.0f}".format(**memory)
    return {
        "Network": memory["network"],
        "Clip": memory["clip"],
        "spotterd": number(memory["spotterd_mib"], ".0f"),
        "Peer: GStreamer + OpenVINO": peer_parts,
    }


def target_rows(targets: list[Target]) -> list[Row]:
    def figure(target: Target) -> str:
        bound = f"{'at most' if target.is_ceiling else 'at least'} {target.bound:g}"
        return f"{target.subject}: {number(target.value, '.3f')} ({bound})"

    rows = []
    for claim, group in groupby(
        sorted(targets, key=lambda target: target.claim), lambda target: target.claim
    ):
        members = list(group)
        missed = [target for target in members if not target.is_met]
        verdict = f"{'miss' if missed else 'pass'}, {len(members) - len(missed)} of {len(members)}"
        rows.append({"Target": claim, "Result": verdict, "Missed": "; ".join(map(figure, missed))})
    return rows


def wrong_results(networks: list[Record]) -> list[Row]:
    rows = {
        (network["name"], entry["runtime"], VARIANTS[entry["variant"]], entry["isa"]): entry["error"]
        for network in networks
        for entry in network["entries"]
        if not entry["right"]
    }
    titles = "Network", "Runtime", "Variant", "Cap", "Error against FP32"
    return [dict(zip(titles, [*key, number(error, ".4f")], strict=True)) for key, error in rows.items()]


def markdown(results: Record, targets: list[Target]) -> str:
    machine, networks = results["machine"], results["networks"]
    timed = networks if "speed" in results["parts"] else []
    capped = [network for network in networks if any(entry["isa"] for entry in network["entries"])]
    peak = machine["int8_peak_gmacs"]
    sections = [
        "{cpu}, {cores} cores, measured INT8 peak {int8_peak_gmacs:.0f} GMAC/s. OpenVINO {openvino}, "
        "NNCF {nncf}, ONNX Runtime {onnxruntime}.\n".format(**machine),
        "Each figure is the best of {rounds} turns of {seconds} s.\n\n".format(**results),
        table(
            "Throughput on all cores, frames a second", [throughput_row(network, peak) for network in timed]
        ),
        table("Latency of one frame, ms", list(map(latency_row, timed))),
        table("FP32, and OpenVINO's variants, frames a second", list(map(float_row, timed))),
        table("Both capped to AVX2, frames a second", list(map(capped_row, capped))),
        table("Fixed cameras, CPU time for each frame, ms", list(map(video_row, results["video"]))),
        table("Many streams in spotterd", list(map(many_streams_row, results["many_streams"]))),
        table(
            "Peak memory for one stream, MiB", [memory_row(results["memory"])] if results["memory"] else []
        ),
        table("Left out for wrong results", wrong_results(networks)),
        table("Failed", [{"Cause": " ".join(failure.split())} for failure in results["failures"]]),
        table("Targets", target_rows(targets)),
    ]
    return "".join(sections).rstrip() + "\n"
