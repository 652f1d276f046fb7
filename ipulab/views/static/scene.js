// Plays the marks of scene.py on a canvas.

const FLIGHT_MS = 550;
const STILL = matchMedia("(prefers-reduced-motion: reduce)");

/** The point that lies `share` of the way along a path of straight lines. */
function along(path, share) {
  const lengths = path.slice(1).map(([x, y], i) => Math.hypot(x - path[i][0], y - path[i][1]));
  let left = share * total(lengths);
  for (const [i, length] of lengths.entries()) {
    if (left < length)
      return path[i].map((from, k) => from + ((path[i + 1][k] - from) * left) / length);
    left -= length;
  }
  return path.at(-1);
}

class SceneCanvas {
  constructor(view, name) {
    this.view = view;
    this.surface = new Surface(view, name);
    this.element = this.surface.element;
    this.element.player = this; // for tests, which look up where a mark is
    this.surface.track({
      find: (x, y) => this.tipAt(x / this.zoom, y / this.zoom),
      tip: (lines) => lines,
    });
    view.onClose(() => cancelAnimationFrame(this.flight));
  }

  /** Draw a scene, scaled to `width`. With `moving`, its packets travel to their places. */
  show(scene, width, moving = false) {
    const { surface } = this;
    const zoom = width / scene.width;
    Object.assign(this, { scene, zoom });
    cancelAnimationFrame(this.flight);
    surface.begin(width, scene.height * zoom, scene.label);
    surface.context.scale(zoom, zoom);
    surface.scale *= zoom; // so that `tiles` still finds whole device pixels
    surface.context.lineCap = surface.context.lineJoin = "round";
    const packets = moving && !STILL.matches ? scene.marks.filter((m) => m.kind === "packet") : [];
    this.play(scene.marks.filter((mark) => !packets.includes(mark)));
    this.element.dataset.moving = packets.length > 0;
    if (packets.length) this.fly(packets);
  }

  play(marks, share = 1) {
    const colours = this.scene.colours[this.view.themeName()];
    for (const mark of marks) this[mark.kind](mark, colours[mark.colour], colours, share);
  }

  /** Move the packets over a copy of what stands still. */
  fly(packets) {
    const { context, element } = this.surface;
    const backdrop = new OffscreenCanvas(element.width, element.height);
    backdrop.getContext("2d").drawImage(element, 0, 0);
    const start = performance.now();
    const advance = () => {
      const time = Math.min(1, (performance.now() - start) / FLIGHT_MS);
      context.save();
      context.resetTransform();
      context.globalCompositeOperation = "copy";
      context.drawImage(backdrop, 0, 0);
      context.restore();
      this.play(packets, time * (2 - time));
      if (time < 1) this.flight = requestAnimationFrame(advance);
      else element.dataset.moving = false;
    };
    this.flight = requestAnimationFrame(advance);
  }

  box({ at, stroke, line, radius }, colour, colours) {
    this.surface.box(...at, colour, { stroke: colours[stroke], lineWidth: line, radius });
  }

  text({ at, text, style }, colour) {
    this.surface.text(...at, text, { ...style, colour });
  }

  wire({ path, line, head }, colour) {
    const plain = head ? path.slice(0, -1) : path;
    plain.slice(1).forEach((end, i) => this.surface.line(...plain[i], ...end, colour, line));
    if (head) this.surface.arrow(...path.slice(-2), colour, { width: line });
  }

  arc({ path, line, bend }, colour) {
    this.surface.arrow(...path, colour, { width: line, bend });
  }

  packet({ path, text, width, ink }, colour, colours, share) {
    const [x, y] = along(path, share);
    this.surface.box(x - width / 2, y - 8, width, 16, colour, { radius: 8 });
    this.surface.text(x, y, text, { size: 10, bold: true, align: "center", colour: colours[ink] });
  }

  tiles({ at: [x, y], columns, pitch, side, codes, key }, _, colours) {
    const { context, scale } = this.surface;
    const snap = (value) => Math.round(value * scale) / scale; // to whole device pixels
    const size = Math.max(snap(side), side < pitch ? 0 : Math.ceil(side * scale) / scale);
    key.forEach(([colour], wanted) => {
      context.fillStyle = colours[colour];
      codes.forEach((code, i) => {
        if (code !== wanted) return;
        const [column, row] = [i % columns, Math.floor(i / columns)];
        context.fillRect(snap(x + column * pitch), snap(y + row * pitch), size, size);
      });
    });
  }

  /** The lines of the tooltip at a point of the scene, or null. */
  tipAt(x, y) {
    for (const mark of this.scene?.marks ?? []) {
      if (!mark.at) continue;
      const [across, down] = [x - mark.at[0], y - mark.at[1]];
      if (across < 0 || down < 0) continue;
      if (mark.tip?.length && across < mark.at[2] && down < mark.at[3]) return mark.tip;
      if (mark.kind !== "tiles" || across >= mark.columns * mark.pitch) continue;
      const i = Math.floor(down / mark.pitch) * mark.columns + Math.floor(across / mark.pitch);
      if (i >= mark.codes.length) continue;
      const amounts = Object.entries(mark.amounts).filter(([, values]) => values[i]);
      const lines = amounts.map(([unit, values]) => `${commas(values[i])} ${unit}`);
      return [`tile ${mark.first + i}`, mark.key[mark.codes[i]][1], ...lines];
    }
    return null;
  }
}
