// Compare. Both runs share the scale of the bars and of the heatmaps, and one hovered tile.

function mount(view) {
  const { verdict, runs, table, looks } = view.data;
  const options = Object.entries(runs[0].metrics).map(([name, metric]) => [name, metric.label]);
  const metricButtons = segmented("Metric", options, (metric) => view.set({ metric }));
  const [bars, barKey, heatKey] = [new Surface(view, "time"), h("div"), h("div")];
  const sides = runs.map((run, k) => {
    const [surface, sentence] = [new Surface(view, `tiles-${k}`), h("div.ipu-note")];
    const element = h("div.ipu-stack", h("div.ipu-heading", run.name), surface.element, sentence);
    return { run, surface, sentence, element };
  });
  fill(
    view.body,
    h("div.ipu-heading", verdict),
    bars.element,
    barKey,
    h("div.ipu-scroll", dataTable(table.headings, table.rows)),
    metricButtons,
    h(
      "div.ipu-columns",
      sides.map((side) => side.element),
    ),
    heatKey,
  );

  let segments = [];
  let [hovered, top] = [null, 0];
  const metricOf = (run) => run.metrics[view.get("metric")];

  function drawBars() {
    const { theme, width } = view;
    const gutter = Math.min(
      180,
      width / 4,
      Math.max(...runs.map((run) => bars.measure(run.name))) + 1,
    );
    const longest = Math.max(1, ...runs.map((run) => run.total));
    const scale = (width - gutter - 20 - bars.measure(quantity(longest, "cycles"))) / longest;
    bars.begin(
      width,
      54,
      runs.map((run) => `${run.name}: ${quantity(run.total, "cycles")}`).join(". "),
    );
    segments = [];
    runs.forEach((run, row) => {
      const y = 30 * row + 12;
      let x = gutter + 10;
      bars.text(gutter, y, run.name, { align: "right", maxWidth: gutter });
      for (const [look, cycles] of Object.entries(run.cycles)) {
        const [length, style] = [
          cycles * scale,
          { size: 11, colour: inkOn(theme[look]), align: "center" },
        ];
        bars.rect(x, y - 12, length, 24, theme[look]);
        if (length > 44) bars.text(x + length / 2, y, compact(cycles), style);
        segments.push({ run, row, look, cycles, from: x, to: (x += length) });
      }
      bars.text(x + 8, y, quantity(run.total, "cycles"));
    });
    const seen = Object.keys(looks).filter((look) => runs.some((run) => run.cycles[look]));
    fill(barKey, legend(seen.map((look) => [theme[look], looks[look]])));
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

  bars.track({
    find: (x, y) =>
      segments.find(({ row, from, to }) => row === Math.floor(y / 30) && from <= x && x < to),
    tip: ({ run, look, cycles }) => [
      run.name,
      `${looks[look]}: ${quantity(cycles, "cycles")}, ${Math.round((100 * cycles) / run.total)}% of the run`,
    ],
  });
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
    drawBars();
    drawTiles();
    fill(heatKey, heatLegend(view.theme, top, metricOf(runs[0]).unit));
    view.mark({ metric: view.get("metric"), top });
    view.say(runs.map((run) => `${run.name}. ${metricOf(run).sentence}`).join(" "));
  };
}
