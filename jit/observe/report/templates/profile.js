const { tracks, run, ops } = JSON.parse(document.getElementById("timeline").textContent);
const ROW = 19, AXIS = 24, LABELS = 190;
const TALLEST = 32767; // pixels; a browser may leave a taller canvas blank
const FIXED = { python: "#c9cfe0", build: "#f7b84f", cache: "#74d0bd", launch: "#86bdf0", kernel: "#d9dbe3" };
const colours = new Map();

function colourOf(category, name) {
  if (category.startsWith("wait,")) return getComputedStyle(document.body).getPropertyValue(`--${category.slice(5)}`);
  if (FIXED[category]) return FIXED[category];
  const key = `${category} ${name}`;
  // Steps of the golden angle keep any number of hues apart.
  if (!colours.has(key)) colours.set(key, `hsl(${(248 + 137 * colours.size) % 360} 66% ${colours.size % 2 ? 72 : 80}%)`);
  return colours.get(key);
}

function duration(ns, digits = 4) {
  const [unit, size] = [["s", 1e9], ["ms", 1e6], ["µs", 1e3]].find(([, size]) => ns >= size) ?? ["ns", 1];
  return `${+(ns / size).toPrecision(digits)} ${unit}`;
}

// Tracks in order, with each slice on the row below the slices that contain it.
function arrange(packed, convert) {
  const lanes = new Map();
  for (const [track, category, name, start, end, details] of packed) {
    if (!lanes.has(track)) lanes.set(track, { track: tracks[track], slices: [] });
    lanes.get(track).slices.push({ category, name, start: convert(start), end: convert(end), details });
  }
  const order = ({ track: [process, , rank] }) => `${process !== "host"} ${process} ${1e6 + rank}`;
  let y = AXIS;
  return [...lanes.values()].sort((a, b) => order(a).localeCompare(order(b), "en", { numeric: true })).map((lane) => {
    const open = [];
    let rows = 1;
    for (const slice of lane.slices.sort((a, b) => a.start - b.start || b.end - a.end)) {
      while (open.length && open.at(-1) <= slice.start) open.pop();
      slice.y = y + 3 + Math.min(open.length, 11) * ROW;
      rows = Math.min(Math.max(rows, open.push(slice.end)), 12);
    }
    return { ...lane, top: y, bottom: (y += rows * ROW + 5) };
  });
}

class Timeline {
  constructor(canvas, label, onChoose = () => {}) {
    Object.assign(this, { canvas, label, lanes: [], whole: [0, 1], window: [0, 1] });
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const at = this.timeAt(event.offsetX), factor = Math.exp(Math.sign(event.deltaY) * 0.3);
      this.look(...this.window.map((edge) => at + (edge - at) * factor));
    };
    canvas.onpointermove = (event) => {
      if (event.buttons) {
        const shift = this.timeAt(0) - this.timeAt(event.movementX);
        this.dragged ||= event.movementX !== 0;
        this.look(...this.window.map((edge) => edge + shift));
      }
      const slice = this.sliceAt(event);
      const length = slice && slice.end > slice.start ? this.label(slice.end - slice.start) : "";
      showTip(event, slice ? `${slice.name}  ${length}\n${slice.details}`.trim() : "");
    };
    canvas.onpointerdown = () => (this.dragged = false);
    canvas.onpointerleave = (event) => showTip(event, "");
    canvas.onclick = (event) => this.dragged || onChoose(this.sliceAt(event));
    canvas.ondblclick = () => this.look(...this.whole);
    new ResizeObserver(() => this.draw()).observe(canvas.parentNode);
  }

  show(lanes, end) {
    Object.assign(this, { lanes, whole: [0, Math.max(end, 1)] });
    this.look(...this.whole);
  }

  look(start, end) {
    const length = Math.min(Math.max(end - start, 10), this.whole[1]);
    const from = Math.min(Math.max(start, 0), this.whole[1] - length);
    this.window = [from, from + length];
    this.draw();
  }

  get scale() { return (this.canvas.clientWidth - LABELS - 4) / (this.window[1] - this.window[0]); }
  timeAt(x) { return this.window[0] + (x - LABELS) / this.scale; }
  xOf(time) { return LABELS + (time - this.window[0]) * this.scale; }

  sliceAt({ offsetX: x, offsetY: y }) {
    const lane = this.lanes.find((lane) => lane.top <= y && y < lane.bottom);
    const under = (s) => s.y <= y && y < s.y + ROW && this.xOf(s.start) - 2 <= x && x <= this.xOf(s.end) + 4;
    return x >= LABELS ? lane?.slices.findLast(under) : undefined;
  }

  draw() {
    const { canvas } = this, width = canvas.clientWidth, height = this.lanes.at(-1)?.bottom ?? AXIS;
    const style = getComputedStyle(canvas), theme = (name) => style.getPropertyValue(`--${name}`);
    if (width <= LABELS + 4) return;
    canvas.style.height = `${height}px`;
    const ratio = Math.min(devicePixelRatio, TALLEST / height);
    [canvas.width, canvas.height] = [width * ratio, height * ratio];
    const pen = canvas.getContext("2d");
    pen.scale(ratio, ratio);
    pen.font = `11.5px ${style.fontFamily}`;
    pen.textBaseline = "middle";
    const box = (colour, ...rectangle) => { pen.fillStyle = colour; pen.fillRect(...rectangle); };
    const write = (colour, ...text) => { pen.fillStyle = colour; pen.fillText(...text); };

    const rough = 110 / this.scale, power = 10 ** Math.floor(Math.log10(rough));
    const step = Math.max(1, power * [1, 2, 5, 10].find((factor) => power * factor >= rough));
    for (let time = Math.ceil(this.window[0] / step) * step; time < this.window[1]; time += step) {
      box(theme("rule"), Math.round(this.xOf(time)), 4, 1, height);
      const text = this.label(time, 10), left = this.xOf(time) + 5;
      if (left + pen.measureText(text).width < width) write(theme("soft"), text, left, 10);
    }
    const devices = new Set(this.lanes.map(({ track: [process] }) => process).filter((each) => each !== "host"));
    for (const { track: [process, name], slices, top } of this.lanes) {
      const device = process.split(" (")[0], isOneOfSeveral = devices.size > 1 && process !== "host";
      box(theme("rule"), 0, top, width, 1);
      write(theme("ink"), name === "ops" ? `ops, ${device}` : isOneOfSeveral ? `${device}: ${name}` : name, 0, top + 12, LABELS - 8);
      let written = 0;
      for (const { category, name, start, end, y } of slices) {
        if (end < this.window[0] || start > this.window[1]) continue;
        const left = Math.max(this.xOf(start), LABELS), length = Math.min(this.xOf(end), width) - left;
        if (category === "signpost") {
          box(theme("accent"), left, y, 1, height);
          if (left > written) {
            write(theme("accent"), name, left + 5, y + ROW / 2);
            written = left + pen.measureText(name).width + 8;
          }
          continue;
        }
        box(colourOf(category, name), left, y, Math.max(length - 0.5, category === "op" ? 3 : 1), ROW - 1);
        if (length > 24 && pen.measureText(name).width < length - 8) write("#171a26", name, left + 4, y + ROW / 2);
      }
    }
  }
}

