// StepperView: the program, the tiles, the watched tensors and what moves.

const TREE_WIDTH = 230; // at least, if it is to stand beside the tiles

function treeRow({ depth, label, site, note, current, gap }) {
  const attributes = {
    style: { paddingLeft: `${8 + 14 * depth}px` },
    title: site && `${label}\n${site}`,
    "aria-current": current && "step",
  };
  const text = h(gap ? "span.ipu-note" : "span", label);
  return h("li", attributes, text, note && h("span.ipu-iteration", note));
}

function watchParts(view, { label, note, table }) {
  const heading = h("div.ipu-row", h("span.ipu-heading", label), h("span.ipu-note", note));
  return [heading, valueTable(view, table, label)];
}

function mount(view) {
  const tree = h("ol.ipu-tree", { "aria-label": "The program" });
  const tiles = new SceneCanvas(view, "tiles");
  const [watches, watchNote, moves] = [h("div.ipu-columns"), h("div.ipu-note"), h("div.ipu-moves")];
  const controls = new Controls(view, (frame) => {
    refill(tree, frame.tree, () => frame.tree.map(treeRow));
    const beside = view.paintedWidth - TREE_WIDTH - 24;
    const room = beside >= 0.8 * frame.scene.width ? beside : view.paintedWidth;
    tiles.show(frame.scene, Math.min(room, frame.scene.width));
    frame.watches.forEach((watch, i) => {
      const panel = watches.children[i] ?? watches.appendChild(h("div.ipu-watch"));
      panel.dataset.watch = watch.label;
      panel.classList.toggle("ipu-lit", watch.table.changed.some(Boolean));
      refill(panel, [watch, view.themeName()], () => watchParts(view, watch));
    });
    refill(watchNote, frame.watch_note, () => frame.watches.length > 0 && frame.watch_note);
    const { headings, rows, more } = frame.moves;
    const rest = more > 0 && h("div.ipu-note", `and ${commas(more)} more`);
    refill(moves, frame.moves, () => [rows.length > 0 && dataTable(headings, rows), rest]);
  });
  const middle = h("div.ipu-columns", tree, tiles.element);
  const { bar, caption, failure, printed } = controls;
  fill(view.body, bar, caption, failure, middle, watches, watchNote, moves, printed);
  return () => controls.paint();
}
