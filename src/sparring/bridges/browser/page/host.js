// The top page. It holds the copies of a game, a frame each, and plays them all in one call.

class Host {
  copies = new Map();
  incidents = [];

  static async open(setup) {
    if (document.readyState !== "complete") await firstOf(window, "load");
    return new Host(setup);
  }

  constructor(setup) {
    this.setup = setup;
    this.leastDrawing = setup.draws;
    document.head.appendChild(document.createElement("style")).textContent = `
      body { margin: 0; overflow: hidden; background: #fff } iframe { border: 0; transform-origin: 0 0; display: block }
      div { position: absolute; top: 0; left: 0; overflow: clip; background: #fff; width: ${setup.window[0]}px; height: ${setup.window[1]}px }`;
  }

  copy(number) {
    if (!this.copies.has(number)) this.copies.set(number, new Copy(number, this.setup, this.incidents));
    return this.copies.get(number);
  }

  // If a game turns out to need painting, its results and any error of its profile are discarded.
  async play(requests) {
    const needed = () => Math.max(0, ...Array.from(this.copies.values(), (copy) => copy.neededDrawing ?? 0));
    try {
      return { ...(await this.playRequests(requests)), needed_drawing: needed() };
    } catch (error) {
      if (needed()) return { needed_drawing: needed() };
      throw error;
    }
  }

  // Each request is a copy's number, perhaps an episode to start, and the steps to play.
  async playRequests(requests) {
    const [copies, failures] = [[], []];
    for (const [number, episode, steps] of requests) {
      const copy = this.copy(number);
      const failure = episode && (await copy.tryToStart(episode));
      if (failure) failures.push([number, failure.place, failure.message]);
      else for (const actions of steps) await copy.step(actions);
      if (!failure) copies.push(copy);
    }
    for (const copy of copies) copy.updateNumbers();
    const results = copies.map((copy) => copy.results());
    const numbers = copies.length && this.setup.numbers && this.packNumbers(copies);
    const pixels = copies.length && this.setup.pixels && this.packCanvases(copies);
    return { results, numbers, pixels, failures, incidents: this.incidents.splice(0) };
  }

  packNumbers(copies) {
    const rows = copies.flatMap((copy) => copy.numbers);
    this.length ??= rows[0].length;
    const packed = new Float64Array(rows.length * this.length);
    rows.forEach((row, index) => {
      if (row.length !== this.length) {
        throw new ProfileError(this.setup.numbers.place, `it gave ${this.length} numbers at first, and ${row.length} later`);
      }
      packed.set(row, index * this.length);
    });
    return new Uint8Array(packed.buffer).toBase64();
  }

  // Returns null if the element is not a canvas, in which case Python takes a screenshot.
  packCanvases(copies) {
    const { selector, place, width, height } = this.setup.pixels;
    const canvases = copies.map((copy) => find(copy.win.document, selector, place));
    if (canvases[0].tagName !== "CANVAS") return null;
    this.context ??= new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true, alpha: false });
    const packed = new Uint8Array(copies.length * width * height * 3);
    let next = 0;
    for (const canvas of canvases) {
      this.context.fillStyle = "#fff";
      this.context.fillRect(0, 0, width, height);
      this.context.imageSmoothingQuality = "medium";
      try {
        this.context.drawImage(canvas, 0, 0, width, height);
        const { data } = this.context.getImageData(0, 0, width, height);
        for (let index = 0; index < data.length; index += 4) {
          packed[next++] = data[index];
          packed[next++] = data[index + 1];
          packed[next++] = data[index + 2];
        }
      } catch (error) {
        throw new ProfileError(place, `the canvas cannot be read: ${error.message}`);
      }
    }
    return packed.toBase64();
  }

  // Stacks one element of each copy at the top of the page, at a given size or its own, for a screenshot.
  show(numbers, view, size) {
    for (const copy of this.copies.values()) copy.box.style.top = OFF_SCREEN;
    numbers.forEach((number, row) => {
      const copy = this.copies.get(number);
      copy.box.style.cssText = "";
      const box = copy.element(view);
      const [width, height] = (size ??= [Math.round(box.width), Math.round(box.height)]);
      copy.box.style.cssText = `top: ${row * height}px; width: ${width}px; height: ${height}px`;
      copy.frame.style.transform = `scale(${width / box.width}, ${height / box.height}) translate(${-box.x}px, ${-box.y}px)`;
    });
    return size;
  }

  unstack() {
    for (const copy of this.copies.values()) {
      copy.moveOffScreen();
      copy.frame.style.transform = "";
    }
  }

  // Returns where each element lies within the view, as x, y, width and height.
  locate(number, view, parts) {
    const copy = this.copies.get(number);
    const origin = copy.element(view);
    return parts.map((part) => copy.element(part)).map(({ x, y, width, height }) => [x - origin.x, y - origin.y, width, height]);
  }

  inspect(number, js) {
    return this.copies.get(number).win.eval(js);
  }

  async trial(request) {
    const copy = this.copy(0);
    const isSeen = request.looks || (!this.setup.numbers && !request.watches && request.first <= request.actions.length);
    const draws = isSeen ? DRAWS_ALL : this.leastDrawing;
    copy.needsReload ||= request.is_fresh || draws !== this.setup.draws;
    this.setup.draws = draws;
    const resumes = request.resumes && !copy.needsReload && !copy.dialog;
    this.recorder = new Recorder(copy, { ...request, isSeen, resumes }, request.watches && this.candidates);
    const recorded = await this.recorder.play();
    if (!copy.neededDrawing) return recorded;
    [this.leastDrawing, copy.neededDrawing] = [copy.neededDrawing, 0];
    return this.trial({ ...request, resumes: false });
  }

  // Gives up a trial whose script has been terminated, and returns what it had recorded.
  abandon() {
    this.copy(0).box.remove();
    this.copies.clear();
    return this.recorder.recording(false);
  }

  async survey() {
    const found = await surveyPage(this.copy(0));
    this.setup.owned_names = found.owned_names;
    this.candidates = new Candidates(found);
    return found;
  }

  readSource(address) {
    return readSource(address);
  }

  // Every call from Python comes through here.
  async answer(method, given) {
    try {
      return JSON.stringify({ value: (await this[method](...given)) ?? null });
    } catch (error) {
      if (error instanceof ProfileError) return JSON.stringify({ place: error.place, fault: error.message });
      throw error;
    }
  }
}

// A frame inside a game belongs to the same copy as the game does.
window.adoptFrame = (win) => {
  let outermost = win;
  while (outermost.parent !== window) outermost = outermost.parent;
  outermost.frameElement.copy.adopt(win);
};
