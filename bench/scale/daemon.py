"""The daemon, and what talks to it."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

from accuracy.cost import fill_history
from browser import Browser
from peers.programs import cpu_seconds, peak_mib
from programs import BUILD, SPOTTER
from service import Service, wait_until
from spotter_client import Daemon, Frame, Subscriber
from toy_scenes import audited_card, scene_clip
from toys import colour_card, colour_clip

from scale import inputs
from scale.costs import Case, Cost, Row, Timed, cost_of, daemon_cost, seconds_of


def streams(scale: int, folder: Path, _: Path) -> Iterator[Row]:
    count, frames = 64 * scale, 20
    stream = {"source": colour_clip(folder, frames=frames), "model": colour_card(folder)}
    long_clip = colour_clip(folder, "long", frames=count * frames)
    floor = cost_of(SPOTTER, "run", stream["model"], long_clip, "--json").seconds
    with Service(folder / "service") as service, Browser() as browser:
        service.start([{"name": f"camera {i}", **stream} for i in range(count)], http=True, heartbeat_s=1)
        for i in range(count):
            service.subscriber.event(f"camera {i}", "end")
        cost = Cost(cpu_seconds(service.process.pid), peak_mib(service.process.pid))
        yield Row(f"`spotterd`, {frames} frames each; streams", count, cost, "as one stream", floor)
        yield Row("`status`", count, cost_of(SPOTTER, "status", "--config", service.config))
        cost = daemon_cost(service, lambda: [service.get("/metrics") for _ in range(10)])
        yield Row("Ten of `/metrics`, in the daemon", count, Cost(cost.seconds))
        yield Row(
            "`reload`, in the daemon",
            count,
            Cost(daemon_cost(service, lambda: service.call("reload")).seconds),
        )

        def watch_page() -> None:
            browser.get(service.url)
            wait_until(lambda: len(browser.each(".tile")) == count)
            time.sleep(5)

        browser.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
        yield Row("The page for 5 s, in the daemon", count, Cost(daemon_cost(service, watch_page).seconds))
        metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
        busy = next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
        yield Row("The same in the browser's main thread", count, Cost(busy))


def clients(scale: int, folder: Path, _: Path) -> Iterator[Row]:
    count, frames = 500 * scale, 50
    clip, card = colour_clip(folder, frames=frames, size=(640, 480)), inputs.crowd_card(folder, count)
    stream = {"name": "crowd", "source": clip, "model": card, "max_boxes": count, "wait_for_subscriber": True}
    with Service(folder / "service") as service:
        service.configure([stream])
        service.launch()
        with Subscriber(Daemon.from_config(service.config)) as subscriber:
            items = subscriber.frames()
            last: Frame = next(items)
            typed = seconds_of(lambda: [len(next(items).labels) for _ in range(frames - 1)])
        service.stop()
        text = json.dumps(last.raw)
        floor = "Python's `json.loads`", seconds_of(lambda: [len(json.loads(text)) for _ in range(frames)])
        yield Row(f"Python client, {frames} messages; boxes", count, Cost(typed), *floor)
        watch = SPOTTER, "watch", "--count", frames, "--config"
        for job, command in (("C++ client", [BUILD / "test-bin/print_labels"]), ("`watch`", watch)):
            client = Timed(*command, service.config)
            service.launch()
            yield Row(job, count, client.cost(), *floor)
            service.stop()


def loop(scale: int, folder: Path, _: Path) -> Iterator[Row]:
    count = 100 * scale
    stream = {
        "name": "gate",
        "source": scene_clip(folder, [1] * 3 * count),
        "model": inputs.deep_card(folder, 4, 32),
    }
    with Service(folder / "service") as service:

        def cost(*arguments: object) -> Cost:
            return cost_of(SPOTTER, *arguments, "--config", service.config)

        service.start([stream | {"loop": True}], subscribe=False, audit={"capture_budget": 1})
        cost("capture", "gate", "--frames", count, "--interval", 0)
        yield Row(
            "`capture` for a tiny model, in the daemon; frames",
            count,
            Cost(service.status()["capture_cpu_s"]),
        )
        service.reload([stream | {"loop": True, "realtime": True, "max_fps": 0.001}])
        exporting: list[Cost] = []
        served = daemon_cost(
            service, lambda: exporting.append(cost("capture", "gate", "--export", folder / "set"))
        )
        yield Row("`capture --export`", count, Cost(served.seconds + exporting[0].seconds, exporting[0].mib))
        spent = daemon_cost(service, lambda: service.spotter("recalibrate", "gate", "--max-drop", 1))
        yield Row("`recalibrate`", count, Cost(spent.seconds))
        yield Row("`export`", count, cost("export", "gate", "--out", folder / "model"))


def history(scale: int, folder: Path, _: Path) -> Iterator[Row]:
    days = 3 * scale
    with Service(folder / "service") as service:
        stream = {"name": "gate", "source": colour_clip(folder, frames=200), "model": audited_card(folder)}
        service.start([stream])
        service.subscriber.event("gate", "end")
        service.call("audit", stream="gate")
        fill_history(service, days)
        cost = daemon_cost(service, lambda: service.spotter("audit", "gate", "--hours", 24 * days))
        yield Row("`audit`, in the daemon; days of history", days, cost)


CASES: list[Case] = [streams, clients, loop, history]
