import { Drawing, describe, sharpWidth } from "./drawing.js";
import { post } from "./requests.js";

const NEWLINE = 10;

// A canvas that shows a stream's latest frame. It asks for nothing while it is off the screen.
export class LiveView {
  constructor(canvas, stream = "") {
    this.canvas = canvas;
    this.show(stream);
  }

  show(stream) {
    this.stream = stream;
    this.shown = -1;
    this.canvas.width = 0; // clears it
    this.canvas.setAttribute("aria-label", `${stream}: no picture yet`);
  }

  isOnScreen() {
    const { top, bottom, width } = this.canvas.getBoundingClientRect();
    return width > 0 && bottom > 0 && top < innerHeight;
  }

  async refresh() {
    const { stream, shown, canvas } = this;
    if (!stream || !this.isOnScreen() || canvas.classList.contains("stopped")) return;
    const side = Math.max(16, Math.min(sharpWidth(canvas), 1280));
    const response = await post("frame", { stream, shown, side });
    if (response.status === 204) return;
    const bytes = new Uint8Array(await response.arrayBuffer());
    const end = bytes.indexOf(NEWLINE);
    const { message, outlines } = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
    const bitmap = await createImageBitmap(new Blob([bytes.subarray(end + 1)]));
    if (stream === this.stream) {
      this.shown = message.seq;
      const drawing = new Drawing(canvas, bitmap, [0, 0, message.width, message.height]);
      drawing.outlines(outlines, message);
      drawing.labels(message.labels);
      canvas.setAttribute("aria-label", `${stream}: ${message.labels.map(describe).join(", ") || "nothing found"}`);
    }
    bitmap.close();
  }
}
