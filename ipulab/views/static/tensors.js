// A tensor's values as a table, with each cell in its owner's colour.

/** "[2, 3]" for a place in the flattened tensor; "" at rank 0. */
function subscript(shape, place) {
  const indices = [];
  for (const size of [...shape].reverse()) {
    indices.unshift(place % size);
    place = Math.floor(place / size);
  }
  return shape.length ? `[${indices.join(", ")}]` : "";
}

/** Draws a `grids.value_table`. Cells carry data-index, data-owner and data-changed. */
function valueTable(view, table, name) {
  if (!table.text.length) return h("div.ipu-note", "no elements");
  const cell = (i) => {
    const [index, owner, text] = [table.index[i], table.owners[i], table.text[i]];
    if (index < 0) return h("td.ipu-gap", text);
    const background = ownerColour(view.theme, owner);
    const lines = [`${name}${subscript(table.shape, index)} = ${text}`];
    if (owner >= 0) lines.push(`on tile ${owner}`);
    if (table.changed[i]) lines.push("changed");
    const attributes = {
      style: { background, color: inkOn(background) },
      "data-index": index,
      "data-owner": owner,
      "data-changed": Boolean(table.changed[i]),
      onmousemove: (event) => view.tooltip(event, lines),
      onmouseleave: (event) => view.tooltip(event, null),
    };
    return h("td", attributes, text);
  };
  const width = table.columns.length;
  const labelled = table.rows.some(Boolean);
  const header = table.columns.map((label) => h("th", { scope: "col" }, label));
  const rows = table.rows.map((label, row) =>
    h(
      "tr",
      labelled && h("th", { scope: "row" }, label),
      range(width).map((column) => cell(row * width + column)),
    ),
  );
  return h(
    "div.ipu-scroll",
    h(
      "table.ipu-values",
      { "aria-label": name },
      table.columns.some(Boolean) && h("thead", h("tr", labelled && h("th"), header)),
      h("tbody", rows),
    ),
  );
}
