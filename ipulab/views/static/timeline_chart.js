// The Timeline's two canvases: the tiles against time, and one tile's workers.

const GUTTER = 62;
const LANE = 20;

class Chart {
  /** `columns` are those in sight: each has items `first` to `stop`, and its share of a window. */
  constructor(view, axis, columns) {
    Object.assign(this, { view, axis, columns, bands: axis.strip.bands, rows: view.data.rows });
    this.count = this.rows.first.length;
    this.pitch = clamp(Math.floor(368 / this.count), 2, 26);
    this.thickness = this.pitch - (this.pitch >= 8 ? 2 : 0);
    this.namesTop = LANE * this.bands.lanes;
    this.top = this.namesTop + LANE + 2;
    this.bottom = this.top + this.pitch * this.count;
    this.height = this.bottom + 22;
  }

  extent(first, stop) {
    return [this.axis.x(this.axis.edges[first]), this.axis.x(this.axis.edges[stop])];
  }

  /** What is at a point: {band}, {fold}, or {column, row}, with no row among the phases' names. */
  at(x, y) {
    const { axis, bands } = this;
    if (x < axis.left || x > axis.right || y >= this.bottom) return null;
    const item = interval(axis.edges, axis.position(x));
    if (y < this.namesTop) {
      const lane = Math.floor(y / LANE);
      const within = (first, k) => bands.lane[k] === lane && first <= item && item < bands.stop[k];
      const band = bands.first.findIndex(within);
      return band < 0 ? null : { band };
    }
    if (axis.strip.folds[item]) return { fold: item };
    const column = this.columns.find(({ first, stop }) => first <= item && item < stop);
    return column && { column, row: y < this.top ? null : Math.floor((y - this.top) / this.pitch) };
  }

  draw(surface, tile) {
    const { theme } = this.view;
    const { axis, rows, pitch, thickness } = this;
    const muted = { size: 11, colour: theme.muted, align: "right" };
    this.drawBands(surface);
    for (let row = 0; row < this.count; row++) {
      surface.rect(axis.left, this.top + row * pitch, axis.right - axis.left, thickness, theme.waiting);
    }
    for (const column of this.columns) this.drawColumn(surface, column);
    this.drawFolds(surface);
    surface.text(axis.left - 6, this.namesTop + LANE / 2, "phase", muted);
    const every = pitch >= 13 ? 1 : 2 ** Math.ceil(Math.log2(24 / pitch));
    for (let row = 0; row < this.count; row += every) {
      const y = this.top + row * pitch + thickness / 2;
      surface.text(axis.left - 6, y, `tile ${rows.first[row]}`, muted);
    }
    const chosen = rows.first.findIndex((first, row) => first <= tile && tile <= rows.last[row]);
    if (tile != null && chosen >= 0) {
      const [y, ring] = [this.top + chosen * pitch, { stroke: theme.ink, lineWidth: 1.5 }];
      surface.box(axis.left, y, axis.right - axis.left, thickness, null, ring);
    }
    this.drawAxis(surface);
  }

  drawColumn(surface, { first, stop, share, phase }) {
    const { theme, data } = this.view;
    const { axis, count, pitch, thickness } = this;
    const [start, length] = [axis.edges[first], axis.edges[stop] - axis.edges[first]];
    const least = phase ? 1 : 0; // so that a very short phase can still be seen
    for (let row = 0; row < count; row++) {
      let position = start;
      data.layers.forEach((look, layer) => {
        const span = share[layer * count + row] * length;
        if (!span) return;
        const [x0, x1] = [axis.x(position), axis.x((position += span))];
        const y = this.top + row * pitch;
        if (x1 > x0) surface.rect(x0, y, Math.max(least, x1 - x0), thickness, theme[look]);
      });
    }
    const [x0, x1] = this.extent(first, stop);
    if (!phase || x1 <= x0) return;
    const [colour, room] = [theme[phase.look], x1 - x0 - 7];
    surface.rect(x0, this.namesTop, Math.max(1, x1 - x0 - (x1 - x0 > 4)), LANE - 2, colour);
    const style = { size: 11, colour: inkOn(colour), maxWidth: room };
    let name = phase.look === "sync" ? "sync" : phase.name;
    if (surface.measure(name, style) > room) name = name.split("/").at(-1);
    if (room >= Math.min(44, surface.measure(name, style))) {
      surface.text(x0 + 3, this.namesTop + 9, name, style);
    }
  }

