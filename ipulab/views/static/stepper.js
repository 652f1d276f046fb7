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

function watchPanel(view, { label, note, table }) {
  const heading = h("div.ipu-row", h("span.ipu-heading", label), h("span.ipu-note", note));
  return h("div.ipu-watch", { "data-watch": label }, heading, valueTable(view, table, label));
}

function mount(view) {
  const tree = h("ol.ipu-tree", { "aria-label": "The program" });
  const tiles = new SceneCanvas(view, "tiles");
  const [watches, watchNote, moves] = [h("div.ipu-columns"), h("div.ipu-note"), h("div.ipu-moves")];
  const controls = new Controls(view, (frame) => {
    fill(tree, frame.tree.map(treeRow));
    const beside = view.width - TREE_WIDTH - 24;
    const room = beside >= 0.8 * frame.scene.width ? beside : view.width;
    tiles.show(frame.scene, Math.min(room, frame.scene.width));
    fill(watches, frame.watches.map((watch) => watchPanel(view, watch)));
    fill(watchNote, frame.watches.length > 0 && frame.watch_note);
    const { headings, rows, more } = frame.moves;
    const rest = more > 0 && h("div.ipu-note", `and ${commas(more)} more`);
    fill(moves, rows.length > 0 && dataTable(headings, rows), rest);
  });
  const middle = h("div.ipu-columns", tree, tiles.element);
  const { bar, caption, failure, printed } = controls;
  fill(view.body, bar, caption, failure, middle, watches, watchNote, moves, printed);
  return () => controls.paint();
}
