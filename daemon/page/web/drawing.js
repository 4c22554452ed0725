// A picture with its labels. Positions come in pixels of the frame.

const COLOURS = ["#3ee0a5", "#ffc53d", "#5cb8ff", "#ff8fb1", "#c4a2ff", "#ff9f5a", "#a5e65c", "#5ce1e6"];
const OUTLINE_COLOUR = "#ffffff";
const FONT_PX = 12;
const TAG_HEIGHT = 17;
const SMALLEST_WITH_TEXT = 200;

export function describe(label) {
  const track = label.track ? ` #${label.track}` : "";
  const verdicts = Object.values(label.stages ?? {}).map((verdict) => ` · ${verdict.label}`);
  return `${label.label}${track} ${label.confidence.toFixed(2)}${verdicts.join("")}`;
}

// The number of device pixels that the canvas is wide on the screen.
export const sharpWidth = (canvas) => Math.round(canvas.clientWidth * devicePixelRatio);

export class Drawing {
  // `region` is the part of the frame that `bitmap` shows: x, y, width, height.
  constructor(canvas, bitmap, [left, top, width, height]) {
    const scale = Math.min(canvas.clientWidth / width, canvas.clientHeight / height) || 1;
    [this.width, this.height] = [width * scale, height * scale];
    this.place = (x, y) => [(x - left) * scale, (y - top) * scale];
    canvas.width = Math.max(1, this.width * devicePixelRatio);
    canvas.height = Math.max(1, this.height * devicePixelRatio);
    this.hasText = canvas.clientWidth >= SMALLEST_WITH_TEXT;
    this.pen = canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.drawImage(bitmap, 0, 0, this.width, this.height);
    this.pen.font = `${FONT_PX}px system-ui, sans-serif`;
    this.pen.lineWidth = this.hasText ? 2 : 1;
  }

  tag(text, [x, y], colour) {
    if (!this.hasText) return;
    const width = Math.min(this.pen.measureText(text).width + 8, this.width);
    x = Math.max(0, Math.min(x - 1, this.width - width));
    y = Math.max(0, Math.min(y, this.height) - TAG_HEIGHT);
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, TAG_HEIGHT);
    this.pen.fillStyle = "#000";
    this.pen.fillText(text, x + 4, y + FONT_PX + 1);
  }

  labels(labels) {
    let row = 0;
    for (const label of labels) {
      const colour = COLOURS[Math.abs(label.class) % COLOURS.length];
      if (!label.box) {
        this.tag(describe(label), [0, ++row * TAG_HEIGHT], colour);
        continue;
      }
      const [x, y, width, height] = label.box;
      const [[left, top], [right, bottom]] = [this.place(x, y), this.place(x + width, y + height)];
      this.pen.strokeStyle = this.pen.fillStyle = colour;
      this.pen.strokeRect(left, top, right - left, bottom - top);
      for (const point of label.landmarks ?? []) this.pen.fillRect(...this.place(...point).map((v) => v - 1), 3, 3);
      this.tag(describe(label), [left, top], colour);
    }
  }

  outlines(outlines, message) {
    for (const { kind, name, points } of outlines) {
      const corners = points.map((point) => this.place(...point));
      this.pen.beginPath();
      for (const corner of corners) this.pen.lineTo(...corner);
      if (kind !== "line") {
        this.pen.closePath();
        this.pen.fillStyle = kind === "mask" ? "#000000a0" : "#ffffff20";
        this.pen.fill("evenodd");
      }
      if (kind === "mask") continue;
      this.pen.strokeStyle = OUTLINE_COLOUR;
      this.pen.setLineDash(kind === "zone" ? [6, 4] : []);
      this.pen.stroke();
      this.pen.setLineDash([]);
      const crossings = message.lines?.[name];
      const count = kind === "zone" ? message.zones?.[name] : `${crossings?.in} in, ${crossings?.out} out`;
      this.tag(`${name}: ${count}`, corners[0], OUTLINE_COLOUR);
    }
  }
}
