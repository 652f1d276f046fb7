// The browser's half of base.py. A view's own script defines
//
//   function mount(view) { ...build elements in view.body, once...; return paint; }
//
// `paint` may be async. It is called at the start and whenever a trait, the data, the theme or the
// width changes, never twice at once. Once nothing is missing, the root's `data-drawn` goes up.

const WAITING = "Waiting for the kernel…";
const NOT_SAVED = "This part was not saved in the file. Open the view in a notebook to see it.";

class View {
  constructor(model, element) {
    this.model = model;
    this.pending = new Map();
    this.fetching = new Set();
    this.heading = h("div.ipu-title");
    this.body = h("div.ipu-body");
    this.status = h("div.ipu-status", { role: "status" });
    this.speech = h("div.ipu-unseen", { "aria-live": "polite" });
    this.tip = h("div.ipu-tooltip", { role: "tooltip", hidden: true });
    const parts = [this.heading, this.body, this.status, this.speech, this.tip];
    // The second attribute keeps JupyterLab's shortcuts from taking keys that are meant for us.
    this.root = h("div.ipu-view", { role: "group", "data-lm-suppress-shortcuts": true }, parts);
    this.root.view = this;
    element.append(this.root);
  }

  /** True in an exported file, where only the answers that were saved with it can be had. */
  get offline() {
    return !this.model.send;
  }

  /** The width to draw in, in CSS pixels. */
  get width() {
    return Math.max(280, this.body.clientWidth || 860);
  }

  get(name) {
    return this.model.get(name);
  }

  /** Set traits, as in view.set({tile: 3}). That repaints at once and tells the kernel. */
  set(values) {
    for (const [name, value] of Object.entries(values)) this.model.set(name, value);
    this.model.save_changes();
  }

  /**
   * The kernel's `_answer(kind, key)`. Answers are remembered unless `remember` is false. It
   * rejects if there is none; in `paint` or a `view.attempt`, the reason then shows in the view.
   */
  async ask(kind, key = null, { remember = true } = {}) {
    const name = JSON.stringify([kind, key]);
    const { answers, recent } = this;
    const reply = await (answers[name] ?? recent.get(name) ?? this.request(kind, key));
    if (reply.error) throw new Error(reply.error);
    if (remember && !answers[name]) recent.set(name, reply);
    if (recent.size > 200) recent.delete(recent.keys().next().value);
    return reply.value;
  }

  /** The answer if it is already here, else undefined. */
  known(kind, key = null) {
    const name = JSON.stringify([kind, key]);
    const reply = this.answers[name] ?? this.recent.get(name);
    if (reply?.error) throw new Error(reply.error);
    return reply?.value;
  }

  /**
   * Like `known`, but a missing answer is fetched, and the view is painted again when it arrives.
   * A paint that uses this in place of `ask` keeps working while the kernel is busy.
   */
  peek(kind, key = null) {
    const [name, value] = [JSON.stringify([kind, key]), this.known(kind, key)];
    if (value !== undefined) return value;
    if (this.offline) throw new Error(NOT_SAVED);
    // A dragged slider must not bury the kernel in questions that nobody still wants answered.
    if (this.fetching.has(name) || this.fetching.size >= 6) return undefined;
    const { recent } = this;
    this.fetching.add(name);
    this.request(kind, key).then((reply) => {
      recent.set(name, reply);
      if (recent.size > 200) recent.delete(recent.keys().next().value);
      this.fetching.delete(name);
      this.repaint();
    });
    return undefined;
  }

  async request(kind, key) {
    if (this.offline) return { error: NOT_SAVED };
    const id = Math.random().toString(36).slice(2); // other outputs may show the same model
    const slow = setTimeout(() => {
      this.kernelIsSlow = true;
      this.report(WAITING);
    }, 700);
    const packed = await new Promise((resolve) => {
      this.pending.set(id, resolve);
      this.model.send({ id, kind, key });
    });
    clearTimeout(slow);
    this.kernelIsSlow = false;
    this.pending.delete(id);
    this.report("");
    return unpack(packed);
  }

  /** Run an async action, and show in the view any error that it throws. */
  async attempt(action) {
    try {
      await action();
    } catch (error) {
      this.report(error.message, true);
    }
  }

  /** A line under the view. The next paint clears it. */
  report(text, isError = false) {
    this.status.textContent = text;
    this.status.classList.toggle("ipu-error", isError);
  }

  /** Tell a screen reader what has changed. */
  say(text) {
    if (this.speech.textContent !== text) this.speech.textContent = text;
  }