  drawBands(surface) {
    const { theme } = this.view;
    const { first, stop, lane, label, labels } = this.bands;
    for (let k = 0; k < first.length; k++) {
      const [x0, x1] = this.extent(first[k], stop[k]);
      const [y, width] = [LANE * lane[k] + 0.5, x1 - x0 - 1];
      if (width < 2) continue;
      surface.box(x0, y, width, LANE - 3, theme.panel, { stroke: theme.rule, radius: 2 });
      const style = { size: 11, maxWidth: width - 9 };
      if (width > 36) surface.text(x0 + 5, y + 8.5, labels[label[k]].text, style);
    }
  }

  drawFolds(surface) {
    const { theme } = this.view;
    const [top, bottom] = [this.namesTop, this.bottom - this.pitch + this.thickness];
    for (const [item, [label]] of Object.entries(this.axis.strip.folds)) {
      const [x0, x1] = this.extent(+item, +item + 1);
      if (x1 - x0 < 3) continue;
      surface.rect(x0, top, x1 - x0, bottom - top, theme.empty);
      surface.context.setLineDash([4, 3]);
      for (const x of [x0, x1]) surface.line(x, top, x, bottom, theme.muted);
      surface.context.setLineDash([]);
      const [lines, style] = [label.split(" "), { size: 11, align: "center" }];
      if (lines.some((line) => surface.measure(line, style) + 4 >= x1 - x0)) continue;
      lines.forEach((line, k) => surface.text((x0 + x1) / 2, (top + bottom) / 2 - 7 + 14 * k, line, style));
    }
  }

  drawAxis(surface) {
    const { axis, bottom } = this;
    const muted = { size: 11, colour: this.view.theme.muted };
    surface.text(axis.left - 12, bottom + 13, "cycle", { ...muted, align: "right" });
    let free = -Infinity;
    for (const [position, cycle] of axis.ticks()) {
      const [x, label] = [axis.x(position), commas(cycle)];
      const width = surface.measure(label, muted);
      const start = clamp(x - width / 2, axis.left - 4, axis.right - width);
      if (start < free) continue;
      surface.line(x, bottom, x, bottom + 4, muted.colour);
      free = start + surface.text(start, bottom + 13, label, muted) + 12;
    }
  }
}

/** Draws the `bars` of workers.tile_in_phase, and makes them answer the mouse. */
function drawWorkers(surface, width, { bars, cycles, busy, workers, sentence }) {
  const { theme } = surface.view;
  const scale = (width - GUTTER) / Math.max(1, cycles);
  const muted = { size: 11, colour: theme.muted };
  surface.begin(width, 22 * workers + 16, sentence);
  for (const worker of range(workers)) {
    surface.rect(GUTTER, 22 * worker, width - GUTTER, 20, theme.waiting);
    surface.rect(GUTTER, 22 * worker, busy * scale, 20, theme.empty);
    surface.text(GUTTER - 6, 22 * worker + 10, `worker ${worker}`, { ...muted, align: "right" });
  }
  for (const [worker, start, length, label] of bars) {
    const [x, style] = [GUTTER + start * scale, { size: 11, colour: inkOn(theme.compute) }];
    surface.rect(x, 22 * worker, Math.max(1, length * scale - 1), 20, theme.compute);
    if (surface.measure(label, style) + 8 < length * scale) surface.text(x + 4, 22 * worker + 10, label, style);
  }
  surface.text(GUTTER, 22 * workers + 8, "0", muted);
  surface.text(width, 22 * workers + 8, quantity(cycles, "cycles"), { ...muted, align: "right" });
  surface.track({
    find(x, y) {
      const [row, cycle] = [Math.floor(y / 22), (x - GUTTER) / scale];
      return bars.find(([worker, start, length]) => worker === row && start <= cycle && cycle < start + length);
    },
    tip: ([worker, start, length, label]) => [
      label,
      `${quantity(length, "cycles")} on worker ${worker}, from cycle ${commas(start)} of the phase`,
    ],
  });
}
