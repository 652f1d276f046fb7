// The two pictures of a phase's transfers. Each has `width`, `height`, `draw`, `at` and `locate`.
// `at` gives {pair, lines}, where a pair is [source, destination]. The numbers: movements.py.

const tileName = (tile) => (tile < 0 ? "host" : `tile ${tile}`);
const samePair = (a, b) => a != null && b != null && a[0] === b[0] && a[1] === b[1];

class Arrows {
  static CARD = 30;

  constructor(arrows, look, width) {
    Object.assign(this, { arrows, look, width });
    this.pitch = Math.min(96, (width - 40) / arrows.columns);
    [this.y0, this.y1] = [Arrows.CARD + 2, Arrows.CARD + 128];
    this.height = this.y1 + Arrows.CARD + 3;
  }

  x(place) {
    return 40 + this.pitch * (this.arrows.columns / 2 + place);
  }

  /** The point that lies `share` of the way along an arrow. */
  along([, , , start, end], share) {
    return [this.x(start + share * (end - start)), this.y0 + share * (this.y1 - this.y0)];
  }

  locate(pair) {
    return this.along(
      this.arrows.pairs.find((each) => samePair(each, pair)),
      0.93,
    );
  }

  at(x, y) {
    const share = (y - this.y0) / (this.y1 - this.y0);
    if (share < 0 || share > 1) return null;
    let [nearest, least] = [null, 8];
    for (const pair of this.arrows.pairs) {
      const slope = ((pair[4] - pair[3]) * this.pitch) / (this.y1 - this.y0);
      const distance = Math.abs(x - this.along(pair, share)[0]) / Math.hypot(1, slope);
      if (distance < least) [nearest, least] = [pair, distance];
    }
    if (!nearest) return null;
    const [source, destination, bytes] = nearest;
    const lines = [`${tileName(source)} → ${tileName(destination)}`, quantity(bytes, "bytes")];
    return { pair: [source, destination], lines };
  }

  draw(surface, chosen) {
    const { theme } = surface.view;
    const { pairs, most } = this.arrows;
    this.drawTiles(surface, "from", this.arrows.senders, 0);
    this.drawTiles(surface, "to", this.arrows.receivers, this.y1 + 2);
    for (const [tile, place] of this.arrows.senders) {
      const [start, end] = [this.y0, this.y0 + 34].map((y) => [this.x(place), y]);
      if (this.arrows.unheard.includes(tile))
        surface.arrow(start, end, theme.muted, { dashed: true });
    }
    const picked = pairs.filter((pair) => samePair(pair, chosen));
    const draw = (pair, colour) => {
      const width = 1 + ((this.arrows.labelled ? 2.5 : 1) * pair[2]) / most;
      surface.arrow(this.along(pair, 0), this.along(pair, 1), colour, { width });
    };
    const colour = theme[this.look];
    for (const pair of pairs) draw(pair, picked.length ? mix(colour, theme.paper, 0.7) : colour);
    for (const pair of picked) draw(pair, colour);
    this.drawLabels(surface, picked.length || !this.arrows.labelled ? picked : pairs);
  }

  drawTiles(surface, words, tiles, y) {
    const { theme } = surface.view;
    const [width, middle] = [this.pitch - Math.min(8, this.pitch / 10), y + Arrows.CARD / 2];
    surface.text(32, middle, words, { size: 11, colour: theme.muted, align: "right" });
    for (const [tile, place] of tiles) {
      const left = this.x(place) - width / 2;
      if (tile >= 0) {
        surface.tileCard(left, y, width, Arrows.CARD, tile, ownerColour(theme, tile));
      } else {
        surface.box(left, y, width, Arrows.CARD, theme.host, { radius: 4 });
        surface.text(this.x(place), middle, "host", {
          size: 11,
          colour: inkOn(theme.host),
          align: "center",
        });
      }
    }
  }

  /** Each label goes at the first point on its arrow where it covers no other. */
  drawLabels(surface, pairs) {
    const [taken, style] = [[], { size: 10, align: "center" }];
    for (const pair of pairs) {
      const text = `${compact(pair[2])} B`;
      const width = surface.measure(text, style) + 6;
      const free = ([x, y]) =>
        taken.every(
          ([a, b, other]) => Math.abs(x - a) > (width + other) / 2 || Math.abs(y - b) > 15,
        );
      const point = [0.36, 0.62, 0.2, 0.49, 0.76]
        .map((share) => this.along(pair, share))
        .find(free);
      if (!point) continue;
      taken.push([...point, width]);
      surface.box(point[0] - width / 2, point[1] - 7, width, 14, surface.view.theme.paper, {
        radius: 3,
      });
      surface.text(...point, text, style);
    }
  }
}

