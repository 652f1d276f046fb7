// ExchangeTrace: controls for going through the phases that move data, and the table of transfers.

function mount(view) {
  const { gaps, like, steps, choices } = view.data;
  let sum = 0;
  const moving = Array.from(gaps, (gap) => (sum += gap));
  const position = () => moving.indexOf(view.get("phase")); // -1 for the whole run
  const goTo = (phase) => view.set({ phase, transfer: null });
  const step = (by) => moving.length && goTo(moving[clamp(position() + by, 0, moving.length - 1)]);

  const [previous, next] = [button("Previous", () => step(-1)), button("Next", () => step(1))];
  const scrubber = slider("Phase", (place) => goTo(moving[place]));
  const onchange = () => goTo(menu.value === "all" ? "all" : choices[menu.value][1]);
  const menu = h(
    "select.ipu-input",
    { "aria-label": "Go to", style: { width: "17em" }, onchange },
    h("option", { value: "all" }, "Whole run"),
    choices.map(([, , name], k) => h("option", { value: k }, name)),
  );
  const styles = segmented(
    "Style",
    [
      ["arrows", "Arrows"],
      ["matrix", "Matrix"],
    ],
    (style) => view.set({ style }),
  );
  const surface = new Surface(view, "transfers");
  const [heading, sentence, table] = [h("div.ipu-heading"), h("div"), h("div.ipu-scroll")];
  const [beside, note] = [h("div.ipu-stack.ipu-grow"), h("div.ipu-note")];
  const shown = [h("div", heading, sentence), h("div.ipu-columns", surface.element, beside), table];
  fill(view.body, h("div.ipu-row", previous, next, scrubber, menu, styles), shown, note);

  let picture;
  let hovered = null;
  const choose = (pair) =>
    view.set({ transfer: samePair(pair, view.get("transfer")) ? null : pair });

  function draw() {
    surface.begin(picture.width, picture.height, sentence.textContent);
    picture.draw(surface, hovered ?? view.get("transfer"));
  }

  function hover(pair) {
    if (!picture || pair === hovered || samePair(pair, hovered)) return;
    hovered = pair;
    draw();
  }

  surface.track({
    find: (x, y) => picture?.at(x, y),
    tip: (found) => found.lines,
    hover: (found) => hover(found?.pair ?? null),
    click: (found) => choose(found?.pair ?? null),
  });
  surface.element.locate = (pair) => picture.locate(pair);
  surface.element.tabIndex = 0;
  surface.element.onkeydown = (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!by) return;
    event.preventDefault();
    step(by);
  };

  function list({ headings, rows, pairs, note: words }) {
    fill(table, rows.length > 0 && dataTable(headings, rows));
    table.querySelectorAll("tbody tr").forEach((row, k) => {
      row.onmouseenter = () => hover(pairs[k]);
      row.onmouseleave = () => hover(null);
    });
    const hint =
      rows.length && !view.get("transfer") ? "Click a transfer to see its elements and cause." : "";
    note.textContent = `${words} ${hint} ${view.data.note}`.trim();
  }

  return function paint() {
    const { theme } = view;
    const [place, phase, transfer] = [position(), view.get("phase"), view.get("transfer")];
    const key = place < 0 ? "all" : like[place];
    previous.disabled = place <= 0;
    next.disabled = place === moving.length - 1;
    scrubber.show(Math.max(0, place), moving.length - 1, `phase ${phase}`);
    menu.value = place < 0 ? "all" : choices.findIndex(([number]) => number === steps[place]);

    // Until the answer is here, what shows belongs to another phase.
    for (const part of shown) part.classList.add("ipu-stale");
    const answer = view.peek("picture", key);
    if (!answer) return;
    for (const part of shown) part.classList.remove("ipu-stale");
    const { arrows, matrix, causes, look } = answer;
    const asked = view.get("style");
    const style =
      arrows && (asked === "arrows" || (asked === "auto" && arrows.clear)) ? "arrows" : "matrix";
    styles.show(style);
    styles.firstChild.disabled = !arrows;
    heading.textContent = (place < 0 ? "" : `Phase ${commas(phase)}: `) + answer.name;
    sentence.textContent = answer.sentence;
    hovered = null;
    picture =
      style === "arrows" ? new Arrows(arrows, look, view.width) : new Matrix(matrix, view.width);
    surface.element.parentNode.hidden = !matrix.cells.length;
    draw();
    if (style === "arrows") {
      const entries = [[theme[look], arrows.key]];
      fill(
        beside,
        legend(
          arrows.unheard.length ? [...entries, [theme.muted, "sent, but not heard"]] : entries,
        ),
      );
    } else {
      const scale = heatLegend(theme, largest(matrix.bytes), "bytes");
      fill(beside, dataTable(causes.headings, causes.rows), scale, h("div.ipu-note", matrix.note));
    }
    view.mark({ phase, style, transfer: transfer ?? "" });
    view.say(`${heading.textContent}. ${answer.sentence}`);
    list(answer.listing);
    if (transfer) list(view.peek("listing", [key, transfer]) ?? answer.listing);
  };
}