  /** Publish what was drawn as data- attributes of the root, for tests and style sheets. */
  mark(values) {
    Object.assign(this.root.dataset, values);
  }

  /** Show lines of text by the mouse, the first in bold; null hides them. */
  tooltip(event, lines) {
    this.tip.hidden = !lines;
    if (!lines) return;
    fill(
      this.tip,
      lines.filter(Boolean).map((line) => h("div", line)),
    );
    const box = this.root.getBoundingClientRect();
    const zoom = this.root.offsetWidth / box.width;
    const [x, y] = [(event.clientX - box.left) * zoom, (event.clientY - box.top) * zoom];
    const { offsetWidth: width, offsetHeight: height } = this.tip;
    const left = x + 14 + width > this.root.offsetWidth ? x - 14 - width : x + 14;
    const top = y + 14 + height > this.root.offsetHeight ? y - 10 - height : y + 14;
    Object.assign(this.tip.style, { left: `${Math.max(0, left)}px`, top: `${Math.max(0, top)}px` });
  }

  /** Paint again. Calls that come while a paint is under way are merged into one more. */
  async repaint() {
    this.stale = true;
    if (this.painting) return;
    this.painting = true;
    await null; // let traits that change together all arrive
    while (this.stale) {
      this.stale = false;
      this.report("");
      await this.attempt(async () => {
        await this.load();
        this.applyTheme();
        this.heading.textContent = this.get("title");
        this.paintedWidth = this.width;
        this.paint ??= mount(this);
        await this.paint();
      });
    }
    this.painting = false;
    if (this.fetching.size && this.kernelIsSlow) this.report(WAITING);
    if (!this.fetching.size) this.mark({ drawn: Number(this.root.dataset.drawn ?? 0) + 1 });
  }

  async load() {
    const packed = this.get("_packed");
    if (packed === this.packed) return;
    const { name, state, themes, description, data, answers } = await unpack(packed);
    if (!this.packed)
      for (const trait of state) this.listen(`change:${trait}`, () => this.repaint());
    Object.assign(this, { packed, themes, data, answers, recent: new Map() });
    this.root.setAttribute("aria-label", `${name}: ${description}`);
    this.mark({ view: name });
  }

  themeName() {
    return this.get("theme") === "auto" ? pageTheme() : this.get("theme");
  }

  applyTheme() {
    const name = this.themeName();
    this.theme = this.themes[name];
    if (this.root.dataset.theme === name) return;
    for (const [key, colour] of Object.entries(this.theme)) {
      if (typeof colour === "string") this.root.style.setProperty(`--ipu-${key}`, colour);
    }
    this.root.style.colorScheme = name;
    this.mark({ theme: name });
  }

  listen(event, callback) {
    this.model.on(event, callback);
    this.onClose(() => this.model.off?.(event, callback));
  }

  /** Run `callback` when the view leaves the page: stop timers here. */
  onClose(callback) {
    (this.closers ??= []).push(callback);
  }
}

const DARK_SYSTEM = matchMedia("(prefers-color-scheme: dark)");

function pageTheme() {
  const { jpThemeLight, vscodeThemeKind } = document.body.dataset;
  if (jpThemeLight) return jpThemeLight === "false" ? "dark" : "light";
  if (vscodeThemeKind) return vscodeThemeKind.includes("light") ? "light" : "dark";
  return DARK_SYSTEM.matches ? "dark" : "light";
}

function render({ model, el }) {
  const view = new View(model, el);
  view.listen("change:_packed", () => view.repaint());
  view.listen("msg:custom", (message, buffers) => view.pending.get(message.id)?.(buffers[0]));
  const follow = () => {
    const resized = view.body.clientWidth > 0 && view.width !== view.paintedWidth;
    if (resized || view.themeName() !== view.root.dataset.theme) view.repaint();
  };
  const [sizes, themes] = [new ResizeObserver(follow), new MutationObserver(follow)];
  sizes.observe(view.body);
  themes.observe(document.body, { attributes: true });
  DARK_SYSTEM.addEventListener("change", follow);
  view.repaint();
  return () => {
    sizes.disconnect();
    themes.disconnect();
    DARK_SYSTEM.removeEventListener("change", follow);
    for (const close of view.closers) close();
  };
}

/** In an exported file, this stands in for the kernel's model. */
function renderOffline(el, state) {
  const events = new EventTarget();
  const model = {
    get: (name) => state[name],
    set(name, value) {
      state[name] = value;
      events.dispatchEvent(new Event(`change:${name}`));
    },
    on: (event, callback) => events.addEventListener(event, callback),
    save_changes() {},
  };
  render({ model, el });
}

export default { render };
