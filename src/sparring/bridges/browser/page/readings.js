// Reads values from a game's page, as its profile describes.

const COLOUR_TOLERANCE = 48;

// An error in the profile. Its `place` is the path of keys that leads to the line that caused it.
class ProfileError extends Error {
  constructor(place, message) {
    super(message);
    this.place = place;
  }
}

// A reading has given NaN or an infinity. Once an episode is under way, that is a fault of the game.
class NotFiniteError extends ProfileError {}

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

// Compiles an expression, or else statements, to a function that runs among the page's own globals.
function compile(win, { js, place }, parameters, isAsync = false) {
  const rethrow = (error) => {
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
      if (/^[#.][\w-]+$/.test(js)) throw new ProfileError(place, `this is JavaScript. For an element, write { text = "${js}" }`);
      rethrow(error);
    }
  }
  if (isAsync) return (given) => run(given).catch(rethrow);
  return (given) => {
    try {
      return run(given);
    } catch (error) {
      rethrow(error);
    }
  };
}

// Reads text node by text node. Otherwise a score of 12 beside a badge of 4 would read as 124.
function textWithNumber(element) {
  const walker = element.ownerDocument.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const { data, parentElement } = walker.currentNode;
    if (!/\d/.test(data)) continue;
    const row = data.length === 1 && parentElement !== element ? [...parentElement.parentElement.children] : [];
    const isOdometer = row.length > 1 && row.every((each) => each.textContent.length === 1);
    return isOdometer ? row.map((each) => each.textContent).join("") : data;
  }
  return element.value ?? element.textContent;
}

// 1.500 is a fraction or a whole number, by whether what the element showed before had fractions.
function numberReader(place) {
  let hasFractions = null;
  return (text) => {
    if (/^\D*\bNaN\b/.test(text)) return NaN;
    const found = /((?<![\p{L}\d])[-\u2212])?(?:([1-9]\d{0,2}([,. \u00a0\u202f])\d{3}(?:\3\d{3})*(?!\d))([.,]\d+)?|\d+([.,]\d+)?)/u.exec(text);
    if (!found && text.trim()) throw new ProfileError(place, `its text, ${JSON.stringify(text.slice(0, 40))}, has no number`);
    if (!found) return 0;
    const [whole, minus = "", grouped, mark, groupedFraction, fraction] = found;
    const isAmbiguous = grouped && ",.".includes(mark) && !groupedFraction && grouped.split(mark).length === 2;
    const isGrouped = grouped && !(isAmbiguous && (hasFractions ?? mark === "."));
    if (!isAmbiguous) hasFractions ||= !!fraction;
    const digits = isGrouped ? grouped.replaceAll(mark, "") + (groupedFraction ?? "") : whole.slice(minus.length);
    return (minus ? -1 : 1) * Number(digits.replace(",", "."));
  };
}

const hasWords = (text, words) => text.toLowerCase().replace(/\s+/g, "").includes(words.toLowerCase().replace(/\s+/g, ""));

// Returns what follows the words in a text, or else nothing.
function textAfter(text, words) {
  const start = text.toLowerCase().indexOf(words.toLowerCase());
  return start < 0 ? "" : text.slice(start + words.length);
}

// Without words to follow, a number that stands alone comes before one with a label.
function drawnNumberText(canvas, after) {
  const lines = linesOn(canvas);
  return after ? textAfter(lines.join("\n"), after) : (lines.find((line) => /^[\s\d.,-]*\d\s*$/.test(line)) ?? lines.join("\n"));
}

function showsWords(element, words) {
  const has = (text) => hasWords(text, words);
  // The first test is there because the others make the browser lay the page out.
  return has(element.textContent) && element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) && has(element.innerText);
}

const isNear = (pixel, start, colour) => colour.every((part, index) => Math.abs(pixel[start + index] - part) <= COLOUR_TOLERANCE);

// Returns the share of a canvas's area, or of another element's box, that has the colour.
function barShare(element, { colour, area }) {
  if (element.tagName === "CANVAS") {
    const [x, y, width, height] = area ?? [0, 0, element.width, element.height];
    const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    context.drawImage(element, -x, -y);
    const { data } = context.getImageData(0, 0, width, height);
    let count = 0;
    for (let start = 0; start < data.length; start += 4) count += data[start + 3] > 0 && isNear(data, start, colour);
    return count / (width * height);
  }
  const size = (each) => { const box = each.getBoundingClientRect(); return box.width * box.height; };
  const hasColour = (each) => {
    const parts = each.ownerDocument.defaultView.getComputedStyle(each).backgroundColor.match(/[\d.]+/g).map(Number);
    return parts[3] !== 0 && isNear(parts, 0, colour);
  };
  const frame = hasColour(element) ? element.parentElement : element;
  const fills = frame === element ? [...element.querySelectorAll("*")].filter(hasColour) : [element];
  return Math.max(0, ...fills.map(size)) / (size(frame) || 1);
}

// Returns a function from a seat's number to a finite number. A condition gives 1 for any object or text.
function reader(win, reading, isCondition = false) {
  if (!reading) return () => 0;
  const { js, text, canvas, exists, bar, contains, after, below = null, times = 1, place } = reading;
  const get = (selector) => find(win.document, selector, place);
  const numberIn = numberReader(place);
  let lastShown = 0; // text may blink, or be covered for a while
  const latestIn = (shown) => (lastShown = /\d|NaN/.test(shown) ? numberIn(shown) : lastShown);
  const raw = js ? compile(win, reading, "seat")
    : exists ? () => !!find(win.document, exists, place, true)
    : bar ? () => barShare(get(bar), reading)
    : canvas && contains ? () => hasWords(linesOn(get(canvas)).join(""), contains)
    : canvas ? () => latestIn(drawnNumberText(get(canvas), after))
    : contains ? () => showsWords(get(text), contains)
    : after ? () => latestIn(textAfter(get(text).textContent, after))
    : () => numberIn(`${textWithNumber(get(text))}`);
  return (seat) => {
    const value = raw(seat);
    const isTruthValue = isCondition && below === null && (value !== undefined || place[0] === "ready");
    if (isTruthValue) return +!!value;
    const number = value === "" || value === null ? NaN : Number(value);
    if (!Number.isFinite(number)) {
      const Kind = typeof value === "number" ? NotFiniteError : ProfileError;
      throw new Kind(place, `it gave ${typeof value === "string" ? JSON.stringify(value) : value}, not a finite number`);
    }
    return below === null ? number * times : +(number < below);
  };
}

// Returns a function from a seat's number to a list of finite numbers.
function numbersReader(win, code) {
  const run = compile(win, code, "seat");
  return (seat) => {
    const values = run(seat);
    if (!(values?.length > 0) || typeof values === "string") throw new ProfileError(code.place, `it gave ${values}, not a list of numbers`);
    for (let index = 0; index < values.length; index++) {
      if (!(Math.abs(values[index]) < 1e38) || values[index] === null) {
        const Kind = typeof values[index] === "number" ? NotFiniteError : ProfileError;
        throw new Kind(code.place, `item ${index} is ${values[index]}, not a finite number`);
      }
    }
    return values;
  };
}
