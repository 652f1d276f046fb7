// JDLStepper: the diagram of jdl_diagram.py, and a form for other selectors.

const LARGEST_ZOOM = 1.2;

/** Call `.show(frame)` on the result when painting. */
function selectorForm(view, controls) {
  const names = ["tile_selector", "element_selector"];
  const refusal = h("div.ipu-error.ipu-failure", { role: "alert" });
  let edited = false;
  const ask = async (kind, key) => {
    controls.setPlaying(false);
    try {
      await view.ask(kind, key, { remember: false });
      edited = false;
      fill(refusal);
      view.repaint();
    } catch (error) {
      fill(refusal, error.message.replace(/^IPULabError: /, ""));
    }
  };
  const select = () => ask("select", [view.get("position"), ...inputs.map((input) => input.value)]);
  const inputs = names.map(() =>
    h("input.ipu-input.ipu-selector", {
      inputmode: "numeric",
      oninput: () => (edited = true),
      onkeydown: (event) => event.key === "Enter" && select(),
    }),
  );
  const labels = names.map((name, i) => h("label.ipu-row", name, inputs[i]));
  const clear = button("Use the program's own", () => ask("clear"));
  const hint = h("span.ipu-note");
  const row = h("div.ipu-row", labels, button("Try these selectors", select), clear, hint);
  const form = h("div.ipu-stack", row, refusal);
  form.show = (frame) => {
    if (!edited) inputs.forEach((input, i) => (input.value = frame.selectors[i]));
    clear.hidden = !view.data.typed;
    hint.textContent = view.data.hint;
  };
  return form;
}

function mount(view) {
  const diagram = new SceneCanvas(view, "lookup");
  const controls = new Controls(view, (frame, steppedOn) => {
    const width = Math.min(view.paintedWidth, LARGEST_ZOOM * frame.scene.width);
    diagram.show(frame.scene, width, steppedOn);
    form?.show(frame);
    state.textContent = frame.state;
    view.mark({ result: frame.result, arrived: frame.arrived });
  });
  const state = h("div.ipu-unseen");
  const form = view.offline ? null : selectorForm(view, controls); // other selectors need a kernel
  const { bar, caption, failure, printed } = controls;
  fill(view.body, bar, form, caption, failure, diagram.element, state, printed);
  return () => controls.paint();
}
