// Sums up what a page shows, for a game of which nothing else is known: its picture, its text and its elements.

const PICTURE_SIDE = 32;
const SAMPLED_SIDE = 2 * PICTURE_SIDE;
const CLASS_COUNTS = 96;
const STYLE_NUMBERS = 32;
const MAX_ELEMENTS = 3000;
const MAX_TEXT = 2000;

// FNV-1a.
const mix = (hash, value) => Math.imul(hash ^ value, 0x01000193) >>> 0;

function hashText(text, hash = 0x811c9dc5) {
  for (let index = 0; index < text.length; index++) hash = mix(hash, text.charCodeAt(index));
  return hash;
}

const areaOf = ({ width, height }) => width * height;

class Screen {
  static context = new OffscreenCanvas(SAMPLED_SIDE, SAMPLED_SIDE).getContext("2d", { willReadFrequently: true, alpha: false });
  isStale = true;

  constructor(copy) {
    this.windows = copy.windows;
    this.changes = new MutationObserver(() => (this.isStale = true));
    for (const { document } of this.windows) {
      this.changes.observe(document, { attributes: true, characterData: true, childList: true, subtree: true });
    }
  }

  // Layout is slow, so the elements are read again only after they have changed.
  refresh() {
    if (!this.changes.takeRecords().length && !this.isStale) return;
    const bodies = this.windows.map((win) => win.document.body).filter(Boolean);
    const elements = bodies.flatMap((body) => [...body.querySelectorAll("*")]).slice(0, MAX_ELEMENTS);
    this.isStale = false;
    this.pageText = bodies.map((body) => body.innerText).join("\n");
    this.canvases = elements
      .filter((element) => element.localName === "canvas" && element.checkVisibility())
      .map((canvas) => ({ canvas, box: canvas.getBoundingClientRect() }))
      .filter(({ box }) => areaOf(box));
    this.main = this.canvases.toSorted((a, b) => areaOf(b.box) - areaOf(a.box))[0];
    this.summariseElements(elements);
  }

  // Classes are counted in hashed bins. The numbers of inline styles, which are mostly positions, follow them.
  summariseElements(elements) {
    this.elementNumbers = new Uint8Array(CLASS_COUNTS + STYLE_NUMBERS);
    this.elementHash = 0;
    let styleNumbers = 0;
    for (const element of elements) {
      const [classes, style] = [element.getAttribute("class") ?? "", element.getAttribute("style") ?? ""];
      for (const { value } of element.attributes) this.elementHash = hashText(value, mix(this.elementHash, 1));
      const position = Array.prototype.indexOf.call(element.parentNode.children, element);
      const mark = element.firstElementChild || element.textContent.length > 2 ? "" : element.textContent; // such as an X
      if (classes || mark) this.elementNumbers[mix(hashText(classes + mark), position) % CLASS_COUNTS]++;
      for (const [number] of style.matchAll(/-?[\d.]+(?=px|%)/g)) {
        this.elementNumbers[CLASS_COUNTS + (styleNumbers++ % STYLE_NUMBERS)] += number / 4;
      }
    }
  }

  text() {
    this.refresh();
    return [this.pageText, ...this.canvases.flatMap(({ canvas }) => linesOn(canvas))].join("\n").slice(0, MAX_TEXT);
  }

  // Returns the largest canvas with those that lie over it, in grey, and a hash that tells any two screens apart.
  look() {
    let hash = hashText(this.text(), this.elementHash);
    const picture = new Uint8Array(PICTURE_SIDE ** 2);
    if (!this.main) return { picture, hash };
    const { context } = Screen;
    const view = this.main.box;
    context.setTransform(SAMPLED_SIDE / view.width, 0, 0, SAMPLED_SIDE / view.height, 0, 0);
    Object.assign(context, { fillStyle: "#808080", imageSmoothingQuality: "medium" }); // both black and white show on it
    context.fillRect(0, 0, view.width, view.height);
    for (const { canvas, box } of this.canvases) {
      if (areaOf(canvas)) context.drawImage(canvas, box.x - view.x, box.y - view.y, box.width, box.height);
    }
    const { data } = context.getImageData(0, 0, SAMPLED_SIDE, SAMPLED_SIDE);
    new Uint32Array(data.buffer).forEach((pixel, index) => {
      hash = mix(hash, pixel) ^ (hash >>> 15);
      const grey = 2 * (pixel & 255) + 5 * ((pixel >> 8) & 255) + ((pixel >> 16) & 255);
      picture[Math.floor(index / SAMPLED_SIDE / 2) * PICTURE_SIDE + ((index % SAMPLED_SIDE) >> 1)] += grey >> 5;
    });
    return { picture, hash: hash >>> 0 };
  }
}
