// A tensor's elements, each in the colour of its tile. The numbers come from element_map.py.

class ElementMap {
  static HEADER = 16;

  /** `width` is the most that it may take. */
  constructor(elements, width) {
    const [cellHeight, cellWidth] = elements.cell;
    this.elements = elements;
    this.squeeze = Math.min(1, (width - elements.gutter - 12) / (cellWidth * elements.columns));
    [this.cellHeight, this.cellWidth] = [cellHeight, cellWidth * this.squeeze];
    this.width = elements.size ? elements.gutter + this.cellWidth * elements.columns + 12 : 90;
    this.height = ElementMap.HEADER + Math.max(16, cellHeight * elements.rows) + 6;
  }

  /** The top left corner of a cell. */
  corner(row, column) {
    const { gutter } = this.elements;
    return [gutter + column * this.cellWidth, ElementMap.HEADER + row * this.cellHeight];
  }

  /** The element at a point, as {row, column, tile, name}, or null. */
  at(x, y) {
    const { rows, columns, owners, steps, shape, gutter, name } = this.elements;
    const row = Math.floor((y - ElementMap.HEADER) / this.cellHeight);
    const column = Math.floor((x - gutter) / this.cellWidth);
    const tile = owners[row * columns + column];
    if (!(row >= 0 && row < rows && column >= 0 && column < columns) || tile === -2) return null;
    const place = row * steps[0] * this.elements.full_columns + column * steps[1];
    return { row, column, tile, name: name + subscript(shape, place) };
  }

  /** If `chosen` is a tile that holds some of the elements, the others are faded. */
  draw(surface, chosen) {
    const { theme } = surface.view;
    const { rows, columns, owners, labels, size } = this.elements;
    const muted = { size: 10, colour: theme.muted };
    if (!size) return void surface.text(0, 24, "no elements", { colour: theme.muted });
    const fading = chosen != null && owners.includes(chosen);
    const faded = theme.owners.map((colour) => mix(colour, theme.paper, 0.7));
    const colourOf = (tile) => {
      const group = Math.floor(tile / this.elements.group);
      const fade = fading && tile !== chosen && tile >= 0;
      return fade ? faded[group % faded.length] : ownerColour(theme, group);
    };
    const gap = Math.min(this.cellWidth, this.cellHeight) >= 6 ? 1 : 0;
    for (let row = 0; row < rows; row++) {
      for (let column = 0, run; column < columns; column += run) {
        const tile = owners[row * columns + column];
        run = 1;
        while (!gap && column + run < columns && owners[row * columns + column + run] === tile)
          run++;
        const [x, y] = this.corner(row, column);
        const [width, height] = [run * this.cellWidth - gap, this.cellHeight - gap];
        if (tile !== -2) surface.rect(x, y, width, height, colourOf(tile));
      }
    }
    const coverLines = gap && labels.length < owners.filter((tile) => tile >= 0).length;
    for (const [row, column, tile] of this.squeeze > 0.8 ? labels : []) {
      const style = { size: 11, align: "center", colour: inkOn(colourOf(tile)) };
      const [x, y] = this.corner(row, column);
      const [room, tall] = [surface.measure(`t${tile}`, style) + 6, clamp(this.cellHeight, 10, 18)];
      if (coverLines) surface.rect(x - room / 2, y - tall / 2, room, tall, colourOf(tile));
      surface.text(x, y, `t${tile}`, style);
    }
    for (const [row, label] of this.elements.row_ticks) {
      const [x, y] = this.corner(row + 0.5, 0);
      surface.text(x - 5, y, label, { ...muted, align: "right" });
    }
    for (const [column, label] of this.elements.column_ticks) {
      surface.text(this.corner(0, column + 0.5)[0], 8, label, { ...muted, align: "center" });
    }
  }
}
