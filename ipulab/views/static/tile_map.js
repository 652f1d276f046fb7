// TileMap. Hovering an element rings its tile, and hovering a tile lights its elements.

function mount(view) {
  const { layout, metrics, elements, subject, cards } = view.data;
  const options = Object.entries(metrics).map(([name, metric]) => [name, metric.label]);
  const metricButtons = segmented("Metric", options, (metric) => view.set({ metric }));
  const tileInput = numberInput("Tile", layout.num_tiles - 1, (tile) => view.set({ tile }));
  const [sentence, key, details] = [
    h("div"),
    h("div.ipu-row.ipu-grow"),
    h("div.ipu-panel.ipu-stack"),
  ];
  const [tiles, tensor] = [new Surface(view, "tiles"), new Surface(view, "elements")];
  const tilesCaption = h("div.ipu-note");
  fill(
    view.body,
    metricButtons,
    h("div", h("div.ipu-heading", subject), sentence),
    h(
      "div.ipu-columns",
      elements && h("div", h("div.ipu-note", "the tile that holds each element"), tensor.element),
      h("div", elements && tilesCaption, tiles.element),
    ),
    h("div.ipu-row.ipu-spread", key, tileInput),
    details,
  );

  let map, grid, enlarged, top;
  let hovered = null;
  const metric = () => metrics[view.get("metric")];

  function arrange() {
    map = elements && new ElementMap(elements, view.width);
    const rest = map ? view.width - Math.max(map.width, 220) - 26 : 0;
    const beside = rest >= 340 && layout.num_tiles === layout.tiles_per_ipu;
    const width = (beside ? rest : view.width) - 4;
    enlarged = new TileCards(cards, width, { left: 2, top: beside ? ElementMap.HEADER : 2 });
    const below = enlarged.top + enlarged.height + (cards.length ? 8 : 3);
    grid = new TileGrid(layout, width, {
      left: 2,
      top: below,
      maxHeight: cards.length ? 190 : 380,
    });
    return { width: width + 4, height: below + grid.height + 2 };
  }

  function colourOf(tile) {
    const { values, limit } = metric();
    if (view.get("metric") === "owner")
      return ownerColour(view.theme, values[tile] ? Math.floor(tile / elements.group) : -1);
    return values[tile] > limit ? view.theme.error : heat(view.theme, values[tile], top);
  }

  function draw() {
    const { values, sentence: label } = metric();
    const { width, height } = arrange();
    const chosen = view.get("tile");
    tiles.begin(width, height, label);
    grid.draw(tiles, colourOf, (tile) => (values[tile] ? compact(values[tile]) : ""));
    enlarged.draw(tiles, colourOf, (tile) => compact(values[tile]));
    for (const tile of [chosen, hovered].filter((each) => each != null)) {
      for (const part of [grid, enlarged]) part.outline(tiles, tile, view.theme.ink);
    }
    if (map) {
      tensor.begin(map.width, map.height, `The elements of ${subject}, coloured by tile`);
      map.draw(tensor, hovered ?? chosen);
    }
    view.mark({ hovered: hovered ?? "" });
  }

  function hover(tile) {
    if (tile === hovered) return;
    hovered = tile;
    draw();
  }

  const choose = (tile) => view.set({ tile: tile === view.get("tile") ? null : tile });
  const owner = (element) => (element?.tile >= 0 ? element.tile : null);
  const amount = (tile) => `${metric().meaning}: ${quantity(metric().values[tile], metric().unit)}`;

  tiles.track({
    find: (x, y) => grid.at(x, y) ?? enlarged.at(x, y),
    tip: (tile) => [
      grid.name(tile),
      amount(tile),
      metric().values[tile] > metric().limit && "out of memory",
    ],
    hover,
    click: choose,
  });
  tensor.track({
    find: (x, y) => map.at(x, y),
    tip: ({ name, tile }) => [name, tile < 0 ? "unmapped" : `on ${grid.name(tile)}`],
    hover: (element) => hover(owner(element)),
    click: (element) => choose(owner(element)),
  });
  tiles.element.locate = (tile) => grid.centre(tile);
  tensor.element.locate = ([row, column]) => map.corner(row + 0.15, column + 0.15);

  tiles.element.tabIndex = 0;
  tiles.element.onkeydown = (event) => {
    const { columns, num_tiles: count } = layout;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (!step) return;
    event.preventDefault();
    view.set({ tile: clamp((view.get("tile") ?? -step) + step, 0, count - 1) });
  };

  return function paint() {
    const [name, tile] = [view.get("metric"), view.get("tile")];
    const { values, limit, unit } = metric();
    top = Math.min(largest(values), limit);
    metricButtons.show(name);
    tileInput.show(tile);
    tilesCaption.textContent = `${unit} on each tile`;
    sentence.textContent = metric().sentence;
    fill(
      key,
      name !== "owner" && heatLegend(view.theme, top, unit),
      largest(values) > limit && legend([[view.theme.error, "out of memory"]]),
      elements && h("div.ipu-note", elements.note),
    );
    draw();
    view.mark({ metric: name, tile: tile ?? "" });
    view.say(tile == null ? metric().sentence : `${grid.name(tile)}. ${amount(tile)}`);
    fill(details);
    const tables = tile != null && view.peek("tile", tile);
    if (!tables) return;
    fill(
      details,
      h("div.ipu-heading", `Tile ${tile}${tables.length ? "" : " holds nothing"}`),
      h(
        "div.ipu-columns",
        tables.map(({ headings, rows }) => dataTable(headings, rows)),
      ),
    );
  };
}
