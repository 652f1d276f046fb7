// PrintView: a table for each print, and a slider over the iterations.

function mount(view) {
  const { count, window: size, unit, note } = view.data;
  const goTo = (iteration) => view.set({ iteration: clamp(iteration, 0, count - 1) });
  const previous = button("Previous", () => goTo(view.get("iteration") - 1));
  const next = button("Next", () => goTo(view.get("iteration") + 1));
  const [scrubber, where] = [slider(unit, goTo), h("span")];
  const [tables, key] = [h("div.ipu-columns"), h("div.ipu-row")];
  fill(view.body, count > 1 && h("div.ipu-row", previous, next, scrubber, where), tables, key);

  return function paint() {
    const iteration = view.get("iteration");
    const words = (number) => `${unit} ${commas(number)} (0 to ${commas(count - 1)})`;
    // A steady width, or the slider would move under the mouse.
    where.style.minWidth = `${words(count - 1).length}ch`;
    where.textContent = words(iteration);
    previous.disabled = iteration === 0;
    next.disabled = iteration === count - 1;
    scrubber.show(iteration, count - 1, where.textContent);
    tables.classList.add("ipu-stale");
    const frames = view.peek("frames", Math.floor(iteration / size));
    if (!frames) return;
    tables.classList.remove("ipu-stale");
    const frame = frames[iteration % size];
    const block = ({ title, facts, table }) =>
      h(
        "div",
        h("div.ipu-row", h("span.ipu-heading", title), h("span.ipu-note", facts)),
        valueTable(view, table, title),
      );
    fill(tables, frame.tables.map(block));
    const owners = frame.owners.map((tile) => [ownerColour(view.theme, tile), `tile ${tile}`]);
    fill(key, owners.length > 0 && legend(owners), h("span.ipu-note", `${frame.note} ${note}`));
    view.mark({ iteration });
    view.say(count > 1 ? where.textContent : "");
  };
}
