// Plays a whole episode in one call, and records each step of it for a playtest or a draft.

const NAN_STEPS = 3; // many sound games draw at NaN for a frame, before their first time step is known
const STEPS_AFTER_ENDING = 10;
const PLACED_DRAWING = ["fillRect", "strokeRect", "rect", "drawImage", "arc", "moveTo", "lineTo", "translate", "rotate", "fillText"];

function watchDrawnNaN(win, copy) {
  let [message, steps] = [null, 0];
  beforeCalling(win.CanvasRenderingContext2D.prototype, PLACED_DRAWING, (_, args, name) => {
    if (!message && args.includes(NaN)) message = `${name} is given NaN ${callingLine()}`;
  });
  copy.afterEachStep.push(() => {
    steps = message ? steps + 1 : 0;
    if (steps >= NAN_STEPS) copy.report("not-a-number", message);
    message = null;
  });
}

function packRows(rows, Kind) {
  const packed = new Kind(rows.length * (rows[0]?.length ?? 0));
  rows.forEach((row, index) => packed.set(row, index * row.length));
  return new Uint8Array(packed.buffer).toBase64();
}

class Recorder {
  begun = 0;
  rows = { numbers: [], pictures: [], texts: [], signatures: [], scores: [], positions: [], changes: [] };

  // Steps are recorded from the `first` on. If it `resumes`, the page is already there. The picture is read only if `isSeen`.
  constructor(copy, request, candidates) {
    Object.assign(this, { copy, candidates }, request);
  }

  async play() {
    const { copy, seed, actions, first, rows } = this;
    const { position } = copy.setup;
    if (this.resumes) this.begun = first;
    const failure = !this.resumes && (await copy.tryToStart({ seed, given: [] }));
    if (failure) return { failure: [failure.place, failure.message], incidents: copy.incidents.splice(0) };
    copy.screen ??= new Screen(copy);
    this.readPosition = position && numbersReader(copy.win, position);
    let isOver = copy.isOver;
    for (;;) {
      if (this.begun >= first) this.record();
      const differs = this.expected && rows.signatures.at(-1) !== this.expected[rows.signatures.length - 1];
      if (differs || isOver || copy.isBroken || this.begun === actions.length || this.stillSteps > this.max_still_steps) break;
      await copy.step(actions[this.begun++]);
      isOver = copy.isOver || !!copy.dialog || copy.wins().includes(1);
    }
    // Keys and buttons must also work once the game is over. Those steps are not recorded, but their faults are.
    const afterEnding = isOver && !this.candidates && !this.expected ? actions.slice(this.begun, this.begun + STEPS_AFTER_ENDING) : [];
    for (const action of afterEnding) {
      if (copy.hasLeft || copy.dialog) break;
      copy.steps++;
      await copy.controls.act(action).catch((error) => error instanceof ProfileError || Promise.reject(error));
    }
    return this.recording(isOver);
  }

  recording(isOver) {
    const { copy, rows } = this;
    return {
      ...rows,
      numbers: packRows(rows.numbers, copy.setup.numbers ? Float64Array : Uint8Array),
      pictures: packRows(rows.pictures, Uint8Array),
      steps: this.begun,
      is_over: isOver,
      is_broken: copy.isBroken,
      incidents: copy.incidents.splice(0),
    };
  }

  record() {
    const { copy, rows } = this;
    copy.updateNumbers();
    const text = copy.screen.text();
    if (text !== this.lastText && !copy.isBroken) {
      const [labelled] = /(?:\p{L}{1,30}[ :=$]{0,3})?\bNaN\b/u.exec(text) ?? [];
      if (labelled) copy.report("not-a-number", `the screen shows "${labelled}"`);
    }
    rows.texts.push(text === this.lastText ? null : text);
    this.lastText = text;
    rows.scores.push(copy.scores[0]);
    if (this.readPosition) rows.positions.push(this.position());

    let signature = 0;
    if (copy.numbers) {
      rows.numbers.push(copy.numbers[0]);
      if (copy.numbers[0].length !== rows.numbers[0].length) throw new ProfileError(copy.setup.numbers.place, "its length varies");
      signature = hashText(copy.numbers[0].join());
    }
    if (this.candidates) {
      rows.changes.push(this.candidates.changes(copy, text, rows.changes.length));
      this.stillSteps = rows.changes.at(-1).length ? 0 : (this.stillSteps ?? 0) + 1;
    } else if (this.isSeen) {
      const { picture, hash } = copy.screen.look();
      signature = mix(signature, hash);
      if (!copy.numbers) rows.numbers.push(copy.screen.elementNumbers);
      if (!copy.numbers) rows.pictures.push(picture);
    }
    rows.signatures.push(signature);
  }

  position() {
    try {
      return [...this.readPosition(1)].slice(0, 2).map(Number);
    } catch (error) {
      if (!this.begun && !this.copy.setup.is_drafted) throw error;
      return [null, null];
    }
  }
}
