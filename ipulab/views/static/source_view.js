// SourceView: a row for each line of source, with a bar for its cycles.

function mount(view) {
  const { types, note } = view.data;
  const onchange = () => view.set({ vertex_type: menu.value });
  const options = types.map(({ name }) => h("option", { value: name }, name));
  const menu = h("select.ipu-input", { "aria-label": "Vertex type", onchange }, options);
  const [sentence, listing] = [h("span"), h("div.ipu-scroll")];
  fill(
    view.body,
    h("div.ipu-row", types.length > 1 && menu, sentence),
    listing,
    h("div.ipu-note", note),
  );

  return function paint() {
    const type = types.find(({ name }) => name === view.get("vertex_type"));
    if (!type) return;
    const costs = type.lines.map(([, , , cycles]) => cycles);
    const [sum, most] = [total(costs), largest(costs)];
    const rows = type.lines.map(([file, line, text, cycles], k) => [
      file !== type.lines[k - 1]?.[0] &&
        h("tr", h("th.ipu-number", "cycles"), h("th", { colspan: 3 }), h("th", file)),
      h(
        "tr",
        { "data-line": line, "data-cycles": cycles },
        h("td.ipu-number", cycles > 0 && commas(cycles)),
        h(
          "td.ipu-number.ipu-note",
          cycles > 0 && (200 * cycles < sum ? "<1%" : `${Math.round((100 * cycles) / sum)}%`),
        ),
        h("td", cycles > 0 && h("div.ipu-cost", { style: { width: `${(84 * cycles) / most}px` } })),
        h("td.ipu-number.ipu-note", line),
        h("td.ipu-mono.ipu-code", text),
      ),
    ]);
    menu.value = type.name;
    sentence.textContent = type.sentence;
    fill(listing, h("table.ipu-table.ipu-source", h("tbody", rows)));
    view.mark({ vertexType: type.name });
    view.say(type.sentence);
  };
}
