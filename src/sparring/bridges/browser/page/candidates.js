// Finds the variables and texts that could be a game's score, ending or state, and follows their values in play.

const MAX_DEPTH = 4;
const MAX_OBJECTS = 3000;
const MAX_CANDIDATES = 3000;
const MAX_OWNERS = 2;
const SCAN_PERIOD = 100;
const TELLING_NAME = /score|point|pts|li[fv]e|over|end|dead|lost|won|done|finish|crash|play|run|start|state|status|mode|^_?[dv]?[xy]$|[a-z][XY]$|vel|speed|rot|angle|dir/i;
const ENDING_TEXT = /game\s*over|you\s+(?:win|won|lose|lost)|(?:try|play)\s+again|victory|time'?s\s+up|\bwins\b/gi;

class Candidates {
  // Each is a reading, and the `label` that the page gives it.
  readings = new Map();

  constructor({ lexical_names, owned_names }) {
    Object.assign(this, { lexical_names, owned_names });
  }

  add(reading) {
    const key = JSON.stringify(reading);
    if (!this.readings.has(key) && this.readings.size < MAX_CANDIDATES) this.readings.set(key, reading);
  }

  // Returns [reading as JSON, value] for each value that differs from the last step's.
  changes(copy, text, step) {
    if (!step) Object.assign(this, { values: new Map(), readers: new Map(), words: null });
    const words = text.replace(/\d+/g, "0");
    if (step % SCAN_PERIOD === 0 || step === 10) this.scanVariables(copy);
    if (words !== this.words) this.scanText(copy);
    this.words = words;
    const changes = [];
    for (const [key, reading] of this.readings) {
      const value = this.read(copy.win, key, reading);
      if (value !== (this.values.get(key) ?? null)) changes.push([key, value]);
      this.values.set(key, value);
    }
    return changes;
  }

  read(win, key, reading) {
    try {
      if (!this.readers.has(key)) this.readers.set(key, reading.js ? win.eval(`() => ${reading.js.replaceAll(/\.(?=\D)/g, "?.")}`) : reader(win, reading));
      const value = this.readers.get(key)();
      if (reading.kind === "list") return value.reduce((sum, item) => sum + (item?.x + item?.y || 0), 0);
      if (reading.kind === "grid") return `${value.length} ${Math.max(0, ...value.flatMap((row) => row?.length ?? 0))} ${hashText(`${value}`)}`;
      return typeof value === "boolean" || Number.isFinite(value) || (typeof value === "string" && value.length < 30) ? value : null;
    } catch {
      return null;
    }
  }

  // An object is named by its shortest path from a global, or else from the one object that owns a telling name.
  scanVariables({ win, builtInNames }) {
    const globals = Object.keys(win).filter((name) => !builtInNames.has(name) && /^[A-Za-z_$][\w$]*$/.test(name));
    const owned = this.owned_names.filter((name) => !(win.sparring.owner.counts.get(name) > MAX_OWNERS));
    const seen = new Set([win]);
    this.scanFrom(win, [...globals, ...this.lexical_names, "Window"], seen);
    this.scanFrom(win, owned.map((name) => `sparring.owner("${name}")`), seen);
  }

  scanFrom(win, roots, seen) {
    const queue = roots.flatMap((path) => {
      try {
        return [[path, path, win.eval(path), 0]];
      } catch {
        return [];
      }
    });
    const limit = seen.size + MAX_OBJECTS;
    for (const [path, name, value, depth] of queue) {
      if (Object(value) !== value) {
        if (value !== undefined && (depth < 2 || TELLING_NAME.test(name))) this.add({ js: path });
      } else if (!seen.has(value) && seen.size < limit && depth < MAX_DEPTH && !(value instanceof win.EventTarget && "nodeType" in value)) {
        seen.add(value);
        for (const [key, member] of this.membersOf(path, value)) {
          queue.push(Array.isArray(value) ? [`${path}[${key}]`, name, member, depth + 1] : [`${path}.${key}`, key, member, depth + 1]);
        }
      }
    }
  }

  // Lists of things with a position, and lists of lists, are candidates as a whole.
  membersOf(path, object) {
    if (ArrayBuffer.isView(object)) return [];
    if (Array.isArray(object)) {
      const first = object.find(Boolean);
      if (typeof first?.x === "number") this.add({ js: path, kind: "list" });
      if (Array.isArray(first)) this.add({ js: path, kind: "grid" });
      return object.length <= 2 ? object.entries() : [];
    }
    const names = new Set([...Object.keys(object).slice(0, 200), "x", "y"].filter((name) => /^[A-Za-z_$][\w$]*$/.test(name)));
    return [...names].flatMap((name) => {
      try {
        return Object.getOwnPropertyDescriptor(object, name)?.get && name.length > 1 ? [] : [[name, object[name]]];
      } catch {
        return [];
      }
    });
  }

  scanText({ win, screen }) {
    const addAll = (source, text, label) => {
      for (const [words] of text.matchAll(ENDING_TEXT)) this.add({ ...source, contains: words.toLowerCase() });
      for (const [, after] of text.matchAll(/(\p{L}[\p{L} ]*?)?[\s:=]*\d+/gu)) {
        const isPlain = !after || (source.text && text.match(/\d+/g).length === 1);
        this.add({ ...source, ...(isPlain ? {} : { after }), label: `${after ?? ""} ${label}`.trim() });
      }
    };
    for (const { canvas } of screen.canvases) {
      if (canvas.ownerDocument === win.document) addAll({ canvas: selectorOf(canvas) }, linesOn(canvas).join("\n").slice(0, 300), "");
    }
    const walker = win.document.createTreeWalker(win.document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const { data, parentElement: element } = walker.currentNode;
      if (data.length > 80 || !/\w/.test(data) || !element.checkVisibility()) continue;
      const before = (element.previousSibling?.textContent ?? "").trim().slice(-20);
      const label = `${element.id} ${element.className} ${element.parentElement.id} ${before}`.replace(/\d/g, "");
      // An element that only its place can name is seldom a score, and seldom there for long.
      const selector = /\d/.test(data) || data.match(ENDING_TEXT) ? selectorOf(element) : null;
      if (selector && data.match(ENDING_TEXT)) addAll({ text: "body" }, data.replace(/\d/g, ""), "");
      else if (selector && (!selector.includes(">") || /score|points/i.test(label + data))) addAll({ text: selector }, data, label);
    }
  }
}
