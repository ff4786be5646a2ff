// Looks over a page that has no profile yet: its scripts, its buttons, and where a pointer could act.

const OWNED_NAME = /\.((?:\w*(?:scores?|points|lives|game_?over)|player|ball|ship|isBooted))\s*=[^=]/gi;
const DECLARED_NAME = /(?:\b(?:let|const|class)\s+|[,{[]\s*)([A-Za-z_$][\w$]*)\s*(?=[=,;}\]{\n]|extends)/g;
const NAMED_KEY = /\bKey([A-Z])\b|\bArrow(Left|Up|Right|Down)\b|(?:\.key(?:\.toLowerCase\(\))?\s*===?|\bcase)\s*["']([A-Za-z0-9])["']/g;
const MAX_BUTTONS = 12;
const MAX_OWNED_NAMES = 30;
const MAX_NAMED_KEYS = 12; // a library that names more names every key

const readSource = (address) => fetch(address).then((reply) => (reply.ok ? reply.text() : ""), () => "");
const distinctMatches = (text, pattern) => [...new Set(Array.from(text.matchAll(pattern), (match) => match.findLast(Boolean)))];

// Returns a short selector that matches the element first.
function selectorOf(element) {
  const { ownerDocument, parentElement, localName } = element;
  const names = [element.id && `#${CSS.escape(element.id)}`, ...Array.from(element.classList, (name) => `.${CSS.escape(name)}`), localName];
  const unique = names.find((name) => name && ownerDocument.querySelector(name) === element && ownerDocument.querySelectorAll(name).length === 1);
  return unique ?? `${selectorOf(parentElement)} > :nth-child(${[...parentElement.children].indexOf(element) + 1})`;
}

// `let` and `const` at the top of a script are globals, but not properties of the window.
function isLexicalGlobal(win, name) {
  try {
    return !Object.hasOwn(win, name) && !/^(this|null|true|false|arguments)$/.test(name) && win.eval(name) !== win[name];
  } catch {
    return false;
  }
}

// A board of elements is the visible element with the most children of one size.
function findBoard(elements) {
  const cellsOf = (element) => {
    const cells = element.localName === "table" ? element.querySelectorAll("td") : element.children;
    const boxes = Array.from(cells, (cell) => cell.getBoundingClientRect()).filter(areaOf);
    return boxes.filter((box) => Math.abs(areaOf(box) / areaOf(boxes[0]) - 1) < 0.2);
  };
  const [board] = elements.map((element) => ({ element, cells: cellsOf(element) })).sort((a, b) => b.cells.length - a.cells.length);
  if (!(board?.cells.length >= 4)) return null;
  const count = (axis) => new Set(board.cells.map((box) => Math.round(box[axis] / 4))).size;
  return { on: selectorOf(board.element), grid: [count("x"), count("y")] };
}

async function surveyPage({ win, screen, hasAskedForWebgl }) {
  const loaded = win.performance.getEntriesByType("resource").map(({ name }) => name).filter((name) => /\.m?js(\?|$)/.test(name));
  const inline = Array.from(win.document.scripts, (script) => script.text);
  const source = [...inline, ...(await Promise.all(loaded.map(readSource)))].join("\n");
  const visible = [...win.document.querySelectorAll("body *")].filter((each) => each.checkVisibility({ visibilityProperty: true }));
  const label = (element) => `${element.value ?? ""} ${element.children.length > 2 ? "" : element.textContent} ${element.id}`.trim();
  const isButton = (element) => element.matches("button, a, input, [onclick], [role=button]") || win.getComputedStyle(element).cursor === "pointer";
  const buttons = visible.filter((each) => /start|play|begin|new game|continue|easy|\bgo\b|\bok\b/i.test(label(each)) && isButton(each));
  const canvas = screen.main?.canvas.ownerDocument === win.document ? screen.main : null;
  const keys = distinctMatches(source, NAMED_KEY).map((key) => (key.length > 1 ? key : key.toLowerCase()));
  return {
    owned_names: distinctMatches(source, OWNED_NAME).sort((a, b) => /score/i.test(b) - /score/i.test(a) || a.length - b.length).slice(0, MAX_OWNED_NAMES),
    lexical_names: distinctMatches(source, DECLARED_NAME).filter((name) => isLexicalGlobal(win, name)),
    named_keys: keys.length <= MAX_NAMED_KEYS ? keys : [],
    says_game_over: /["'`>]\s*game over/i.test(source + win.document.body.innerHTML),
    asks_for_webgl: !!hasAskedForWebgl,
    all_buttons: visibleButtons(win.document).slice(0, MAX_BUTTONS).map(selectorOf),
    buttons: buttons.slice(0, 4).map(selectorOf),
    canvas: canvas && selectorOf(canvas.canvas),
    box: canvas ? [canvas.box.x, canvas.box.y, canvas.box.width, canvas.box.height] : [0, 0, win.innerWidth, win.innerHeight],
    board: canvas ? null : findBoard(visible.slice(0, MAX_ELEMENTS)),
  };
}