class Matrix {
  static LEFT = 56;
  static TOP = 32;

  constructor(matrix, width) {
    this.matrix = matrix;
    [this.rows, this.columns] = [matrix.rows[0].length, matrix.columns[0].length];
    const side = Math.min(368, width - Matrix.LEFT - 16);
    const fit = (count) => clamp(Math.floor(side / count), 2, 40);
    [this.cellHeight, this.cellWidth] = [fit(this.rows), fit(this.columns)];
    this.width = Matrix.LEFT + Math.max(40, this.cellWidth * this.columns) + 16;
    this.height = Matrix.TOP + Math.max(52, this.cellHeight * this.rows) + 2;
  }

  corner(row, column) {
    return [Matrix.LEFT + column * this.cellWidth, Matrix.TOP + row * this.cellHeight];
  }

  /** The row and column that hold a pair. */
  cellOf([source, destination]) {
    const find = ([firsts, lasts], tile) =>
      lasts.findIndex((last, k) => firsts[k] <= tile && tile <= last);
    return [find(this.matrix.rows, source), find(this.matrix.columns, destination)];
  }

  locate(pair) {
    return this.corner(...this.cellOf(pair).map((index) => index + 0.5));
  }

  at(x, y) {
    const { matrix } = this;
    const row = Math.floor((y - Matrix.TOP) / this.cellHeight);
    const column = Math.floor((x - Matrix.LEFT) / this.cellWidth);
    const k = matrix.cells.indexOf(row * this.columns + column);
    if (k < 0 || column < 0 || column >= this.columns) return null;
    const name = ([firsts, lasts], n) =>
      firsts[n] === lasts[n] ? tileName(firsts[n]) : `tiles ${firsts[n]}-${lasts[n]}`;
    const route = `${name(matrix.rows, row)} → ${name(matrix.columns, column)}`;
    return {
      pair: [matrix.source[k], matrix.destination[k]],
      lines: [route, quantity(matrix.bytes[k], "bytes")],
    };
  }

  draw(surface, chosen) {
    const { theme } = surface.view;
    const { matrix, cellWidth: width, cellHeight: height } = this;
    const [top, gap] = [largest(matrix.bytes), Math.min(width, height) >= 8 ? 1 : 0];
    const bytes = new Map(Array.from(matrix.cells, (cell, k) => [cell, matrix.bytes[k]]));
    for (let cell = 0; cell < this.rows * this.columns; cell++) {
      const [x, y] = this.corner(Math.floor(cell / this.columns), cell % this.columns);
      const colour = heat(theme, bytes.get(cell), top);
      surface.rect(x, y, width - gap, height - gap, colour);
      if (!bytes.has(cell) || Math.min(width, height) < 36) continue;
      const style = { size: 10, colour: inkOn(colour), align: "center" };
      surface.text(x + width / 2, y + height / 2, compact(bytes.get(cell)), style);
    }
    this.drawAxes(surface);
    const cell = chosen && this.cellOf(chosen);
    if (cell && !cell.includes(-1)) {
      const [x, y] = this.corner(...cell);
      surface.box(x - 1, y - 1, width + 1, height + 1, null, { stroke: theme.ink, lineWidth: 2 });
    }
  }

  drawAxes(surface) {
    const muted = { size: 10, colour: surface.view.theme.muted };
    const label = (tile) => (tile < 0 ? "host" : `${tile}`);
    const every = (pitch, room) =>
      pitch >= room ? 1 : 2 ** Math.ceil(Math.log2((1.5 * room) / pitch));
    const [[senders], [receivers]] = [this.matrix.rows, this.matrix.columns];
    for (let row = 0; row < this.rows; row += every(this.cellHeight, 14)) {
      const [x, y] = this.corner(row + 0.5, 0);
      surface.text(x - 5, y, label(senders[row]), { ...muted, align: "right" });
    }
    const room = surface.measure(label(receivers.at(-1)), muted) + 6;
    for (let column = 0; column < this.columns; column += every(this.cellWidth, room)) {
      const [x, y] = this.corner(0, column + 0.5);
      surface.text(x, y - 8, label(receivers[column]), { ...muted, align: "center" });
    }
    surface.text(Matrix.LEFT, 7, "to tile", { size: 11 });
    surface.context.save();
    surface.context.translate(7, (Matrix.TOP + this.height) / 2);
    surface.context.rotate(-Math.PI / 2);
    surface.text(0, 0, "from tile", { size: 11, align: "center" });
    surface.context.restore();
  }
}
