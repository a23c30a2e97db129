// The report's content, and what every part of the page needs to show it. Times are seconds.

const byId = (id) => document.getElementById(id);
const content = JSON.parse(byId("content").textContent);
const FAULT_COLOURS = { missed: "#f59e0b", "false alarm": "#38bdf8", confusion: "#dc2626" };
const GREY = "#94a3b8";

// Past the palette, hues a golden angle apart stay distinct from their neighbours.
const colours = new Map(
  content.speakers.map(({ name }, at) => [name, content.colours[at] ?? `hsl(${at * 137.5} 55% 50%)`]),
);
const colourOf = (speaker) => colours.get(speaker) ?? GREY;
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const percent = (share) => `${(100 * share).toFixed(1)}%`;

// Strings among the children become text, never markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function dot(colour) {
  const made = element("i", "dot");
  made.style.background = colour;
  return made;
}

function clock(time, decimals = 0) {
  const rounded = Number(Math.max(time, 0).toFixed(decimals));
  const seconds = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${seconds}` : `${minutes}:${seconds}`;
}

// The index of the first item that passes a test which all later items pass too.
function firstWhere(items, test) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}
