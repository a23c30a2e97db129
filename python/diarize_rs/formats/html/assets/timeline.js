// The zoomable lanes and the overview under them. Drawing visits only the spans in view.

const AXIS_HEIGHT = 22;
const NARROWEST_VIEW = 1;
const TICK_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];

// A lane's spans are [start, end] or [start, end, kind of fault], in order and apart.
function makeLanes() {
  const { speakers, comparison } = content;
  const height = speakers.length > 12 ? 18 : 28;
  const expected = comparison?.speakers ?? [];
  const referenceLane = ({ name, match, turns }) => (
    { name: `ref. ${name}`, spans: turns, colour: colourOf(match), height: 16, faint: true }
  );
  const lanes = speakers.flatMap(({ name, turns }) => [
    { name, spans: turns, colour: colourOf(name), height, own: true },
    ...expected.filter(({ match }) => match === name).map(referenceLane),
  ]);
  lanes.push(...expected.filter(({ match }) => match === null).map(referenceLane));
  if (comparison) lanes.push({ name: "Errors", spans: comparison.faults, height: 32 });
  let top = AXIS_HEIGHT;
  for (const lane of lanes) {
    Object.assign(lane, { top, layers: layersOf(lane) });
    top += lane.height;
  }
  return lanes;
}

// Clears a canvas, and gives a pen that draws in CSS pixels at the screen's resolution.
function blank(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const size = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return { pen, width, height };
}

// Spans thinner than a pixel share a column, which is shaded by how full it is.
function drawSpans(pen, { spans, colour, faint }, start, scale, width, top, height) {
  const strength = faint ? 0.45 : 1;
  let [column, filled] = [-1, 0];
  const fillColumn = () => {
    if (!filled) return;
    pen.globalAlpha = strength * clamp(filled, 0.25, 1);
    pen.fillRect(column, top, 1, height);
    pen.globalAlpha = strength;
    filled = 0;
  };
  pen.globalAlpha = strength;
  pen.fillStyle = colour;
  for (let at = firstWhere(spans, (span) => span[1] > start); at < spans.length; at++) {
    const left = Math.max((spans[at][0] - start) * scale, 0);
    if (left > width) break;
    const length = Math.min((spans[at][1] - start) * scale, width) - left;
    if (Math.floor(left) !== column) fillColumn();
    column = Math.floor(left);
    if (length < 1) filled += length;
    else pen.fillRect(left, top, length, height);
  }
  fillColumn();
  pen.globalAlpha = 1;
}

// The lane of errors has a row for each kind, since colours that share a pixel turn to mud.
function layersOf(lane) {
  if (lane.colour) return [lane];
  return Object.entries(FAULT_COLOURS).map(([kind, colour]) => (
    { colour, spans: lane.spans.filter(([, , fault]) => fault === kind) }
  ));
}

class Timeline {
  total = Math.max(content.duration, NARROWEST_VIEW);
  start = 0;
  length = this.total;
  lanes = makeLanes();
  #canvas = byId("lanes");
  #overview = byId("overview");
  #cursor = 0;
  #pending = false;

