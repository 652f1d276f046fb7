// Compare. Both runs share the scale of the bars and of the heatmaps, and one hovered tile.

function mount(view) {
  const { verdict, bars, runs, table, looks } = view.data;
  const options = Object.entries(runs[0].metrics).map(([name, metric]) => [name, metric.label]);
  const metricButtons = segmented("Metric", options, (metric) => view.set({ metric }));
  const barSurfaces = bars.map((_, k) => new Surface(view, `time-${k}`));
  const [barKey, heatKey] = [h("div"), h("div")];
  const sides = runs.map((run, k) => {
    const [surface, sentence] = [new Surface(view, `tiles-${k}`), h("div.ipu-note")];
    const element = h("div.ipu-stack", h("div.ipu-heading", run.name), surface.element, sentence);
    return { run, surface, sentence, element };
  });
  fill(
    view.body,
    h("div.ipu-heading", verdict),
    barSurfaces.map((surface, k) => [
      k > 0 && h("div.ipu-note", "Without host phases:"),
      surface.element,
    ]),
    barKey,
    h("div.ipu-scroll", dataTable(table.headings, table.rows)),
    metricButtons,
    h(
      "div.ipu-columns",
      sides.map((side) => side.element),
    ),
    heatKey,
  );

  let [hovered, top] = [null, 0];
  const metricOf = (run) => run.metrics[view.get("metric")];

  /** One pair of bars, on one scale. */
  function drawBars(surface, pair) {
    const { theme, width } = view;
    const widest = Math.max(...runs.map((run) => surface.measure(run.name)));
    const gutter = Math.min(180, width / 4, widest + 1);
    const sums = pair.map((bar) => total(Object.values(bar)));
    const longest = Math.max(1, ...sums);
    const scale = (width - gutter - 20 - surface.measure(quantity(longest, "cycles"))) / longest;
    const label = runs.map((run, row) => `${run.name}: ${quantity(sums[row], "cycles")}`);
    const segments = [];
    surface.begin(width, 54, label.join(". "));
    pair.forEach((bar, row) => {
      const y = 30 * row + 12;
      let x = gutter + 10;
      surface.text(gutter, y, runs[row].name, { align: "right", maxWidth: gutter });
      for (const [look, cycles] of Object.entries(bar)) {
        const [length, colour] = [cycles * scale, theme[look]];
        const style = { size: 11, colour: inkOn(colour), align: "center" };
        surface.rect(x, y - 12, length, 24, colour);
        if (length > 44) surface.text(x + length / 2, y, compact(cycles), style);
        segments.push({ row, look, cycles, from: x, to: x + length });
        x += length;
      }
      surface.text(x + 8, y, quantity(sums[row], "cycles"));
    });
    surface.track({
      find: (x, y) =>
        segments.find(({ row, from, to }) => row === Math.floor(y / 30) && from <= x && x < to),
      tip: ({ row, look, cycles }) => [
        runs[row].name,
        `${looks[look]}: ${quantity(cycles, "cycles")}, ${Math.round((100 * cycles) / sums[row])}%`,
      ],
    });
  }

  function drawTiles() {
    const width = view.width >= 700 ? Math.floor((view.width - 25) / 2) : view.width;
    for (const side of sides) {
      const { run, surface } = side;
      const { values, sentence } = metricOf(run);
      const place = { left: 2, top: 2 };
      side.grid = run.cards
        ? new TileCards(run.cards, width - 4, place)
        : new TileGrid(run.layout, width - 4, place);
      side.element.style.width = `${width}px`;
      side.sentence.textContent = sentence;
      surface.begin(width, side.grid.height + 2, `${run.name}. ${sentence}`);
      const colourOf = (tile) => heat(view.theme, values[tile], top);
      side.grid.draw(surface, colourOf, (tile) =>
        values[tile] || run.cards ? compact(values[tile]) : "",
      );
      if (hovered != null && hovered < values.length)
        side.grid.outline(surface, hovered, view.theme.ink);
    }
  }

  for (const side of sides) {
    const amount = (run, tile) => {
      const { values, unit } = metricOf(run);
      return tile < values.length && `${run.name}: ${quantity(values[tile], unit)}`;
    };
    side.surface.track({
      find: (x, y) => side.grid.at(x, y),
      tip: (tile) => [`tile ${tile}`, ...runs.map((run) => amount(run, tile))],
      hover(tile) {
        if (tile === hovered) return;
        hovered = tile;
        drawTiles();
      },
    });
    side.surface.element.locate = (tile) => side.grid.centre(tile);
  }

  return function paint() {
    top = Math.max(...runs.map((run) => largest(metricOf(run).values)));
    metricButtons.show(view.get("metric"));
    bars.forEach((pair, k) => drawBars(barSurfaces[k], pair));
    const seen = Object.keys(looks).filter((look) => bars[0].some((bar) => bar[look]));
    fill(barKey, legend(seen.map((look) => [view.theme[look], looks[look]])));
    drawTiles();
    fill(heatKey, heatLegend(view.theme, top, metricOf(runs[0]).unit));
    view.mark({ metric: view.get("metric"), top });
    view.say(runs.map((run) => `${run.name}. ${metricOf(run).sentence}`).join(" "));
  };
}
