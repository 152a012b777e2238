// The maps of the NoCs, and the roofline.
function shape(parent, tag, attributes, text = "") {
  const made = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

const percent = (share) => `${Math.round(100 * share)}%`;
const heat = (share) => `hsl(${52 - 56 * Math.min(share, 1)} 88% ${76 - 26 * Math.min(share, 1)}%)`;

function drawNoc(svg, noc, { torus: [columns, rows], sites, links }) {
  const PITCH = 34, SIDE = 18, middle = (n) => (n + 0.5) * PITCH + 8, forward = noc ? -1 : 1;
  svg.setAttribute("viewBox", `0 0 ${columns * PITCH + 16} ${rows * PITCH + 16}`);
  svg.style.maxWidth = `${columns * PITCH + 16}px`;
  const siteAt = new Map(sites.map(([at, name, banks]) => [`${at}`, { name, banks }]));
  const nameOf = (x, y) => {
    const { name, banks = [] } = siteAt.get(`${[x, y]}`) ?? {};
    return name || `${banks.length ? `DRAM bank ${banks.join(" and ")} at` : "node"} (${x}, ${y})`;
  };
  const ports = new Map();
  for (const [, x, y, way, bytes, share] of links.filter((link) => link[0] === noc)) {
    const load = `${percent(share)} busy, ${count(bytes)} bytes`;
    if (way === "in" || way === "out") {
      ports.set(`${[x, y]}`, [...(ports.get(`${[x, y]}`) ?? []), [share, `${way}: ${load}`]]);
      continue;
    }
    const [across, down] = way === "x" ? [forward * PITCH, 0] : [0, forward * PITCH];
    // A link that leaves the picture comes back on the other side.
    for (const lap of [0, 1]) {
      const [x1, y1] = [middle(x) - lap * across * columns, middle(y) - lap * down * rows];
      shape(svg, "line", {
        x1, y1, x2: x1 + across, y2: y1 + down, stroke: heat(share), "stroke-width": 2 + 8 * Math.min(share, 1),
        "data-tip": `The ${way} link from ${nameOf(x, y)}\n${load}`,
      });
    }
  }
  for (let y = 0; y < rows; y++) {
    for (let x = 0; x < columns; x++) {
      const site = siteAt.get(`${[x, y]}`), own = ports.get(`${[x, y]}`) ?? [];
      const side = site ? SIDE : 5, fill = own.length ? `fill:${heat(Math.max(...own.map(([share]) => share)))}` : "";
      shape(svg, "rect", {
        x: middle(x) - side / 2, y: middle(y) - side / 2, width: side, height: side, rx: site?.banks.length ? 9 : 3,
        class: site ? "site" : "router", style: fill, "data-tip": [nameOf(x, y), ...own.map(([, text]) => text)].join("\n"),
      });
      if (site?.banks.length) {
        shape(svg, "text", { x: middle(x), y: middle(y) + 3.5, class: own.length ? "bank" : "bank unused" }, "D");
      }
    }
  }
}

function drawRoofline(svg, { arch, dram, roofs, points }, onChoose) {
  const [WIDTH, HEIGHT, LEFT, BOTTOM] = [1180, 380, 64, 42];
  svg.setAttribute("viewBox", `0 0 ${WIDTH} ${HEIGHT}`);
  // Both axes are logarithmic, in whole decades.
  const axis = (values, from, to) => {
    const low = Math.floor(Math.log10(Math.min(...values) / 1.3)), high = Math.ceil(Math.log10(Math.max(...values) * 1.3));
    const at = (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from);
    return [at, Array.from({ length: high - low + 1 }, (_, step) => Number(`1e${low + step}`))];
  };
  const peaks = roofs.map(([, peak]) => peak);
  const [xOf, xs] = axis([1, peaks[0] / dram, ...points.map((point) => point[5] ?? 1)], LEFT, WIDTH - 24);
  const [yOf, ys] = axis([...peaks, xs[0] * dram * 1.3, ...points.map((point) => point[6])], HEIGHT - BOTTOM, 10);
  for (const x of xs) {
    shape(svg, "line", { x1: xOf(x), x2: xOf(x), y1: 10, y2: HEIGHT - BOTTOM, class: "rule" });
    shape(svg, "text", { x: xOf(x), y: HEIGHT - BOTTOM + 16, "text-anchor": "middle" }, x);
  }
  for (const y of ys) {
    shape(svg, "line", { x1: LEFT, x2: WIDTH - 24, y1: yOf(y), y2: yOf(y), class: "rule" });
    shape(svg, "text", { x: LEFT - 8, y: yOf(y) + 4, "text-anchor": "end" }, y);
  }
  shape(svg, "text", { x: WIDTH / 2, y: HEIGHT - 4, "text-anchor": "middle" }, `operations for each byte of DRAM, on ${arch}`);
  shape(svg, "text", { transform: `translate(11 ${HEIGHT / 2}) rotate(-90)`, "text-anchor": "middle" }, "TFLOP/s");
  const roof = (x1, y1, x2, y2) => shape(svg, "line", { x1: xOf(x1), y1: yOf(y1), x2: xOf(x2), y2: yOf(y2), class: "roof" });
  roof(xs[0], xs[0] * dram, peaks[0] / dram, peaks[0]);
  shape(svg, "text", { x: xOf(peaks[1] / dram / 2), y: yOf(peaks[1] / 2) - 12, "text-anchor": "end" }, `DRAM, ${count(1000 * dram)} GB/s`);
  for (const [name, peak] of roofs) {
    roof(peak / dram, peak, xs.at(-1), peak);
    shape(svg, "text", { x: WIDTH - 30, y: yOf(peak) - 6, "text-anchor": "end" }, `${name}: ${+peak.toPrecision(3)}`);
  }
  const labels = [];
  for (const [row, name, shapes, bound, share, intensity, rate] of points) {
    const [cx, cy, r] = [xOf(intensity ?? xs.at(-1)), yOf(rate), 5 + 7 * Math.sqrt(share)];
    const perByte = intensity === null ? "no DRAM" : `${+intensity.toPrecision(3)} operations a byte`;
    const tip = `${name}\n${shapes}\n${+rate.toPrecision(3)} TFLOP/s, ${perByte}\n${bound}-bound, ${percent(share)} of the run`;
    shape(svg, "circle", { cx, cy, r, class: `${bound}-bound`, "data-tip": tip, "data-row": row }).onclick = () => onChoose(row);
    if (labels.every(([x, y]) => Math.abs(x - cx) > 110 || Math.abs(y - cy) > 14) && labels.push([cx, cy])) {
      const side = cx > WIDTH - 200 ? -1 : 1;
      shape(svg, "text", { x: cx + side * (r + 5), y: cy + 4, "text-anchor": side > 0 ? "start" : "end", class: "label" }, name.slice(0, 28));
    }
  }
}
