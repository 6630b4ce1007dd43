// Lists and calls one document's tools. It runs in an isolated world, which
// shares the page's DOM and none of its script, so the page cannot tamper with it.
globalThis.agent = (() => {
  const maxDescription = 64 << 10; // well past the gateway's limit, which withholds the tool
  const maxDefinition = 1 << 20;
  const maxTimer = 1500;

  /** @type {Map<string, {tool: RegisteredTool, definition: string, serial: number}>} */
  let known = new Map();
  let serials = 0;
  let changed = true;
  /** @type {Promise<void> | undefined} the latest reading of the tools, until it is known to be over */
  let refreshing;
  /** @type {Limits} */
  let limits = { tools: 0, bytes: 0, manual: [] };
  /** @type {Map<number, AbortController>} */
  const running = new Map();
  /** @type {Map<string, Promise<unknown>>} the last call to each form that is in use */
  const turns = new Map();

  // A navigation to about: or blob: makes no request, so the guard would never see it.
  if (window === top) {
    /** @type {NavigationWatcher} */
    const navigation = Reflect.get(window, "navigation");
    navigation.addEventListener("navigate", (event) => /^https?:/.test(event.destination.url) || event.preventDefault());
  }

  const noteChange = () => (changed = true);
  /** @param {string} _ @param {unknown} value */
  const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

  /** @param {RegisteredTool} tool @param {boolean} manual @param {number} room */
  function define(tool, manual, room) {
    const hints = tool.annotations ?? {};
    const definition = JSON.stringify(
      {
        name: tool.name,
        title: tool.title || undefined,
        description: tool.description.slice(0, maxDescription),
        inputSchema: schemaOf(tool),
        annotations: {
          readOnlyHint: hints.readOnlyHint || undefined,
          untrustedContentHint: hints.untrustedContentHint || undefined,
          consequentialHint: hints.consequentialHint || undefined,
          manualSubmitHint: manual || undefined,
        },
      },
      wellFormed,
    );
    if (definition.length <= Math.min(room, maxDefinition)) return definition;
    return JSON.stringify({ name: tool.name, inputSchema: "the definition is too large" });
  }

  /** @param {RegisteredTool} tool */
  function schemaOf({ inputSchema }) {
    if (typeof inputSchema !== "string") return inputSchema ?? { type: "object", properties: {} };
    try {
      return JSON.parse(inputSchema); // some builds give the schema as JSON text
    } catch {
      return inputSchema;
    }
  }

  // A tool keeps its serial number for as long as its definition stays the same.
  async function refresh() {
    document.modelContext?.addEventListener("toolchange", noteChange);
    changed = false;
    const all = (await document.modelContext?.getTools()) ?? [];
    const manual = new Set(limits.manual);
    const next = new Map();
    let room = limits.bytes;
    for (const tool of all.filter((t) => t.window === window).slice(0, limits.tools)) {
      const definition = define(tool, manual.has(tool.name), room);
      room -= definition.length;
      const before = known.get(tool.name);
      next.set(tool.name, { tool, definition, serial: before?.definition === definition ? before.serial : ++serials });
    }
    known = next;
  }

  /** @param {Limits} within */
  async function list(within) {
    limits = within;
    await (refreshing = refresh());
    return JSON.stringify([...known].map(([name, { serial, definition }]) => ({ name, serial, definition })));
  }

  // Resolves once the page has run the tasks that it has queued, such as a
  // framework's render. An idle page costs no wait.
  function drained(limit = 50) {
    return new Promise((resolve) => {
      setTimeout(resolve, limit);
      scheduler.postTask(() => resolve(null), { priority: "background" });
    });
  }

  // When the last timer that timers.js told of will fire.
  let due = 0;
  addEventListener("toolweir-timer", (event) => {
    const delay = Number(Reflect.get(event, "detail")) || 0;
    if (running.size > 0) due = Math.max(due, performance.now() + Math.min(delay, maxTimer));
  });

  /** Resolves once the timers that are due within a delay have run. @param {number} delay */
  const after = (delay) => new Promise((resolve) => setTimeout(resolve, delay)).then(() => drained());

  // Submits a form as its default button would, once the browser has filled it
  // in. It resolves only if the form cannot be sent, with the reason.
  /** @param {HTMLFormElement} form @param {string} name @param {AbortSignal} signal @returns {Promise<string>} */
  function submitWhenFilled(form, name, signal) {
    return new Promise((resolve) => {
      const submit = () => {
        const fields = /** @type {HTMLInputElement[]} */ ([...Reflect.get(HTMLFormElement.prototype, "elements", form)]);
        const button = fields.find((f) => f.type === "submit" && !f.disabled);
        const checked = !Reflect.get(HTMLFormElement.prototype, "noValidate", form) && !button?.formNoValidate;
        const invalid = fields.filter((f) => checked && f.willValidate && !f.validity.valid);
        if (invalid.length === 0) return HTMLFormElement.prototype.requestSubmit.call(form, button);
        resolve("The form was not submitted. " + invalid.map((f) => `${f.name}: ${f.validationMessage}`).join(" "));
      };
      const activated = async (/** @type {Event} */ event) => {
        if (!event.isTrusted || Reflect.get(event, "toolName") !== name) return;
        await drained();
        // The event also comes when the browser could not fill the form in.
        if (!signal.aborted && Element.prototype.matches.call(form, ":tool-form-active")) submit();
      };
      for (const target of [document.modelContext, window]) target?.addEventListener("toolactivated", activated, { signal });
    });
  }

  /**
   * @param {{id: number, name: string, serial: number, input: string, limit: number}} call
   * @param {HTMLFormElement} [form] the form to submit, if the tool leaves that to a person
   * @returns {Promise<Answer>}
   */
  async function call({ id, name, serial, input, limit }, form) {
    const cancel = new AbortController();
    const over = form && new AbortController();
    running.set(id, cancel);
    // A form holds one set of values, so its calls take turns.
    const [ahead, turn] = [turns.get(name), form && Promise.withResolvers()];
    if (turn) turns.set(name, turn.promise);
    try {
      // Each await costs a stack trace, since the guard follows asynchronous calls.
      if (ahead) await ahead;
      const reading = changed ? (refreshing = refresh()) : refreshing;
      if (reading) await reading;
      if (refreshing === reading) refreshing = undefined;
      const entry = known.get(name);
      if (!document.modelContext || entry?.serial !== serial) return { kind: "stale" };
      const answer = { kind: "value", text: "", timer: 0 };
      if (over) {
        submitWhenFilled(form, name, over.signal).then((text) => {
          Object.assign(answer, { kind: "invalid", text });
          cancel.abort();
        });
      }
      try {
        const text = await document.modelContext.executeTool(entry.tool, JSON.parse(input), { signal: cancel.signal });
        if (text === null) answer.kind = "none";
        else if (text.length > limit) answer.kind = "large";
        else answer.text = text;
      } catch (error) {
        if (answer.kind !== "invalid") Object.assign(answer, { kind: "threw", text: String(error) });
      }
      await drained();
      answer.timer = Math.max(0, Math.ceil(due - performance.now()));
      return answer;
    } finally {
      running.delete(id);
      over?.abort();
      turn?.resolve(null);
      if (turn && turns.get(name) === turn.promise) turns.delete(name);
    }
  }

  return { list, call, drained, after, cancel: (/** @type {number} */ id) => running.get(id)?.abort() };
})();