const numbers = Object.keys(ops).map(Number);
const detail = document.getElementById("detail");
const cores = new Timeline(document.getElementById("op"), (cycles) => `${count(cycles)} cycles`);
let chosen;

function choose(number) {
  const op = ops[number];
  if (!op) return;
  chosen = number;
  detail.hidden = false;
  detail.querySelector("h2").textContent = op.title;
  detail.querySelector(".soft").textContent = op.facts;
  const cycles = (ns) => ((ns - op.start) * op.mhz) / 1000;
  cores.show(arrange(op.slices, cycles), cycles(op.end));
}

for (const dot of document.querySelectorAll(".dot")) {
  dot.style.background = colourOf("zone", dot.parentNode.textContent);
}
const whole = new Timeline(document.getElementById("run"), duration, (slice) => {
  choose(Number(slice?.details.match(/^op: (\d+)/)?.[1]));
});
whole.show(arrange(run, (ns) => ns), run.reduce((end, slice) => Math.max(end, slice[4]), 0));
// Imports and builds can take nearly all of a run, so start on the part that has the launches.
const firstLaunch = run.find(([, category]) => category === "launch")?.[3] ?? 0;
whole.look(firstLaunch - (whole.whole[1] - firstLaunch) / 8, whole.whole[1]);
for (const [id, step] of [["earlier", -1], ["later", 1]]) {
  document.getElementById(id).onclick = () => choose(numbers[numbers.indexOf(chosen) + step]);
}

const dataOf = (parent) => JSON.parse(parent.querySelector("script").textContent);
function explain(row) {
  for (const each of document.querySelectorAll("[data-row]")) {
    const isChosen = each.dataset.row === `${row}`;
    each.matches(".why") ? (each.hidden = !isChosen) : each.classList.toggle("chosen", isChosen);
  }
  const chip = document.querySelector(".why:not([hidden]) .chip");
  chip?.querySelectorAll("svg:empty").forEach((svg, noc) => drawNoc(svg, noc, dataOf(chip)));
}

const rows = [...document.querySelectorAll("#ops tr:is([data-op], [data-row])")];
function select({ dataset: { op, row } }) {
  choose(Number(op));
  explain(row);
}
const reveal = () => (document.querySelector(".why:not([hidden]) .verdict") ?? detail).scrollIntoView({ block: "nearest" });
for (const row of rows) row.onclick = () => { select(row); reveal(); };
document.querySelectorAll("#roofline svg").forEach((svg, chart) => {
  drawRoofline(svg, dataOf(svg.parentNode)[chart], (row) => rows.find(({ dataset }) => dataset.row === `${row}`)?.click());
});
if (rows.length) select(rows[0]);
document.onpointermove = (event) => {
  if (!event.target.matches("canvas")) showTip(event, event.target.closest("[data-tip]")?.dataset.tip ?? "");
};