  constructor(onPick) {
    byId("labels").style.paddingTop = `${AXIS_HEIGHT}px`;
    for (const { name, colour, height, faint, own } of this.lanes) {
      const label = element("div", faint && "reference", dot(own ? colour : "none"), element("span", "", name));
      label.style.height = `${height}px`;
      label.title = name;
      byId("labels").append(label);
    }
    this.#canvas.style.height = `${this.lanes.reduce((sum, lane) => sum + lane.height, AXIS_HEIGHT)}px`;
    this.#listenToLanes(onPick);
    this.#overview.onpointerdown = this.#overview.onpointermove = (event) => {
      if (event.buttons !== 1) return;
      this.#overview.setPointerCapture(event.pointerId);
      this.show((event.offsetX / this.#overview.clientWidth) * this.total - this.length / 2);
    };
    new ResizeObserver(() => {
      this.draw();
      this.#drawOverview();
    }).observe(this.#canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.#redraw();
  }

  show(start, length = this.length) {
    this.length = length;
    this.start = clamp(start, 0, this.total - length);
    this.#redraw();
  }

  // `anchor` is the share of the width that stays in place; by default the cursor's, if in view.
  zoom(factor, anchor) {
    const cursor = (this.#cursor - this.start) / this.length;
    anchor ??= cursor > 0 && cursor < 1 ? cursor : 0.5;
    const length = clamp(this.length / factor, NARROWEST_VIEW, this.total);
    this.show(this.start + anchor * (this.length - length), length);
  }

  // The view follows a cursor that jumps or runs out of it, but not one that was left behind.
  moveCursor(time) {
    const inView = (instant) => instant >= this.start && instant <= this.start + this.length;
    const follow = !inView(time) && (inView(this.#cursor) || Math.abs(time - this.#cursor) > 1);
    this.#cursor = time;
    if (follow) this.show(time - 0.1 * this.length);
    else this.#placeCursor();
  }

  #listenToLanes(onPick) {
    const canvas = this.#canvas;
    let grip = null;
    canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      grip = { x: event.clientX, start: this.start, moved: false };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (grip) grip.moved ||= Math.abs(event.clientX - grip.x) > 4;
      if (grip?.moved) this.show(grip.start - ((event.clientX - grip.x) / canvas.clientWidth) * this.length);
      this.#describe(grip?.moved ? {} : this.#under(event), event);
    };
    canvas.onpointerup = (event) => {
      const { time, span } = this.#under(event);
      if (grip && !grip.moved) onPick(...(span?.slice(0, 2) ?? [time]));
      grip = null;
    };
    canvas.onpointercancel = () => (grip = null);
    canvas.onpointerleave = () => (byId("tip").hidden = true);
    const onWheel = (event) => {
      const pixels = event.deltaMode ? 30 : 1;
      const [across, down] = [event.deltaX * pixels, event.deltaY * pixels];
      if (Math.abs(across) > Math.abs(down)) this.show(this.start + (across / canvas.clientWidth) * this.length);
      else if (down > 0 && this.length === this.total && !event.ctrlKey) return;
      else this.zoom(Math.exp(-down / 250), event.offsetX / canvas.clientWidth);
      event.preventDefault();
    };
    canvas.addEventListener("wheel", onWheel, { passive: false });
  }

  #under({ offsetX, offsetY }) {
    const pixel = this.length / this.#canvas.clientWidth;
    const time = this.start + offsetX * pixel;
    const lane = this.lanes.find(({ top, height }) => offsetY >= top && offsetY < top + height);
    const within = (slack) => {
      const span = lane?.spans[firstWhere(lane.spans, ([, end]) => end + slack > time)];
      return span && span[0] - slack <= time ? span : undefined;
    };
    return { time, lane, span: within(0) ?? within(2 * pixel) };
  }

  #describe({ lane, span }, { clientX, clientY }) {
    const tip = byId("tip");
    this.#canvas.style.cursor = span ? "pointer" : "grab";
    tip.hidden = !span;
    if (!span) return;
    const [start, end, fault] = span;
    tip.textContent = `${fault ?? lane.name}: ${clock(start, 1)} to ${clock(end, 1)} (${(end - start).toFixed(1)} s)`;
    tip.style.left = `${Math.min(clientX + 12, innerWidth - 330)}px`;
    tip.style.top = `${clientY + 16}px`;
  }

  #redraw() {
    if (this.#pending) return;
    this.#pending = true;
    requestAnimationFrame(() => {
      this.#pending = false;
      this.draw();
    });
  }

  draw() {
    const style = getComputedStyle(this.#canvas);
    const [faint, line] = ["--faint", "--line"].map((name) => style.getPropertyValue(name));
    const { pen, width, height } = blank(this.#canvas);
    const scale = width / this.length;
    const step = TICK_STEPS.find((seconds) => seconds * scale >= 75) ?? this.length / 4;
    pen.font = "11px system-ui, sans-serif";
    for (let tick = Math.ceil(this.start / step - 1e-9); tick * step < this.start + this.length; tick++) {
      const x = Math.round((tick * step - this.start) * scale);
      pen.fillStyle = line;
      pen.fillRect(x, 4, 1, height);
      pen.fillStyle = faint;
      if (x < width - 44) pen.fillText(clock(tick * step, step < 1 ? 1 : 0), x + 4, 14);
    }
    for (const { layers, top, height } of this.lanes) {
      const row = (height - 8) / layers.length;
      layers.forEach((layer, at) => drawSpans(pen, layer, this.start, scale, width, top + 4 + at * row, row));
    }
    byId("view").style.left = `${(100 * this.start) / this.total}%`;
    byId("view").style.width = `${(100 * this.length) / this.total}%`;
    this.#placeCursor();
  }

  #placeCursor() {
    byId("cursor").hidden = !this.#cursor;
    byId("cursor").style.left = `${(100 * (this.#cursor - this.start)) / this.length}%`;
  }

  #drawOverview() {
    const { pen, width, height } = blank(this.#overview);
    const own = this.lanes.filter((lane) => lane.own);
    const row = (height - 6) / own.length;
    own.forEach((lane, at) => drawSpans(pen, lane, 0, width / this.total, width, 3 + at * row, row));
  }
}
