// Reading a game as its profile says.

const COLOUR_TOLERANCE = 48;

// A fault of the profile. Its `place` is the path of keys that leads to the line to blame.
class ProfileError extends Error {
  constructor(place, message) {
    super(message);
    this.place = place;
  }
}

function find(document, selector, place, mayBeMissing = false) {
  let found;
  try {
    found = document.querySelector(selector);
  } catch {
    throw new ProfileError(place, `${JSON.stringify(selector)} is not a CSS selector`);
  }
  if (found || mayBeMissing) return found;
  throw new ProfileError(place, `nothing in the page matches ${JSON.stringify(selector)}`);
}

// The code is an expression, or else statements. It runs among the page's own globals.
function compile(win, { js, place }, parameters, isAsync = false) {
  const blame = (error) => {
    throw error instanceof ProfileError ? error : new ProfileError(place, `its JavaScript failed: ${error}`);
  };
  const make = (body) => win.eval(`(${isAsync ? "async " : ""}function (${parameters}) {\n${body}\n})`);
  let run;
  try {
    run = make(`return (${js}\n);`);
  } catch {
    try {
      run = make(js);
    } catch (error) {
      blame(error);
    }
  }
  if (isAsync) return (given) => run(given).catch(blame);
  return (given) => {
    try {
      return run(given);
    } catch (error) {
      blame(error);
    }
  };
}

function firstNumber(element, place) {
  // Text node by text node, or a score of 12 beside a badge of 4 would read as 124.
  const walker = element.ownerDocument.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const own = [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE && /\d/.test(node.data));
  let text = own[0]?.data ?? element.value ?? "";
  if (!own.length) while (walker.nextNode()) text += walker.currentNode.data;
  const found = /-?\d{1,3}(?:([,. \u00a0\u202f])\d{3})(?:\1\d{3})*(?![\d])|-?\d+(?:[.,]\d+)?/.exec(text);
  if (!found && `${text}`.trim()) throw new ProfileError(place, `its text, ${JSON.stringify(text.slice(0, 40))}, has no number`);
  if (!found) return 0;
  const isGrouped = found[1] && !(found[1] === "." && found[0].split(".").length === 2);
  return Number(isGrouped ? found[0].replaceAll(found[1], "") : found[0].replace(",", "."));
}

const isNear = (pixel, start, colour) => colour.every((part, index) => Math.abs(pixel[start + index] - part) <= COLOUR_TOLERANCE);

// The share of a canvas's area, or of another element's box, that has the colour.
function barShare(element, { colour, area }) {
  if (element.tagName === "CANVAS") {
    const [x, y, width, height] = area ?? [0, 0, element.width, element.height];
    const pen = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    pen.drawImage(element, -x, -y);
    const { data } = pen.getImageData(0, 0, width, height);
    let count = 0;
    for (let start = 0; start < data.length; start += 4) count += data[start + 3] > 0 && isNear(data, start, colour);
    return count / (width * height);
  }
  const size = (each) => { const box = each.getBoundingClientRect(); return box.width * box.height; };
  const coloured = [...element.querySelectorAll("*")].filter((each) => {
    const parts = each.ownerDocument.defaultView.getComputedStyle(each).backgroundColor.match(/[\d.]+/g).map(Number);
    return parts[3] !== 0 && isNear(parts, 0, colour);
  });
  return Math.max(0, ...coloured.map(size)) / (size(element) || 1);
}

// Returns a function from a seat's number to a finite number.
function reader(win, reading) {
  if (!reading) return () => 0;
  const { js, text, exists, bar, contains, below, times, place } = reading;
  const get = (selector) => find(win.document, selector, place);
  const raw = js ? compile(win, reading, "seat")
    : exists ? () => !!find(win.document, exists, place, true)
    : bar ? () => barShare(get(bar), reading)
    : contains ? () => get(text).checkVisibility({ opacityProperty: true, visibilityProperty: true })
        && get(text).textContent.toLowerCase().includes(contains.toLowerCase())
    : () => firstNumber(get(text), place);
  return (seat) => {
    const value = raw(seat);
    const number = value === "" || value === null ? NaN : Number(value);
    if (!Number.isFinite(number)) throw new ProfileError(place, `it gave ${JSON.stringify(value) ?? value}, not a finite number`.replace("null", value));
    return below === null ? number * times : +(number < below);
  };
}
