// The functions that run in the page. They throw plain strings, which are printed without a stack.
(() => {
  const FIELDS = "input, textarea, select, [contenteditable]";
  const CONTROLS = `${FIELDS}, a, button, summary, [role], [onclick]`;
  const BUTTON_TYPES = ["button", "image", "reset", "submit"];
  const UNTYPABLE_TYPES = [...BUTTON_TYPES, "checkbox", "file", "radio"];
  // The keys that these inputs take depend on the locale, so their value is set directly.
  const PICKER_TYPES = ["color", "date", "datetime-local", "month", "range", "time", "week"];

  const normalize = (text) => (text ?? "").replace(/\s+/g, " ").trim().toLowerCase();

  /** Lists the elements under `root`, including those in open shadow roots. */
  function allElements(root = document) {
    return [...root.querySelectorAll("*")].flatMap((element) =>
      element.shadowRoot ? [element, ...allElements(element.shadowRoot)] : [element],
    );
  }

  function isVisible(element) {
    const box = element.getBoundingClientRect();
    return box.width > 0 && box.height > 0 && element.checkVisibility({ checkVisibilityCSS: true });
  }

  /** Lists the texts by which a person would refer to `element`. */
  function namesOf(element) {
    const labelIds = element.getAttribute("aria-labelledby")?.split(" ") ?? [];
    const labels = [...(element.labels ?? []), ...labelIds.map((id) => document.getElementById(id))];
    const attributes = ["aria-label", "placeholder", "title", "alt"];
    const names = [
      element.innerText ?? element.textContent,
      element.matches("input") && BUTTON_TYPES.includes(element.type) ? element.value : "",
      ...labels.map((label) => label?.innerText),
      ...attributes.map((attribute) => element.getAttribute(attribute)),
    ];
    return names.map(normalize);
  }

  function describeElement(element) {
    const id = element.getAttribute("id");
    const text = (element.innerText ?? "").trim().slice(0, 40).toWellFormed();
    return `<${element.localName}${id ? `#${id}` : ""}>${text}`;
  }

  function matchesSelector(element, selector) {
    try {
      return element.matches(selector);
    } catch {
      return false;
    }
  }

  /** Returns whether `name` contains `words`, and not only as a part of a longer English word. */
  function containsWords(name, words) {
    const escaped = words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return new RegExp(`(?<![a-z0-9])${escaped}(?![a-z0-9])`).test(name);
  }

  /** Keeps the elements that contain none of the others. */
  function innermost(elements) {
    // In document order, an element's descendants come right after it.
    return elements.filter((element, index) => !element.contains(elements[index + 1] ?? null));
  }

  /** Finds the visible element for `target`, and prefers the elements that match `preferred`. */
  function find(target, preferred) {
    const wanted = normalize(target);
    const visible = allElements().filter(isVisible);
    const controls = visible.filter((element) => element.matches(preferred));
    const hasName = (element) => namesOf(element).includes(wanted);
    const hasWords = (element) => namesOf(element).some((name) => containsWords(name, wanted));
    // Text that is not a field is never the better match for a step that needs a field.
    const candidates = preferred === FIELDS ? controls : visible;
    // Names come before selectors, because a word such as "Menu" or "Details" is also a tag.
    const searches = [
      () => innermost(controls.filter(hasName)),
      () => visible.filter((element) => matchesSelector(element, target)),
      () => innermost(candidates.filter(hasName)),
      () => innermost(controls.filter(hasWords)),
      () => innermost(candidates.filter(hasWords)),
    ];
    for (const search of searches) {
      const [element, ...others] = search();
      if (!element) continue;
      const description = describeElement(element);
      if (element.closest(":is(button, input, select, textarea):disabled")) {
        throw `${description} is disabled`;
      }
      const count = others.length > 0 ? `, the first of ${others.length + 1} matches` : "";
      return { element, description: description + count };
    }
    throw `no visible ${preferred === FIELDS ? "field" : "element"} matches ${target}`;
  }

  /** Sets a value through the prototype, because React ignores a change made through its setter. */
  function setValue(element, value) {
    const prototype = Object.getPrototypeOf(element);
    Object.getOwnPropertyDescriptor(prototype, "value").set.call(element, value);
    element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
    element.dispatchEvent(new Event("change", { bubbles: true }));
  }

  /**
   * Returns the text that `element` shows. `innerText` would leave out shadow roots, and include
   * transparent text and the options of a closed list.
   */
  function textOf(element) {
    const style = getComputedStyle(element);
    const isRendered = style.display === "contents" || element.checkVisibility();
    if (!isRendered || style.opacity === "0") return "";
    const texts = shownContent(element).map((part) => {
      if (part instanceof Element) return textOf(part);
      return part instanceof Text && style.visibility === "visible" ? part.data : "";
    });
    const isInline = ["inline", "inline-block", "contents"].includes(style.display);
    const separator = isInline && !element.matches("br, button, input, select") ? "" : " ";
    return separator + texts.join("") + separator;
  }

  /** Lists the nodes that are shown in `element`. Text that was typed into a field is left out. */
  function shownContent(element) {
    if (element.shadowRoot) return [...element.shadowRoot.childNodes];
    if (element.matches("slot") && element.assignedNodes().length > 0) return element.assignedNodes();
    if (element.matches("select:not([multiple], [size])")) {
      return [new Text(element.selectedOptions[0]?.label ?? "")];
    }
    if (element.matches("input") && BUTTON_TYPES.includes(element.type)) return [new Text(element.value)];
    if (element.matches("details:not([open])")) return [...element.querySelectorAll(":scope > summary")];
    if (element.matches("audio, canvas, iframe, textarea, video")) return [];
    return [...element.childNodes];
  }

  function toJson(value) {
    return JSON.stringify(value, (_key, part) => {
      if (part instanceof Element) return describeElement(part);
      if (part instanceof Error) return String(part);
      const isCollection = [NodeList, HTMLCollection, Set, Map].some((type) => part instanceof type);
      return isCollection ? [...part] : part;
    });
  }

  return {
    isLoaded: () => document.readyState === "complete",

    visibleText: () => textOf(document.documentElement).toWellFormed(),

    async describeValue(promiseOrValue) {
      const value = await promiseOrValue;
      let text;
      try {
        text = typeof value === "number" ? undefined : toJson(value);
      } catch {
        // The value has a cycle or a BigInt.
      }
      return { isTruthy: Boolean(value), text: (text ?? String(value)).toWellFormed() };
    },

    /** Scrolls to `target`, and returns a point at which the mouse reaches it. */
    locate(target) {
      const { element, description } = find(target, CONTROLS);
      element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
      const box = [...element.getClientRects()].find((part) => part.width > 0 && part.height > 0);
      const x = box.left + box.width / 2;
      const y = box.top + box.height / 2;
      const top = element.getRootNode().elementFromPoint(x, y);
      if (!top) throw `${description} is outside the viewport`;
      if (!element.contains(top) && top.closest("label")?.control !== element) {
        throw `${description} is covered by ${describeElement(top)}`;
      }
      return { description, x, y };
    },

    /** Focuses the field `target` and selects its content, so that typing replaces it. */
    prepareTyping(target, text) {
      const { element, description } = find(target, FIELDS);
      const isField = element.matches("input, textarea") && !UNTYPABLE_TYPES.includes(element.type);
      if (!isField && !element.isContentEditable) throw `${description} is not a text field`;
      if (element.readOnly) throw `${description} is read-only`;
      element.focus();
      if (!element.getRootNode().activeElement?.contains(element)) {
        throw `${description} cannot get the focus`;
      }
      if (PICKER_TYPES.includes(element.type)) {
        setValue(element, text);
        if (normalize(element.value) !== normalize(text)) {
          throw `${description} of type ${element.type} does not take the value ${text}`;
        }
        return { description, isFilled: true };
      }
      if (isField) element.select();
      else getSelection().selectAllChildren(element);
      return { description, isFilled: false };
    },

    selectOption(target, value) {
      const { element, description } = find(target, FIELDS);
      if (!element.matches("select")) throw `${description} is not a <select>. Use \`click\``;
      const options = [...element.options].filter((option) => !option.matches(":disabled"));
      const chosen =
        options.find((option) => option.value === value) ??
        options.find((option) => normalize(option.label) === normalize(value));
      if (!chosen) {
        const labels = options.map((option) => option.label);
        throw `there is no option ${value}. The options are ${toJson(labels)}`;
      }
      setValue(element, chosen.value);
      return { description };
    },
  };
})();
