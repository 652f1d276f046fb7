// Every tile of a target as a grid: 4 of them as labelled cards, 23,552 as a block for each IPU.

class TileGrid {
  /** `layout` is a `grids.TileLayout`. The grid fits `width`, with its corner at (left, top). */
  constructor(layout, width, { left = 0, top = 0, maxHeight = 380 } = {}) {
    const { columns, rows, across } = layout;
    this.layout = layout;
    this.numIpus = layout.num_tiles / layout.tiles_per_ipu;
    const down = Math.ceil(this.numIpus / across);
    const header = this.numIpus > 1 ? 18 : 0;
    this.gutter = this.numIpus === 1 && columns > 16 ? 34 : 0;
    const wide = (width - this.gutter - 12 * (across - 1)) / (across * columns);
    const pitch = Math.min(72, wide, Math.max(3, (maxHeight / down - header) / rows));
    this.pitch = pitch >= 5 ? Math.floor(pitch) : pitch;
    this.side = this.pitch - (this.pitch >= 26 ? 4 : this.pitch >= 5 ? 1 : 0);
    this.blockWidth = columns * this.pitch + 12;
    this.blockHeight = rows * this.pitch + header + 4;
    [this.left, this.top] = [left + this.gutter, top + header];
    this.width = this.gutter + across * this.blockWidth - 12;
    this.height = down * this.blockHeight;
  }

  /** The top left corner of a tile's square, whose side is `this.side`. */
  corner(tile) {
    const { tiles_per_ipu: perIpu, columns, across } = this.layout;
    const [ipu, within] = [Math.floor(tile / perIpu), tile % perIpu];
    return [
      this.left + (ipu % across) * this.blockWidth + (within % columns) * this.pitch,
      this.top +
        Math.floor(ipu / across) * this.blockHeight +
        Math.floor(within / columns) * this.pitch,
    ];
  }

  centre(tile) {
    return this.corner(tile).map((edge) => edge + this.side / 2);
  }

  /** The tile at a point, or null. */
  at(x, y) {
    const { tiles_per_ipu: perIpu, columns, across } = this.layout;
    [x, y] = [x - this.left, y - this.top];
    const blockColumn = Math.floor(x / this.blockWidth);
    const ipu = Math.floor(y / this.blockHeight) * across + blockColumn;
    const column = Math.floor((x % this.blockWidth) / this.pitch);
    const within = Math.floor((y % this.blockHeight) / this.pitch) * columns + column;
    const inside = x >= 0 && y >= 0 && blockColumn < across && column < columns;
    return inside && within < perIpu && ipu < this.numIpus ? ipu * perIpu + within : null;
  }

  /** `colourOf(tile)` fills each tile. Large tiles also show the text `valueOf(tile)`. */
  draw(surface, colourOf, valueOf = () => "") {
    const { num_tiles: numTiles, tiles_per_ipu: perIpu, columns } = this.layout;
    const { side } = this;
    for (let tile = 0; tile < numTiles; tile++) {
      const [x, y] = this.corner(tile);
      if (this.pitch < 26) surface.rect(x, y, side, side, colourOf(tile));
      else surface.tileCard(x, y, side, side, tile, colourOf(tile), valueOf(tile));
    }
    const muted = { size: 11, colour: surface.view.theme.muted };
    for (let ipu = 0; this.numIpus > 1 && ipu < this.numIpus; ipu++) {
      const [x, y] = this.corner(ipu * perIpu);
      surface.text(x, y - 9, `IPU ${ipu}`, muted);
    }
    const every = columns * (this.pitch >= 16 ? 1 : 4);
    for (let tile = 0; this.gutter && tile < numTiles; tile += every) {
      const [x, y] = this.corner(tile);
      surface.text(x - 5, y + side / 2, tile, { ...muted, align: "right" });
    }
  }

  /** Draw a ring round a tile. */
  outline(surface, tile, stroke, lineWidth = 2) {
    const [x, y] = this.corner(tile);
    // A small tile's ring stands off from it, on a halo, to be seen against any neighbours.
    const off = this.pitch >= 26 ? 1 : 3;
    const ring = (style) =>
      surface.box(x - off, y - off, this.side + 2 * off, this.side + 2 * off, null, {
        radius: 4,
        ...style,
      });
    if (off > 1) ring({ stroke: surface.view.theme.paper, lineWidth: lineWidth + 3 });
    ring({ stroke, lineWidth });
  }

  /** "tile 1500 (IPU 1)", or just "tile 3" on one IPU. */
  name(tile) {
    const ipu = Math.floor(tile / this.layout.tiles_per_ipu);
    return this.numIpus > 1 ? `tile ${tile} (IPU ${ipu})` : `tile ${tile}`;
  }
}

/** A few tiles, enlarged and in rows. It has the same methods as `TileGrid`. */
class TileCards {
  constructor(tiles, width, { left = 0, top = 0 } = {}) {
    // A square, or even rows.
    const [count, room] = [tiles.length, Math.max(1, Math.floor((width + 4) / 72))];
    const side = Math.sqrt(count);
    const square = Number.isInteger(side) && side >= 3 && side <= room;
    const across = square ? side : Math.ceil(count / Math.ceil(count / room)) || 1;
    Object.assign(this, { tiles, left, top, across });
    this.height = Math.ceil(tiles.length / this.across) * 52;
  }

  corner(tile) {
    const place = this.tiles.indexOf(tile);
    return [
      this.left + (place % this.across) * 72,
      this.top + Math.floor(place / this.across) * 52,
    ];
  }

  centre(tile) {
    const [x, y] = this.corner(tile);
    return [x + 34, y + 24];
  }

  at(x, y) {
    const [column, row] = [Math.floor((x - this.left) / 72), Math.floor((y - this.top) / 52)];
    return (
      (column >= 0 && column < this.across ? this.tiles[row * this.across + column] : null) ?? null
    );
  }

  draw(surface, colourOf, valueOf) {
    for (const tile of this.tiles) {
      surface.tileCard(...this.corner(tile), 68, 48, tile, colourOf(tile), valueOf(tile));
    }
  }

  outline(surface, tile, stroke, lineWidth = 2) {
    if (!this.tiles.includes(tile)) return;
    const [x, y] = this.corner(tile);
    surface.box(x - 1, y - 1, 70, 50, null, { stroke, lineWidth, radius: 5 });
  }
}
